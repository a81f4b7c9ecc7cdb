//! Counts the allocator's work. There is one test, since the counts are the whole process's.

use std::alloc::System;
use std::path::{Path, PathBuf};

use cavalcade::*;
use serde_json::json;
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

fn allocations(work: impl FnOnce()) -> usize {
    let region = Region::new(ALLOCATOR);
    work();
    region.change().allocations + region.change().reallocations
}

fn bytes(work: impl FnOnce()) -> usize {
    let region = Region::new(ALLOCATOR);
    work();
    region.change().bytes_allocated
}

fn knight() -> Result<(Character, Gait)> {
    let mut knight = load("data/rider.glb")?;
    knight.extract_root_motion("Walk", RootMotion::of("Hips"))?;
    let knight = knight.bake_with(&BakeOptions::new().with_detail_level(["Head"]))?;
    let gait = Gait::new(&knight, [knight.clip("Idle")?, knight.clip("Walk")?])?;
    Ok((knight, gait))
}

/// Enough that advancing is shared between threads.
const RIDERS: usize = 2100;

/// A host that uses everything that a frame can do.
struct Host {
    knight: Character,
    crowd: Crowd,
    snapshot: Crowd,
    riders: Vec<Instance>,
    /// The riders who have no horse.
    walkers: Vec<Instance>,
    gaze: Gaze,
    slots: PackedSlots,
    evaluator: Evaluator,
    palettes: Vec<[[f32; 4]; 3]>,
    poses: Poses,
    events: usize,
}

impl Host {
    fn new() -> Result<Self> {
        let ((knight, gait), horse) = (knight()?, load("data/horse.glb")?.bake()?);
        let (mut crowd, mut riders) = (Crowd::new(), Vec::new());
        let (legs, arm) = (Legs::new(&knight)?, Limb::ending_in(&knight, knight.bone("Hand.L")?)?);
        for number in 0..RIDERS as u32 {
            let (steed, rider) =
                (crowd.spawn(&horse, Affine::IDENTITY)?, crowd.spawn(&knight, Affine::IDENTITY)?);
            crowd.play(steed, Play::new(horse.clip("Idle")?).looping())?;
            crowd.fade_to(
                steed,
                Play::new(horse.clip("Walk")?).looping(),
                f64::from(number) / 100.0,
            )?;
            crowd.play(rider, Play::gait(&gait, 1.0))?;
            if number % 3 == 0 {
                crowd.fade_to(rider, Play::gait(&gait, 0.5), f64::from(number) / 1000.0)?;
            }
            crowd.set_follows_root_motion(rider, true)?;
            crowd.set_layer(rider.layer(1), Layer::overriding().weight(0.5))?;
            crowd.play(rider.layer(1), Play::new(knight.clip("Wave")?).looping())?;
            if number % 2 == 0 {
                crowd.mount(rider, steed, Mount::on(horse.bone("Saddle")?).inherit_scale(false))?;
            }
            if number % 20 == 0 {
                crowd.reach(rider, &arm, Reach::pinned(steed, horse.bone("Neck1")?, [0.0; 3]))?;
            }
            crowd.set_legs(rider, &legs)?;
            riders.push(rider);
        }
        let (snapshot, evaluator, poses) = (crowd.clone(), Evaluator::new(), Poses::new());
        let (walkers, slots) =
            (riders.iter().copied().skip(1).step_by(2).collect(), PackedSlots::new());
        Ok(Self {
            gaze: Gaze::new(&knight)?,
            knight,
            crowd,
            snapshot,
            riders,
            walkers,
            slots,
            evaluator,
            palettes: vec![],
            poses,
            events: 0,
        })
    }

