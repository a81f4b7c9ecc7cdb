//! The characters that the workloads pose.

use std::path::PathBuf;

use cavalcade::{Armature, Axis, BakeOptions, BoneId, Character, ClipId, Gait, Mask, Result};
use cavalcade::{RootMotion, load};

use super::{Kind, faces};

/// What one file calls the clips and bones that the workloads need.
struct Names {
    /// Its idle and its ways of moving, with their paces.
    loops: &'static [(&'static str, f32)],
    gesture: &'static str,
    hips: &'static str,
    chest: &'static str,
    head: &'static str,
    hand: &'static str,
    other_hand: &'static str,
}

const ANIMATION_LIBRARY: Names = Names {
    loops: &[("Idle_Loop", 0.0), ("Walk_Loop", 1.0), ("Jog_Fwd_Loop", 3.5), ("Sprint_Loop", 6.0)],
    gesture: "Idle_Talking_Loop",
    hips: "DEF-hips",
    chest: "DEF-spine.002",
    head: "DEF-head",
    hand: "DEF-hand.R",
    other_hand: "DEF-hand.L",
};

const SAMPLE_RIDER: Names = Names {
    loops: &[("Idle", 0.0), ("Walk", 1.4), ("Run", 4.5)],
    gesture: "Wave",
    hips: "Hips",
    chest: "Chest",
    head: "Head",
    hand: "Hand.R",
    other_hand: "Hand.L",
};

/// One baking of the humanoid, and its handles.
#[derive(Clone)]
pub struct Body {
    pub character: Character,
    /// Its idle and its ways of moving, slowest first.
    pub loops: Vec<ClipId>,
    pub gesture: ClipId,
    pub upper_body: Mask,
    pub head: BoneId,
    pub hand: BoneId,
    pub other_hand: BoneId,
    /// Of its loops, if they have paces.
    gait: Option<Gait>,
}

pub struct Cast {
    /// The humanoid's file.
    pub path: PathBuf,
    names: Names,
    pub armature: Armature,
    pub in_place: Body,
    /// The same, with the LODs that baking chooses.
    pub with_lods: Body,
    /// Each of its loops goes straight at a steady pace.
    pub paced: Body,
    /// Its loops have been through `make_gait`, which adds those that go other ways.
    pub nimble: Body,
    /// Its fastest loop has root motion that turns.
    pub turning: Body,
    pub horse: Character,
    pub lance: Character,
    /// The same with no clips.
    pub spear: Character,
}

impl Cast {
    /// The humanoid is the 53-joint Universal Animation Library by Quaternius if `CAVALCADE_CORPUS`
    /// names a folder that has it, and otherwise the sample rider.
    pub fn load() -> Result<Self> {
        let (path, names) = match std::env::var_os("CAVALCADE_CORPUS").map(PathBuf::from) {
            Some(it) => (it.join("gltf/AnimationLibrary_Godot_Standard.gltf"), ANIMATION_LIBRARY),
            None => ("data/rider.glb".into(), SAMPLE_RIDER),
        };
        let mut armature = load(&path)?;
        armature.prune(&[names.hand])?;
        let in_place = Body::new(&armature, &names)?;
        eprintln!(
            "{}: {} joints, {} clips baked in {} bytes",
            armature.name(),
            in_place.character.palette_len(),
            armature.clips().len(),
            in_place.character.baked_bytes()
        );

        let paced = Body::paced(armature.clone(), &names)?;

        let mut nimble = armature.clone();
        nimble.make_gait(&Vec::from_iter(names.loops.iter().map(|&(clip, _)| clip)))?;
        let nimble = Body::new(&nimble, &names)?.with_gait()?;

        let mut turning = armature.clone();
        let (fastest, _) = names.loops[names.loops.len() - 1];
        turning.extract_root_motion(fastest, RootMotion::of(names.hips).turn(0.1))?;
        let mut spear = load("data/lance.glb")?;
        spear.retain_clips(|_| false);
        Ok(Self {
            spear: spear.bake()?,
            turning: Body::new(&turning, &names)?,
            with_lods: Body::baked_with(&armature, &names, &BakeOptions::new().with_lods())?,
            horse: load("data/horse.glb")?.bake()?,
            lance: load("data/lance.glb")?.bake()?,
            path,
            armature,
            in_place,
            paced,
            nimble,
            names,
        })
    }

    /// Different people, on the loops of `paced`.
    pub fn shaped(&self, count: usize) -> Result<Vec<Body>> {
        let mut adult = self.armature.clone();
        let Names { loops, gesture, .. } = self.names;
        adult.retain_clips(|clip| {
            clip.name() == gesture || loops.iter().any(|it| it.0 == clip.name())
        });
        let people = adult.variations(0..count as u64)?;
        people.into_iter().map(|person| Body::paced(person, &self.names)).collect()
    }

    pub fn with_morphs(&self, kind: Kind, morphs: usize) -> Result<Body> {
        let armature = faces::with_morphs(&self.armature, morphs)?;
        if kind == Kind::Street {
            Body::paced(armature, &self.names)
        } else {
            Body::new(&armature, &self.names)
        }
    }
}

impl Body {
    /// Its second level of detail has no fingers.
    fn new(armature: &Armature, names: &Names) -> Result<Self> {
        let bones = armature.bones();
        let is_hand = |bone: usize| bones[bone].name().to_lowercase().contains("hand");
        let fingers = bones.iter().filter(|bone| bone.parent().is_some_and(is_hand));
        let options = BakeOptions::new().with_detail_level(fingers.map(|bone| bone.name()));
        Self::baked_with(armature, names, &options)
    }

    fn paced(mut armature: Armature, names: &Names) -> Result<Self> {
        for &(clip, pace) in names.loops {
            armature.set_velocity(clip, [0.0, 0.0, pace], Axis::Y)?;
        }
        Self::new(&armature, names)?.with_gait()
    }

    fn with_gait(self) -> Result<Self> {
        Ok(Self { gait: Some(Gait::new(&self.character, self.loops.iter().copied())?), ..self })
    }

    pub fn gait(&self) -> &Gait {
        self.gait.as_ref().expect("its loops have paces")
    }

    fn baked_with(armature: &Armature, names: &Names, options: &BakeOptions) -> Result<Self> {
        let character = armature.bake_with(options)?;
        let loops = names.loops.iter().map(|(name, _)| character.clip(name));
        Ok(Self {
            loops: loops.collect::<Result<_>>()?,
            gesture: character.clip(names.gesture)?,
            upper_body: Mask::new(&character).with_branch(character.bone(names.chest)?, 1.0)?,
            head: character.bone(names.head)?,
            hand: character.bone(names.hand)?,
            other_hand: character.bone(names.other_hand)?,
            gait: None,
            character,
        })
    }
}
