//! A camera on a tower. Only visible instances are posed, and only nearby footsteps are heard.

use anyhow::Result;
use cavalcade::draw::{Camera, Ground, Picture, Stage};
use cavalcade::{CompactMatrix, Crowd, Evaluator, EventKind, Frustum, InstanceData, View};
use glam::Vec3;

use crate::meadow::MEADOW;

const EYE: Vec3 = Vec3::new(12.0, 8.0, 14.0);
const EARSHOT: f32 = 20.0;

pub struct Observer {
    camera: Camera,
    frustum: Frustum,
    stage: Stage,
    evaluator: Evaluator,
    // What a renderer would upload, and how many draws it would make of each mesh.
    palettes: Vec<CompactMatrix>,
    instances: Vec<InstanceData>,
    batches: usize,
    footsteps: u64,
    heard: u64,
}

impl Observer {
    pub fn new() -> Result<Self> {
        let camera =
            Camera::new(EYE.into(), [-0.65, -0.33, -0.75], 35_f32.to_radians(), [640, 360])?;
        Ok(Self {
            frustum: camera.frustum()?,
            camera,
            stage: Stage::new(),
            evaluator: Evaluator::new(),
            palettes: Vec::new(),
            instances: Vec::new(),
            batches: 0,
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

    /// The view culls the crowd and chooses LODs. Distant instances skip IK and share their poses.
    pub fn pose(&mut self, crowd: &Crowd) -> Result<()> {
        let frame = self.evaluator.plan(crowd, View::all().camera(&self.frustum))?;
        self.palettes.resize(frame.output_len(), CompactMatrix::default());
        self.instances.resize(frame.instance_count(), InstanceData::default());
        self.batches = frame.batches().count();
        frame.write_palettes(&mut self.palettes)?;
        Ok(frame.write_instances(&mut self.instances)?)
    }

    /// Stands in for a renderer.
    pub fn paint(&mut self, crowd: &Crowd) -> Result<Picture> {
        self.stage.set(&[self.evaluator.plan(crowd, View::all().camera(&self.frustum))?])?;
        Ok(self.stage.paint(
            &self.camera,
            Some(&Ground::new(0.0, 2.0, 200.0)?.with_profile(MEADOW.clone())),
        )?)
    }

    pub fn report(&self) {
        println!("{} footsteps, {} within earshot", self.footsteps, self.heard);
        let (instances, matrices) = (self.instances.len(), self.palettes.len());
        println!(
            "in view at the end: {instances} instances, {matrices} matrices, {} batches",
            self.batches
        );
    }
}
