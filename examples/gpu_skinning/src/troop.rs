//! The crowd: a column of lancers, and who among them is in view.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use cavalcade::{Affine, Character, Crowd, Evaluator, Instance, Mount, Play, Poses};
use cavalcade::{RootMotion, Sphere, View};
use glam::Vec3;

use crate::draw::{Bounds, Camera, Figure, Model, read_model};

const FILES: u32 = 8;
/// How far a skin reaches beyond its bones, in metres.
const SKIN: f32 = 0.5;

/// A horse, its rider and the rider's lance.
pub type Lancer = [Instance; 3];

pub struct Troop {
    pub crowd: Crowd,
    /// The front rank first.
    pub lancers: Vec<Lancer>,
    /// In a lancer's order.
    pub models: [Model; 3],
}

impl Troop {
    pub fn muster(count: u32) -> Result<Self> {
        let (horse, horse_model) = load("horse.glb", Some("Gallop"))?;
        let (rider, rider_model) = load("rider.glb", None)?;
        let (lance, lance_model) = load("lance.glb", None)?;
        let mut crowd = Crowd::new();
        let mut lancers = Vec::new();
        for number in 0..count {
            let mut spawn = |character: &Character, clip| -> Result<Instance> {
                let instance = crowd.spawn(character, Affine::IDENTITY)?;
                let play = Play::new(character.clip(clip)?).looping();
                crowd.play(instance, play.start_at(0.371 * f64::from(number)))?;
                Ok(instance)
            };
            let lancer =
                [spawn(&horse, "Gallop")?, spawn(&rider, "Sit")?, spawn(&lance, "Flutter")?];
            crowd.mount(lancer[1], lancer[0], Mount::on(horse.bone("Saddle")?))?;
            crowd.mount(lancer[2], lancer[1], Mount::on(rider.bone("Hand.R")?))?;
            lancers.push(lancer);
        }

        let places = Vec::from_iter((0..count).map(|number| {
            let (file, rank) = ((number % FILES) as f32, (number / FILES) as f32);
            Affine::from_translation([-2.5 * file, 0.0, -4.0 * rank])
                * Affine::from_axis_angle([0.0, 1.0, 0.0], 0.05 * file)
        }));
        crowd.set_placement_bulk(&horses(&lancers), &places)?;
        Ok(Self { crowd, lancers, models: [horse_model, rider_model, lance_model] })
    }

    /// A horse's sphere holds its rider and the lance too.
    pub fn seen_by(&self, camera: &Camera) -> Result<Vec<Lancer>> {
        let mut spheres = vec![Sphere::default(); self.lancers.len()];
        self.crowd.tight_bounds_bulk(&horses(&self.lancers), SKIN, &mut spheres)?;
        let is_seen = |sphere: &Sphere| {
            let bounds = Bounds::of([Vec3::from(sphere.center())]).grown(sphere.radius());
            camera.sees(bounds, 0..camera.size.y)
        };
        let seen = self.lancers.iter().zip(&spheres).filter(|(_, sphere)| is_seen(sphere));
        Ok(seen.map(|(&lancer, _)| lancer).collect())
    }

    /// Everyone, for the CPU's renderer, which skins from bones and never sees a palette. All but
    /// the `near` share poses to `step`.
    pub fn figures(&self, near: &[Lancer], step: f64) -> Result<Vec<Figure<'_>>> {
        let (mut exact, mut shared) = (Poses::new(), Poses::new());
        Evaluator::new().plan(&self.crowd, View::of(near.as_flattened()))?.write_poses(&mut exact);
        Evaluator::new().plan(&self.crowd, View::all().share(step))?.write_poses(&mut shared);
        let mut figures = Vec::new();
        for (model, &instance) in self.models.iter().cycle().zip(self.lancers.as_flattened()) {
            let bones = exact.bones(instance).or_else(|_| shared.bones(instance))?;
            figures.push(Figure::new(model, bones));
        }
        Ok(figures)
    }
}

/// All the horses, then all the riders, then all the lances, so that each mesh is one draw.
pub fn by_mesh(lancers: &[Lancer]) -> Vec<Instance> {
    (0..3).flat_map(|kind| lancers.iter().map(move |lancer| lancer[kind])).collect()
}

fn horses(lancers: &[Lancer]) -> Vec<Instance> {
    lancers.iter().map(|&[horse, ..]| horse).collect()
}

fn load(file: &str, travelling_clip: Option<&str>) -> Result<(Character, Model)> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../data").join(file);
    let mut armature = cavalcade::load(&path)?;
    if let Some(clip) = travelling_clip {
        armature.extract_root_motion(clip, RootMotion::of("Hips"))?;
    }
    let side_file = |name: &str| bail!("{file} needs {name}");
    let model = read_model(&fs::read(path)?, &side_file, |warning| eprintln!("{warning}"))?;
    Ok((armature.bake()?, model.with_context(|| format!("{file} has no meshes"))?))
}
