//! The host's own calls, with no advancing or posing. Time is divided by the instances.

use std::hint::black_box;

use cavalcade::{Affine, Override, Transform};

use super::Workload;
use super::stage::Stage;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Calls {
    Single,
    Bulk,
}

pub fn steering(
    Stage { mut crowd, body, people, mut random, .. }: Stage,
    calls: Calls,
) -> Workload {
    let paces = Vec::from_iter(people.iter().map(|_| 4.0 * random.f64()));
    let places = Vec::from_iter(paces.iter().map(|&x| Affine::from_translation([x as f32; 3])));
    let glance = |&x: &f64| Transform::IDENTITY.with_axis_angle([0.0, 1.0, 0.0], x as f32);
    let glances = Vec::from_iter(paces.iter().map(glance).map(Override::offset));
    Workload::of(people.len(), move || match calls {
        Calls::Single => people.iter().enumerate().try_for_each(|(entry, &person)| {
            crowd.set_placement(person, places[entry])?;
            crowd.set_pace(person, paces[entry], 0.2)?;
            crowd.set_override(person, body.head, glances[entry])
        }),
        Calls::Bulk => {
            crowd.set_placement_bulk(&people, &places)?;
            crowd.set_pace_bulk(&people, &paces, 0.2)?;
            crowd.set_override_bulk(&people, body.head, &glances)
        }
    })
}

pub fn hands(Stage { crowd, body, people, .. }: Stage, calls: Calls) -> Workload {
    let mut hands = vec![Affine::IDENTITY; people.len()];
    Workload::of(people.len(), move || match calls {
        Calls::Single => {
            people.iter().zip(black_box(&mut hands)).try_for_each(|(&person, hand)| {
                crowd.bone(person, body.hand).map(|found| *hand = found)
            })
        }
        Calls::Bulk => crowd.bone_bulk(&people, body.hand, black_box(&mut hands)),
    })
}
