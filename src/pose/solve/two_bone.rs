//! Two-bone IK: a limb that reaches for a point, and legs that follow their feet.

use super::{Matrix, Pose, Quat, Vector, descend, placed, turn};
use crate::support::math::Real;

/// A pole counts in full once the sine of its angle to the limb is this much.
const MIN_POLE_SINE: f32 = 0.1;

/// A limb that is bent backwards by more than 100° counts as folded past flat.
const MAX_OVERBEND_COSINE: f32 = -0.173_648_18;

/// A limb folds less and less once one of its halves is shorter than this fraction of the other.
const MIN_HALF_RATIO: f32 = 1e-3;
/// Over this last fraction of its length, a leg slows as it straightens.
const SOFTNESS: f32 = 0.04;

/// Three bones, each below the one before. Others, such as twist bones, may lie between.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct LimbBones {
    pub upper: u32,
    pub lower: u32,
    pub tip: u32,
    /// Limbs are solved in this order, so that an arm comes before its fingers.
    pub rank: u32,
    /// The axis that the lower bone folds about, in the upper bone's space.
    pub hinge: [f32; 3],
}

/// Where a limb's tip goes, and where its x and y axes point. Zero axes leave it as it is animated.
#[derive(Clone, Copy)]
pub(crate) struct TipGoal<R> {
    pub point: Vector<R>,
    pub axes: [Vector<R>; 2],
}

impl<R: Real> TipGoal<R> {
    /// The rotation is of unit length, or zero.
    #[inline(always)]
    pub fn new(point: Vector<R>, rotation: Quat<R>) -> Self {
        let length = rotation.dot(rotation);
        let x = rotation.rotate(Vector::constant(length, [1.0, 0.0, 0.0]));
        let y = rotation.rotate(Vector::constant(length, [0.0, 1.0, 0.0]));
        Self { point, axes: [x * length, y * length] }
    }

