//! Keeping the last frame's palettes, so that a renderer can tell how far each vertex has moved.

use cavalcade::{Affine, Crowd, Evaluator, PackedSlots, Play, Result, View, load};

type Matrix = [[f32; 4]; 3];
const STEP: f32 = 0.5;

fn main() -> Result<()> {
    let kinds = [load("data/horse.glb")?.bake()?, load("data/lance.glb")?.bake()?];
    let (mut crowd, mut members) = (Crowd::new(), Vec::new());
    let (mut evaluator, mut slots) = (Evaluator::new(), PackedSlots::new());
    let (mut now, mut before) = (Vec::<Matrix>::new(), Vec::<Matrix>::new());

    for tick in 0..6_u8 {
        // An instance spawns on every tick and later one despawns, so slots are reused. All move
        // along x.
        if tick > 2 {
            crowd.despawn(members.remove(0))?;
        }
        let kind = &kinds[usize::from(tick) % 2];
        let newcomer = crowd.spawn(kind, Affine::IDENTITY)?;
        crowd.play(newcomer, Play::new(kind.clip_ids().next().unwrap()).speed(0.0))?;
        members.push(newcomer);
        let place = Affine::from_translation([f32::from(tick) * STEP, 0.0, 0.0]);
        crowd.set_placement_bulk(&members, &vec![place; members.len()])?;

        // Every instance is posed on every tick into its own slot, so the two buffers can be
        // swapped.
        slots.update(&crowd);
        std::mem::swap(&mut now, &mut before);
        now.resize(slots.output_len(), Matrix::default());
        before.resize(slots.output_len(), Matrix::default());
        evaluator.plan(&crowd, View::all().packed_slots(&slots))?.write_palettes(&mut now)?;

        // A new instance has no previous palette, and its slot may hold a despawned instance's.
        for &newcomer in slots.newcomers() {
            let slot = slots.palette_range(newcomer)?;
            before[slot.clone()].copy_from_slice(&now[slot]);
        }

        for &member in &members {
            let joint = slots.palette_range(member)?.start;
            let moved = now[joint][0][3] - before[joint][0][3];
            println!("tick {tick}: {member:?}, at matrix {joint}, moved {moved:.2}");
            assert!((moved - if member == newcomer { 0.0 } else { STEP }).abs() < 1e-4);
        }
    }
    Ok(())
}
