//! The uneven ground that the fair is on: a bank, a terrace and two steps down, over and over.

use std::sync::LazyLock;

use anyhow::Result;
use cavalcade::Crowd;
use cavalcade::draw::Profile;
use dodgy_2d::Vec2;

pub static MEADOW: LazyLock<Profile> = LazyLock::new(|| {
    let bank = [[3.0, 0.0], [4.0, 0.12], [7.0, 0.95], [8.0, 1.05], [10.0, 1.05]];
    let descent = [[14.0, 0.3], [15.5, 0.3], [15.5, 0.15], [16.5, 0.15], [16.5, 0.0], [18.0, 0.0]];
    Profile::new(&[&bank[..], &descent].concat()).expect("it goes forwards")
});

/// The point of the meadow over a point of the simulation's plane.
pub fn spot(ground: Vec2) -> [f32; 3] {
    [ground.x, MEADOW.at(ground.y).0, ground.y]
}

/// Answers the foot IK probes. A game would cast rays here.
pub fn plant_feet(crowd: &mut Crowd) -> Result<()> {
    Ok(crowd.plant_feet(|probes| {
        for probe in probes {
            let (height, normal) = MEADOW.at(probe.position()[2]);
            probe.set_ground(height, normal);
        }
    })?)
}
