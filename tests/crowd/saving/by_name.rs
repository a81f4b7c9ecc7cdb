//! Loading a saved crowd after its characters have changed.

use cavalcade::*;

use super::exercise::CAST;
use super::version_1::BATTLE;
use crate::stage::*;

fn named(name: &str, bones: &[&str], clips: impl IntoIterator<Item = Clip>) -> Character {
    let mut armature = Armature::new(name, bones.iter().map(|&it| Bone::new(it))).unwrap();
    clips.into_iter().for_each(|clip| armature.add_clip(clip).unwrap());
    armature.bake().unwrap()
}

fn saved(characters: &[&Character]) -> Vec<u8> {
    let mut crowd = Crowd::new();
    characters.iter().for_each(|it| _ = crowd.spawn(it, Affine::IDENTITY).unwrap());
    crowd.to_bytes()
}

#[test]
fn loading_by_name_equals_loading_and_then_swapping() -> Result<()> {
    let old = named("horse", &["hips", "saddle"], [Clip::new("idle", 1.0), swing()]);
    let new = named(
        "horse",
        &["saddle", "tail", "hips"],
        [Clip::new("swing", 2.0).with_marker("step", 1.0)],
    );
    let (man, mut crowd) = (body(2), Crowd::new());
    let (horse, rider) =
        (crowd.spawn(&old, at(1.0, 2.0, 3.0))?, crowd.spawn(&man, Affine::IDENTITY)?);
    crowd.mount(rider, horse, Mount::on(old.bone("saddle")?))?;
    crowd.play(horse, Play::new(old.clip("swing")?).looping())?;
    crowd.set_layer(
        horse.layer(1),
        Layer::overriding().mask(&Mask::new(&old).with_branch(old.bone("hips")?, 0.5)?),
    )?;
    crowd.set_override(horse, old.bone("hips")?, Override::offset(at(0.0, 1.0, 0.0)))?;
    crowd.advance(1.25)?;

    let (bytes, cast) = (crowd.to_bytes(), [man, new.clone()]);
    let refusal = Crowd::from_bytes(&bytes, &cast).unwrap_err();
    assert_eq!(refusal.remedy(), Some(Remedy::LoadByName));
    assert_refused(Err::<(), _>(refusal), ErrorKind::WrongCharacter, "needs horse");

    let loaded = Crowd::from_bytes_by_name(&bytes, &cast)?;
    assert_eq!(loaded.host(rider)?, Some((horse, new.bone("saddle")?)));
    assert!(
        loaded.playing(horse)?.map(|it| (it.clip(), it.time())).eq([(new.clip("swing")?, 0.5)])
    );
    assert!(loaded.layer(horse.layer(1))?.get_mask().unwrap().weights().eq([0.0, 0.0, 0.5]));
    crowd.set_character(horse, &new)?;
    assert_eq!(loaded.checksum(), crowd.checksum());

    let lame = [cast[0].clone(), named("horse", &["hips", "saddle"], [])];
    assert_refused(Crowd::from_bytes_by_name(&bytes, &lame), ErrorKind::UnknownName, "swing");
    Ok(())
}

#[test]
fn a_name_that_is_missing_or_could_mean_two_characters_is_refused() {
    let [a, b, c] = ["a", "b", "c"].map(|bone| named("twin", &[bone], []));
    let refused = |bytes: &[u8], given: &[&Character], why| {
        let given = Vec::from_iter(given.iter().copied().cloned());
        assert_refused(Crowd::from_bytes_by_name(bytes, &given), ErrorKind::WrongCharacter, why);
    };
    refused(&saved(&[&a]), &[&body(1)], "needs twin");
    refused(&saved(&[&a]), &[&b, &c], "several");
    refused(&saved(&[&a, &b]), &[&c], "several");
    refused(&saved(&[&a, &b]), &[&a], "not given");
    refused(BATTLE, &[&CAST[0]], "no name");
    assert_eq!(Crowd::from_bytes_by_name(&saved(&[&a, &b]), &[a, c]).unwrap().len(), 2);
}

#[test]
fn a_crowd_of_version_1_is_whole_when_saved_again() -> Result<()> {
    let crowd = Crowd::from_bytes(BATTLE, &*CAST)?;
    let again = Crowd::from_bytes(&crowd.to_bytes(), &*CAST)?;
    assert!(again.events().eq(crowd.events()));
    assert_eq!(palettes(&again, View::all()), palettes(&crowd, View::all()));
    Ok(())
}

#[test]
fn files_with_one_name_are_told_apart_by_the_names_that_their_armatures_are_given() -> Result<()> {
    let bake = |name, seconds| {
        let mut armature = Armature::new("model.glb", [Bone::new("hips")])?;
        armature.add_clip(Clip::new("idle", seconds))?;
        armature.set_name(name);
        armature.bake()
    };
    let bytes = saved(&[&bake("cat", 1.0)?, &bake("dog", 1.0)?]);
    let loaded = Crowd::from_bytes_by_name(&bytes, &[bake("dog", 2.0)?, bake("cat", 2.0)?])?;
    assert!(loaded.instances().map(|it| loaded.character(it).unwrap().name()).eq(["cat", "dog"]));
    Ok(())
}
