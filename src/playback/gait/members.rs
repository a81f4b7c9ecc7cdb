//! The clips of a gait, with those that were made from them, sorted by direction and pace.

use std::f64::consts::TAU;

use glam::DVec2;

use crate::Result;
use crate::character::{Baked, Marker, Motion};
use crate::support::error::ensure;

/// Clips whose directions are fewer radians apart than this go one way.
pub(crate) const SAME_DIRECTION: f64 = 0.35;
/// A clip of the host's own replaces those made for its direction, unless it is this many times as
/// fast as the walk that they were made from.
pub(crate) const MAX_WALK_RATIO: f64 = 2.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct Member {
    pub clip: u32,
    /// An index into [`Members::sources`].
    pub source: u16,
    /// The time of a cycle. It is the clip's duration, unless that is next to nothing.
    pub seconds: f64,
    pub duration: f64,
    pub pace: f64,
    /// How far it goes in a cycle, if it goes straight at a steady speed.
    pub steady_shift: Option<DVec2>,
    /// Over the ground in model space, and zero if it does not move over the ground.
    direction: DVec2,
}

/// A clip whose markers fire. A clip that was made from another has that one's, at the same phases.
#[derive(Debug)]
pub(super) struct MarkerSource {
    pub clip: u32,
    /// By phase.
    pub markers: Box<[Marker]>,
}

#[derive(Debug)]
pub(super) struct Spoke {
    /// Along the gait's forward direction, and to its left.
    pub direction: DVec2,
    /// From 0 up to a whole turn.
    pub angle: f64,
    /// Slowest first.
    pub members: Vec<Member>,
}

#[derive(Debug)]
pub(super) struct Members {
    /// Those that the host gave, slowest first.
    pub given: Vec<Member>,
    /// One for each of those, and one more for a stand that was made.
    pub sources: Vec<MarkerSource>,
    pub idle: Option<Member>,
    /// In turn to the left. The first is the forward one, and may be empty.
    pub spokes: Vec<Spoke>,
    /// Over the ground, in model space.
    pub forward: DVec2,
}

impl Member {
    fn new(character: &Baked, index: u32) -> Self {
        let clip = character.clip(index);
        let lap = clip.motion.as_ref().map(Motion::lap).unwrap_or_default();
        // An idle's rounding is not travel, and a single pose has no rhythm of its own.
        let min_distance = character.extent.radius * 1e-4;
        let distance = if lap.distance() > min_distance { lap.distance() } else { 0.0 };
        let seconds = if clip.duration > 1e-6 { clip.duration } else { 1.0 };
        Self {
            clip: index,
            source: 0,
            seconds,
            duration: clip.duration,
            pace: distance / seconds,
            steady_shift: clip.motion.as_ref().map_or(Some(DVec2::ZERO), Motion::steady_shift),
            direction: if lap.shift.length() > min_distance {
                lap.shift.normalize()
            } else {
                DVec2::ZERO
            },
        }
    }

    fn goes_as(&self, other: &Self) -> bool {
        self.direction.dot(other.direction) > libm::cos(SAME_DIRECTION)
    }

    /// Whether this clip does the job of one that was `made` from `source`.
    fn replaces(&self, made: &Self, source: &Self) -> bool {
        if made.pace == 0.0 || self.pace == 0.0 {
            return made.pace == self.pace;
        }
        let is_in_the_way = match made.goes_as(source) {
            true if made.pace > source.pace => (source.pace..=made.pace * 1.1).contains(&self.pace),
            true => (made.pace / 1.1..=source.pace).contains(&self.pace),
            false => self.pace < source.pace * MAX_WALK_RATIO || self.pace <= made.pace,
        };
        self.goes_as(made) && is_in_the_way
    }
}

impl Members {
    /// `clips` are not additive, and there is at least one.
    pub fn new(character: &Baked, clips: &[u32]) -> Result<Self> {
        let mut given = Vec::from_iter(clips.iter().map(|&clip| Member::new(character, clip)));
        given.sort_by(|a, b| a.pace.total_cmp(&b.pace).then(a.clip.cmp(&b.clip)));
        given.iter_mut().enumerate().for_each(|(source, member)| member.source = source as u16);
        let mut all = with_made_clips(character, &given);

        let mut sources = Vec::from_iter(given.iter().map(|it| MarkerSource::new(character, it)));
        if let Some(stand) = all[given.len()..].iter_mut().find(|it| it.pace == 0.0) {
            stand.source = sources.len() as u16;
            sources.push(MarkerSource::new(character, stand));
        }

        let (mut idles, moving): (Vec<_>, _) = all.into_iter().partition(|it| it.pace == 0.0);
        check_paces(character, &mut idles)?;
        let (forward, mut spokes) = spokes(character, moving);
        spokes.iter_mut().try_for_each(|spoke| check_paces(character, &mut spoke.members))?;
        Ok(Self { given, sources, idle: idles.pop(), spokes, forward })
    }

