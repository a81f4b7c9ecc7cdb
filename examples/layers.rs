//! A walker waves with the upper body, turns his head, and reports his footsteps.

use cavalcade::{
    Affine, Crowd, EventKind, Gait, Layer, Mask, Override, Play, Result, RootMotion, Transform,
    load,
};

fn main() -> Result<()> {
    let mut knight = load("data/rider.glb")?;
    for clip in ["Walk", "Run"] {
        let length = knight.clip(clip)?.duration();
        knight.extract_root_motion(clip, RootMotion::of("Hips"))?;
        knight.add_marker(clip, "left foot", 0.0)?;
        knight.add_marker(clip, "right foot", length / 2.0)?;
    }
    let knight = knight.bake()?;
    let gait = Gait::named(&knight, &["Idle", "Walk", "Run"])?;
    let upper_body = Mask::new(&knight).with_branch(knight.bone("Spine")?, 1.0)?;

    let mut crowd = Crowd::new();
    let walker = crowd.spawn(&knight, Affine::IDENTITY)?;
    crowd.play(walker, Play::gait(&gait, 1.7))?;

    let gesture = walker.layer(1);
    crowd.set_layer(gesture, Layer::overriding().mask(&upper_body))?;
    crowd.fade_to(gesture, Play::new(knight.clip("Wave")?), 0.3)?;

    let glance = Transform::IDENTITY.with_axis_angle([0.0, 1.0, 0.0], 0.6);
    crowd.set_override(walker, knight.bone("Head")?, Override::offset(glance))?;

    let (hand, mut events) = (knight.bone("Hand.R")?, Vec::new());
    for tick in 0..40 {
        crowd.advance(0.1)?;
        // The events are collected first, so that the crowd can be changed in response to them.
        events.extend(crowd.events());
        for event in events.drain(..) {
            let time = f64::from(tick) * 0.1 + event.time();
            match event.kind() {
                EventKind::Marker(marker) => {
                    let (foot, [_, height, _]) =
                        (knight.marker_name(marker)?, crowd.bone(walker, hand)?.translation());
                    println!("{time:.2} s: {foot}, with the hand {height:.2} m up");
                }
                EventKind::Finished => {
                    println!("{time:.2} s: the wave is over");
                    crowd.stop(gesture, 0.3)?;
                }
                _ => {}
            }
        }
    }
    Ok(())
}
