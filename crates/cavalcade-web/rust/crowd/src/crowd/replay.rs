//! Trajectories as a walking crowd.

use cavalcade::TrajectoryRow;
use common::arrays::{bits, numbers, spread};
use common::error::{Result, invalid};
use common::object;
use wasm_bindgen::prelude::*;

use super::Crowd;
use crate::parts::Gait;

#[wasm_bindgen]
pub struct Replay(cavalcade::Replay);

#[wasm_bindgen]
impl Replay {
    #[wasm_bindgen(constructor)]
    pub fn new(
        ids: &[f64],
        times: &[f64],
        positions: &[f64],
        headings: &[f64],
        floor_heights: &[f64],
        gaits: Vec<Gait>,
    ) -> Result<Self> {
        if let Some(id) = ids.iter().find(|it| it.fract() != 0.0 || it.abs() >= 2_f64.powi(53)) {
            return Err(invalid(format!("ids must be safe integers, but one is {id}")));
        }
        let count = ids.len();
        let (times, headings) =
            (numbers("times", times, count)?, numbers("headings", headings, count)?);
        let positions = spread("positions", positions, [count, 2], |it| [it[0], it[1]])?;
        let floor_heights = numbers("floorHeights", floor_heights, count)?;
        let rows = Vec::from_iter((0..count).map(|row| TrajectoryRow {
            id: ids[row] as i64,
            time: times[row],
            position: positions[row],
            heading: Some(headings[row]).filter(|it| !it.is_nan()),
            floor_height: floor_heights[row],
        }));
        let bodies =
            Vec::from_iter(gaits.into_iter().map(|Gait(gait, character)| (character, gait)));
        Ok(Self(cavalcade::Replay::new(&rows, &bodies)?))
    }

    pub fn copy(&self) -> Self {
        Self(self.0.clone())
    }

    pub fn info(&self) -> JsValue {
        let (it, origin) = (&self.0, self.0.origin().to_vec());
        object! { "start": it.start(), "end": it.end(), "origin": origin, "briskSpeed": it.brisk_speed() }
    }

    pub fn seek(&mut self, crowd: &mut Crowd, time: f64) -> Result<JsValue> {
        self.0.seek(&mut crowd.inner, time)?;
        Ok(object! {
            "ids": Vec::from_iter(self.0.people().map(|it| it.id() as f64)),
            "instances": bits(self.0.people().map(|it| it.instance())),
            "speeds": Vec::from_iter(self.0.people().map(|it| it.speed())),
        })
    }
}
