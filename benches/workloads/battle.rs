//! Whole frames of a battle, with the queries that its host makes.

use std::hint::black_box;

use cavalcade::{Affine, Evaluator, InstanceData, Layer, Legs, Limb, Mount, Play, Reach, Result};
use cavalcade::{Sphere, View};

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
pub fn melee(Stage { mut crowd, body, people, mut random, .. }: Stage) -> Result<Workload> {
    let legs = Legs::new(&body.character)?;
    let arm = Limb::ending_in(&body.character, body.other_hand)?;
    for &person in &people {
        crowd.set_layer(person.layer(1), Layer::overriding().mask(&body.upper_body))?;
        crowd.play(person.layer(1), Play::new(body.gesture).looping().start_at(random.f64()))?;
        crowd.set_legs(person, &legs)?;
        crowd.reach(person, &arm, Reach::to([0.0, 1.2, 1e6]))?;
    }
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