    fn frame(&mut self) -> Result<()> {
        let head = self.knight.bone("Head")?;
        let glance = Override::rotation([0.0, 0.1, 0.0, 1.0]);
        for &rider in &self.riders {
            self.crowd.set_pace(rider, 0.9, 0.1)?;
            self.crowd.set_override(rider, head, glance)?;
            self.crowd.tight_bounds(rider, 0.1).and(self.crowd.bone(rider, head))?;
        }
        self.crowd.set_placement_bulk(&self.walkers, &[Affine::IDENTITY; RIDERS / 2])?;
        self.crowd.set_pace_bulk(&self.riders, &[0.8; RIDERS], 0.1)?;
        self.crowd.set_override_bulk(&self.riders, head, &[glance; RIDERS])?;
        self.crowd.bone_bulk(&self.riders, head, &mut [Affine::IDENTITY; RIDERS])?;
        self.crowd.tight_bounds_bulk(&self.riders, 0.1, &mut [Sphere::default(); RIDERS])?;
        self.slots.update(&self.crowd);
        self.crowd.look_at_bulk(&self.walkers, &self.gaze, &[[1.0; 3]; RIDERS / 2], 0.5)?;
        self.crowd.walk_to(&self.walkers[..50], &[[0.1; 3]; 50], None, 0.1)?;
        self.crowd.advance(0.1)?;
        self.crowd.plant_feet(|probes| probes[0].set_ground(0.1, [0.0, 1.0, 0.0]))?;
        self.events += self.crowd.events().count();
        let level = |instance: Instance| instance.index() % 3;
        let (all, some) = (View::all().ahead(0.01), View::of(&self.riders).detail(&level));
        let camera = Frustum::new(glam::Mat4::IDENTITY.to_cols_array_2d(), 200)?;
        let (slotted, packed) = (some.slots(64), all.packed_slots(&self.slots));
        for view in [all, slotted, packed, some.share(0.1), all.instanced(), all.camera(&camera)] {
            let frame = self.evaluator.plan(&self.crowd, view)?;
            self.palettes.resize(frame.output_len(), Default::default());
            frame.write_palettes(&mut self.palettes)?;
            frame.write_palette_chunks::<[[f32; 4]; 4]>(|_, _| ()).unwrap();
            frame.palette_jobs(&mut self.palettes, 3)?.for_each(Job::run);
            frame.write_poses(&mut self.poses);
            // The riders' slots lie between the horses', and an upload in so many runs allocates.
            if frame.instance_count() == self.crowd.len() {
                frame.upload_palettes(|_| |_, _: &[[[f32; 4]; 3]]| ()).unwrap();
            }
            frame.upload_instances(|_| |_, _: &[InstanceData]| ())?;
            assert_eq!(
                frame.batches().flat_map(|it| it.instances()).count(),
                frame.instances().count()
            );
        }
        Ok(())
    }

    /// A view that shares allocates whenever it has more poses than ever before, so show it the most.
    fn plan_with_no_pose_shared(&mut self) -> Result<()> {
        let (mut varied, head) = (self.crowd.clone(), self.knight.bone("Head")?);
        for (&rider, number) in self.riders.iter().zip(0..) {
            let weight = 1.0 / f64::from(1 + number);
            varied.set_override(
                rider,
                head,
                Override::offset(Transform::IDENTITY).weight(weight),
            )?;
        }
        self.evaluator
            .plan(&varied, View::of(&self.riders).without_goals_from(0).share(0.1))
            .map(drop)
    }

    fn check_steady(mut self) {
        self.plan_with_no_pose_shared().unwrap();
        assert!(allocations(|| self.frame().unwrap()) > 0, "the first frame sizes the buffers");
        self.snapshot.clone_from(&self.crowd);
        assert_eq!(allocations(|| (0..20).for_each(|_| self.frame().unwrap())), 0);
        assert_eq!(allocations(|| self.crowd.clone_from(&self.snapshot)), 0);
        assert!(self.events > 1000);
    }
}

