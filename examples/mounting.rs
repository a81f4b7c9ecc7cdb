//! A lance in the hand of a knight on a horse, and what happens when he gets off.

use cavalcade::{Affine, Crowd, Mount, Play, Result, load};

fn main() -> Result<()> {
    let horse = load("data/horse.glb")?.bake()?;
    let knight = load("data/rider.glb")?.bake()?;
    let lance = load("data/lance.glb")?.bake()?;

    let mut crowd = Crowd::new();
    let steed = crowd.spawn(&horse, Affine::IDENTITY)?;
    let rider = crowd.spawn(&knight, Affine::IDENTITY)?;
    let weapon = crowd.spawn(&lance, Affine::IDENTITY)?;
    crowd.play(steed, Play::new(horse.clip("Idle")?).looping())?;
    crowd.play(rider, Play::new(knight.clip("Sit")?).looping())?;

    // Mounts nest, and the order in which they are made does not matter.
    let cushion = Affine::from_translation([0.0, 0.02, 0.0]);
    crowd.mount(weapon, rider, Mount::on(knight.bone("Hand.R")?))?;
    crowd.mount(rider, steed, Mount::on(horse.bone("Saddle")?).offset(cushion))?;

    let tip = lance.bone("Tip")?;
    let report = |when: &str, crowd: &Crowd| {
        crowd
            .bone(weapon, tip)
            .map(|tip| println!("{when:14} the tip is at {:6.2?}", tip.translation()))
    };
    report("mounted:", &crowd)?;

    crowd.set_placement(steed, Affine::from_translation([100.0, 0.0, 0.0]))?;
    report("horse moved:", &crowd)?;

    crowd.dismount(rider)?;
    crowd.despawn(steed)?;
    report("horse gone:", &crowd)
}
