//! A server, a player who joins late, and the check that finds when they have drifted apart.

use cavalcade::{Affine, Character, ClipId, Crowd, Instance, Play, Result, load};

const TICK: f64 = 1.0 / 30.0;

/// What the server sends for each tick. It is all plain numbers.
struct Message {
    /// The instance that cross-fades in this tick, and the clip that it fades to.
    order: (u64, u128),
    /// The checksum of the server's crowd after the tick.
    checksum: u64,
}

/// The server and the player both run this, which keeps their crowds identical.
fn step(crowd: &mut Crowd, (who, clip): (u64, u128)) -> Result<()> {
    crowd.fade_to(Instance::from_bits(who), Play::new(ClipId::from_bits(clip)).looping(), 0.5)?;
    crowd.advance(TICK)
}

fn main() -> Result<()> {
    let horse = load("data/horse.glb")?.bake()?;
    let mut server = Crowd::new();
    let herd = (0..20).map(|_| server.spawn(&horse, Affine::IDENTITY));
    let herd = herd.collect::<Result<Vec<_>>>()?;
    let mut orders = herd.iter().cycle().zip(horse.clip_ids().cycle());
    let mut serve = |server: &mut Crowd| {
        let (who, clip) = orders.next().expect("they go round for ever");
        let order = (who.to_bits(), clip.to_bits());
        step(server, order).map(|()| Message { order, checksum: server.checksum() })
    };
    for _ in 0..50 {
        serve(&mut server)?;
    }

    // The player has only bytes, and joins while most of the herd is in mid-fade.
    let (baked, saved) = (horse.to_bytes(), server.to_bytes());
    let characters = [Character::from_bytes(&baked)?];
    let mut player = Crowd::from_bytes(&saved, &characters)?;
    println!("joined with a horse of {} bytes and a herd of {}", baked.len(), saved.len());

    let mut desyncs = Vec::new();
    for tick in 50..150 {
        let message = serve(&mut server)?;
        if tick == 100 {
            // A bug: the player changes something that the server does not.
            player.set_speed(herd[3], 1.000_001)?;
        }
        step(&mut player, message.order)?;
        if player.checksum() != message.checksum {
            println!("out of step at tick {tick}, so asking for the crowd again");
            desyncs.push(tick);
            player = Crowd::from_bytes(&server.to_bytes(), &characters)?;
        }
    }
    assert_eq!(desyncs, [100]);
    Ok(())
}
