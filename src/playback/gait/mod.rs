//! Clips on one shared phase, weighted and timed to cover the ground at a given velocity.

mod clock;
mod markers;
mod members;
mod ramp;
mod space;

use std::collections::BTreeSet;
use std::sync::Arc;

use glam::DVec2;

use super::ClipSample;
use crate::character::{ClipBounds, MAX_LEGS};
use crate::support::error::ensure;
use crate::support::math::to_dvec3;
use crate::support::store::{Index, Memo, Table, TableKey, fingerprint_key};
use crate::{Axis, Character, ClipId, Result};
use markers::MarkerSourceSwitches;
use members::Members;
use space::BlendSpace;

pub(super) use clock::GaitClock;
pub(crate) use members::{MAX_WALK_RATIO, SAME_DIRECTION};

/// A clock names a source of markers in 16 bits.
const MAX_MEMBERS: usize = 1 << 16;

/// A blend space over velocities on the ground: loops such as an idle, a walk, a run and strafes.
/// Cheap to clone.
///
/// The two or three clips around a velocity are blended at the same phase, with the weights and cycle
/// time that give exactly that velocity, so feet do not slide. Beyond the fastest or slowest clips,
/// those are played faster or slower. The clips should start on the same foot, and need root motion,
/// which gives each its velocity. [`Armature::make_gait`](crate::Armature::make_gait) prepares both,
/// and makes the clips that are missing.
///
/// A *pace* is a velocity straight ahead, or as near that as the clips go. Clips within 20° of each
/// other count as going one way. In a gap of over 144° between directions, the gait goes as near to
/// the velocity as it can. So one that has only forward clips takes the forward part.
///
/// ```
/// use cavalcade::{Affine, Crowd, Gait, Play};
///
/// let mut rider = cavalcade::load("data/rider.glb")?;
/// rider.make_gait(&["Idle", "Walk", "Run"])?;
/// let rider = rider.bake()?;
/// let gait = Gait::named(&rider, &["Idle", "Walk", "Run"])?;
///
/// let mut crowd = Crowd::new();
/// let walker = crowd.spawn(&rider, Affine::IDENTITY)?;
/// crowd.play(walker, Play::gait(&gait, 1.7))?;
/// crowd.advance(100.0)?;
/// let [_, _, forward] = crowd.root_motion(walker)?.translation();
/// assert!((forward - 170.0).abs() < 0.5);
///
/// crowd.set_velocity(walker, [0.5, 0.0, -0.3], 0.0)?; // Back, and to his left.
/// crowd.advance(100.0)?;
/// let [left, _, forward] = crowd.root_motion(walker)?.translation();
/// assert!((left - 50.0).abs() < 0.01 && (forward + 30.0).abs() < 0.01);
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[doc(alias("blend space", "blend tree", "locomotion", "strafe"))]
#[derive(Clone, Debug)]
pub struct Gait(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    character: u64,
    /// The character's fingerprint, and the clips that the host gave.
    key: TableKey,
    members: Members,
    /// Those that were made too.
    all_clips: Box<[u32]>,
    up: Axis,
    space: BlendSpace,
    marker_switches: MarkerSourceSwitches,
    clip_bounds: Memo<ClipBounds>,
}

/// For each step of a cycle, how far an even blend of two clips puts each foot from their mean.
pub(crate) type BlendFootError = Vec<[[f32; 4]; MAX_LEGS]>;

/// What a gait plays at one moment.
#[derive(Clone, Copy)]
pub(crate) struct GaitBlend<'a> {
    /// Slowest first. Any may have no weight.
    pub samples: [ClipSample; 3],
    pub phase: f64,
    /// That of the whole gait in its layer.
    pub weight: f64,
    /// For each of [`PAIRS`](Self::PAIRS).
    pub blend_errors: &'a [Memo<BlendFootError>; 3],
}

impl GaitBlend<'_> {
    /// Indices into `samples`.
    pub const PAIRS: [[usize; 2]; 3] = [[0, 1], [0, 2], [1, 2]];
}

