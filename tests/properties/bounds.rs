//! Tight bounds on clips that turn any way at all, where the reference cannot follow a blend.

use cavalcade::*;

use crate::armatures::CLIPS;
use crate::checks::check_spheres;

/// Each clip alone, fading to the next, under a layer on each of the `loose` branches, and a gait
/// that goes from one pace to the other.
pub fn hold_through_every_clip_gait_and_fade(
    armature: &Armature,
    paces: [f64; 2],
    loose: &[usize],
) {
    let bones = armature.bones();
    let dropped = loose.first().map(|pick| bones[pick % bones.len()].name());
    let character = armature.bake_with(&BakeOptions::new().with_detail_level(dropped)).unwrap();
    let clips = Vec::from_iter(character.clip_ids());
    let plays = Vec::from_iter(clips.iter().map(|&clip| Play::new(clip).looping()));
    let mut crowd = Crowd::new();
    let start = |crowd: &mut Crowd, play: Play<'_>| {
        let it = crowd.spawn(&character, Affine::IDENTITY).unwrap();
        crowd.play(it, play).unwrap();
        it
    };
    for clip in 0..CLIPS {
        start(&mut crowd, plays[clip]);
        let fading = start(&mut crowd, plays[clip]);
        crowd.fade_to(fading, plays[(clip + 1) % CLIPS], 2.0).unwrap();
        for pick in loose {
            let top = character.bone_ids().nth(pick % bones.len()).unwrap();
            let mask = Mask::new(&character).with_branch(top, 0.7).unwrap();
            let layer = if clip + 1 == CLIPS { Layer::additive() } else { Layer::overriding() };
            let [layered, turned] = [0; 2].map(|_| start(&mut crowd, plays[clip]));
            crowd.set_layer(layered.layer(1), layer.mask(&mask)).unwrap();
            crowd.fade_to(layered.layer(1), plays[clip + 1], 1.0).unwrap();
            crowd.set_override(turned, top, Override::rotation([0.5, -0.7, 0.1, 0.3])).unwrap();
        }
    }
    // Clips of no length all have a pace of zero, and so make no gait.
    if let Ok(gait) = Gait::new(&character, clips[..CLIPS].iter().copied()) {
        let walker = start(&mut crowd, Play::gait(&gait, paces[0]));
        crowd.set_pace(walker, paces[1], 2.0).unwrap();
    }
    check_spheres(&crowd, (0..150).map(|step| f64::from(step) * 0.0137));
}
