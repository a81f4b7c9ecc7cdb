//! A camera on a tower. Only visible instances are posed, and only nearby footsteps are heard.

use anyhow::Result;
use cavalcade::draw::{Camera, Ground, Picture, Stage};
use cavalcade::{Crowd, EventKind, Instance, Sphere};
use glam::Vec3;

use crate::meadow::MEADOW;
use crate::tier::Tier;

/// The distances, in metres, beyond which each coarser LOD is used.
const LEVELS: [f32; 2] = [25.0, 60.0];
/// The distance, in metres, beyond which poses are shared.
const FAR: f32 = 40.0;
const EYE: Vec3 = Vec3::new(12.0, 8.0, 14.0);
const EARSHOT: f32 = 20.0;

pub struct Observer {
    camera: Camera,
    stage: Stage,
    everyone: Vec<Instance>,
    spheres: Vec<Sphere>,
    /// By instance index.
    levels: Vec<usize>,
    near: Tier,
    far: Tier,
    footsteps: u64,
    heard: u64,
}

impl Observer {
    pub fn new() -> Result<Self> {
        Ok(Self {
            camera: Camera::new(
                EYE.into(),
                [-0.65, -0.33, -0.75],
                35_f32.to_radians(),
                [640, 360],
            )?,
            stage: Stage::new(),
            everyone: Vec::new(),
            spheres: Vec::new(),
            levels: Vec::new(),
            near: Tier::default(),
            far: Tier::sharing(1.0 / 30.0),
            footsteps: 0,
            heard: 0,
        })
    }

    /// Finds where each footstep fell, which is where a game would play its sound.
    pub fn listen(&mut self, crowd: &Crowd) -> Result<()> {
        // Both clips of a cross-fade fire their markers, so only the heavier clip's are counted.
        for event in crowd.events().filter(|event| event.weight() >= 0.5) {
            let EventKind::Marker(marker) = event.kind() else { continue };
            let character = crowd.character(event.instance())?;
            let foot = character.bone(character.marker_name(marker)?)?;
            let spot = Vec3::from(crowd.bone(event.instance(), foot)?.translation());
            self.footsteps += 1;
            self.heard += u64::from(spot.distance(EYE) < EARSHOT);
        }
        Ok(())
    }

    /// Culls the crowd and chooses LODs. Bounding spheres are found without posing.
    pub fn look(&mut self, crowd: &Crowd) -> Result<()> {
        self.everyone.clear();
        self.everyone.extend(crowd.instances());
        self.spheres.resize(crowd.len(), Sphere::default());
        crowd.tight_bounds_bulk(&self.everyone, 0.5, &mut self.spheres)?;

        self.near.members.clear();
        self.far.members.clear();
        self.levels.resize(crowd.index_bound(), 0);
        for (&instance, &sphere) in self.everyone.iter().zip(&self.spheres) {
            if self.camera.sees(sphere) {
                let distance = ground_position(crowd, instance)?.distance(EYE);
                self.levels[instance.index()] = LEVELS.partition_point(|&limit| limit < distance);
                let tier = if distance > FAR { &mut self.far } else { &mut self.near };
                tier.members.push(instance);
            }
        }
        Ok(())
    }

    pub fn pose(&mut self, crowd: &Crowd) -> Result<()> {
        self.near.pose(crowd, &self.levels)?;
        self.far.pose(crowd, &self.levels)
    }

    /// Stands in for a renderer.
    pub fn paint(&mut self, crowd: &Crowd) -> Result<Picture> {
        let frames = [self.near.frame(crowd, &self.levels)?, self.far.frame(crowd, &self.levels)?];
        self.stage.set(&frames)?;
        Ok(self.stage.paint(
            &self.camera,
            Some(&Ground::new(0.0, 2.0, 200.0)?.with_profile(MEADOW.clone())),
        )?)
    }

    pub fn report(&self) {
        println!("{} footsteps, {} within earshot", self.footsteps, self.heard);
        println!("in view at the end: near, {}; far, {}", self.near, self.far);
    }
}

/// The position of an instance, or of the mount at the bottom of its chain. A rider must be in the
/// same tier as its mount, or it would not sit on the saddle as the saddle is drawn.
fn ground_position(crowd: &Crowd, mut instance: Instance) -> Result<Vec3> {
    while let Some((host, _)) = crowd.host(instance)? {
        instance = host;
    }
    Ok(crowd.placement(instance)?.translation().into())
}
