//! Moving a crowd on over a scene's ground.

use anyhow::Result;
use cavalcade::draw::Profile;
use cavalcade::{Affine, Crowd, Instance};

/// Feet are planted this many seconds apart, at most.
const TICK: f64 = 1.0 / 60.0;

/// Foot IK state lasts no longer than this many ticks, so any earlier time is advanced in one step.
const MAX_TICKS: f64 = 1200.0;

/// Keeps a crowd's figures on the ground. With no profile they stay as they are placed, and each
/// has a level floor at its own height.
#[derive(Clone, Default)]
pub struct Grounding {
    pub(super) profile: Option<Profile>,
    /// Each figure, and how far over the ground its scene puts it.
    pub(super) figures: Vec<(Instance, f32)>,
    pub(super) plants_feet: bool,
}

impl Grounding {
    /// Advances by `seconds`, in ticks if any feet are planted.
    pub fn advance(&self, crowd: &mut Crowd, seconds: f64) -> Result<()> {
        if !(self.plants_feet && seconds > TICK && seconds.is_finite()) {
            return self.tick(crowd, seconds);
        }
        let ticks = (seconds / TICK).ceil() - 1.0;
        let skipped = (ticks - MAX_TICKS).max(0.0);
        if skipped > 0.0 {
            self.tick(crowd, skipped * TICK)?;
        }
        (0..(ticks - skipped) as u32).try_for_each(|_| self.tick(crowd, TICK))?;
        self.tick(crowd, (seconds - ticks * TICK).clamp(0.0, TICK))
    }

    fn tick(&self, crowd: &mut Crowd, seconds: f64) -> Result<()> {
        crowd.advance(seconds)?;
        self.place_on_ground(crowd)
    }

    pub(super) fn place_on_ground(&self, crowd: &mut Crowd) -> Result<()> {
        let Some(profile) = &self.profile else {
            crowd.plant_feet_level();
            return Ok(());
        };
        for &(figure, clearance) in &self.figures {
            let mut placement: [f32; 12] = crowd.placement(figure)?.into();
            let [.., y, z] = &mut placement;
            let height = profile.at(*z).0 + clearance;
            // Setting a placement rounds it to `f32`, so that is done only where it must be.
            if *y != height {
                *y = height;
                crowd.set_placement(figure, Affine::from(placement))?;
            }
        }
        Ok(crowd.plant_feet(|probes| {
            for probe in probes {
                let (height, normal) = profile.at(probe.position()[2]);
                probe.set_ground(height, normal);
            }
        })?)
    }
}