    #[inline(always)]
    pub fn through(self, space: &Matrix<R>) -> Self {
        let Self { point, axes: [x, y] } = self;
        Self { point: space.point(point), axes: [space.vector(x), space.vector(y)] }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct ReachGoal<R> {
    pub tip: TipGoal<R>,
    /// The tip's x and y axes in its own space, if any lane turns it.
    pub tip_axes: Option<[[f32; 3]; 2]>,
    /// Where the middle joint points, in model space, if any lane says. With zero, it stays as it is animated.
    pub pole: Option<Vector<R>>,
    pub weight: R,
    /// The last fraction of its length, over which the limb slows as it straightens.
    pub softness: R,
}

/// A limb as it is animated, in the space of its upper bone's parent.
struct Limb<R> {
    root: Vector<R>,
    upper: Vector<R>,
    lower: Vector<R>,
    hinge: Vector<R>,
    above_lower: Matrix<R>,
    above_tip: Matrix<R>,
}

/// Unit turns in the same space: of the lower bone, and then of the whole limb.
#[derive(Clone, Copy)]
struct Turns<R> {
    fold: Quat<R>,
    aim: Quat<R>,
}

#[inline(always)]
pub(crate) fn reach<P: Pose>(pose: &mut P, bones: &LimbBones, goal: &ReachGoal<P::Number>) {
    let into_limb = placed(pose, pose.parent(bones.upper)).inverse();
    let limb = Limb::of(pose, bones);
    let target = into_limb.point(goal.tip.point);
    let Turns { fold, mut aim } = limb.turns_to(target, goal.softness);
    if let Some(pole) = goal.pole {
        let twist = limb.twist_to(into_limb.vector(pose.placement().vector(pole)), target, aim);
        // A lane that has no pole keeps its bits, whatever its neighbours have.
        aim = (twist * aim).where_else(pole.dot(pole), aim);
    }
    let turns = Turns { fold: fold.lerp_from_identity(goal.weight), aim: aim.partial(goal.weight) };
    limb.apply(pose, bones, turns, goal.weight);

    if let Some([own_x, own_y]) = goal.tip_axes {
        let above = pose.parent(bones.tip).unwrap_or(bones.lower);
        let (into_tip, tip) =
            (pose.chain(pose.parent(bones.upper), above).inverse(), pose.local(bones.tip));
        let [x, y] = goal.tip.axes;
        let weight = goal.weight.where_else(x.dot(x), goal.weight.constant(0.0));
        let (x, y) =
            (into_tip.vector(into_limb.vector(x)).unit(), into_tip.vector(into_limb.vector(y)));
        let (own_x, own_y) = (Vector::constant(weight, own_x), Vector::constant(weight, own_y));
        let (own_x, own_y) = (tip.vector(own_x), tip.vector(own_y).unit());
        let swing = Quat::swing(own_x, x, own_y);
        let roll = Quat::swing(swing.rotate(own_y).reject_from(x), y.reject_from(x), x);
        turn(pose, bones.tip, (roll * swing).partial(weight), weight);
    }
}

impl<R: Real> Limb<R> {
    #[inline(always)]
    pub fn of(pose: &impl Pose<Number = R>, bones: &LimbBones) -> Self {
        let upper = pose.local(bones.upper);
        let above_lower = descend(pose, upper, Some(bones.upper), pose.parent(bones.lower));
        let lower = above_lower * pose.local(bones.lower);
        let above_tip = descend(pose, lower, Some(bones.lower), pose.parent(bones.tip));
        Self {
            root: upper.origin,
            upper: lower.origin - upper.origin,
            lower: above_tip.point(pose.joint(bones.tip)) - lower.origin,
            hinge: upper.axis(Vector::constant(upper.origin.x, bones.hinge)).unit(),
            above_lower,
            above_tip,
        }
    }

    #[inline(always)]
    pub fn tip(&self) -> Vector<R> {
        self.root + self.upper + self.lower
    }

    #[inline(always)]
    fn length(&self) -> R {
        self.upper.length() + self.lower.length()
    }

    #[inline(always)]
    pub fn turns_to(&self, target: Vector<R>, softness: R) -> Turns<R> {
        let line = target - self.root;
        let fold = self.fold_to(self.softened(line.length(), softness));
        Turns { fold, aim: Quat::swing(self.upper + fold.rotate(self.lower), line, self.hinge) }
    }

    /// A distance that nears the limb's length ever more slowly, and so never snaps it straight. It
    /// starts no nearer than the animation reaches, or a limb that was asked nothing would bend.
    #[inline(always)]
    fn softened(&self, distance: R, softness: R) -> R {
        let length = self.length();
        let onset = (length - length * softness).max((self.upper + self.lower).length());
        let width = (length - onset).max(length.constant(0.0));
        let ratio = width.times(4.0).safe_div(width.times(4.0) + (distance - onset).abs());
        let square = ratio * ratio;
        distance.select_gt(onset, length - width * square * square, distance)
    }

    /// By the law of cosines, in the plane that the hinge turns in.
    #[inline(always)]
    fn fold_to(&self, distance: R) -> Quat<R> {
        let one = distance.constant(1.0);
        let upper = self.upper.reject_from(self.hinge);
        let lower = self.lower.reject_from(self.hinge);
        let along_hinge = (self.upper + self.lower).dot(self.hinge);
        let squares = [upper.dot(upper), lower.dot(lower), along_hinge * along_hinge];
        let product = (squares[0] * squares[1]).sqrt();
        let excess = distance * distance - squares[0] - squares[1] - squares[2];
        let cosine = excess.safe_div(product + product).clamp(-1.0, 1.0);
        // At full stretch, the square root of a rounding error would make the joint tremble.
        let cosine = self.length().select_gt(distance, cosine, one);

        let wanted = Quat { axis: self.hinge * (one - cosine).sqrt(), w: (one + cosine).sqrt() };

        // Two forms of the half angle, each precise where the other is not. Together they count the bend
        // on through a limb that is straight or folded flat, so rounding cannot choose its way round.
        let cosine = upper.dot(lower).safe_div(product);
        let sine = upper.cross(lower).dot(self.hinge).safe_div(product);
        let limit = one.constant(MAX_OVERBEND_COSINE);
        let bend = Quat {
            axis: self.hinge * limit.select_gt(cosine, one - cosine, sine),
            w: limit.select_gt(cosine, sine, one + cosine),
        };
        // A half of next to no length points wherever rounding has left it, and folding gains nothing.
        let confidence = product.safe_div((squares[0] + squares[1]).times(MIN_HALF_RATIO)).min(one);
        (wanted * bend.conjugate()).lerp_from_identity(confidence).unit()
    }

    /// The turn about the line to `target` that points the middle joint at `pole`, after `aim`.
    #[inline(always)]
    fn twist_to(&self, pole: Vector<R>, target: Vector<R>, aim: Quat<R>) -> Quat<R> {
        let line = (target - self.root).unit();
        let (bulge, wanted) = (line.cross(aim.rotate(self.hinge)), pole.reject_from(line));
        // A pole along the line would spin the limb.
        let confidence =
            wanted.length().safe_div(pole.length().times(MIN_POLE_SINE)).clamp(0.0, 1.0);
        Quat::swing(bulge, wanted, line).partial(confidence).unit()
    }

    #[inline(always)]
    pub fn apply(
        &self,
        pose: &mut impl Pose<Number = R>,
        bones: &LimbBones,
        Turns { fold, aim }: Turns<R>,
        weight: R,
    ) {
        // A limb that cannot be aimed is not folded either.
        let weight = weight * aim.dot(aim);
        turn(pose, bones.upper, aim, weight);
        turn(pose, bones.lower, self.above_lower.inverse().turn(fold), weight);
    }
}

/// In the world's axes.
#[derive(Clone, Copy)]
pub(crate) struct FootIkGoal<R> {
    /// Above zero wherever it applies.
    pub applies: R,
    pub shift: Vector<R>,
    /// About the hips, at unit length. Only a body on more than two legs has one.
    pub pitch: Option<Quat<R>>,
}

/// How a foot differs from the animation's, whatever the body does.
#[derive(Clone, Copy)]
pub(crate) struct FootGoal<R> {
    pub shift: Vector<R>,
    /// Of any length.
    pub tilt: Quat<R>,
}

#[inline(always)]
pub(crate) fn plant_feet<P: Pose>(
    pose: &mut P,
    hips: u32,
    legs: &[LimbBones],
    goal: &FootIkGoal<P::Number>,
    foot_goal: impl Fn(usize) -> FootGoal<P::Number>,
) {
    let above = placed(pose, pose.parent(hips));
    let (into_hips, animated) = (above.inverse(), above * pose.local(hips));
    let shift = into_hips.vector(goal.shift);
    // This is NaN unless the shift is finite.
    let applies = shift.dot(shift).mul_add(shift.x.constant(0.0), goal.applies);
    pose.shift(hips, shift, applies);
    let mut moved = Matrix { origin: animated.origin + goal.shift, ..animated };
    if let Some(pitch) = goal.pitch {
        turn(pose, hips, into_hips.turn(pitch), applies);
        moved = above * pose.local(hips);
    }

    for (number, bones) in legs.iter().enumerate() {
        let (foot, parent) = (foot_goal(number), pose.parent(bones.upper));
        let leg = Limb::of(pose, bones);
        let (mut above_leg, mut ankle) = (moved, leg.tip());
        if let Some(parent) = parent.filter(|&parent| parent != hips) {
            let between = pose.chain(Some(hips), parent);
            above_leg = moved * between;
            ankle = between.point(ankle);
        }
        let (into_leg, target) = (above_leg.inverse(), animated.point(ankle) + foot.shift);
        let turns = leg.turns_to(into_leg.point(target), applies.constant(SOFTNESS));
        leg.apply(pose, bones, turns, applies);

        let wanted = into_leg.turn(match goal.pitch {
            Some(pitch) => foot.tilt * pitch.conjugate(),
            None => foot.tilt,
        });
        let correction = (turns.aim * turns.fold).conjugate() * wanted;
        turn(pose, bones.tip, leg.above_tip.inverse().turn(correction), applies);
    }
}
