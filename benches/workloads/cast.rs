//! The characters that the workloads pose.

use std::path::PathBuf;

use cavalcade::{Armature, BakeOptions, BoneId, Character, ClipId, Result, RootMotion, load};

pub struct Cast {
    pub armature: Armature,
    pub humanoid: Character,
    /// Its idle and its ways of moving.
    pub loops: Vec<ClipId>,
    /// The same armature, with root motion in the last of those.
    pub travelling: (Character, ClipId),
    pub hand: BoneId,
    pub horse: Character,
    pub lance: Character,
}

impl Cast {
    /// The humanoid is the 53-joint Universal Animation Library by Quaternius if `CAVALCADE_CORPUS`
    /// names a folder that has it, and otherwise the sample rider.
    pub fn load() -> Result<Self> {
        let library = std::env::var_os("CAVALCADE_CORPUS").map(PathBuf::from);
        let library = library.map(|it| it.join("gltf/AnimationLibrary_Godot_Standard.gltf"));
        let (path, loops, hips, hand): (_, &[_], _, _) = match library {
            Some(path) => (
                path,
                &["Idle_Loop", "Walk_Loop", "Jog_Fwd_Loop", "Sprint_Loop"],
                "DEF-hips",
                "DEF-hand.R",
            ),
            None => ("data/rider.glb".into(), &["Idle", "Walk", "Run"], "Hips", "Hand.R"),
        };
        let mut armature = load(&path)?;
        armature.prune(&[hand])?;
        let bones = armature.bones();
        let in_a_hand = |parent: usize| bones[parent].name().to_lowercase().contains("hand");
        let fingers = bones.iter().filter(|bone| bone.parent().is_some_and(in_a_hand));
        let humanoid = armature
            .bake_with(&BakeOptions::new().with_detail_level(fingers.map(|it| it.name())))?;

        let (mut moving, fastest) = (armature.clone(), loops[loops.len() - 1]);
        moving.extract_root_motion(fastest, RootMotion::of(hips).turn(0.1))?;
        let moving = moving.bake()?;
        eprintln!(
            "{}: {} joints, {} clips baked in {} bytes",
            armature.name(),
            humanoid.palette_len(),
            armature.clips().len(),
            humanoid.baked_bytes()
        );
        Ok(Self {
            loops: loops.iter().map(|name| humanoid.clip(name)).collect::<Result<_>>()?,
            travelling: (moving.clone(), moving.clip(fastest)?),
            hand: humanoid.bone(hand)?,
            horse: load("data/horse.glb")?.bake()?,
            lance: load("data/lance.glb")?.bake()?,
            armature,
            humanoid,
        })
    }
}