    pub fn all(&self) -> impl Iterator<Item = &Member> {
        self.idle.iter().chain(self.spokes.iter().flat_map(|spoke| &spoke.members))
    }
}

impl MarkerSource {
    fn new(character: &Baked, &Member { clip, seconds, .. }: &Member) -> Self {
        let by_phase = |marker: &Marker| Marker { position: marker.position / seconds, ..*marker };
        Self { clip, markers: character.markers_of(clip).iter().map(by_phase).collect() }
    }
}

/// The given clips, and then each that was made from one of them and is still missing.
fn with_made_clips(character: &Baked, given: &[Member]) -> Vec<Member> {
    let mut all = given.to_vec();
    let made = character.clips.iter().zip(0..).filter_map(|(clip, number)| {
        let source = clip.made_from?;
        Some((given.iter().find(|it| it.clip == source)?, number))
    });
    // What was made from a walk comes before what an earlier gait made from its run.
    let mut made = Vec::from_iter(made);
    made.sort_by_key(|(source, _)| source.source);
    for (source, number) in made {
        let made = Member { source: source.source, ..Member::new(character, number) };
        let is_needless = |it: &Member| match it.source == source.source {
            true => it.pace == made.pace && (it.pace == 0.0 || it.goes_as(&made)),
            false => it.replaces(&made, source),
        };
        if !all.iter().any(is_needless) {
            all.push(made);
        }
    }
    all
}

/// The forward direction, which is that of the spoke that is nearest to the body's own, and the spokes.
fn spokes(character: &Baked, moving: Vec<Member>) -> (DVec2, Vec<Spoke>) {
    let (climbers, moving): (Vec<_>, Vec<_>) =
        moving.into_iter().partition(|it| it.direction == DVec2::ZERO);
    let mut groups = Vec::<Vec<Member>>::new();
    for member in moving {
        match groups.iter_mut().find(|group| group[0].goes_as(&member)) {
            Some(group) => group.push(member),
            None => groups.push(vec![member]),
        }
    }
    let ahead = character.up.unwrap_or(character.body_info.up).ground(character.body_info.forward);
    let directions = groups.iter().map(|group| group[0].direction);
    let forward = directions.max_by(|a, b| a.dot(ahead).total_cmp(&b.dot(ahead)));
    let forward = forward.or(ahead.try_normalize()).unwrap_or(DVec2::X);

    let has_choice = groups.len() > 1;
    let spoke = |mut members: Vec<Member>| {
        let own = members[0].direction;
        // Otherwise a clip that is a few degrees off its spoke would take the blend off its course.
        for shift in members.iter_mut().filter(|_| has_choice).flat_map(|it| &mut it.steady_shift) {
            *shift = own * shift.length();
        }
        let direction = if own == forward {
            DVec2::X
        } else {
            DVec2::new(own.dot(forward), forward.perp_dot(own))
        };
        Spoke { direction, angle: libm::atan2(direction.y, direction.x).rem_euclid(TAU), members }
    };
    let mut spokes = Vec::from_iter(groups.into_iter().map(spoke));
    spokes.sort_by(|a, b| a.angle.total_cmp(&b.angle));
    if spokes.is_empty() {
        spokes.push(Spoke { direction: DVec2::X, angle: 0.0, members: Vec::new() });
    }
    spokes[0].members.extend(climbers);
    (forward, spokes)
}

/// Sorts members that go one way, and refuses two at one pace.
fn check_paces(character: &Baked, members: &mut [Member]) -> Result<()> {
    members.sort_by(|a, b| a.pace.total_cmp(&b.pace));
    for pair in members.windows(2) {
        let [slower, faster] = [0, 1].map(|which| &character.clip(pair[which].clip).name);
        ensure!(
            pair[0].pace < pair[1].pace,
            InvalidArgument => MakeGait,
            "clips \"{slower}\" and \"{faster}\" both move at {}",
            pair[0].pace
        );
    }
    Ok(())
}
