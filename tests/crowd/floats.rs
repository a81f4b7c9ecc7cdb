//! Float channels in clips, fades, layers and edits, and the host's own values.

use cavalcade::ErrorKind::*;
use cavalcade::*;

use crate::stage::*;

/// `jaw` has a default of 0.25. `open` takes it from 0 to 1, and `blink` takes `lid.L` to 1 and back.
/// Neither moves a bone.
fn face() -> Armature {
    let mut face = figure([swing()]);
    let [jaw, lid, _] = [("jaw", 0.25), ("lid.L", 0.0), ("lid.R", 0.0)]
        .map(|(name, default)| face.add_float_channel(name, default).unwrap());
    let blink = linear(&[0.0, 0.5, 1.0], [[0.0], [1.0], [0.0]]);
    face.add_clip(Clip::new("open", 1.0).with_float(jaw, linear(&[0.0, 1.0], [[0.0], [1.0]])))
        .unwrap();
    face.add_clip(Clip::new("blink", 1.0).with_float(lid, blink)).unwrap();
    face
}

#[track_caller]
fn assert_floats(Solo { character, crowd, it }: &Solo, want: [f64; 3]) {
    let (channels, mut got) = (Vec::from_iter(character.float_ids()), [0.0; 3]);
    crowd.floats_bulk(&[*it], &channels, &mut got).unwrap();
    for ((got, want), channel) in got.into_iter().zip(want).zip(channels) {
        assert_close(got.into(), want, 1e-4);
        assert_eq!(crowd.float(*it, channel).unwrap(), got);
    }
}

fn at_time(armature: &Armature, clip: &str, time: f64) -> Solo {
    Solo::new(armature).playing(clip, |it| it.start_at(time))
}

fn add_layer(solo: &mut Solo, layer: Layer<'_>, clip: &str, time: f64) {
    solo.crowd.set_layer(solo.it.layer(1), layer).unwrap();
    solo.crowd.play(solo.it.layer(1), solo.clip(clip).start_at(time)).unwrap();
}

#[test]
fn a_clip_gives_its_curves_and_the_defaults_of_the_rest_and_fades_mix_them() {
    assert_floats(&Solo::new(&face()), [0.25, 0.0, 0.0]);
    let mut solo = at_time(&face(), "open", 0.5);
    assert_floats(&solo, [0.5, 0.0, 0.0]);
    solo.crowd.fade_to(solo.it, solo.clip("blink"), 0.5).unwrap();
    assert_floats(solo.run(0.25, 3), [0.5, 0.25, 0.0]);
}

#[test]
fn a_layer_changes_only_the_channels_that_its_clip_keys_by_its_weight_and_mask() {
    let mut solo = at_time(&face(), "open", 0.8);
    add_layer(&mut solo, Layer::overriding(), "blink", 0.5);
    assert_floats(&solo, [0.8, 1.0, 0.0]);
    let mask =
        Mask::new(&solo.character).with_float(solo.character.float("jaw").unwrap(), 0.5).unwrap();
    add_layer(&mut solo, Layer::overriding().weight(0.5).mask(&mask), "open", 0.0);
    assert_floats(&solo, [0.6, 0.0, 0.0]);
    solo.crowd.fade_to(solo.it.layer(1), solo.clip("blink"), 0.2).unwrap();
    assert_floats(solo.run(0.1, 1), [0.8, 0.05, 0.0]);
}

#[test]
fn a_face_on_a_layer_leaves_the_body_its_pose_its_bounds_and_its_sharing() {
    let mut face = face();
    face.set_float_curve("swing", "lid.R", linear(&[0.0], [[1.0]])).unwrap();
    let bare = at_time(&face, "swing", 0.3);
    let no_bones = Mask::new(&bare.character);
    for (layer, clip) in
        [(Layer::overriding(), "blink"), (Layer::overriding().mask(&no_bones), "swing")]
    {
        let mut solo = bare.clone();
        add_layer(&mut solo, layer, clip, 0.5);
        assert_eq!(solo.bone("hand"), bare.bone("hand"));
        let radius = |it: &Solo| it.crowd.tight_bounds(it.it, 0.0).unwrap().radius().into();
        assert_close(radius(&solo), radius(&bare), 1e-6);
        let other = solo.crowd.spawn(&solo.character, Affine::IDENTITY).unwrap();
        solo.crowd.play(other, solo.clip("swing").start_at(0.3)).unwrap();
        solo.crowd.set_float(other, solo.character.float("jaw").unwrap(), 1.0).unwrap();
        assert_eq!(palettes(&solo.crowd, View::all().share(0.1)).len(), 2);
    }
}

#[test]
fn an_additive_layer_adds_the_difference_from_its_reference() {
    let mut face = face();
    face.make_additive("open", Some(("blink", 0.25))).unwrap();
    let mut solo = at_time(&face, "blink", 0.25);
    add_layer(&mut solo, Layer::additive(), "open", 0.75);
    assert_floats(&solo, [0.75, 0.0, 0.0]);
    add_layer(&mut solo, Layer::additive().weight(0.5), "open", 0.75);
    assert_floats(&solo, [0.5, 0.25, 0.0]);
}

