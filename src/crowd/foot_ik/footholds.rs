//! Choosing a foot's tread on stairs, and taking it there.
//!
//! A foot scans the ground ahead while it is planted. When it lifts, it takes a path over the risers
//! to a place where it fits.

use glam::Vec2;

use super::climb::{Activity, AnimatedFoot, SCAN_BEHIND, Walker, part_of, towards};
use super::scan::{MIN_RISER, Tread};
use crate::support::wire::crowd::{ClimbingFoot, Edge, GroundScan, Swing};

/// From the ankle, in lengths from there to the ball of the foot: the tip, the heel, and the side.
const TIP: f32 = 1.5;
const HEEL: f32 = 0.5;
const SIDE: f32 = 0.35;
/// In leg lengths, the room that a foot leaves before a riser.
const ROOM: f32 = 0.06;

/// In cycles, the shortest part of a swing that is given a path.
const MIN_SWING: f32 = 0.06;
/// Going up, a foot starts forwards after this much of its swing, and has risen after this much.
/// Going down, it is the same in reverse.
const DELAY: f32 = 0.12;
const RISE_TIME: f32 = 0.62;
/// The cosine of the turn after which a foot's scan, or its place at rest, no longer serves.
const SAME_WAY: f32 = 0.8;

/// In leg lengths, the furthest that a foot rests from where the idle has it.
const MAX_REST_DETOUR: f32 = 0.7;
/// One who stops with a foot further than this from the body draws it in, lifted by this much.
const MAX_STANCE: f32 = 0.35;
const DRAW_LIFT: f32 = 0.04;
/// In seconds.
const DRAW_TIME: f32 = 0.45;

impl Swing {
    pub(super) fn progress(&self, phase: f32) -> f32 {
        // A gait may be played a little way backwards.
        let since = (phase - self.phase + 0.25).rem_euclid(1.0) - 0.25;
        (since / self.cycles).clamp(0.0, 1.0)
    }
}

impl ClimbingFoot {
    pub(super) fn ankle(&self, animated: &AnimatedFoot) -> Vec2 {
        animated.ankle + Vec2::from(self.shift)
    }

    /// Where its ankle is, or is on its way to.
    pub(super) fn foothold(&self, animated: &AnimatedFoot) -> Vec2 {
        let path = self.swing.and_then(|swing| swing.path);
        path.map_or(self.ankle(animated), |path| self.scan.point_at(path.places[1]))
    }

    pub(super) fn raise(&mut self, rise: f32) {
        let path = self.swing.as_mut().and_then(|swing| swing.path.as_mut());
        let heights =
            self.scan.edges.iter_mut().flatten().chain(path).flat_map(|edge| &mut edge.heights);
        heights.chain(&mut self.height).for_each(|height| *height += rise);
    }

    /// `other` is the other foot's foothold, and `is_free` says that it is there.
    pub(super) fn step(
        &mut self,
        walker: &Walker,
        animated: &AnimatedFoot,
        other: Vec2,
        is_free: bool,
    ) {
        let is_walking = walker.activity == Activity::Walking;
        let has_turned =
            walker.velocity.normalize_or_zero().dot(self.scan.direction.into()) < SAME_WAY;
        if is_walking && has_turned {
            self.scan = walker.scan_from(self.ankle(animated));
            self.swing = None;
        }
        let landing = match walker.activity {
            Activity::Standing => Some((DRAW_TIME * walker.rate, walker.origin)),
            _ => animated.landing,
        };
        // A swing that is all but over is not worth starting.
        if let Some((cycles, usual)) = landing.filter(|it| it.0 > MIN_SWING && self.scan.rounds > 0)
        {
            let distance =
                (self.scan.place_of(self.ankle(animated)) - self.scan.place_of(usual)).abs();
            let draws_in = is_free
                && self.rest.is_some()
                && self.scan.probes().is_none()
                && distance > MAX_STANCE * walker.leg_length;
            let goes_on = match &mut self.swing {
                Some(Swing { path: Some(path), .. }) => {
                    self.scan.refit(walker, animated, path, usual)
                }
                swing => swing.is_some() || !(is_walking || draws_in),
            };
            if !goes_on {
                let path = self.path_to(walker, animated, usual, other);
                let is_needed = is_walking || self.swing.is_some() || path.is_some();
                self.swing = is_needed.then_some(Swing {
                    phase: walker.phase,
                    cycles,
                    shift: self.shift,
                    path,
                });
            }
        }
        self.rest =
            self.rest.filter(|_| walker.activity != Activity::Other && self.swing.is_none());
        match self.swing {
            Some(swing) => self.follow_swing(walker, animated, swing),
            None => self.stand(walker, animated),
        }
    }

