//! Giving instances a new bake of their character.

use cavalcade::*;

use crate::saving::battle::{Battle, cast, creature};
use crate::stage::*;

#[test]
fn a_battle_goes_on_alike_when_its_characters_gain_a_marker() {
    let reloaded = [2, 4].map(|legs| {
        let mut armature = creature(legs);
        armature.add_marker("nod", "new", 0.5).unwrap();
        armature.bake_with(&BakeOptions::new().with_detail_level(["head"])).unwrap()
    });
    let mut old = Battle::new(cast(), Crowd::new(), 8);
    (0..60).for_each(|_| _ = old.tick());
    let mut new = old.clone();
    for who in old.crowd.instances() {
        let kind = usize::from(*old.crowd.character(who).unwrap() == old.cast[1]);
        new.crowd.set_character(who, &reloaded[kind]).unwrap();
        assert_eq!(new.crowd.root_motion(who), old.crowd.root_motion(who));
    }
    assert_eq!(new.crowd.events().count(), 0);
    new.cast = reloaded;
    for _ in 0..30 {
        assert!(palettes(&new.crowd, View::all()) == palettes(&old.crowd, View::all()));
        assert_eq!(new.tick(), old.tick());
    }
}

/// The figure's bones in another order, with a finger, and a swing that is second and twice as long.
fn rebuilt() -> Armature {
    let bones = [
        Bone::new("finger").with_parent(1).with_rest(at(0.1, 0.0, 0.0)),
        Bone::new("hand").with_parent(2).with_rest(at(2.0, 0.0, 0.0)),
        Bone::new("hips").with_rest(at(0.0, 1.0, 0.0)),
    ];
    let keys = linear(&[0.0, 1.0, 2.0], [0.0, 60.0, 0.0].map(|it| turn(Vec3::Z, it)));
    armature(bones, [Clip::new("idle", 1.0), Clip::new("swing", 2.0).with_rotation(2, keys)])
}

#[test]
fn clips_masks_overrides_and_riders_follow_their_names() -> Result<()> {
    let mut solo = Solo::new(&figure([swing()])).playing("swing", |it| it.looping().start_at(0.5));
    let (it, old, new) = (solo.it, solo.character.clone(), rebuilt().bake()?);
    let (hand, rider) = (old.bone("hand")?, solo.crowd.spawn(&old, Affine::IDENTITY)?);
    solo.crowd.mount(rider, it, Mount::on(hand))?;
    solo.crowd.set_override(it, hand, Override::offset(at(1.0, 0.0, 0.0)))?;
    solo.crowd.set_layer(
        it.layer(1),
        Layer::overriding().mask(&Mask::new(&old).with_branch(hand, 0.5)?),
    )?;
    solo.crowd.set_character(it, &new)?;

    let (crowd, want) = (&solo.crowd, [1.5, 1.0 + 6.75_f32.sqrt(), 0.0]);
    let playing = crowd.playing(it)?.next().unwrap();
    assert_eq!((playing.clip(), playing.time()), (new.clip("swing")?, 1.0));
    assert_at(posed(crowd, it, "hand"), want);
    assert_at(crowd.placement(rider)?.into(), want);
    assert_eq!(crowd.host(rider)?, Some((it, new.bone("hand")?)));
    assert_eq!(
        Vec::from_iter(crowd.layer(it.layer(1))?.get_mask().unwrap().weights()),
        [0.5, 0.5, 0.0]
    );
    assert_eq!(palettes(crowd, View::all()).len(), 5);
    assert_refused(crowd.bone(it, hand), ErrorKind::WrongCharacter, "bone");
    Ok(())
}

#[test]
fn a_one_shot_that_is_over_and_a_ragdolls_bones_may_be_missing() -> Result<()> {
    let mut solo = Solo::new(&rebuilt());
    solo.crowd.set_layer(solo.it.layer(1), Layer::overriding())?;
    solo.crowd.play(solo.it.layer(1), solo.clip("idle").fade_out(0.2))?;
    solo.crowd.set_ragdoll(solo.it, &[at(0.0, 0.2, 0.0).into(); 3], 1.0)?;
    let (it, new) = (solo.it, figure([swing()]).bake()?);
    assert_refused(solo.run(0.9, 1).crowd.set_character(it, &new), ErrorKind::UnknownName, "idle");
    solo.run(0.2, 1).crowd.set_character(it, &new)?;
    assert_at(solo.bone("hand"), [0.0, 0.2, 0.0]);
    Ok(())
}

