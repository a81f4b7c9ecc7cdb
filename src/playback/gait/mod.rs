//! Clips on one shared phase, weighted and timed to cover the ground at a given pace.

mod clock;
mod markers;

use std::sync::Arc;

use glam::DVec2;

use super::ClipSample;
use crate::character::{Baked, ClipBounds, MAX_LEGS, Marker, Motion};
use crate::support::error::ensure;
use crate::support::store::{Index, Memo, Table, TableKey, fingerprint_key};
use crate::{Character, ClipId, Result};
use markers::MarkerSourceSwitches;

pub(super) use clock::GaitClock;

/// A clock names a member in 16 bits.
const MAX_MEMBERS: usize = 1 << 16;

/// A 1D blend space: loops, such as idle, walk and run, that are blended by pace. Cheap to clone.
///
/// The *pace* is the speed over the ground. The two clips either side of it are blended at the same
/// phase, with the weights and cycle time that give exactly that pace, so feet do not slide. Beyond
/// the fastest or slowest clip, that clip is played faster or slower. The clips should start on the
/// same foot, and need root motion, which gives each its own pace.
/// [`Armature::make_gait`](crate::Armature::make_gait) prepares both.
///
/// ```
/// use cavalcade::{Affine, Crowd, Gait, Play};
///
/// let mut rider = cavalcade::load("data/rider.glb")?;
/// rider.make_gait(&["Idle", "Walk", "Run"])?;
/// let rider = rider.bake()?;
/// let gait = Gait::new(&rider, [rider.clip("Idle")?, rider.clip("Walk")?, rider.clip("Run")?])?;
///
/// let mut crowd = Crowd::new();
/// let walker = crowd.spawn(&rider, Affine::IDENTITY)?;
/// crowd.play(walker, Play::gait(&gait, 1.7))?;
/// crowd.advance(100.0)?;
/// let [_, _, forward] = crowd.root_motion(walker)?.translation();
/// assert!((forward - 170.0).abs() < 0.5);
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[doc(alias("blend space", "blend tree", "locomotion"))]
#[derive(Clone, Debug)]
pub struct Gait(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    character: u64,
    /// The fingerprint, and then each member's clip.
    key: TableKey,
    /// Slowest first.
    members: Box<[GaitClip]>,
    /// From a pace of zero upwards.
    intervals: Box<[BlendInterval]>,
    marker_switches: MarkerSourceSwitches,
    clip_bounds: Memo<ClipBounds>,
}

#[derive(Debug)]
struct GaitClip {
    clip: u32,
    seconds: f64,
    /// The clip's duration. It differs from `seconds` only if the clip is a single pose.
    duration: f64,
    distance: f64,
    /// Its move in a cycle, if it makes that in a straight line at one speed, or stays in place.
    steady_shift: Option<DVec2>,
    /// By phase.
    markers: Box<[Marker]>,
    /// In a blend with the next faster member.
    blend_error: Memo<BlendFootError>,
}

/// For each step of a cycle and each foot, how far an even blend is from the mean of its clips.
pub(crate) type BlendFootError = Vec<[[f32; 4]; MAX_LEGS]>;

/// Where a gait is, between two of its clips.
#[derive(Clone, Copy)]
pub(crate) struct GaitBlend<'a> {
    /// The slower and the faster. Either may weigh nothing.
    pub samples: [ClipSample; 2],
    pub phase: f64,
    /// The gait's weight in an even blend, falling as a parabola to 0 at either clip.
    pub evenness: f64,
    pub blend_error: &'a Memo<BlendFootError>,
}

