//! Ground that rises and falls along z.

use glam::{Vec2, Vec3, Vec3Swizzles};

use crate::Result;
use crate::support::error::ensure;

const MAX_POINTS: usize = 16;

/// A ray that skims more repeats than this is lost in haze, and meets only their mean slope.
const MAX_REPEATS: u32 = 48;

/// The shape of uneven [`Ground`](super::Ground): a polyline of heights along z that repeats
/// without end. Each copy starts where the previous one ends.
///
/// ```
/// use cavalcade::draw::Profile;
///
/// let stairs = Profile::new(&[[0.3, 0.0], [0.3, 0.17]])?.level_before_origin();
/// assert_eq!(stairs.at(0.4), (0.17, [0.0, 1.0, 0.0]));
/// assert_eq!(stairs.at(-5.0).0, 0.0);
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[doc(alias = "terrain")]
#[derive(Clone, Debug, PartialEq)]
pub struct Profile {
    /// Each is z and a height. The first is the origin.
    points: [Vec2; MAX_POINTS + 1],
    len: usize,
    starts_at_origin: bool,
}

impl Profile {
    /// Creates the polyline from the origin through `points`, each of which is `[z, height]`.
    ///
    /// # Errors
    /// - `LimitExceeded` if there are more than 16 points.
    /// - `InvalidArgument` if there are no points, a number is not finite, z decreases, or z never
    ///   gets above 0.
    pub fn new(points: &[[f32; 2]]) -> Result<Self> {
        let len = points.len() + 1;
        ensure!(
            points.len() <= MAX_POINTS,
            LimitExceeded,
            "a profile has at most {MAX_POINTS} points"
        );
        let mut profile =
            Self { points: [Vec2::ZERO; MAX_POINTS + 1], len, starts_at_origin: false };
        for (own, &given) in profile.points[1..].iter_mut().zip(points) {
            *own = given.into();
        }
        let goes_on = profile.pieces().all(|[from, to]| to.is_finite() && to.x >= from.x);
        ensure!(
            goes_on
                && profile.period().x > 0.0
                && (profile.period().y / profile.period().x).is_finite(),
            InvalidArgument,
            "the ground's profile must be finite and go forwards along z, but it is {points:?}"
        );
        Ok(profile)
    }

    /// Makes the profile level, at height 0, wherever z is below 0.
    #[must_use]
    pub fn level_before_origin(self) -> Self {
        Self { starts_at_origin: true, ..self }
    }

    /// The ground's height and unit normal at `z`, in the form that a foot IK
    /// [`Probe`](crate::Probe) takes.
    pub fn at(&self, z: f32) -> (f32, [f32; 3]) {
        if self.starts_at_origin && z < 0.0 {
            return (0.0, Vec3::Y.into());
        }
        let period = self.period();
        let repeats = (z / period.x).floor();
        let within = z - repeats * period.x;
        let walked_on = self.pieces().filter(|[from, to]| to.x > from.x);
        let piece = walked_on.reduce(|last, next| if next[0].x <= within { next } else { last });
        let [from, to] = piece.expect("a profile goes forwards");
        let height = from.y + (to.y - from.y) * ((within - from.x) / (to.x - from.x));
        (repeats * period.y + height, normal(to - from).into())
    }

    /// How far along `ray` from `eye` the ground is seen from above, and its normal there.
    pub(super) fn hit(&self, eye: Vec3, ray: Vec3) -> Option<(f32, Vec3)> {
        let level = -eye.y / ray.y;
        if self.starts_at_origin
            && ray.y < 0.0
            && level > 0.0
            && eye.z + ray.z * level < 0.0
            && eye.z < 0.0
        {
            return Some((level, Vec3::Y));
        }
        let shaped = self.hit_repeats(eye.zy(), ray.zy());
        let shaped =
            shaped.filter(|(depth, _)| !self.starts_at_origin || eye.z + ray.z * depth >= 0.0);
        shaped.or((self.starts_at_origin && ray.y < 0.0 && level > 0.0).then_some((level, Vec3::Y)))
    }

    /// The line lies in a band about its mean slope, so only the repeats within that are tried.
    fn hit_repeats(&self, eye: Vec2, ray: Vec2) -> Option<(f32, Vec3)> {
        let period = self.period();
        let over_mean = |point: Vec2| point.y - point.x * (period.y / period.x);
        let top = self.pieces().map(|[from, _]| over_mean(from)).fold(0.0, f32::max);
        let (clearance, descent) = (over_mean(eye) - top, -over_mean(ray));
        if clearance > 0.0 && descent <= 0.0 {
            return None;
        }
        let entry = if clearance > 0.0 { clearance / descent } else { 0.0 };
        let first = ((eye.x + ray.x * entry) / period.x).floor();
        let in_repeat = |repeat: u32| {
            let start = period * (first + ray.x.signum() * repeat as f32) - eye;
            let hits = self.pieces().filter_map(|[from, to]| {
                let facing = ray.perp_dot(to - from);
                let (depth, along) = (
                    (start + from).perp_dot(to - from) / facing,
                    (start + from).perp_dot(ray) / facing,
                );
                (facing > 0.0 && depth > 0.0 && (-1e-4..=1.0001).contains(&along))
                    .then_some((depth, to - from))
            });
            hits.min_by(|a, b| a.0.total_cmp(&b.0))
        };
        let mean = over_mean(eye) / descent;
        let hit = (0..MAX_REPEATS)
            .find_map(in_repeat)
            .or((descent > 0.0 && mean > 0.0).then_some((mean, period)));
        hit.map(|(depth, line)| (depth, normal(line)))
    }

    fn period(&self) -> Vec2 {
        self.points[self.len - 1]
    }

    fn pieces(&self) -> impl Iterator<Item = [Vec2; 2]> {
        self.points[..self.len].windows(2).map(|pair| [pair[0], pair[1]])
    }
}

fn normal(line: Vec2) -> Vec3 {
    Vec3::new(0.0, line.x, 0.0 - line.y).normalize_or(Vec3::Y)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ray_meets_the_ground_that_feet_are_given() {
        let stairs = Profile::new(&[[0.3, 0.0], [0.3, 0.17]]).unwrap().level_before_origin();
        let bank = Profile::new(&[[2.0, 1.0], [3.0, 1.0], [5.0, 0.0]]).unwrap();
        for (profile, z) in
            [&stairs, &bank].into_iter().flat_map(|it| [-4.1, 0.1, 1.0, 7.3].map(|z| (it, z)))
        {
            let (height, normal) = profile.at(z);
            let (point, ray) = (Vec3::new(1.0, height, z), Vec3::new(0.3, -1.0, 0.2));
            let (depth, seen) = profile.hit(point - ray * 9.0, ray).unwrap();
            assert!((depth - 9.0).abs() < 1e-4 && seen == normal.into(), "at {z}: {depth}, {seen}");
        }
        assert_eq!(
            stairs.hit(Vec3::new(0.0, 0.25, -1.0), Vec3::Z).map(|it| it.1),
            Some(Vec3::NEG_Z)
        );
        assert_eq!(stairs.hit(Vec3::Y, Vec3::Y), None);
    }
}
