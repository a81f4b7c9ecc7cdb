//! Files of version 2, which x86-64 wrote. **They are never to be made again or edited:** they stand
//! for all that users have stored.

use cavalcade::*;

use crate::stage::*;

const MOUTH: &[u8] = include_bytes!("../../stored/version-2/mouth.baked");
const LANCE: &[u8] = include_bytes!("../../stored/version-2/lance.baked");
const STREET: &[u8] = include_bytes!("../../stored/version-2/street.crowd");

#[test]
fn a_stored_character_has_its_lods_morphs_curves_and_capsules() -> Result<()> {
    let person = Character::from_bytes(MOUTH)?;
    assert_eq!((person.name(), person.fingerprint()), ("mouth", 9_992_227_065_050_214_840));
    let [mouth] = person.meshes() else { panic!() };
    assert_eq!([0, 1, 2].map(|lod| mouth.lod_indices(lod).len() / 3), [70, 24, 6]);
    assert!(mouth.morph_targets().map(|it| it.name()).eq(["JawOpen", "Smile"]));
    assert_eq!(person.float_channels()[person.float("Noise")?.index()].default_value(), 0.5);
    let head = person.bone("Head")?;
    assert!(person.capsules().filter(|it| it.0 == head).map(|it| it.1.radius()).eq([0.15]));
    Ok(())
}

/// One walks with foot IK, one runs a machine, one fades into a grip, and one tilts with half a ragdoll.
/// The figures are those that the crowd gave before it was saved, and then 0.3 s later.
#[test]
fn a_stored_crowd_goes_on_with_every_feature() -> Result<()> {
    let cast = [Character::from_bytes(MOUTH)?, Character::from_bytes(LANCE)?];
    let mut crowd = Crowd::from_bytes(STREET, &cast)?;
    let [walker, actor, holder, faller, lance] = Vec::from_iter(crowd.instances())[..] else {
        panic!()
    };
    assert_eq!(crowd.origin(), [5e5, 0.0, 6e6]);
    assert_eq!((crowd.seed(walker)?, crowd.stride(walker)?), (77, 0.8));
    assert_eq!(crowd.host(lance)?.map(|it| it.0), Some(holder));
    assert_eq!(crowd.float(actor, cast[0].float("JawOpen")?)?, 0.75);
    assert_eq!((crowd.state(actor)?, crowd.parameter(actor, "alarm")?), (Some(0), 0.25));

    let wanted = [
        ([0.07202, 0.14492, 0.10822], [4.0464, 0.86331, -0.012], [6.31442, 0.79427, 0.3323], 0.49),
        (
            [0.07212, 0.22245, 0.18199],
            [3.79573, 1.00503, -0.012],
            [6.31442, 0.65002, 0.56459],
            0.64,
        ),
    ];
    for (foot, gripping, falling, noise) in wanted {
        let bone = |who, name| crowd.bone(who, cast[0].bone(name)?);
        assert_at(bone(walker, "Foot.L")?.into(), foot);
        assert_at(bone(holder, "Hand.L")?.into(), gripping);
        assert_at(bone(faller, "Hand.L")?.into(), falling);
        assert_close(crowd.float(holder, cast[0].float("Noise")?)?.into(), noise, 1e-6);
        crowd.advance(0.3)?;
    }
    crowd.set_parameter(actor, "alarm", 1.0)?;
    crowd.advance(0.1)?;
    assert_eq!(crowd.state(actor)?, Some(1));
    Ok(())
}