#[test]
fn a_set_value_holds_until_it_is_cleared_and_leaves_no_trace() {
    let mut solo = at_time(&face(), "open", 0.5);
    let (before, lid) = (solo.crowd.clone(), solo.character.float("lid.R").unwrap());
    solo.crowd.set_float(solo.it, lid, -2.0).unwrap();
    assert_floats(&solo, [0.5, 0.0, -2.0]);
    assert_ne!(solo.crowd.checksum(), before.checksum());
    let held = solo.crowd.clone();
    solo.crowd.clear_float(solo.it, lid).unwrap();
    assert_eq!(solo.crowd.checksum(), before.checksum());

    solo.crowd.clone_from(&held);
    assert_floats(&solo, [0.5, 0.0, -2.0]);
    solo.crowd.despawn(solo.it).unwrap();
    solo.it = solo.crowd.spawn(&solo.character, Affine::IDENTITY).unwrap();
    assert_floats(&solo, [0.25, 0.0, 0.0]);
}

#[test]
fn values_and_masks_follow_their_names_to_another_character() {
    let mut solo = at_time(&face(), "swing", 0.0);
    let [jaw, lid] = ["jaw", "lid.R"].map(|name| solo.character.float(name).unwrap());
    let mask = Mask::new(&solo.character).with_float(jaw, 0.5).unwrap();
    add_layer(&mut solo, Layer::overriding().mask(&mask), "open", 0.75);
    solo.crowd.set_float(solo.it, lid, 0.7).unwrap();

    let mut other = figure([]);
    other.add_float_channel("lid.R", 0.0).unwrap();
    other.adopt_clips(&face()).unwrap();
    let character = other.bake().unwrap();
    let crowd = Crowd::from_bytes_by_name(&solo.crowd.to_bytes(), std::slice::from_ref(&character))
        .unwrap();
    assert_floats(&Solo { character, crowd, it: solo.it }, [0.7, 0.5, 0.0]);

    let mut lacking = figure([]);
    lacking.adopt_clips(&face()).unwrap();
    assert_refused(
        solo.crowd.set_character(solo.it, &lacking.bake().unwrap()),
        UnknownName,
        "lid.R",
    );
    assert_floats(&solo, [0.5, 0.0, 0.7]);
}

#[test]
fn edits_carry_float_curves() {
    let edited = |edit: fn(&mut Armature) -> Result<()>, time| {
        let mut face = face();
        edit(&mut face).unwrap();
        at_time(&face, "open", time)
    };
    assert_floats(&edited(|it| it.cut("open", 0.25..0.75), 0.125), [0.375, 0.0, 0.0]);
    assert_floats(&edited(|it| it.close_loop("open", 0.5), 0.75), [0.25, 0.0, 0.0]);
    assert_floats(&edited(|it| it.close_loop("open", 0.5), 1.0), [0.0, 0.0, 0.0]);
    assert_floats(&edited(|it| it.add_closing_frame("open"), 1.25), [0.75, 0.0, 0.0]);
}

#[test]
fn any_number_of_channels_is_sampled_and_layered() {
    let (mut armature, mut ramps) = (figure([]), Clip::new("ramps", 1.0));
    for number in 0..150 {
        armature.add_float_channel(&number.to_string(), 1.0).unwrap();
        ramps = ramps.with_float(number, linear(&[0.0, 1.0], [[0.0], [number as f32]]));
    }
    armature.add_clip(ramps).unwrap();
    let mut solo = at_time(&armature, "ramps", 0.25);
    add_layer(&mut solo, Layer::overriding().weight(0.5), "ramps", 0.75);
    let (channels, mut values) = (Vec::from_iter(solo.character.float_ids().skip(3)), [0.0; 147]);
    solo.crowd.floats_bulk(&[solo.it], &channels, &mut values).unwrap();
    assert!(values.into_iter().eq((3..150).map(|number| number as f32 / 2.0)));
}

#[test]
fn bad_channels_curves_and_values_are_refused_and_change_nothing() {
    let mut armature = face();
    let flat = |value| linear(&[0.0], [[value]]);
    assert_refused(armature.add_float_channel("jaw", 0.0), InvalidArgument, "already");
    assert_refused(armature.add_float_channel("brow", f32::NAN), InvalidArgument, "brow");
    assert_refused(
        armature.set_float_curve("open", "jam", flat(0.0)),
        UnknownName,
        "did you mean \"jaw\"",
    );
    assert_refused(
        armature.set_float_curve("open", "jaw", flat(f32::MAX)),
        InvalidKeys,
        "channel \"jaw\"",
    );
    assert_refused(
        armature.add_clip(Clip::new("c", 1.0).with_float(3, flat(0.0))),
        InvalidHierarchy,
        "3 of 3",
    );
    assert_eq!(armature, face());

    let Solo { character, mut crowd, it } = Solo::new(&armature);
    let (jaw, before) = (character.float("jaw").unwrap(), crowd.checksum());
    let stranger = crowd.clone().spawn(&character, Affine::IDENTITY).unwrap();
    assert_refused(crowd.set_float(it, jaw, f32::INFINITY), InvalidArgument, "jaw");
    assert_refused(
        crowd.set_float(it, FloatId::from_bits(7), 1.0),
        WrongCharacter,
        "float channel",
    );
    assert_refused(
        crowd.set_floats_bulk(&[it, it], &[jaw], &[1.0, f32::NAN]),
        InvalidArgument,
        "entry 1",
    );
    assert_refused(
        crowd.set_floats_bulk(&[it, stranger], &[jaw], &[1.0; 2]),
        StaleInstance,
        "entry 1",
    );
    assert_refused(crowd.set_floats_bulk(&[it], &[jaw], &[1.0; 2]), InvalidArgument, "2 values");
    assert_refused(crowd.morph_weights(it, &mut [0.0]), InvalidArgument, "0 morph weights");
    assert_eq!(crowd.checksum(), before);
}
