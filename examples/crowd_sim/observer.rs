//! Someone who watches the fair from a tower: only what is seen is posed, and only what is near is
//! heard.

use anyhow::Result;
use cavalcade::{Crowd, Evaluator, EventKind, Instance, Poses, View};
use glam::{UVec2, Vec3};

use crate::cast::Cast;
use crate::draw::{self, Bounds, Camera, Figure, Ground, Picture};

/// The distances, in metres, beyond which each coarser level of detail is used.
const LEVELS: [f32; 2] = [25.0, 60.0];
const EARSHOT: f32 = 20.0;

pub struct Observer {
    camera: Camera,
    evaluator: Evaluator,
    visible: Vec<Instance>,
    /// By instance index.
    levels: Vec<usize>,
    /// What a renderer would upload.
    palettes: Vec<[[f32; 4]; 3]>,
    footsteps: u64,
    heard: u64,
}

impl Default for Observer {
    fn default() -> Self {
        let (eye, ahead) = (Vec3::new(12.0, 8.0, 14.0), Vec3::new(-0.65, -0.33, -0.75));
        Self {
            camera: Camera::new(eye, ahead, 35.0, UVec2::new(640, 360)),
            evaluator: Evaluator::new(),
            visible: Vec::new(),
            levels: Vec::new(),
            palettes: Vec::new(),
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
        self.visible.clear();
        self.levels.resize(crowd.index_bound(), 0);
        for instance in crowd.instances() {
            let sphere = crowd.bounds(instance, 0.5)?;
            let centre = Vec3::from(sphere.center());
            if self.camera.sees(Bounds::of([centre]).grown(sphere.radius()), 0..self.camera.size.y)
            {
                let distance = centre.distance(self.camera.eye);
                self.levels[instance.index()] = LEVELS.partition_point(|&limit| limit < distance);
                self.visible.push(instance);
            }
        }
        Ok(())
    }

    pub fn pose(&mut self, crowd: &Crowd) -> Result<()> {
        let level = |instance: Instance| self.levels[instance.index()];
        let frame = self.evaluator.plan(crowd, View::of(&self.visible).detail(&level))?;
        self.palettes.resize(frame.output_len(), Default::default());
        Ok(frame.write_palettes(&mut self.palettes)?)
    }

    /// Stands in for a renderer.
    pub fn paint(&mut self, crowd: &Crowd, cast: &Cast) -> Result<Picture> {
        let level = |instance: Instance| self.levels[instance.index()];
        let mut poses = Poses::new();
        self.evaluator.plan(crowd, View::of(&self.visible).detail(&level))?.write_poses(&mut poses);
        let figures = self.visible.iter().map(|&instance| {
            Ok(Figure::new(cast.model(crowd.character(instance)?)?, poses.bones(instance)?))
        });
        let ground = Ground { height: 0.0, square: 2.0, visibility: 200.0 };
        Ok(draw::paint(&figures.collect::<Result<Vec<_>>>()?, &self.camera, Some(ground)))
    }

    pub fn report(&self) {
        println!("{} footsteps, {} within earshot", self.footsteps, self.heard);
        let at = |level| self.visible.iter().filter(|it| self.levels[it.index()] == level).count();
        let (near, middle, far, matrices) = (at(0), at(1), at(2), self.palettes.len());
        println!(
            "in view at the end: {near} near, {middle} middling, {far} far; {matrices} matrices"
        );
    }
}
