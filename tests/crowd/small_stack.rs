//! `.ci/package` also runs this file with no optimisation, where stack frames are largest.

use cavalcade::*;

/// A main thread on Windows has this much.
const STACK_BYTES: usize = 1 << 20;

fn pose_with_every_goal() -> Result<Option<Hit>> {
    let (man, lance) = (load("data/pikeman.glb")?.bake()?, load("data/lance.glb")?.bake()?);
    let (legs, gaze, mut crowd) = (Legs::new(&man)?, Gaze::new(&man)?, Crowd::new());
    let arm = Limb::ending_in(&man, man.bone("Hand.L")?)?;
    for soldier in crowd.spawn_bulk(&man, &[Affine::IDENTITY; 16])? {
        let held = crowd.spawn(&lance, Affine::IDENTITY)?;
        crowd.mount(held, soldier, Mount::on(man.bone("Hand.R")?))?;
        let grip = Reach::pinned(held, lance.bone("Grip")?, [0.0, 0.3, 0.0]);
        crowd.reach(soldier, &arm, grip.rotation([0.0, 0.0, 0.0, 1.0]))?;
        crowd.set_legs(soldier, &legs)?;
        crowd.look_at(soldier, &gaze, [4.0, 3.0, 9.0], 0.0)?;
        crowd.set_layer(soldier.layer(1), Layer::overriding().model_space())?;
        crowd.play(soldier.layer(1), Play::new(man.clip("Idle")?).looping())?;
    }
    crowd.advance(0.1)?;
    crowd.plant_feet(|all| all.iter_mut().for_each(|it| it.set_ground(0.1, [0.0, 1.0, 0.0])))?;

    let mut evaluator = Evaluator::new();
    let frame = evaluator.plan(&crowd, View::all())?;
    frame.write_palettes(&mut vec![[[0.0_f32; 4]; 3]; frame.output_len()])?;
    evaluator.ray_caster(&crowd, 0.0)?.cast(Ray::new([0.0, 1.3, 9.0], [0.0, 0.0, -1.0]))
}

#[test]
fn a_frame_and_a_ray_fit_a_small_stack() {
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(pose_with_every_goal);
    assert!(thread.unwrap().join().unwrap().unwrap().is_some());
}
