//! How fast a gait's phase turns at each pace.
//!
//! Between two clips, the weights that cover the ground at a pace make the cycles per second a
//! straight line from one clip's to the other's. So a phase has a closed form over a ramp of pace.

use super::GaitClip;

/// A range of paces over which the rate is linear and one member is the heavier.
#[derive(Debug)]
pub(super) struct BlendInterval {
    pub low: f64,
    pub high: f64,
    pub heavier: u16,
    /// The guess that leads straight to it.
    pub hint: IntervalHint,
    rate_at_low: f64,
    slope: f64,
}

/// Where a clock's pace last lay: four bits each for its band and its slower member. A search is a
/// long chain of loads, so this is tried first. A wrong guess costs only time.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct IntervalHint(u8);

impl IntervalHint {
    fn new(interval: usize, slower: usize) -> Self {
        Self((interval % 16 * 16 + slower % 16) as u8)
    }

    #[inline(always)]
    pub fn interval(self) -> usize {
        usize::from(self.0 / 16)
    }

    #[inline(always)]
    pub fn slower(self) -> usize {
        usize::from(self.0 % 16)
    }
}

impl BlendInterval {
    /// Bands for every pace from zero up, given members whose paces rise.
    pub fn all(members: &[GaitClip]) -> Box<[Self]> {
        let mut intervals = vec![Self::alone(members, 0, 0.0, members[0].pace())];
        for (slower, pair) in members.windows(2).enumerate() {
            let (slow, fast) = (&pair[0], &pair[1]);
            let (low, high) = (slow.pace(), fast.pace());
            let slope = (fast.seconds.recip() - slow.seconds.recip()) / (high - low);
            let both = Self {
                low,
                high,
                heavier: slower as u16,
                hint: IntervalHint::default(),
                rate_at_low: slow.seconds.recip(),
                slope,
            };
            let even =
                ((slow.distance + fast.distance) / (slow.seconds + fast.seconds)).clamp(low, high);
            let upper =
                Self { low: even, heavier: both.heavier + 1, rate_at_low: both.rate(even), ..both };
            intervals.extend([Self { high: even, ..both }, upper]);
        }
        let fastest = members.len() - 1;
        intervals.push(Self::alone(members, fastest, members[fastest].pace(), f64::INFINITY));
        intervals.retain(|interval| interval.low < interval.high);
        for (number, interval) in intervals.iter_mut().enumerate() {
            let reached = members.partition_point(|member| member.pace() <= interval.low);
            interval.hint = IntervalHint::new(number, reached.saturating_sub(1));
        }
        intervals.into()
    }

    /// Past either end, one member is played faster or slower. An idle keeps its own rate.
    fn alone(members: &[GaitClip], member: usize, low: f64, high: f64) -> Self {
        let GaitClip { seconds, distance, .. } = members[member];
        let (rate_at_low, slope) = match distance > 0.0 {
            true => (low / distance, distance.recip()),
            false => (seconds.recip(), 0.0),
        };
        Self {
            low,
            high,
            heavier: member as u16,
            hint: IntervalHint::default(),
            rate_at_low,
            slope,
        }
    }

    /// Cycles per second.
    #[inline(always)]
    pub fn rate(&self, pace: f64) -> f64 {
        self.rate_at_low + (pace - self.low) * self.slope
    }
}
