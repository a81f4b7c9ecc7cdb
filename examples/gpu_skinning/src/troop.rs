//! The crowd, which is a column of soldiers.

use std::f32::consts::FRAC_PI_2;
use std::path::Path;

use anyhow::{Result, ensure};
use cavalcade::{Affine, Asset, Axis, Character, ClipId, Crowd, Instance, Loader, Mount, Play};
use cavalcade::{BakeOptions, RootMotion, Transform};

const FILES: u32 = 8;
/// A character from a file is scaled until the sphere round it has this radius, in metres.
const RADIUS: f32 = 2.5;

/// One instance of each of the troop's kinds. The first carries the others.
type Soldier = Vec<Instance>;

pub struct Troop {
    pub crowd: Crowd,
    /// The front rank first.
    soldiers: Vec<Soldier>,
    pub kinds: Vec<Character>,
}

impl Troop {
    /// Each soldier is a horse, its rider and the rider's lance.
    pub fn of_lancers(count: u32) -> Result<Self> {
        let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../data");
        let mut horse = load(&data.join("horse.glb"))?.into_armature(None)?;
        horse.extract_root_motion("Gallop", RootMotion::of("Hips"))?;
        let horse = horse.bake_with(&BakeOptions::new().with_lods())?;
        let rider = load(&data.join("rider.glb"))?
            .into_armature(None)?
            .bake_with(&BakeOptions::new().with_lods())?;
        let lance = load(&data.join("lance.glb"))?
            .into_armature(None)?
            .bake_with(&BakeOptions::new().with_lods())?;

        let clips = [horse.clip("Gallop")?, rider.clip("Sit")?, lance.clip("Flutter")?].map(Some);
        let sockets = [horse.bone("Saddle")?, rider.bone("Hand.R")?];
        let mut troop = Self::muster(vec![horse, rider, lance], &clips, Affine::IDENTITY, count)?;
        for lancer in &troop.soldiers {
            troop.crowd.mount(lancer[1], lancer[0], Mount::on(sockets[0]))?;
            troop.crowd.mount(lancer[2], lancer[1], Mount::on(sockets[1]))?;
        }
        Ok(troop)
    }

    /// Each soldier is the character in `file`, without the meshes of the nodes in `hide`.
    pub fn on_foot(file: &Path, clip: Option<&str>, hide: &[String], count: u32) -> Result<Self> {
        let asset = load(file)?;
        let tilt = if asset.up_axis() == Some(Axis::Z) { -FRAC_PI_2 } else { 0.0 };
        let mut armature = asset.into_armature(None)?;
        for node in hide {
            armature.bone_index(node)?;
        }
        armature.retain_meshes(|mesh| !hide.iter().any(|node| node == mesh.name()));
        ensure!(!armature.meshes().is_empty(), "{} has no meshes to draw", file.display());
        // Control bones and empty hands cost nothing once they are gone.
        armature.prune(&[])?;
        let character = armature.bake_with(&BakeOptions::new().with_lods())?;
        let clip =
            clip.map(|name| character.clip(name)).transpose()?.or(character.clip_ids().next());

        let scale = RADIUS / radius_at_rest(&character)?;
        let fit = Transform::IDENTITY.with_axis_angle([1.0, 0.0, 0.0], tilt).with_scale([scale; 3]);
        Self::muster(vec![character], &[clip], fit.into(), count)
    }

    /// Holds a morph of every other soldier at `weight`.
    pub fn set_morph(&mut self, name: &str, weight: f32) -> Result<()> {
        let morph = self.kinds[0].float(name)?;
        for soldier in self.soldiers.iter().step_by(2) {
            self.crowd.set_float(soldier[0], morph, weight)?;
        }
        Ok(())
    }

    /// Ranks of soldiers, in which each kind loops its clip. `fit` takes their units to the world's.
    fn muster(
        kinds: Vec<Character>,
        clips: &[Option<ClipId>],
        fit: Affine,
        count: u32,
    ) -> Result<Self> {
        let mut crowd = Crowd::new();
        let mut soldiers = Vec::new();
        for number in 0..count {
            let spawn = |(character, &clip)| -> Result<Instance> {
                let instance = crowd.spawn(character, Affine::IDENTITY)?;
                if let Some(clip) = clip {
                    crowd.play(
                        instance,
                        Play::new(clip).looping().start_at(0.371 * f64::from(number)),
                    )?;
                }
                Ok(instance)
            };
            soldiers.push(kinds.iter().zip(clips).map(spawn).collect::<Result<_>>()?);
        }

        let places = Vec::from_iter((0..count).map(|number| {
            let (file, rank) = ((number % FILES) as f32, (number / FILES) as f32);
            Affine::from_translation([-2.5 * file, 0.0, -4.0 * rank])
                * Affine::from_axis_angle([0.0, 1.0, 0.0], 0.05 * file)
                * fit
        }));
        crowd.set_placement_bulk(&carriers(&soldiers), &places)?;
        Ok(Self { crowd, soldiers, kinds })
    }
}

/// A colour, and how much of a mesh's own it replaces. These pure ones are the same in sRGB and linear light.
pub fn team_colour(instance: Instance) -> [f32; 4] {
    [[1.0, 0.0, 0.0, 0.1], [0.0, 0.0, 1.0, 0.1]][instance.index() / 12 % 2]
}

fn carriers(soldiers: &[Soldier]) -> Vec<Instance> {
    soldiers.iter().map(|soldier| soldier[0]).collect()
}

fn radius_at_rest(character: &Character) -> Result<f32> {
    let mut crowd = Crowd::new();
    let instance = crowd.spawn(character, Affine::IDENTITY)?;
    Ok(crowd.tight_bounds(instance, 0.0)?.radius())
}

fn load(path: &Path) -> Result<Asset> {
    let asset = Loader::new().with_meshes(true).load(path)?;
    for warning in asset.warnings() {
        eprintln!("warning: {warning}");
    }
    Ok(asset)
}
