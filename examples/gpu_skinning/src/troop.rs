//! The crowd: a few ranks of lancers, listed by the mesh that draws them.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use cavalcade::{
    Affine, Character, Crowd, Evaluator, Instance, Mount, Play, Poses, RootMotion, View,
};

use crate::draw::{Figure, Model, read_model};

const RANKS: u8 = 3;
const FILES: u8 = 4;

pub struct Troop {
    pub crowd: Crowd,
    pub batches: [Batch; 3],
}

/// All the instances of one character.
pub struct Batch {
    character: Character,
    clip: &'static str,
    pub model: Model,
    pub instances: Vec<Instance>,
}

impl Troop {
    pub fn muster() -> Result<Self> {
        let mut crowd = Crowd::new();
        let mut horses = Batch::load("horse.glb", "Gallop", Some("Hips"))?;
        let mut riders = Batch::load("rider.glb", "Sit", None)?;
        let mut lances = Batch::load("lance.glb", "Flutter", None)?;
        let (saddle, hand) = (horses.character.bone("Saddle")?, riders.character.bone("Hand.R")?);
        for number in 0..RANKS * FILES {
            let (file, rank) = (f32::from(number % FILES), f32::from(number / FILES));
            let place = Affine::from_translation([2.5 * file, 0.0, -4.0 * rank])
                * Affine::from_axis_angle([0.0, 1.0, 0.0], 0.1 * file);
            let horse = horses.spawn(&mut crowd, place)?;
            let rider = riders.spawn(&mut crowd, Affine::IDENTITY)?;
            let lance = lances.spawn(&mut crowd, Affine::IDENTITY)?;
            crowd.mount(rider, horse, Mount::on(saddle))?;
            crowd.mount(lance, rider, Mount::on(hand))?;
        }
        Ok(Self { crowd, batches: [horses, riders, lances] })
    }

    /// For the CPU's renderer, which skins from bones and never sees a palette.
    pub fn figures(&self) -> Result<Vec<Figure<'_>>> {
        let mut poses = Poses::new();
        Evaluator::new().plan(&self.crowd, View::all())?.write_poses(&mut poses);
        let mut figures = Vec::new();
        for Batch { model, instances, .. } in &self.batches {
            for &instance in instances {
                figures.push(Figure::new(model, poses.bones(instance)?));
            }
        }
        Ok(figures)
    }
}

impl Batch {
    fn load(file: &str, clip: &'static str, travelling_bone: Option<&str>) -> Result<Self> {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../data").join(file);
        let mut armature = cavalcade::load(&path)?;
        if let Some(bone) = travelling_bone {
            armature.extract_root_motion(clip, RootMotion::of(bone))?;
        }
        let side_file = |name: &str| bail!("{file} needs {name}");
        let model = read_model(&fs::read(path)?, &side_file, |warning| eprintln!("{warning}"))?;
        let model = model.with_context(|| format!("{file} has no meshes"))?;
        Ok(Self { character: armature.bake()?, clip, model, instances: Vec::new() })
    }

    fn spawn(&mut self, crowd: &mut Crowd, place: Affine) -> Result<Instance> {
        let instance = crowd.spawn(&self.character, place)?;
        let head_start = 0.37 * self.instances.len() as f64;
        crowd.play(
            instance,
            Play::new(self.character.clip(self.clip)?).looping().start_at(head_start),
        )?;
        self.instances.push(instance);
        Ok(instance)
    }
}
