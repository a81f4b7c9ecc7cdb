//! Holding a planted foot still, and stepping when the body has left it behind.
//!
//! Points are on the ground, from the placement's origin along the world's axes.

use glam::Vec2;

use super::spring::ease;

/// In legs: how far a held foot gets from its animation before it steps, how far it will wait for
/// another foot's step to end, and the most that it is ever off.
const STRAY: f32 = 0.22;
const LONGEST_WAIT: f32 = 0.35;
const FURTHEST: f32 = 0.5;

/// In legs, how high a step is.
const STEP_HEIGHT: f32 = 0.06;

/// The seconds in which a foot that is let go catches up with its animation.
const CATCHING_UP: f32 = 0.3;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Lock {
    /// From where the animation has the foot.
    pub offset: Vec2,
    state: State,
}

#[derive(Clone, Copy, Debug)]
enum State {
    Held {
        anchor: Vec2,
        by_toes: bool,
    },
    /// It is `stepping` if the lock lifts it, and not if the animation does.
    Released {
        from: Vec2,
        progress: f32,
        stepping: bool,
    },
}

impl Default for State {
    fn default() -> Self {
        Self::Released { from: Vec2::ZERO, progress: 1.0, stepping: false }
    }
}

/// A foot as it is animated.
pub(super) struct Tread {
    pub ankle: Vec2,
    pub toes: Vec2,
    pub is_down: bool,
    pub is_on_toes: bool,
}

/// What has happened to the body since the last tick.
pub(super) struct Progress {
    pub seconds: f32,
    pub moved: Vec2,
    pub leg_length: f32,
    pub another_is_stepping: bool,
}

impl Lock {
    #[inline(always)]
    pub fn is_stepping(&self) -> bool {
        matches!(self.state, State::Released { stepping: true, .. })
    }

    /// How far a step has lifted the foot, in legs.
    #[inline(always)]
    pub fn lift(&self) -> f32 {
        let State::Released { progress, stepping: true, .. } = self.state else { return 0.0 };
        let arc = 4.0 * progress * (1.0 - progress);
        arc * arc * STEP_HEIGHT
    }

    #[inline(always)]
    pub fn after(self, tread: &Tread, body: &Progress) -> Self {
        match self.state {
            State::Held { anchor, by_toes } => {
                let offset = anchor - body.moved - tread.support(by_toes);
                let stray =
                    body.leg_length * if body.another_is_stepping { LONGEST_WAIT } else { STRAY };
                if tread.is_down && offset.length_squared() <= stray * stray {
                    return Self::held(tread, offset);
                }
                let from = offset.clamp_length_max(body.leg_length * FURTHEST);
                Self {
                    offset: from,
                    state: State::Released { from, progress: 0.0, stepping: tread.is_down },
                }
            }
            State::Released { from, progress, stepping } => {
                let progress = (progress + body.seconds * CATCHING_UP.recip()).min(1.0);
                let (offset, stepping) =
                    (from * (1.0 - ease(progress)), stepping && progress < 1.0);
                match tread.is_down && !stepping {
                    true => Self::held(tread, offset),
                    false => Self { offset, state: State::Released { from, progress, stepping } },
                }
            }
        }
    }

    /// A foot rolls from heel to toes, so the anchor is whichever bears the weight.
    #[inline(always)]
    fn held(tread: &Tread, offset: Vec2) -> Self {
        let by_toes = tread.is_on_toes;
        Self { offset, state: State::Held { anchor: tread.support(by_toes) + offset, by_toes } }
    }
}

impl Tread {
    #[inline(always)]
    fn support(&self, toes: bool) -> Vec2 {
        if toes { self.toes } else { self.ankle }
    }
}
