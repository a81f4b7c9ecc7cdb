//! A host with its own threads, which poses far horses only every fourth frame.

use cavalcade::{Affine, Crowd, Evaluator, Play, Result, View, load};

const WORKERS: usize = 4;
const NEAR: usize = 500;

fn main() -> Result<()> {
    let horse = load("data/horse.glb")?.bake()?;
    let (mut crowd, mut herd) = (Crowd::new(), Vec::new());
    for rank in 0..5000_u16 {
        let steed = crowd.spawn(&horse, Affine::from_translation([0.0, 0.0, f32::from(rank)]))?;
        crowd.play(
            steed,
            Play::new(horse.clip("Idle")?).looping().start_at(f64::from(rank) / 7.0),
        )?;
        herd.push(steed);
    }

    let (mut evaluator, mut due) = (Evaluator::new(), Vec::new());
    let mut palettes = vec![[[0.0; 4]; 3]; crowd.index_bound() * horse.palette_len()];
    for tick in 0..6 {
        crowd.advance(1.0 / 60.0)?;

        // Each horse has a fixed slot in the buffer, so a horse that is skipped keeps its last
        // pose.
        let is_due = |rank: usize| tick == 0 || rank < NEAR || rank % 4 == tick % 4;
        due.clear();
        due.extend(herd.iter().enumerate().filter(|&(rank, _)| is_due(rank)).map(|(_, &it)| it));
        let frame = evaluator.plan(&crowd, View::of(&due).slots(horse.palette_len()))?;

        // The jobs are `Send` and write disjoint parts of the palettes, so any scheduler will do.
        let jobs = frame.palette_jobs(&mut palettes, WORKERS)?;
        std::thread::scope(|scope| jobs.for_each(|job| drop(scope.spawn(|| job.run()))));
        println!("tick {tick}: posed {} of {} horses", due.len(), herd.len());
    }
    Ok(())
}
