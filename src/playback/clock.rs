//! A position in a clip, and the span that it last crossed.

/// Shorter clips count as having no length, which keeps the number of wraps in a step finite.
const SHORTEST: f64 = 1e-9;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    Once,
    Loop,
    PingPong,
}

/// Positions lie in one cycle, so they stay precise however long a clip has played. A cycle is
/// the clip, or in ping-pong the clip there and back.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Clock {
    pub position: f64,
    pub cycle: f64,
    pub speed: f64,
    /// The position before the last step.
    pub from: f64,
    /// How far that step went, before any wrapping or clamping.
    pub travelled: f64,
    /// How many seconds that step took.
    pub elapsed: f64,
    pub mode: Mode,
    /// The span starts where the clock was set, so an event exactly there has yet to fire.
    pub fresh: bool,
}

impl Clock {
    pub fn new(length: f64, mode: Mode, speed: f64) -> Self {
        let passes = if mode == Mode::PingPong { 2.0 } else { 1.0 };
        let cycle = if length < SHORTEST { 0.0 } else { length * passes };
        Self {
            position: 0.0,
            cycle,
            speed,
            from: 0.0,
            travelled: 0.0,
            elapsed: 0.0,
            mode,
            fresh: true,
        }
    }

    /// Jumps, and crosses nothing on the way.
    pub fn set(&mut self, position: f64) {
        self.position = self.confine(position);
        (self.from, self.travelled, self.fresh) = (self.position, 0.0, true);
    }

    /// Runs for `seconds`, at `rate` times its speed.
    #[inline]
    pub fn run(&mut self, seconds: f64, rate: f64) {
        self.fresh &= self.travelled == 0.0;
        (self.from, self.elapsed) = (self.position, seconds);
        self.travelled = seconds * rate * self.speed;
        self.position = self.confine(self.from + self.travelled);
    }

    #[inline]
    fn confine(&self, position: f64) -> f64 {
        if (0.0..self.cycle).contains(&position) { position } else { self.bring_back(position) }
    }

    #[cold]
    fn bring_back(&self, position: f64) -> f64 {
        if self.mode == Mode::Once || self.cycle == 0.0 {
            return position.clamp(0.0, self.cycle);
        }
        // Just below zero, the remainder rounds up to the whole cycle.
        Some(position.rem_euclid(self.cycle)).filter(|&inside| inside < self.cycle).unwrap_or(0.0)
    }

    /// How many ends of the cycle the last step crossed, negative going backwards.
    #[inline]
    pub fn wraps(&self) -> f64 {
        let lost = self.from + self.travelled - self.position;
        if lost == 0.0 || self.mode == Mode::Once || self.cycle == 0.0 {
            return 0.0;
        }
        libm::round(lost / self.cycle)
    }

    /// The time in the clip at a position.
    #[inline]
    pub fn time_at(&self, position: f64) -> f64 {
        if self.mode == Mode::PingPong { position.min(self.cycle - position) } else { position }
    }
}