impl Gait {
    /// Creates a gait from loops in any order and any direction. It also takes the clips that
    /// [`make_gait`](crate::Armature::make_gait) made from them, wherever none of `clips` does the same.
    ///
    /// # Errors
    /// `WrongCharacter` if a clip is another character's. `InvalidArgument` if there are no clips, one
    /// is additive, or two have the same velocity, as any two without root motion do. `LimitExceeded`
    /// for more than 65,536 clips.
    pub fn new(character: &Character, clips: impl IntoIterator<Item = ClipId>) -> Result<Self> {
        let character = &*character.0;
        let checked = |id: ClipId| {
            let clip = &character.clips[id.index_in(character)?];
            ensure!(
                !clip.additive,
                InvalidArgument,
                "a gait cannot use additive \"{}\"",
                clip.name
            );
            Ok(id.index)
        };
        let clips: Vec<_> = clips.into_iter().map(checked).collect::<Result<_>>()?;
        ensure!(!clips.is_empty(), InvalidArgument, "a gait needs at least one clip");
        let count = clips.len();
        let fits = count <= MAX_MEMBERS;
        ensure!(fits, LimitExceeded, "a gait has at most {MAX_MEMBERS} clips, not {count}");

        let members = Members::new(character, &clips)?;
        let given = members.given.iter().map(|member| member.clip);
        let markers = members.sources.iter().map(|it| &*it.markers);
        Ok(Self(Arc::new(Shared {
            character: character.fingerprint,
            key: fingerprint_key(character.fingerprint).into_iter().chain(given).collect(),
            all_clips: members.all().map(|member| member.clip).collect(),
            up: character.up.unwrap_or(character.body_info.up),
            space: BlendSpace::new(&members),
            marker_switches: MarkerSourceSwitches::new(markers),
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

    /// The speed over the ground of each of its [clips](Self::clip_ids), slowest first.
    pub fn paces(&self) -> impl ExactSizeIterator<Item = f64> {
        self.0.members.given.iter().map(|member| member.pace)
    }

    /// The seconds that one cycle takes at `pace`. The result is infinite at a pace of 0 if the
    /// gait has no idle clip.
    pub fn cycle_time(&self, pace: f64) -> f64 {
        let (space, velocity) = (&self.0.space, DVec2::X * pace);
        space.cells[space.find(velocity)].rate.at(velocity).max(0.0).recip()
    }

    /// The clips that it was given, slowest first.
    pub fn clip_ids(&self) -> impl ExactSizeIterator<Item = ClipId> {
        self.given_clips().iter().map(|&index| ClipId { character: self.0.character, index })
    }

    pub(crate) fn clip_bounds(&self) -> &Memo<ClipBounds> {
        &self.0.clip_bounds
    }

    /// Each set of clips that it blends, in ascending order.
    pub(crate) fn blends(&self) -> BTreeSet<Vec<u32>> {
        let clips = |cell: &space::Cell| BTreeSet::from(cell.members.map(|it| it.clip));
        self.0.space.cells.iter().map(|cell| Vec::from_iter(clips(cell))).collect()
    }

    pub(super) fn intern(&self, gaits: &mut Table<Self>) -> Index {
        gaits.acquire(self.0.key.clone(), |_| self.clone())
    }

    pub(super) fn character(&self) -> u64 {
        self.0.character
    }

    pub(super) fn clips(&self) -> &[u32] {
        &self.0.all_clips
    }

    fn given_clips(&self) -> &[u32] {
        &self.0.key[2..]
    }

    /// The parts of a velocity in model space that are along its forward direction and to its left.
    #[inline(always)]
    pub(super) fn resolve(&self, velocity: [f32; 3]) -> DVec2 {
        let (forward, velocity) = (self.0.members.forward, self.0.up.ground(to_dvec3(velocity)));
        DVec2::new(forward.dot(velocity), forward.perp_dot(velocity))
    }

    /// The inverse of [`resolve`](Self::resolve).
    pub(super) fn in_model_space(&self, velocity: DVec2) -> [f32; 3] {
        self.0.up.point(self.0.members.forward.rotate(velocity), 0.0).as_vec3().into()
    }
}
