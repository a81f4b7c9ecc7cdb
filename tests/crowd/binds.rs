//! Baking folds inverse bind matrices into the keys, and no pose may show it.

use cavalcade::*;

use crate::stage::*;

const UNTURNED: [f32; 4] = [0.0, 0.0, 0.0, 1.0];
const HALF_TURN: [f32; 4] = [0.0, 1.0, 0.0, 0.0];
/// Where a quarter turn, on the way to `HALF_TURN`, takes the hand.
const HALF_WAY: [f32; 3] = [0.0, 1.0, -1.0];

/// The figure with its hips bound in many ways, and with its keys in 32 bits and in 16.
fn bound_figures(clips: &[Clip]) -> impl Iterator<Item = Solo> {
    (1..=30).flat_map(|tenths| [(tenths, 2), (tenths, 4000)]).map(|(tenths, keys)| {
        let times = Vec::from_iter((0..keys).map(|key| f64::from(key) / f64::from(keys)));
        let turns = times.iter().map(|&time| turn(Vec3::X, 50.0 * time as f32));
        let long = Clip::new("long", 1.0).with_rotation(1, linear(&times, Vec::from_iter(turns)));
        let mut armature = figure(clips.iter().cloned().chain([long]));
        let bind = Affine::from_axis_angle([1.0, 2.0, 3.0], 0.1 * tenths as f32);
        armature.add_skin(Skin::new("skin", [(0, bind)])).unwrap();
        Solo::new(&armature)
    })
}

#[track_caller]
fn assert_hand_at(solo: &Solo, want: [f32; 3]) {
    assert_at(solo.bone("hand"), want);
    assert_at(posed(&solo.crowd, solo.it, "hand"), want);
}

#[test]
fn keys_half_a_turn_apart_play_the_way_that_they_are_written() {
    let keys = Curve::new(Interpolation::Nlerp, [0.0, 1.0], [UNTURNED, HALF_TURN]);
    for solo in bound_figures(&[Clip::new("spin", 1.0).with_rotation(0, keys)]) {
        assert_hand_at(&solo.playing("spin", |play| play.start_at(0.5)), HALF_WAY);
    }
}

#[test]
fn mixing_half_a_turn_goes_one_way_in_poses_and_queries() {
    for solo in bound_figures(&[holding("front", UNTURNED), holding("back", HALF_TURN)]) {
        let mut blended = solo.clone();
        let both = ["front", "back"].map(|clip| (solo.clip(clip), 1.0));
        blended.crowd.blend(solo.it, &both, 0.0).unwrap();
        assert_hand_at(&blended, HALF_WAY);

        let mut layered = solo.clone();
        layered.crowd.set_layer(solo.it.layer(1), Layer::overriding().weight(0.5)).unwrap();
        layered.crowd.play(solo.it.layer(1), solo.clip("back")).unwrap();
        assert_hand_at(&layered, HALF_WAY);

        let offset = Override::offset(Transform::IDENTITY.with_rotation(HALF_TURN));
        for change in [Override::rotation(HALF_TURN), offset] {
            let (mut solo, hips) = (solo.clone(), solo.character.bone("hips").unwrap());
            solo.crowd.set_override(solo.it, hips, change.weight(0.5)).unwrap();
            assert_hand_at(&solo, HALF_WAY);
        }
    }
}

#[test]
fn a_bind_keeps_its_scale_at_any_tolerance() {
    for (scale, tolerance) in [(0.01, 1e-4), (1.0019, 0.01), (1.19, 1.0)] {
        let mut armature = figure([]);
        let bind = Affine3A::from_scale(Vec3::splat(scale));
        armature.add_skin(Skin::new("skin", [(0, bind.into())])).unwrap();
        let character = armature.bake_with(&BakeOptions::new().with_tolerance(tolerance)).unwrap();
        let mut crowd = Crowd::new();
        crowd.spawn(&character, Affine::IDENTITY).unwrap();
        assert_eq!(f32::from_bits(palettes(&crowd, View::all())[0][0]), scale);
    }
}

#[test]
fn a_long_bound_chain_bakes_to_the_tightest_tolerance() {
    for seed in 0..8 {
        let link = |bone: usize| Bone::new("link").with_parent(bone).with_rest(at(0.0, 0.1, 0.0));
        let bones = [Bone::new("root")].into_iter().chain((0..1999).map(link));
        let slide = linear(&[0.0, 1.0], [[0.0; 3], [1.0, 0.0, 0.0]]);
        let mut chain = armature(bones, [Clip::new("slide", 1.0).with_translation(0, slide)]);
        let bind = |bone: usize| {
            let radians = libm::sin((bone * 8 + seed) as f64) as f32 * 3.0;
            (bone, Affine::from_axis_angle([1.0, radians, 3.0], radians))
        };
        chain.add_skin(Skin::new("skin", (0..2000).map(bind))).unwrap();
        let options = BakeOptions::new().with_tolerance(1e-6).with_memory_budget(64 << 20);
        let character = chain.bake_with(&options).unwrap();
        assert_eq!(character.baked_frames(character.clip("slide").unwrap()).unwrap().count(), 2);
    }
}
