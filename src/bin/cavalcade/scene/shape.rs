//! An entry's `shape`.

use std::collections::BTreeMap;

use cavalcade::BodyShape;
use serde::Deserialize;

use super::file::Numbers;

/// A `shape = { … }`.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ShapeEntry {
    #[serde(default)]
    child: bool,
    seed: Option<u64>,
    height: Option<f64>,
    legs: Option<f64>,
    arms: Option<f64>,
    head: Option<f64>,
    girth: Option<f64>,
    /// By a bone's name, its length and girth.
    #[serde(default)]
    bones: BTreeMap<String, Numbers<2>>,
}

impl ShapeEntry {
    /// `child` and `seed` multiply, and a factor that is given takes the place of theirs.
    pub fn shape(&self) -> BodyShape {
        let age = if self.child { BodyShape::child() } else { BodyShape::new() }.factors();
        let build = self.seed.map_or_else(BodyShape::new, BodyShape::random).factors();
        let given = [self.height, self.legs, self.arms, self.head, self.girth];
        let [height, legs, arms, head, girth] =
            std::array::from_fn(|factor| given[factor].unwrap_or(age[factor] * build[factor]));
        let shape = BodyShape::new().height(height).legs(legs).arms(arms).head(head).girth(girth);
        let bones = self.bones.iter();
        bones
            .fold(shape, |shape, (name, &Numbers([length, girth]))| shape.bone(name, length, girth))
    }
}
