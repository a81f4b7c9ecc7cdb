//! A figure's gait, and how it is told to move.

use anyhow::{Result, ensure};
use cavalcade::{Affine, Character, ClipId, Crowd, Gait, Play};

use super::file::{Entry, Numbers};

pub struct SceneGait {
    pub(super) gait: Gait,
    /// Its speed over the ground, which is straight ahead unless it has a velocity.
    pub pace: f64,
    velocity: Option<[f32; 3]>,
    pub stride: f32,
}

impl SceneGait {
    pub(super) fn of(entry: &Entry, character: &Character, clips: &[ClipId]) -> Result<Self> {
        ensure!(
            entry.pace.is_none() || entry.velocity.is_none(),
            "a gait has a `pace` or a `velocity`, not both"
        );
        let gait = Gait::new(character, clips.iter().copied())?;
        let velocity = entry.velocity.map(Numbers::narrow);
        let speed = velocity.map(|it| f64::from(glam::Vec3::from(it).length()));
        let pace = entry.pace.or(speed).or_else(|| gait.paces().find(|&pace| pace > 0.0));
        Ok(Self { pace: pace.unwrap_or(0.0), gait, velocity, stride: entry.stride.unwrap_or(1.0) })
    }

    pub fn play(&self) -> Play<'_> {
        match self.velocity {
            Some(velocity) => Play::gait_with_velocity(&self.gait, velocity),
            None => Play::gait(&self.gait, self.pace),
        }
    }

    /// In seconds. It is infinite for a gait that has stopped.
    pub fn cycle_time(&self, character: &Character) -> Result<f64> {
        // Less than a cycle at any pace.
        const MOMENT: f64 = 1.0 / (1 << 30) as f64;
        let mut crowd = Crowd::new();
        let walker = crowd.spawn(character, Affine::IDENTITY)?;
        crowd.set_stride(walker, self.stride)?;
        crowd.play(walker, self.play())?;
        crowd.advance(MOMENT)?;
        let phase = crowd.plays(walker)?.find_map(|(play, _)| play.get_start());
        Ok(MOMENT / phase.unwrap_or(0.0))
    }
}
