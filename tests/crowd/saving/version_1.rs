//! Files of version 1, which x86-64 wrote. **They are never to be made again or edited:** they stand
//! for all that users have stored.

use cavalcade::*;

use super::exercise::CAST;
use crate::stage::*;

pub const BATTLE: &[u8] = include_bytes!("../../stored/version-1/battle.crowd");
pub const DRESSED: &[u8] = include_bytes!("../../stored/version-1/dressed.baked");
pub const NESTED: &[u8] = include_bytes!("../../stored/version-1/nested.baked");
const SPINNER: &[u8] = include_bytes!("../../stored/version-1/spinner.baked");

#[test]
fn a_stored_character_has_its_clips_markers_root_motion_skin_and_levels() -> Result<()> {
    let [biped, quadruped] = &*CAST;
    assert_eq!(biped.fingerprint(), 12_846_252_795_190_173_243);
    assert_eq!([biped, quadruped].map(|it| it.bones().len()), [9, 15]);
    assert_eq!((biped.detail_levels(), biped.skin_ranges()[0].clone()), (2, 0..9));
    assert!(biped.clip_markers(biped.clip("run")?)?.eq([("step", 0.3)]));
    assert!(biped.clip_is_additive(biped.clip("nod")?)?);

    let mut crowd = Crowd::new();
    let walker = crowd.spawn(biped, Affine::IDENTITY)?;
    crowd.play(walker, Play::new(biped.clip("walk")?).looping())?;
    crowd.set_follows_root_motion(walker, true)?;
    crowd.advance(2.5)?;
    let (sin, cos) = 15_f32.to_radians().sin_cos();
    let foot = [0.2, 1.0 - 0.9 * cos, 2.5 * 0.93 + 0.4 - 0.9 * sin];
    assert_at(posed(&crowd, walker, "foot 0"), foot);
    Ok(())
}

#[test]
fn a_stored_character_has_its_meshes() -> Result<()> {
    let dressed = Character::from_bytes(DRESSED)?;
    let [body, sword] = dressed.meshes() else { panic!() };
    assert_eq!([body.name(), sword.name()], ["body", "sword"]);
    assert_eq!([body.skin(), sword.skin()], [Some(0), None]);
    assert_eq!((body.indices(), body.positions()[3]), (&[0, 1, 2, 2, 1, 3][..], [1.0, 1.0, 0.0]));
    assert_eq!(
        (body.normals().unwrap()[0], body.tex_coords().unwrap()[1]),
        ([0.0, 0.0, 1.0], [1.0, 0.0])
    );
    assert_eq!(
        (body.colors().unwrap()[2], body.base_color()),
        ([0.0, 1.0, 0.0, 1.0], [0.5, 0.25, 1.0, 1.0])
    );
    assert!(sword.influences().flatten().eq([(1, 1.0); 4]));
    let texture = sword.texture().unwrap();
    assert_eq!(
        (texture.bytes(), texture.wrap()),
        (&b"not decoded"[..], [Wrap::Clamp, Wrap::Mirror])
    );
    Ok(())
}

#[test]
fn a_stored_character_has_what_is_nested_in_it() -> Result<()> {
    let (arm, mut crowd) = (Character::from_bytes(NESTED)?, Crowd::new());
    let host = crowd.spawn(&arm, Affine::IDENTITY)?;
    let torch = crowd.riders(host)?.next().unwrap();
    assert_eq!(crowd.host(torch)?, Some((host, arm.bone("hand")?)));
    assert_at(posed(&crowd, torch, "flame"), [30.0, 105.0, 0.0]);
    Ok(())
}

#[test]
fn a_stored_character_has_its_rotations_in_16_bits() -> Result<()> {
    let (spinner, mut crowd) = (Character::from_bytes(SPINNER)?, Crowd::new());
    assert!(spinner.baked_bytes() < 501 * 16 * size_of::<[f32; 4]>());
    let it = crowd.spawn(&spinner, Affine::IDENTITY)?;
    crowd.play(it, Play::new(spinner.clip("spin")?).start_at(1.505))?;
    assert_same(
        posed(&crowd, it, "wheel 7"),
        Affine::from(at(7.0, 0.0, 0.0).with_rotation(turn(Vec3::Z, 135.45))),
        2e-4,
    );
    Ok(())
}

/// The figures are those that the crowd gave before it was saved.
#[test]
fn a_stored_crowd_has_its_handles_events_and_poses() -> Result<()> {
    let mut crowd = Crowd::from_bytes(BATTLE, &*CAST)?;
    let heads = [
        [4.861916, 5.606715, -0.058539],
        [1.86944, 1.528437, 0.108862],
        [6.350053, 4.406521, -0.035228],
        [5.924691, 2.986604, 0.424457],
        [6.238704, 4.388514, 0.428798],
        [5.300899, 4.232832, -0.708942],
        [1.160126, 1.273114, -0.345586],
        [5.014144, 1.6, 0.281405],
        [5.779929, 2.967682, -0.116729],
        [5.014397, 1.543984, 0.013653],
        [1.234169, -0.233123, -0.361098],
    ];
    let all = Vec::from_iter(crowd.instances());
    let bone = |who, name| crowd.bone(who, crowd.character(who)?.bone(name)?);
    assert_eq!(all.len(), heads.len());
    for (&who, head) in all.iter().zip(heads) {
        assert_at(bone(who, "head")?.into(), head);
    }
    assert_at(bone(all[6], "foot 0")?.into(), [1.364385, 0.083382, -1.091493]);
    assert_at(bone(all[8], "foot 0")?.into(), [5.83406, 2.182611, -0.087713]);
    assert_eq!(crowd.host(all[8])?.map(|(host, _)| host), Some(all[9]));

    let event = crowd.events().nth(1).unwrap();
    assert_eq!((event.instance(), event.kind()), (all[2], EventKind::Looped));
    assert_close(event.time(), 0.003_735_525, 1e-9);
    assert_eq!(format!("{:?}", crowd.spawn(&CAST[0], Affine::IDENTITY)?), "instance 11v1");
    Ok(())
}
