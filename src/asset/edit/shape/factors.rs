//! The factors that describe a body shape.

use std::collections::BTreeMap;

use crate::support::error::ensure;
use crate::{Armature, Result};

/// Factors for a body's proportions, which [`Armature::reshape`] applies. A factor of 1 changes
/// nothing.
///
/// Each method sets its factor, in place of any earlier value. `height` multiplies all the others.
/// The factors are validated by `reshape`, and not while the shape is being built.
///
/// ```
/// use cavalcade::BodyShape;
///
/// let stocky = BodyShape::new().height(0.9).legs(0.85).girth(1.3);
/// let mut person = cavalcade::load("data/rider.glb")?;
/// person.reshape(&stocky)?;
/// let character = person.bake()?;
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[doc(alias("proportions", "body type"))]
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct BodyShape {
    pub(super) height: f64,
    pub(super) legs: f64,
    pub(super) arms: f64,
    pub(super) head: f64,
    pub(super) girth: f64,
    /// By a bone's name, its length and girth.
    pub(super) bones: BTreeMap<String, [f64; 2]>,
}

impl Default for BodyShape {
    fn default() -> Self {
        Self::new()
    }
}

impl BodyShape {
    /// The shape that changes nothing.
    pub fn new() -> Self {
        Self { height: 1.0, legs: 1.0, arms: 1.0, head: 1.0, girth: 1.0, bones: BTreeMap::new() }
    }

    /// Makes a child of about eight years from an adult. It is about three quarters as tall, with a
    /// larger head, shorter limbs and a slighter build for its size.
    ///
    /// ```
    /// let mut child = cavalcade::load("data/rider.glb")?;
    /// child.reshape(&cavalcade::BodyShape::child())?;
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    pub fn child() -> Self {
        Self::new().height(0.74).legs(0.93).arms(0.96).head(1.22).girth(0.92)
    }

    /// Makes another plausible adult from an adult. A seed gives the same shape on every platform,
    /// and consecutive seeds give unrelated shapes.
    ///
    /// Height is from 0.87 to 1.13 and girth from 0.84 to 1.44, and most shapes are near 1. Tall
    /// people tend to have long limbs and a small head for their size. Those factors are from 0.89
    /// to 1.11.
    ///
    /// ```
    /// use cavalcade::BodyShape;
    ///
    /// assert_eq!(BodyShape::random(7), BodyShape::random(7));
    /// assert_ne!(BodyShape::random(7), BodyShape::random(8));
    /// ```
    pub fn random(seed: u64) -> Self {
        let [stature, limbs, arms, head, weight] =
            [0, 1, 2, 3, 4].map(|variable| bell_curve(seed, variable));
        Self::new()
            .height(1.0 + 0.13 * stature)
            .legs(1.0 + 0.04 * stature + 0.07 * limbs)
            .arms(1.0 + 0.02 * stature + 0.04 * limbs + 0.03 * arms)
            .head(1.0 - 0.07 * stature + 0.04 * head)
            // People are further above the usual weight than below it.
            .girth(1.02 + 0.3 * weight + 0.12 * weight * weight)
    }

    /// Scales the whole body evenly, with its meshes and its travel. It works on any armature.
    pub fn height(self, height: f64) -> Self {
        Self { height, ..self }
    }

    /// Scales the length of a humanoid's thighs and shins, or of a quadruped's four legs. Feet and
    /// all other bones keep their size.
    pub fn legs(self, legs: f64) -> Self {
        Self { legs, ..self }
    }

    /// Scales the length of a humanoid's upper arms and forearms. Hands keep their size.
    pub fn arms(self, arms: f64) -> Self {
        Self { arms, ..self }
    }

    /// Scales the head evenly about its joint, with all that is on it.
    pub fn head(self, head: f64) -> Self {
        Self { head, ..self }
    }

    /// Scales the thickness of the trunk and limbs, and moves the shoulders and hips apart to
    /// match. The neck changes by the square root of the factor. The head, hands and feet keep
    /// their size.
    pub fn girth(self, girth: f64) -> Self {
        Self { girth, ..self }
    }

    /// Scales one bone's length and girth, on top of the other factors. It works on any armature.
    /// The bones below it move, and keep their size.
    ///
    /// ```
    /// let mut horse = cavalcade::load("data/horse.glb")?;
    /// horse.reshape(&cavalcade::BodyShape::new().bone("Tail1", 1.5, 1.0))?;
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    pub fn bone(mut self, name: impl Into<String>, length: f64, girth: f64) -> Self {
        self.bones.insert(name.into(), [length, girth]);
        self
    }

    /// The factors for height, legs, arms, head and girth, in that order.
    ///
    /// ```
    /// let [height, _, _, head, _] = cavalcade::BodyShape::child().factors();
    /// assert!(height < 1.0 && head > 1.0);
    /// ```
    pub fn factors(&self) -> [f64; 5] {
        [self.height, self.legs, self.arms, self.head, self.girth]
    }

    pub(super) fn is_identity(&self) -> bool {
        self.factors() == [1.0; 5] && self.bones.values().all(|&factors| factors == [1.0; 2])
    }

    pub(super) fn check(&self, armature: &Armature) -> Result<()> {
        let check = |what: &str, factor: f64| {
            ensure!(
                factor > 0.0 && factor.is_finite(),
                InvalidArgument,
                "the factor for {what} is {factor}; it must be positive and finite"
            );
            Ok(())
        };
        let names = ["height", "legs", "arms", "head", "girth"];
        names.into_iter().zip(self.factors()).try_for_each(|(name, it)| check(name, it))?;
        for (name, &[length, girth]) in &self.bones {
            armature.bone_index(name)?;
            check(&format!("the length of \"{name}\""), length)?;
            check(&format!("the girth of \"{name}\""), girth)?;
        }
        Ok(())
    }
}

/// One of a seed's independent variables, from -1 to 1 with a standard deviation of a third. It is
/// the mean of three uniform numbers, which needs no arithmetic that differs between platforms.
fn bell_curve(seed: u64, variable: u8) -> f64 {
    let bits = xxhash_rust::xxh3::xxh3_64(&[&seed.to_le_bytes()[..], &[variable]].concat());
    let sum: u64 = [0, 16, 32].into_iter().map(|shift| (bits >> shift) & 0xffff).sum();
    sum as f64 / (1.5 * f64::from(u16::MAX)) - 1.0
}
