//! Frames in which everyone has feet on the ground, and looks at something.

use std::hint::black_box;
use std::time::{Duration, Instant};

use cavalcade::{Evaluator, Gaze, Legs, Result, View};

use super::stage::Stage;
use super::{Rows, STEP, Workload};

/// Everyone walks along z, so ground that rises along x stays under them for ever.
const SLOPE: f32 = 0.002;

pub fn grounded(Stage { mut crowd, body, people, mut random, .. }: Stage) -> Result<Workload> {
    let (legs, gaze) = (Legs::new(&body.character)?, Gaze::new(&body.character)?);
    for &person in &people {
        crowd.set_legs(person, &legs)?;
        crowd.look_at(person, &gaze, [(random.f32() - 0.5) * 2e6, 1e5, 1e6], 0.0)?;
    }
    let mut evaluator = Evaluator::new();
    let mut output = vec![Rows::default(); evaluator.plan(&crowd, View::all())?.output_len()];
    let elements = output.len();
    let frame = move || {
        let mut finding_ground = Duration::ZERO;
        crowd.advance(STEP)?;
        crowd.plant_feet(|probes| {
            let start = Instant::now();
            for probe in probes {
                probe.set_ground(probe.position()[0] * SLOPE, [-SLOPE, 1.0, 0.0]);
            }
            finding_ground = start.elapsed();
        })?;
        evaluator.plan(&crowd, View::all())?.write_palettes(black_box(&mut output))?;
        Ok(finding_ground)
    };
    Ok(Workload { elements, frame: Box::new(frame) })
}