    /// `usual` is where the ankle would land on level ground.
    fn path_to(
        &self,
        walker: &Walker,
        animated: &AnimatedFoot,
        usual: Vec2,
        other: Vec2,
    ) -> Option<Edge> {
        let scan = &self.scan;
        let (from, usual) = (scan.place_of(self.ankle(animated)), scan.place_of(usual));
        let reach = walker.max_detour();
        let is_met = |edge: &Edge| {
            (from.min(usual) - reach..from.max(usual) + reach).contains(&edge.place())
        };
        if !(0.0..scan.length).contains(&usual) || !scan.edges().any(is_met) {
            return None;
        }
        // Left to themselves, both feet could choose the same tread.
        let wanted =
            walker.step_on_treads(scan, other).map_or(usual, |step| scan.place_of(other) + step);
        let fitted =
            scan.treads().map(|tread| (scan.fit(walker, animated, tread, usual), tread.height));
        let within = fitted.filter(|it| (it.0 - usual).abs() <= reach);
        let (to, height) =
            within.min_by(|a, b| (a.0 - wanted).abs().total_cmp(&(b.0 - wanted).abs()))?;
        Some(Edge { places: [from, to], heights: [self.height.unwrap_or(animated.height), height] })
    }

    fn follow_swing(&mut self, walker: &Walker, animated: &AnimatedFoot, swing: Swing) {
        let progress = swing.progress(walker.phase);
        let (part, direction) =
            (|start, end| part_of(progress, [start, end]), Vec2::from(self.scan.direction));
        let former = Vec2::from(swing.shift) * (1.0 - part(0.0, 1.0));
        match swing.path {
            Some(path @ Edge { places: [from, to], heights: [first, last] })
                if !progress.is_nan() =>
            {
                let [along, up] = match path.rise() > 0.0 {
                    true => [part(DELAY, 1.0), part(0.0, RISE_TIME)],
                    false => [part(0.0, 1.0 - DELAY), part(1.0 - RISE_TIME, 1.0)],
                };
                let ahead = from + (to - from) * along - self.scan.place_of(animated.ankle);
                self.shift = (former.reject_from_normalized(direction) + direction * ahead).into();
                // The path is over the risers, so it needs only half of a walk's own lift. An idle has none.
                let lift = match walker.activity {
                    Activity::Standing => -2.0 * DRAW_LIFT * walker.leg_length,
                    _ => animated.lifts[0].min(animated.lifts[1]).max(0.0),
                };
                let height = first + (last - first) * up - lift * 2.0 * progress * (1.0 - progress);
                // A foot that was planted against a riser comes out of it, and does not jump.
                let most = self.height.unwrap_or(first)
                    + walker.follow_step()
                    + walker.velocity.length() * walker.seconds;
                self.height = Some(height.max(self.least_height(walker, animated).min(most)));
            }
            _ => {
                self.shift = if progress.is_nan() { self.shift } else { former.into() };
                self.let_go(walker, animated);
            }
        }
        if progress >= 1.0 || progress.is_nan() {
            self.swing = None;
            if walker.activity == Activity::Walking {
                self.scan = walker.scan_from(self.ankle(animated));
            }
        }
    }

    /// The least height at which its heel, its toes and its tip are all out of the steps.
    fn least_height(&self, walker: &Walker, animated: &AnimatedFoot) -> f32 {
        let &AnimatedFoot { ankle, toes, lifts: [heel_lift, toes_lift], length, .. } = animated;
        let points = [
            (ankle - (toes - ankle) * HEEL, heel_lift),
            (toes, toes_lift),
            (toes + walker.facing * ((TIP - 1.0) * length), toes_lift),
        ];
        let needed = |(point, lift): (Vec2, f32)| {
            let place = self.scan.place_of(point + Vec2::from(self.shift));
            self.scan.clearance_at(place, 0.5 * ROOM * walker.leg_length) - lift.max(0.0)
        };
        points.into_iter().map(needed).fold(f32::NEG_INFINITY, f32::max)
    }

