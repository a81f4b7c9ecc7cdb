//! The options that place the camera.

use anyhow::{Result, ensure};
use cavalcade::draw::Survey;

/// Where to look from.
#[derive(Clone, Copy, clap::Args)]
#[command(next_help_heading = "Camera")]
pub struct Angle {
    /// Degrees round from the front (+Z) towards +X [default: 55, 100 on rising ground, or 0 for a 2D armature]
    #[arg(long, value_name = "DEGREES", allow_negative_numbers = true)]
    azimuth: Option<f32>,
    /// Degrees above the horizon [default: 16, or 0 for a 2D armature]
    #[arg(long, value_name = "DEGREES", allow_negative_numbers = true)]
    elevation: Option<f32>,
    /// Magnify the middle of the picture. At 1, everything is in it
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0)]
    zoom: f32,
}

impl Angle {
    pub fn check(&self) -> Result<()> {
        let within = |angle: Option<f32>, limit| angle.is_none_or(|angle| angle.abs() <= limit);
        ensure!(within(self.azimuth, 360.0), "--azimuth must be from -360 to 360");
        ensure!(within(self.elevation, 90.0), "--elevation must be from -90 to 90");
        ensure!((0.1..=100.0).contains(&self.zoom), "--zoom must be from 0.1 to 100");
        Ok(())
    }

    /// Uses `azimuth` and `elevation`, in degrees, for whichever the options do not give.
    pub fn survey(&self, [azimuth, elevation]: [f32; 2], size: [u32; 2]) -> Result<Survey> {
        let azimuth = self.azimuth.unwrap_or(azimuth).to_radians();
        let elevation = self.elevation.unwrap_or(elevation).to_radians();
        Ok(Survey::new(size)?.with_angles(azimuth, elevation)?.with_zoom(self.zoom)?)
    }
}
