//! Random crowds of the sample characters, which have meshes.

use std::sync::LazyLock;

use cavalcade::*;
use fastrand::Rng;
use glam::{Affine3A, Vec3};

use crate::goals::{on_bumps, turn, vector};

static SAMPLES: LazyLock<[Character; 3]> = LazyLock::new(|| {
    ["horse", "rider", "lance"].map(|name| {
        let asset = Loader::new().with_meshes(true).load(format!("data/{name}.glb")).unwrap();
        asset.into_armature(None).unwrap().bake_with(&BakeOptions::new().with_lods()).unwrap()
    })
});

/// The samples with their meshes, in any of the states that carry a vertex far from its origin.
pub fn random(seed: u64) -> Result<Crowd> {
    let ([horse, knight, lance], random) = (&*SAMPLES, &mut Rng::with_seed(seed));
    let (mut crowd, centre) = (Crowd::new(), vector(random, 1.0) * [0.0, 3e4][seed as usize % 2]);
    let place = |random: &mut Rng, centre: Vec3, reach: f32| {
        let size = (vector(random, 0.5) + 1.0) * [1.0, 1.0, -1.0, 30.0][random.usize(..4)];
        Transform::from_translation((centre + vector(random, reach)).into())
            .with_rotation(turn(random, 3.0).into())
            .with_scale(size.into())
    };
    for _ in 0..random.usize(1..4) {
        let mut group = Vec::new();
        for character in &[horse, knight, lance][random.usize(..2)..] {
            let who = crowd.spawn(character, place(random, centre, 30.0))?;
            let bones = Vec::from_iter(character.bone_ids());
            let clips = Vec::from_iter(character.clip_ids());
            for layer in 0..random.u8(..3).min(clips.len() as u8) {
                if layer > 0 {
                    crowd.set_layer(who.layer(layer), Layer::overriding().weight(random.f64()))?;
                }
                let play = Play::new(clips[random.usize(..clips.len())]).looping();
                crowd.fade_to(who.layer(layer), play.start_at(random.f64()), random.f64() * 0.2)?;
            }
            crowd.set_follows_root_motion(who, random.bool())?;
            if let Some(&host) = group.last() {
                let sockets = Vec::from_iter(crowd.character(host)?.bone_ids());
                let mount = Mount::on(sockets[random.usize(..sockets.len())]);
                let offset = place(random, Vec3::ZERO, 2.0);
                crowd.mount(who, host, mount.offset(offset).inherit_scale(random.bool()))?;
            }
            match random.usize(..5) {
                0 => {
                    let change = Override::offset(place(random, Vec3::ZERO, 3.0));
                    crowd.set_override(who, bones[random.usize(..bones.len())], change)?;
                }
                1 => {
                    let thrown = Affine::from(Affine3A::from_translation(vector(random, 20.0)));
                    let bones = bones.iter().map(|&it| Ok(thrown * crowd.bone(who, it)?));
                    crowd.set_ragdoll(who, &bones.collect::<Result<Vec<_>>>()?, random.f64())?;
                }
                2 if *character == knight => {
                    let arm = Limb::ending_in(knight, knight.bone("Hand.R")?)?;
                    crowd.reach(who, &arm, Reach::to((centre + vector(random, 50.0)).into()))?;
                    crowd.set_legs(who, &Legs::new(knight)?)?;
                }
                _ => {}
            }
            group.push(who);
        }
    }
    on_bumps(&mut crowd, 0.1).map(|()| crowd)
}
