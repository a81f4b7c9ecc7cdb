//! Counts the allocator's work. There is one test, since the counts are the whole process's.

use std::alloc::System;

use cavalcade::*;
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

fn allocations(work: impl FnOnce()) -> usize {
    let region = Region::new(ALLOCATOR);
    work();
    region.change().allocations + region.change().reallocations
}

/// A host that uses everything that a frame can do.
struct Host {
    knight: Character,
    crowd: Crowd,
    snapshot: Crowd,
    riders: Vec<Instance>,
    evaluator: Evaluator,
    palettes: Vec<[[f32; 4]; 3]>,
    poses: Poses,
    events: usize,
}

impl Host {
    fn new() -> Result<Self> {
        let mut knight = load("data/rider.glb")?;
        knight.extract_root_motion("Walk", RootMotion::of("Hips"))?;
        let knight = knight.bake_with(&BakeOptions::new().with_detail_level(["Head"]))?;
        let (horse, gait) = (
            load("data/horse.glb")?.bake()?,
            Gait::new(&knight, [knight.clip("Idle")?, knight.clip("Walk")?])?,
        );
        let (mut crowd, mut riders) = (Crowd::new(), Vec::new());
        for number in 0..1000 {
            let (steed, rider) =
                (crowd.spawn(&horse, Affine::IDENTITY)?, crowd.spawn(&knight, Affine::IDENTITY)?);
            crowd.play(steed, Play::new(horse.clip("Idle")?).looping())?;
            crowd.fade_to(
                steed,
                Play::new(horse.clip("Walk")?).looping(),
                f64::from(number) / 100.0,
            )?;
            crowd.play(rider, Play::gait(&gait, 1.0))?;
            crowd.set_follows_root_motion(rider, true)?;
            crowd.set_layer(rider.layer(1), Layer::overriding().weight(0.5))?;
            crowd.play(rider.layer(1), Play::new(knight.clip("Wave")?).looping())?;
            if number % 2 == 0 {
                crowd.mount(rider, steed, Mount::on(horse.bone("Saddle")?).inherit_scale(false))?;
            }
            riders.push(rider);
        }
        let (snapshot, evaluator, poses) = (crowd.clone(), Evaluator::new(), Poses::new());
        Ok(Self { knight, crowd, snapshot, riders, evaluator, palettes: vec![], poses, events: 0 })
    }

    fn frame(&mut self) -> Result<()> {
        let head = self.knight.bone("Head")?;
        for &rider in &self.riders {
            self.crowd.set_pace(rider, 0.9, 0.1)?;
            self.crowd.set_override(rider, head, Override::rotation([0.0, 0.1, 0.0, 1.0]))?;
            self.crowd.bounds(rider, 0.1).and(self.crowd.bone(rider, head))?;
        }
        self.crowd.advance(0.1)?;
        self.events += self.crowd.events().count();
        let level = |instance: Instance| instance.index() % 3;
        for view in [View::all().ahead(0.01), View::of(&self.riders).detail(&level).slots(64)] {
            let frame = self.evaluator.plan(&self.crowd, view)?;
            self.palettes.resize(frame.output_len(), Default::default());
            frame.write_palettes(&mut self.palettes)?;
            frame.write_palette_chunks::<[[f32; 4]; 4]>(|_, _| ());
            frame.palette_jobs(&mut self.palettes, 3)?.for_each(Job::run);
            frame.write_poses(&mut self.poses);
        }
        Ok(())
    }

    fn check_steady(mut self) {
        assert!(allocations(|| self.frame().unwrap()) > 0, "the first frame sizes the buffers");
        self.snapshot.clone_from(&self.crowd);
        assert_eq!(allocations(|| (0..20).for_each(|_| self.frame().unwrap())), 0);
        assert_eq!(allocations(|| self.crowd.clone_from(&self.snapshot)), 0);
        assert!(self.events > 1000);
    }
}

#[test]
fn steady_frames_and_rollbacks_allocate_nothing_and_a_plain_instance_is_small() {
    for threads in [1, 4] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        // A worker allocates once, when it first looks for work.
        pool.broadcast(|_| rayon::yield_now());
        pool.install(|| Host::new().unwrap().check_steady());
    }

    let (horse, mut crowd) = (load("data/horse.glb").unwrap().bake().unwrap(), Crowd::new());
    let region = Region::new(ALLOCATOR);
    crowd.reserve(10_000);
    for _ in 0..10_000 {
        let steed = crowd.spawn(&horse, Affine::IDENTITY).unwrap();
        crowd.play(steed, Play::new(horse.clip("Walk").unwrap()).looping()).unwrap();
    }
    let each = region.change().bytes_allocated / 10_000;
    println!("{each} bytes for each plain instance");
    assert!(each <= 256);
}