impl GaitClip {
    fn new(character: &Baked, id: ClipId) -> Result<Self> {
        let clip = &character.clips[id.index_in(character)?];
        ensure!(!clip.additive, InvalidArgument, "a gait cannot use additive \"{}\"", clip.name);
        let distance = clip.motion.as_ref().map_or(0.0, |motion| motion.lap().distance());
        // An idle's rounding is not travel, and a single pose has no rhythm of its own.
        let distance = if distance > character.extent.radius * 1e-4 { distance } else { 0.0 };
        let seconds = if clip.duration > 1e-6 { clip.duration } else { 1.0 };
        let by_phase = |marker: &Marker| Marker { position: marker.position / seconds, ..*marker };
        let markers = character.markers_of(id.index).iter().map(by_phase).collect();
        let steady_shift = clip.motion.as_ref().map_or(Some(DVec2::ZERO), Motion::steady_shift);
        Ok(Self {
            clip: id.index,
            seconds,
            duration: clip.duration,
            distance,
            steady_shift,
            markers,
            blend_error: Memo::default(),
        })
    }

    fn pace(&self) -> f64 {
        self.distance / self.seconds
    }
}

impl Gait {
    /// Creates a gait from `clips`, which may be in any order.
    ///
    /// # Errors
    /// `InvalidArgument` if there are no clips, one is additive, or two have the same pace.
    /// `WrongCharacter` if one is another character's. `LimitExceeded` if there are over 65,536.
    pub fn new(character: &Character, clips: impl IntoIterator<Item = ClipId>) -> Result<Self> {
        let character = &*character.0;
        let members = clips.into_iter().map(|clip| GaitClip::new(character, clip));
        let mut members: Box<[_]> = members.collect::<Result<_>>()?;
        ensure!(!members.is_empty(), InvalidArgument, "a gait needs at least one clip");
        let count = members.len();
        let fits = count <= MAX_MEMBERS;
        ensure!(fits, LimitExceeded, "a gait has at most {MAX_MEMBERS} clips, not {count}");
        members.sort_by(|a, b| a.pace().total_cmp(&b.pace()));
        for pair in members.windows(2) {
            let [slower, faster] = [0, 1].map(|which| &character.clip(pair[which].clip).name);
            ensure!(
                pair[0].pace() < pair[1].pace(),
                InvalidArgument => MakeGait,
                "clips \"{slower}\" and \"{faster}\" both move at {}",
                pair[0].pace()
            );
        }
        let clips = members.iter().map(|member| member.clip);
        Ok(Self(Arc::new(Shared {
            character: character.fingerprint,
            key: fingerprint_key(character.fingerprint).into_iter().chain(clips).collect(),
            intervals: BlendInterval::all(&members),
            marker_switches: MarkerSourceSwitches::new(members.iter().map(|it| &*it.markers)),
            members,
            clip_bounds: Memo::default(),
        })))
    }

    /// Creates a gait from clip names, as [`make_gait`](crate::Armature::make_gait) takes them.
    ///
    /// # Errors
    /// `UnknownName` if the character has no such clip, and otherwise as for [`new`](Self::new).
    pub fn named(character: &Character, clips: &[impl AsRef<str>]) -> Result<Self> {
        let clips = clips.iter().map(|name| character.clip(name.as_ref()));
        Self::new(character, clips.collect::<Result<Vec<_>>>()?)
    }

    /// Each clip's own pace, slowest first, in the armature's units per second.
    pub fn paces(&self) -> impl ExactSizeIterator<Item = f64> {
        self.0.members.iter().map(GaitClip::pace)
    }

    /// The seconds that one cycle takes at `pace`. The result is infinite at a pace of 0 if the
    /// gait has no idle clip.
    pub fn cycle_time(&self, pace: f64) -> f64 {
        self.interval_from(pace, IntervalHint::default()).rate(pace).recip()
    }

    /// The gait's clips, slowest first.
    pub fn clip_ids(&self) -> impl ExactSizeIterator<Item = ClipId> {
        self.clips().iter().map(|&index| ClipId { character: self.0.character, index })
    }

    pub(crate) fn clip_bounds(&self) -> &Memo<ClipBounds> {
        &self.0.clip_bounds
    }

