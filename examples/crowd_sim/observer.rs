//! Someone who watches the fair from a tower: only what is seen is posed, and only what is near is
//! heard.

use anyhow::Result;
use cavalcade::{Crowd, EventKind, Instance, Sphere};
use glam::{UVec2, Vec3};

use crate::cast::Cast;
use crate::draw::{self, Bounds, Camera, Figure, Ground, Picture};
use crate::tier::Tier;

/// The distances, in metres, beyond which each coarser level of detail is used.
const LEVELS: [f32; 2] = [25.0, 60.0];
/// Beyond this, poses are shared.
const FAR: f32 = 40.0;
const EARSHOT: f32 = 20.0;

pub struct Observer {
    camera: Camera,
    everyone: Vec<Instance>,
    spheres: Vec<Sphere>,
    /// By instance index.
    levels: Vec<usize>,
    near: Tier,
    far: Tier,
    footsteps: u64,
    heard: u64,
}

impl Default for Observer {
    fn default() -> Self {
        let (eye, ahead) = (Vec3::new(12.0, 8.0, 14.0), Vec3::new(-0.65, -0.33, -0.75));
        Self {
            camera: Camera::new(eye, ahead, 35.0, UVec2::new(640, 360)),
            everyone: Vec::new(),
            spheres: Vec::new(),
            levels: Vec::new(),
            near: Tier::default(),
            far: Tier::sharing(1.0 / 30.0),
            footsteps: 0,
            heard: 0,
        }
    }
}

impl Observer {
    /// Finds where each footstep fell, which is where a game would play its sound.
    pub fn listen(&mut self, crowd: &Crowd) -> Result<()> {
        // Both sides of a fade fire their markers.
        for event in crowd.events().filter(|event| event.weight() >= 0.5) {
            let EventKind::Marker(marker) = event.kind() else { continue };
            let character = crowd.character(event.instance())?;
            let foot = character.bone(character.marker_name(marker)?)?;
            let spot = Vec3::from(crowd.bone(event.instance(), foot)?.translation());
            self.footsteps += 1;
            self.heard += u64::from(spot.distance(self.camera.eye) < EARSHOT);
        }
        Ok(())
    }

    /// Chooses who is in view, and in how much detail. Bounds need no pose.
    pub fn look(&mut self, crowd: &Crowd) -> Result<()> {
        self.everyone.clear();
        self.everyone.extend(crowd.instances());
        self.spheres.resize(crowd.len(), Sphere::default());
        crowd.tight_bounds_bulk(&self.everyone, 0.5, &mut self.spheres)?;

        self.near.members.clear();
        self.far.members.clear();
        self.levels.resize(crowd.index_bound(), 0);
        for (&instance, sphere) in self.everyone.iter().zip(&self.spheres) {
            let bounds = Bounds::of([sphere.center().into()]).grown(sphere.radius());
            if self.camera.sees(bounds, 0..self.camera.size.y) {
                let distance = ground_position(crowd, instance)?.distance(self.camera.eye);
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
    pub fn paint(&mut self, crowd: &Crowd, cast: &Cast) -> Result<Picture> {
        let mut figures = Vec::new();
        for tier in [&mut self.near, &mut self.far] {
            let poses = tier.poses(crowd, &self.levels)?;
            for &instance in &tier.members {
                figures.push(Figure::new(
                    cast.model(crowd.character(instance)?)?,
                    poses.bones(instance)?,
                ));
            }
        }
        let ground = Ground { height: 0.0, square: 2.0, visibility: 200.0 };
        Ok(draw::paint(&figures, &self.camera, Some(ground)))
    }

    pub fn report(&self) {
        println!("{} footsteps, {} within earshot", self.footsteps, self.heard);
        println!("in view at the end: near, {}; far, {}", self.near, self.far);
    }
}

/// Where an instance stands, or the mount beneath it. A rider must be in the same tier as its mount,
/// to sit on the saddle as that is drawn.
fn ground_position(crowd: &Crowd, mut instance: Instance) -> Result<Vec3> {
    while let Some((host, _)) = crowd.host(instance)? {
        instance = host;
    }
    Ok(crowd.placement(instance)?.translation().into())
}