    /// One who stops on stairs leaves the feet on their treads, and does not take the idle's stance.
    fn stand(&mut self, walker: &Walker, animated: &AnimatedFoot) {
        let Some(height) = self.height else {
            if walker.activity != Activity::Walking {
                self.shift = Vec2::from(self.shift)
                    .move_towards(Vec2::ZERO, walker.follow_step() / 4.0)
                    .into();
            }
            return;
        };
        let mut stays = walker.activity == Activity::Walking;
        if walker.activity == Activity::Standing && self.rest.is_none() {
            let behind = Vec2::from(self.scan.direction) * (SCAN_BEHIND * walker.leg_length);
            self.scan = walker.scan_from(walker.origin - behind);
        }
        if walker.activity == Activity::Standing || self.rest.is_some() {
            let [ankle, facing] = self
                .rest
                .get_or_insert([self.ankle(animated).into(), walker.facing.into()])
                .map(Vec2::from);
            stays = ankle.distance(animated.ankle) < MAX_REST_DETOUR * walker.leg_length
                && facing.dot(walker.facing) > SAME_WAY;
            if stays {
                self.shift = (ankle - animated.ankle).into();
            }
        }
        if !stays {
            self.shift =
                Vec2::from(self.shift).move_towards(Vec2::ZERO, walker.follow_step() / 2.0).into();
            if self.shift == [0.0; 2] {
                return self.let_go(walker, animated);
            }
        }
        // The lock's own small steps may take it off its tread.
        let place = |point: Vec2| self.scan.place_of(point + Vec2::from(self.shift));
        let under = |place: f32| {
            self.scan.treads().find(|tread| place <= tread.ends[1]).map(|tread| tread.height)
        };
        let highest = [animated.ankle, animated.toes]
            .map(place)
            .into_iter()
            .filter_map(under)
            .reduce(f32::max);
        let ground = highest.filter(|_| self.scan.probes().is_none()).unwrap_or(height);
        self.height = Some(towards(height, ground, walker.follow_step()));
    }

    /// Goes back to the height that the two passes have found.
    fn let_go(&mut self, walker: &Walker, animated: &AnimatedFoot) {
        let height =
            self.height.map(|height| towards(height, animated.height, walker.follow_step()));
        self.height =
            height.filter(|height| (height - animated.height).abs() > walker.follow_step() / 2.0);
    }
}

impl GroundScan {
    /// Keeps a path's end on its tread as the scan gets finer and the stride changes. It returns whether
    /// that is still within reach.
    fn refit(
        &self,
        walker: &Walker,
        animated: &AnimatedFoot,
        path: &mut Edge,
        usual: Vec2,
    ) -> bool {
        let (usual, Edge { places: [_, to], heights: [_, height] }) = (self.place_of(usual), path);
        let same =
            self.treads().filter(|it| (it.height - *height).abs() < MIN_RISER * walker.leg_length);
        let fitted = same.map(|tread| self.fit(walker, animated, tread, usual));
        let nearest = fitted.min_by(|a, b| (a - *to).abs().total_cmp(&(b - *to).abs()));
        *to = nearest.unwrap_or(*to);
        nearest.is_some() && (*to - usual).abs() <= 1.1 * walker.max_detour()
    }

    /// The place nearest to `wanted` at which an ankle has its foot on a tread.
    fn fit(&self, walker: &Walker, animated: &AnimatedFoot, tread: Tread, wanted: f32) -> f32 {
        let direction = Vec2::from(self.direction);
        let (along, across) =
            (walker.facing.dot(direction), walker.facing.perp_dot(direction).abs());
        let [least, most] = [0, 1].map(|end| {
            let outwards = [-1.0, 1.0][end];
            let extent = (TIP * along * outwards).max(-HEEL * along * outwards) + SIDE * across;
            let ball = (along * outwards).max(0.4 * along * outwards);
            // Toes swing towards a riser that is ahead of them, and so need more room than a heel.
            let (length, room) = match tread.is_walled[end] {
                true => (extent, ROOM * (along * outwards).max(0.4)),
                false => (ball + SIDE * across, ROOM * 0.4),
            };
            let inset = length * animated.length + room * walker.leg_length;
            tread.ends[end] - outwards * inset
        });
        // On a tread that is too short, the foot overhangs.
        if tread.is_walled[0] { wanted.min(most).max(least) } else { wanted.max(least).min(most) }
    }
}