    /// The gait's index in `gaits`, to which it is added if it is new.
    pub(super) fn intern(&self, gaits: &mut Table<Self>) -> Index {
        gaits.acquire(self.0.key.clone(), |_| self.clone())
    }

    pub(super) fn character(&self) -> u64 {
        self.0.character
    }

    pub(super) fn clips(&self) -> &[u32] {
        &self.0.key[2..]
    }

    pub(super) fn heavier_clip(&self, pace: f64) -> u32 {
        self.clips()[usize::from(self.interval_from(pace, IntervalHint::default()).heavier)]
    }

    /// The two members to blend at `pace`, slower first, and their weights.
    #[inline(always)]
    fn blend(&self, pace: f64, hint: IntervalHint) -> [(&GaitClip, f64); 2] {
        let members = &*self.0.members;
        let keeps_up = |member: &GaitClip| member.distance <= pace * member.seconds;
        let (slow, fast) = match members.get(hint.slower()..) {
            Some([slow, fast, ..]) if keeps_up(slow) && !keeps_up(fast) => (slow, fast),
            _ => {
                let above = members.iter().filter(|member| keeps_up(member)).count();
                (&members[above.saturating_sub(1)], &members[above.min(members.len() - 1)])
            }
        };
        // Distance and time both mix linearly, so the weight makes their surplus cancel.
        let behind = pace * slow.seconds - slow.distance;
        let ahead = fast.distance - pace * fast.seconds;
        let between = behind > 0.0 && ahead > 0.0;
        let weight = if between { behind / (behind + ahead) } else { 0.0 };
        [(slow, 1.0 - weight), (fast, weight)]
    }

    /// The blend interval that holds `pace` and the paces just above it.
    #[inline(always)]
    fn interval_from(&self, pace: f64, hint: IntervalHint) -> &BlendInterval {
        self.interval(hint, |edge| edge <= pace)
    }

    /// The blend interval that holds `pace` and the paces just below it.
    #[inline(always)]
    fn interval_to(&self, pace: f64, hint: IntervalHint) -> &BlendInterval {
        self.interval(hint, |edge| edge < pace)
    }

    #[inline(always)]
    fn interval(&self, hint: IntervalHint, is_past: impl Fn(f64) -> bool) -> &BlendInterval {
        let intervals = &*self.0.intervals;
        match intervals.get(hint.interval()) {
            Some(interval) if is_past(interval.low) && !is_past(interval.high) => interval,
            _ => &intervals[intervals[1..].partition_point(|interval| is_past(interval.low))],
        }
    }
}

/// A range of paces over which the rate is linear and one member is the heavier.
#[derive(Debug)]
pub(super) struct BlendInterval {
    pub low: f64,
    pub high: f64,
    pub heavier: u16,
    /// The hint that finds this interval with no search.
    pub hint: IntervalHint,
    rate_at_low: f64,
    slope: f64,
}

/// Where a clock's pace last lay: four bits each for its interval and its slower member. A search
/// is a long chain of loads, so this is tried first. A wrong hint costs only time.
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
    /// Intervals for every pace from zero up, given members whose paces rise.
    fn all(members: &[GaitClip]) -> Box<[Self]> {
        let mut intervals = vec![Self::alone(members, 0, 0.0, members[0].pace())];
        for (slower, pair) in members.windows(2).enumerate() {
            let (slow, fast) = (&pair[0], &pair[1]);
            let (low, high) = (slow.pace(), fast.pace());
            let slope = (fast.seconds.recip() - slow.seconds.recip()) / (high - low);
            let rate_at_low = slow.seconds.recip();
            let hint = IntervalHint::default();
            let both = Self { low, high, heavier: slower as u16, hint, rate_at_low, slope };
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
        let hint = IntervalHint::default();
        Self { low, high, heavier: member as u16, hint, rate_at_low, slope }
    }

    /// Cycles per second.
    #[inline(always)]
    pub fn rate(&self, pace: f64) -> f64 {
        self.rate_at_low + (pace - self.low) * self.slope
    }
}
