//! Whole frames of a battle, with the queries that its host makes.

use std::hint::black_box;

use cavalcade::{Affine, Evaluator, InstanceData, Layer, Legs, Limb, Mount, Play, Reach, Result};
use cavalcade::{Frustum, Sphere, View};
use glam::{Mat4, Vec3};

use super::stage::Stage;
use super::{Cast, Rows, STEP, Workload};

/// What each soldier in a distant army has, beside a gait.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kit {
    Nothing,
    /// A layer that holds one pose.
    Carry,
    /// A mounted prop.
    Spear,
}

/// Everyone travels under a gesture, with planted feet and a reach, and one hand is queried.
pub fn melee(mut stage: Stage) -> Result<Workload> {
    let Stage { crowd, body, people, random, .. } = &mut stage;
    let legs = Legs::new(&body.character)?;
    let arm = Limb::ending_in(&body.character, body.other_hand)?;
    for &person in &*people {
        crowd.set_layer(person.layer(1), Layer::overriding().mask(&body.upper_body))?;
        crowd.play(person.layer(1), Play::new(body.gesture).looping().start_at(random.f64()))?;
        crowd.set_legs(person, &legs)?;
        crowd.reach(person, &arm, Reach::to([0.0, 1.2, 1e6]))?;
    }
    queried(stage)
}

/// Everyone's hand is queried before each step.
pub fn queried(Stage { mut crowd, body, people, .. }: Stage) -> Result<Workload> {
    let mut evaluator = Evaluator::new();
    let mut output = vec![Rows::default(); evaluator.plan(&crowd, View::all())?.output_len()];
    let mut hands = vec![Affine::IDENTITY; people.len()];
    Ok(Workload::of(output.len(), move || {
        crowd.bone_bulk(&people, body.hand, black_box(&mut hands))?;
        crowd.advance(STEP)?;
        crowd.plant_feet_level();
        evaluator.plan(&crowd, View::all())?.write_palettes(black_box(&mut output))
    }))
}

/// Everyone's bounding sphere is found, and poses are shared to 1/30 s.
pub fn far(
    cast: &Cast,
    Stage { mut crowd, body, people, .. }: Stage,
    kit: Kit,
) -> Result<Workload> {
    for &person in &people {
        match kit {
            Kit::Nothing => {}
            Kit::Carry => {
                crowd.set_layer(person.layer(1), Layer::overriding().mask(&body.upper_body))?;
                crowd.play(person.layer(1), Play::new(body.gesture).speed(0.0))?;
            }
            Kit::Spear => {
                let spear = crowd.spawn(&cast.lance, Affine::IDENTITY)?;
                crowd.mount(spear, person, Mount::on(body.hand))?;
            }
        }
    }
    let (mut evaluator, mut palettes) = (Evaluator::new(), Vec::new());
    let mut spheres = vec![Sphere::default(); people.len()];
    let mut instances = vec![InstanceData::default(); crowd.len()];
    Ok(Workload::of(people.len() * body.character.palette_len(), move || {
        crowd.tight_bounds_bulk(&people, 0.2, black_box(&mut spheres))?;
        crowd.advance(STEP)?;
        let frame = evaluator.plan(&crowd, View::all().share(1.0 / 30.0))?;
        palettes.resize(frame.output_len(), Rows::default());
        frame.write_palettes(black_box(&mut palettes))?;
        frame.write_instances(black_box(&mut instances))
    }))
}

/// A square of soldiers 2.5 m apart, and a camera 15 m above the middle of one edge.
pub fn army(Stage { mut crowd, body, people, .. }: Stage) -> Result<Workload> {
    let files = people.len().isqrt();
    for (number, &person) in people.iter().enumerate() {
        let [x, z] = [(number % files) as f32 - files as f32 / 2.0, -((number / files) as f32)];
        crowd.set_placement(person, Affine::from_translation([2.5 * x, 0.0, 2.5 * z]))?;
    }
    // The horizon is just below the top of a picture that is 60° high.
    let (zoom, eye) = (3_f32.sqrt(), Vec3::Y * 15.0);
    let projection = [
        [zoom * 9.0 / 16.0, 0.0, 0.0, 0.0],
        [0.0, zoom, 0.0, 0.0],
        [0.0, 0.0, 0.0, -1.0],
        [0.0, 0.0, 0.1, 0.0],
    ];
    let view = Mat4::from_rotation_x(0.44) * Mat4::from_translation(-eye);
    let camera =
        Frustum::new((Mat4::from_cols_array_2d(&projection) * view).to_cols_array_2d(), 1080)?;
    let (mut evaluator, mut palettes) = (Evaluator::new(), Vec::new());
    let mut instances = vec![InstanceData::default(); crowd.len()];
    Ok(Workload::of(people.len() * body.character.palette_len(), move || {
        crowd.advance(STEP)?;
        let frame = evaluator.plan(&crowd, View::all().camera(&camera))?;
        palettes.resize(frame.output_len(), Rows::default());
        frame.write_palettes(black_box(&mut palettes))?;
        black_box(frame.batches().count());
        frame.write_instances(black_box(&mut instances))
    }))
}