#[test]
fn bones_of_one_name_are_paired_in_order() -> Result<()> {
    let (three, mut crowd) = (body(3), Crowd::new());
    let it = crowd.spawn(&three, Affine::IDENTITY)?;
    crowd.set_override(
        it,
        three.bone_ids().nth(1).unwrap(),
        Override::offset(at(1.0, 0.0, 0.0)),
    )?;
    crowd.set_character(it, &body(2))?;
    assert!(crowd.overrides(it)?.map(|(bone, _)| bone.index()).eq([1]));
    assert_refused(crowd.set_character(it, &body(1)), ErrorKind::UnknownName, "fewer");
    Ok(())
}

type Use<'a> = &'a dyn Fn(&mut Crowd, [Instance; 2]) -> Result<()>;

#[test]
fn a_character_that_lacks_what_is_in_use_is_refused_and_changes_nothing() -> Result<()> {
    let (old, new) = (rebuilt().bake()?, figure([swing()]).bake()?);
    let (idle, finger) = (old.clip("idle")?, old.bone("finger")?);
    let uses: [(&str, Use<'_>); 3] = [
        ("idle", &|crowd, [it, _]| crowd.fade_to(it, Play::new(idle), 1.0)),
        ("finger", &|crowd, [it, _]| {
            crowd.set_override(it, finger, Override::offset(at(1.0, 0.0, 0.0)))
        }),
        ("finger", &|crowd, [it, rider]| crowd.mount(rider, it, Mount::on(finger))),
    ];
    for (name, put_to_use) in uses {
        let mut crowd = Crowd::new();
        let pair = [(); 2].map(|()| crowd.spawn(&old, Affine::IDENTITY).unwrap());
        put_to_use(&mut crowd, pair)?;
        let checksum = crowd.checksum();
        assert_refused(crowd.set_character(pair[0], &new), ErrorKind::UnknownName, name);
        assert_eq!(crowd.checksum(), checksum);
    }
    Ok(())
}

#[test]
fn a_bulk_swap_that_fails_for_its_last_entry_changes_nobody() -> Result<()> {
    let (old, new) = (rebuilt().bake()?, figure([swing()]).bake()?);
    let mut crowd = Crowd::new();
    let all = crowd.spawn_bulk(&old, &[Affine::IDENTITY; 3])?;
    crowd.blend_bulk(&all, 0, &[(Play::new(old.clip("swing")?).looping(), 1.0); 3], 9.0)?;
    crowd.advance(5.0)?;
    crowd.set_override(all[2], old.bone("finger")?, Override::offset(at(1.0, 0.0, 0.0)))?;
    let before = (crowd.checksum(), Vec::from_iter(crowd.events()));
    assert_refused(crowd.set_character_bulk(&all, &new), ErrorKind::UnknownName, "entry 2");
    assert!(!before.1.is_empty() && (crowd.checksum(), Vec::from_iter(crowd.events())) == before);
    Ok(())
}

#[test]
#[cfg(feature = "cocos")]
fn what_is_nested_is_swapped_spawned_or_despawned_with_its_host() -> Result<()> {
    use serde_json::json;

    let ship = |cargo: [&str; 2], bone: &str| {
        let displays = cargo.map(|name| json!({"name": name, "displayType": 1}));
        let mut all = vec![
            json!({"name": "ship", "bone_data": [{"name": "deck", "display_data": displays}]}),
        ];
        all.extend(cargo.map(|name| json!({"name": name, "bone_data": [{"name": bone}]})));
        let (file, no_files) =
            (json!({"armature_data": all}), |_: &_| Err(std::io::ErrorKind::NotFound.into()));
        Loader::new()
            .load_bytes("ship", file.to_string().as_bytes(), no_files)?
            .into_armature(Some("ship"))?
            .bake()
    };
    let (old, new) = (ship(["mast", "gun"], "old")?, ship(["mast", "flag"], "new")?);
    let mut crowd = Crowd::new();
    let hull = crowd.spawn(&old, Affine::IDENTITY)?;
    let [mast, gun] = Vec::from_iter(crowd.riders(hull)?)[..] else { panic!() };
    let gunner = crowd.spawn(&body(1), Affine::IDENTITY)?;
    crowd.mount(gunner, gun, Mount::on(crowd.character(gun)?.bone("old")?))?;
    let by_name = Crowd::from_bytes_by_name(&crowd.to_bytes(), &[body(1), new.clone()])?;
    crowd.set_character(hull, &new)?;
    assert_eq!((by_name.checksum(), by_name.host(gunner)?), (crowd.checksum(), None));
    crowd.despawn(gunner)?;

    let mut crowd = Crowd::from_bytes(&crowd.to_bytes(), &[new])?;
    let names = crowd.riders(hull)?.map(|it| crowd.character(it).unwrap().name());
    assert_eq!(Vec::from_iter(names), ["mast", "flag"]);
    assert!(crowd.character(mast)?.bone("new").is_ok() && !crowd.contains(gun));
    crowd.despawn(hull)?;
    assert!(crowd.is_empty());
    Ok(())
}