/// The bytes that each of 10,000 riders takes, once `start` has been done to it.
fn state_bytes(start: impl Fn(&mut Crowd, Instance, [Play<'_>; 2]) -> Result<()>) -> usize {
    const COUNT: usize = 10_000;
    let (knight, gait) = knight().unwrap();
    let plays = [Play::new(knight.clip("Idle").unwrap()).looping(), Play::gait(&gait, 1.0)];
    let mut crowd = Crowd::new();
    let all = bytes(|| {
        crowd.reserve(COUNT);
        for _ in 0..COUNT {
            let rider = crowd.spawn(&knight, Affine::IDENTITY).unwrap();
            start(&mut crowd, rider, plays).unwrap();
        }
    });
    all.div_ceil(COUNT)
}

fn faces_allocate_nothing() -> Result<()> {
    let (person, mut crowd, mut evaluator) =
        (load("data/pedestrian.glb")?.bake()?, Crowd::new(), Evaluator::new());
    let people = crowd.spawn_bulk(&person, &[Affine::IDENTITY; 500])?;
    for &it in &people {
        crowd.play(it, Play::new(person.clip("Talk")?).looping())?;
        crowd.set_layer(it.layer(1), Layer::overriding())?;
        crowd.play(it.layer(1), Play::new(person.clip("Blink")?).looping())?;
    }
    let (smile, mut snapshot, mut weights) = ([person.float("Smile")?], Crowd::new(), [0.0; 1500]);
    let mut frame = || -> Result<()> {
        crowd.set_floats_bulk(&people, &smile, &[0.5; 500])?;
        crowd.floats_bulk(&people, &smile, &mut [0.0; 500])?;
        snapshot.clone_from(&crowd);
        evaluator.plan(&crowd, View::all())?.write_morph_weights(&mut weights)
    };
    frame()?;
    assert_eq!(allocations(|| frame().unwrap()), 0);
    Ok(())
}

fn state_is_small() {
    let plain = state_bytes(|crowd, it, [clip, _]| crowd.play(it, clip));
    let on_a_gait = state_bytes(|crowd, it, [_, gait]| crowd.play(it, gait));
    let blending = state_bytes(|crowd, it, [clip, _]| crowd.blend(it, &[(clip, 1.0); 2], 0.0));
    let fading = state_bytes(|crowd, it, [_, gait]| crowd.fade_to(it, gait, 1.0));
    println!(
        "{plain} bytes plain, {on_a_gait} on a gait, {blending} blending, {fading} fading to a gait"
    );
    assert!(plain <= 232 && on_a_gait <= 232 && blending <= 336 && fading <= 336);
}

/// The crowd, the evaluator, and all that a host would upload.
fn a_sharing_crowd_takes_under_450_bytes_each_and_then_nothing() -> Result<()> {
    const COUNT: usize = 100_000;
    let ((knight, gait), region) = (knight()?, Region::new(ALLOCATOR));
    let (mut crowd, mut evaluator) = (Crowd::new(), Evaluator::new());
    crowd.reserve(COUNT);
    for number in 0..COUNT as u32 {
        let walker = crowd.spawn(&knight, Affine::IDENTITY)?;
        let walk = Play::gait(&gait, f64::from(number % 101) / 70.0);
        crowd.play(walker, walk.start_at(f64::from(number) * 0.01371))?;
    }
    let (mut palettes, mut instances) = (Vec::new(), vec![InstanceData::default(); COUNT]);
    // Five steps on and five back, so that a second round has no more distinct poses than the first.
    let steps = [[1.0 / 64.0; 5], [-1.0 / 64.0; 5]].concat();
    let mut frame = |&step: &f64| {
        crowd.advance(step).unwrap();
        let frame = evaluator.plan(&crowd, View::all().share(1.0 / 30.0)).unwrap();
        palettes.resize(frame.output_len(), [[0.0; 4]; 3]);
        frame.write_palettes(&mut palettes).and(frame.write_instances(&mut instances)).unwrap();
    };
    steps.iter().for_each(&mut frame);
    let each = (region.change().bytes_allocated - region.change().bytes_deallocated) / COUNT;
    println!("{each} bytes each, sharing");
    assert!(each < 450);
    assert_eq!(allocations(|| steps.iter().for_each(frame)), 0);
    Ok(())
}

fn machines_and_rays_allocate_nothing_once_warm() -> Result<()> {
    let ((knight, _), mut crowd, mut evaluator) = (knight()?, Crowd::new(), Evaluator::new());
    let wave = Play::new(knight.clip("Wave")?);
    let states = [State::new("wave", wave), State::new("again", wave)];
    let machine = StateMachine::new(
        &knight,
        states,
        [Transition::at_end().restarting().to("wave").to("again")],
    )?;
    let mut rays = Vec::new();
    for x in (0..100).map(|it| it as f32) {
        let rider = crowd.spawn(&knight, Affine::from_translation([x, 0.0, 0.0]))?;
        crowd.play_machine(rider, &machine, 0.0)?;
        rays.push(Ray::new([x, 1.2, 5.0], [0.0, 0.0, -1.0]));
    }
    let mut frames = || {
        for _ in 0..100 {
            crowd.advance(0.1).unwrap();
            let caster = evaluator.ray_caster(&crowd, 0.0).unwrap();
            assert!(rays.iter().all(|&ray| caster.cast(ray).unwrap().is_some()));
        }
    };
    frames();
    assert_eq!(allocations(frames), 0);
    Ok(())
}

fn a_fade_that_waits_on_a_silent_blend_starts_without_allocating() -> Result<()> {
    let ((knight, _), mut crowd) = (knight()?, Crowd::new());
    let (rider, idle) = (crowd.spawn(&knight, Affine::IDENTITY)?, Play::new(knight.clip("Idle")?));
    crowd.blend(rider, &[(idle, 1.0); 3], 1.0)?;
    crowd.advance(0.5)?;
    crowd.set_weights(rider, &[0.0; 3])?;
    crowd.blend(rider, &[(idle, 1.0); 4], 1.0)?;
    assert_eq!(allocations(|| crowd.advance(0.75).unwrap()), 0);
    assert_eq!(crowd.playing(rider)?.count(), 4);
    Ok(())
}

fn post() -> Character {
    Armature::new("post", [Bone::new("bone")]).unwrap().bake().unwrap()
}

/// The bytes that it takes to mount on top of a tower, after a snapshot, among so many `others`.
fn mounting_bytes(height: usize, others: usize) -> usize {
    let (step, mut crowd) = (post(), Crowd::new());
    let on_top = Mount::on(step.bone("bone").unwrap());
    let tower = Vec::from_iter((0..=height).map(|_| crowd.spawn(&step, Affine::IDENTITY).unwrap()));
    (0..others).for_each(|_| _ = crowd.spawn(&post(), Affine::IDENTITY).unwrap());
    for level in (0..height).rev() {
        crowd.mount(tower[level + 1], tower[level], on_top).unwrap();
    }
    crowd.dismount(tower[height]).unwrap();
    let _snapshot = crowd.clone();
    bytes(|| crowd.mount(tower[height], tower[height - 1], on_top).unwrap())
}

/// The bytes that it takes to spawn a character with so many riders nested in it.
fn spawning_bytes(riders: usize) -> usize {
    let displays = vec![json!({"name": "rider", "displayType": 1}); riders];
    let armature = |name, displays| json!({"name": name, "bone_data": [{"name": "bone", "display_data": displays}]});
    let file = json!({"armature_data": [armature("ship", displays), armature("rider", vec![])]});
    let no_files = |_: &_| Err(std::io::ErrorKind::NotFound.into());
    let asset = Loader::new().load_bytes("ship", file.to_string().as_bytes(), no_files).unwrap();
    let (ship, mut crowd) =
        (asset.into_armature(Some("ship")).unwrap().bake().unwrap(), Crowd::new());
    let all = bytes(|| _ = crowd.spawn(&ship, Affine::IDENTITY).unwrap());
    assert_eq!(crowd.len(), 1 + riders);
    all
}

/// Whatever copies rigs also allocates for them, so bytes measure the work where time would be noisy.
fn mounting_costs_in_proportion_to_the_group() {
    assert_eq!(mounting_bytes(1, 5000), mounting_bytes(1, 0));
    assert!(mounting_bytes(1024, 0) < 5 * mounting_bytes(256, 0));
    assert!(spawning_bytes(4000) < 5 * spawning_bytes(1000));
}

fn the_first_mount_in_a_large_crowd_takes_little() -> Result<()> {
    let (post, mut crowd) = (post(), Crowd::new());
    let all = Vec::from_iter((0..50_000).map(|_| crowd.spawn(&post, Affine::IDENTITY).unwrap()));
    let on_top = Mount::on(post.bone("bone")?);
    assert!(bytes(|| crowd.mount(all[49_999], all[49_998], on_top).unwrap()) < 16 << 10);
    Ok(())
}

fn cycling_through_many_masks_allocates_nothing() -> Result<()> {
    let (post, mut crowd) = (post(), Crowd::new());
    let (it, bone) = (crowd.spawn(&post, Affine::IDENTITY)?, post.bone("bone")?);
    let masks = (1..=24).map(|step| Mask::new(&post).with_branch(bone, f64::from(step) / 24.0));
    let masks = masks.collect::<Result<Vec<_>>>()?;
    let mut cycle = || {
        for mask in masks.iter().cycle().take(2400) {
            crowd.set_layer(it.layer(1), Layer::overriding().mask(mask)).unwrap();
        }
    };
    cycle();
    assert_eq!(allocations(cycle), 0);
    Ok(())
}

fn one_characters_layers_take_no_scratch_for_anothers_bones() -> Result<()> {
    let giant = Armature::new("giant", vec![Bone::new("bone"); 2000])?.bake()?;
    let mut crowd = Crowd::new();
    crowd.spawn(&giant, Affine::IDENTITY)?;
    let small = crowd.spawn(&post(), Affine::IDENTITY)?;
    let mut output = vec![[[0.0; 4]; 3]; 2001];
    let mut scratch = |crowd: &Crowd| {
        let mut evaluator = Evaluator::new();
        bytes(|| evaluator.plan(crowd, View::all()).unwrap().write_palettes(&mut output).unwrap())
    };
    let without = scratch(&crowd);
    (1..=255).try_for_each(|number| crowd.set_layer(small.layer(number), Layer::overriding()))?;
    assert!(scratch(&crowd) < 2 * without);
    Ok(())
}

fn a_baked_file_is_no_larger_than_what_it_loads_as(path: &Path, meshes: bool) -> Result<()> {
    let file =
        Loader::new().with_meshes(meshes).load(path)?.into_armature(None)?.bake()?.to_bytes();
    let region = Region::new(ALLOCATOR);
    let character = Character::from_bytes(&file)?;
    let memory = region.change().bytes_allocated - region.change().bytes_deallocated;
    println!("{}: {} bytes in its file, and {memory} in memory", character.name(), file.len());
    assert!(file.len() * 10 <= memory * 11);
    Ok(())
}

fn a_character_is_freed_with_its_last_instance_and_mask() -> Result<()> {
    let mut crowd = Crowd::new();
    crowd.spawn_bulk(&post(), &[Affine::IDENTITY; 10_000])?;
    let mut come_and_go = |bones| {
        let giant = Armature::new("giant", vec![Bone::new("bone"); bones])?.bake()?;
        let it = crowd.spawn(&giant, Affine::IDENTITY)?;
        crowd.set_layer(it.layer(1), Layer::overriding().mask(&Mask::new(&giant)))?;
        crowd.despawn(it)
    };
    come_and_go(1)?;
    let region = Region::new(ALLOCATOR);
    (100..160).try_for_each(come_and_go)?;
    assert!(region.change().bytes_allocated < region.change().bytes_deallocated + 1000);
    Ok(())
}

#[test]
fn memory_is_spent_only_where_the_manual_says() {
    for threads in [1, 4] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        // A worker allocates once, when it first looks for work.
        pool.broadcast(|_| rayon::yield_now());
        pool.install(|| Host::new().unwrap().check_steady());
        pool.install(a_sharing_crowd_takes_under_450_bytes_each_and_then_nothing).unwrap();
    }
    state_is_small();
    faces_allocate_nothing().unwrap();
    a_character_is_freed_with_its_last_instance_and_mask().unwrap();
    machines_and_rays_allocate_nothing_once_warm().unwrap();
    a_fade_that_waits_on_a_silent_blend_starts_without_allocating().unwrap();
    mounting_costs_in_proportion_to_the_group();
    the_first_mount_in_a_large_crowd_takes_little().unwrap();
    cycling_through_many_masks_allocates_nothing().unwrap();
    one_characters_layers_take_no_scratch_for_anothers_bones().unwrap();
    let corpus = std::env::var_os("CAVALCADE_CORPUS").map(PathBuf::from);
    let humanoid = corpus.map(|it| it.join("gltf/AnimationLibrary_Godot_Standard.gltf"));
    for path in humanoid.iter().chain([&"data/rider.glb".into()]) {
        for meshes in [false, true] {
            a_baked_file_is_no_larger_than_what_it_loads_as(path, meshes).unwrap();
        }
    }
}
