//! Loading, editing and baking the characters, and looking up their names once.

use std::path::Path;

use anyhow::Result;
use cavalcade::{Armature, BakeOptions, BoneId, Character, ClipId, Gait, Gaze, Legs, Limb};
use cavalcade::{Loader, Mask, RootMotion};

pub struct Cast {
    pub person: Character,
    pub on_foot: Gait,
    pub sit: ClipId,
    pub wave: ClipId,
    pub upper_body: Mask,
    pub hand: BoneId,
    pub legs: Legs,
    pub gaze: Gaze,
    /// The limbs that hold the stirrups and the reins, each with its point on the saddle.
    pub holds: [(Limb, [f32; 3]); 3],

    pub horse: Character,
    pub on_hoof: Gait,
    pub saddle: BoneId,
    pub horses_legs: Legs,

    pub lance: Character,
    pub flutter: ClipId,
}

impl Cast {
    pub fn load() -> Result<Self> {
        let mut person = load("rider")?;
        for clip in ["Walk", "Run"] {
            add_gait(&mut person, clip, &[("Foot.L", 0.0), ("Foot.R", 0.5)])?;
        }
        let with_lods = BakeOptions::new().with_lods();
        let person = person.bake_with(&with_lods)?;

        let mut horse = load("horse")?;
        let hooves = ["HindHoof.L", "HindHoof.R", "ForeHoof.L", "ForeHoof.R"];
        for (clip, landings) in
            [("Walk", [0.0, 0.5, 0.25, 0.75]), ("Gallop", [0.0, 0.15, 0.35, 0.5])]
        {
            add_gait(&mut horse, clip, &Vec::from_iter(hooves.into_iter().zip(landings)))?;
        }
        let horse = horse.bake_with(&with_lods)?;
        let lance = load("lance")?.bake_with(&with_lods)?;

        let limb = |tip| Limb::ending_in(&person, person.bone(tip)?);
        Ok(Self {
            legs: Legs::new(&person)?,
            gaze: Gaze::new(&person)?,
            holds: [
                (limb("Foot.L")?, [0.4, -0.6, 0.14]),
                (limb("Foot.R")?, [-0.4, -0.6, 0.14]),
                (limb("Hand.L")?, [0.06, 0.11, 0.22]),
            ],
            horses_legs: Legs::new(&horse)?,
            on_foot: Gait::named(&person, &["Idle", "Walk", "Run"])?,
            sit: person.clip("Sit")?,
            wave: person.clip("Wave")?,
            upper_body: Mask::new(&person).with_branch(person.bone("Spine")?, 1.0)?,
            hand: person.bone("Hand.R")?,
            on_hoof: Gait::named(&horse, &["Idle", "Walk", "Gallop"])?,
            saddle: horse.bone("Saddle")?,
            flutter: lance.clip("Flutter")?,
            person,
            horse,
            lance,
        })
    }
}

/// Extracts a clip's root motion, from which a gait gets the clip's pace, and adds a marker at the
/// phase where each foot lands. Each marker is named after its foot's bone.
fn add_gait(armature: &mut Armature, clip: &str, landings: &[(&str, f64)]) -> Result<()> {
    armature.extract_root_motion(clip, RootMotion::of("Hips"))?;
    let duration = armature.clip(clip)?.duration();
    for &(foot, phase) in landings {
        armature.add_marker(clip, foot, phase * duration)?;
    }
    Ok(())
}

fn load(name: &str) -> Result<Armature> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("data/{name}.glb"));
    Ok(Loader::new().with_meshes(true).load(path)?.into_armature(None)?)
}
