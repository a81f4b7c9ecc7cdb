//! The first half of a tick: where an instance's feet are, and what to ask of the host.
//!
//! All of it is from the placement's origin, in *ground axes*: the world's, with up as z.

use glam::{DAffine3, DVec3, Vec2, Vec3, Vec3Swizzles, Vec4, Vec4Swizzles};

use super::lock::{Lock, Progress, Tread};
use super::tracks::FootSample;
use super::{Footing, Legs, PROBES_PER_FOOT, Probe, Tick};
use crate::playback::{Deck, Repertoire};
use crate::solve::MOST_LEGS;

/// After a move of so many legs, feet start afresh.
const TELEPORT: f32 = 3.0;

/// The instance that is surveyed.
pub(crate) struct Subject<'a> {
    pub index: u32,
    pub placement: &'a DAffine3,
    pub legs: &'a Legs,
    pub deck: Deck<'a>,
    pub repertoire: Repertoire<'a>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Survey {
    pub(super) origin: DVec3,
    pub(super) axes: GroundAxes,
    pub(super) is_fresh: bool,
    /// How far the placement has gone since the last tick.
    pub(super) moved: Vec3,
    pub(super) scale: f32,
    /// Only a body that pitches has these.
    pub(super) pivot: Vec3,
    pub(super) forward: Vec2,
    pub(super) feet: [SurveyedFoot; MOST_LEGS],
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct SurveyedFoot {
    pub lock: Lock,
    pub root: Vec3,
    pub ankle: Vec3,
    pub to_toes: Vec2,
    /// The animation or a step is carrying it to somewhere else.
    pub is_swinging: bool,
}

/// Which of the world's axes is up.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct GroundAxes(pub usize);

impl GroundAxes {
    #[inline(always)]
    pub fn enter(self, world: Vec4) -> Vec4 {
        match self.0 {
            0 => world.yzxw(),
            1 => world.zxyw(),
            _ => world,
        }
    }

    #[inline(always)]
    pub fn leave(self, ground: Vec4) -> Vec4 {
        match self.0 {
            0 => ground.zxyw(),
            1 => ground.yzxw(),
            _ => ground,
        }
    }
}

impl Survey {
    #[inline(always)]
    pub fn make(
        &mut self,
        subject: &Subject<'_>,
        footing: &Footing,
        tick: &Tick,
        probes: &mut [Probe],
    ) {
        let Subject { index, placement, legs: Legs { shared: legs, locks }, deck, repertoire } =
            *subject;
        let mut samples = [FootSample::default(); MOST_LEGS];
        let samples = &mut samples[..legs.bones.len()];
        deck.taps(
            repertoire,
            0.0,
            #[inline(always)]
            |tap| legs.tracks.add(tap, samples),
        );

        let columns = [placement.x_axis, placement.y_axis, placement.z_axis].map(narrow);
        let up = turned(&columns, legs.up.extend(0.0)).xyz();
        let axes = GroundAxes(up.abs().max_position());
        let columns = columns.map(|column| axes.enter(column));
        let (origin, scale) = (placement.translation, up.length());
        let leg_length = legs.leg_length * scale;
        let moved = axes.enter(narrow(origin - footing.origin.unwrap_or(origin))).xyz();
        let is_near = moved.length_squared() <= (TELEPORT * leg_length) * (TELEPORT * leg_length);
        let is_fresh = footing.origin.is_none() || tick.is_a_jump || !is_near;
        self.origin = origin;
        self.axes = axes;
        self.is_fresh = is_fresh;
        self.moved = moved;
        self.scale = scale;
        if samples.len() > 2 {
            self.pivot = turned(&columns, legs.pivot.extend(0.0)).xyz();
            self.forward = turned(&columns, legs.forward.extend(0.0)).xy().normalize_or_zero();
        }

        let feet = &footing.feet[..samples.len()];
        let another_is_stepping = feet.iter().any(|foot| foot.lock.is_stepping());
        let mut body =
            Progress { seconds: tick.seconds, moved: moved.xy(), leg_length, another_is_stepping };
        let probe = |point: Vec4| {
            let position = (narrow(origin) + axes.leave(point)).xyz().into();
            Probe { position, instance: index, ground: [0.0; 4] }
        };
        let probes = probes.as_chunks_mut::<PROBES_PER_FOOT>().0;
        for (number, (sample, probes)) in samples.iter().zip(probes).enumerate() {
            let (ankle, toes) = (turned(&columns, sample.ankle), turned(&columns, sample.toes));
            let can_lock = *locks && (is_fresh || feet[number].has_ground);
            let tread = Tread {
                ankle: ankle.xy(),
                toes: toes.xy(),
                is_down: can_lock && sample.is_down(),
                is_on_toes: sample.is_on_toes(),
            };
            let former = if is_fresh { Lock::default() } else { feet[number].lock };
            let lock = former.after(&tread, &body);
            body.another_is_stepping |= lock.is_stepping();
            self.feet[number] = SurveyedFoot {
                lock,
                root: turned(&columns, sample.root).xyz(),
                ankle: ankle.xyz(),
                to_toes: tread.toes - tread.ankle,
                is_swinging: !sample.is_down() || lock.is_stepping(),
            };
            // By the time that the toes get there, a lock has let go.
            let offset = lock.offset.extend(0.0).extend(0.0);
            *probes =
                [ankle + offset, toes + offset, turned(&columns, sample.toes_to_come)].map(probe);
        }
    }
}

#[inline(always)]
fn narrow(vector: DVec3) -> Vec4 {
    vector.as_vec3().extend(0.0)
}

/// A matrix times a vector. Lane by lane, it gives the same bits with any SIMD or none.
#[inline(always)]
fn turned([x, y, z]: &[Vec4; 3], vector: Vec4) -> Vec4 {
    *x * vector.xxxx() + *y * vector.yyyy() + *z * vector.zzzz()
}
