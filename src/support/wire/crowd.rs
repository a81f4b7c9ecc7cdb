//! A saved crowd: a [`Crowd`], its origin, a list of [`Names`], a list of [`StateMachine`]s with their
//! fingerprints, and then a [`Slot`] for each index.
//!
//! An instance's record stands alone, so equal states give equal bytes whatever tables and lanes
//! they were kept in. Clips and bones are given by their indices in the instance's character.
//! Version 1 has no origin, names or machines, and its own records for an instance.

use serde::{Deserialize, Serialize};

use super::character::Travel;

#[derive(Serialize, Deserialize)]
pub(crate) struct Crowd {
    /// The sum of the steps that went forwards.
    pub clock: f64,
    pub last_step: f64,
    pub seconds_since_planting: f64,
    /// The indices that spawning will use, the last first.
    pub free: Vec<u32>,
    pub slots: usize,
}

/// What the indices of one character mean, so that a changed character can take its place.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Names {
    /// Little-endian.
    pub fingerprint: [u8; 8],
    pub character: String,
    /// Each with its unit scale.
    pub bones: Vec<(String, f64)>,
    /// Each with its duration.
    pub clips: Vec<(String, f64)>,
    /// Each float channel, with its default.
    pub floats: Vec<(String, f64)>,
    /// The bone and the name of each nested character.
    pub nested: Vec<(u32, String)>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Slot<I> {
    /// The generation of its instance, or else of the next to be spawned there.
    pub generation: u32,
    pub instance: Option<I>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Instance<F> {
    /// A fingerprint, little-endian.
    pub character: [u8; 8],
    /// By bone, and on one bone in the order of mounting.
    pub riders: Vec<Rider>,
    /// One record for each feature, in the order of the list in `crowd/features.rs`.
    pub features: F,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Placement {
    /// Three axes and a translation: in the world, or for a rider from its socket.
    pub matrix: [f64; 12],
    pub follows_root_motion: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Steering {
    pub walk: Walk,
    /// Along the world's axes, over the last tick.
    pub velocity: [f32; 3],
    /// The part of its vertical speed that lasted two ticks.
    pub climb_rate: f32,
    /// In radians a second.
    pub turn_rate: f32,
    /// Where that tick put it, and its length in seconds.
    pub position: [f32; 3],
    pub tick: f32,
    /// When it is there, on the crowd's clock, if that is known.
    pub arrival: Option<f64>,
    /// How far it has lately gone sideways or backwards, in leg lengths.
    pub off_course: f32,
    pub was_teleported: bool,
}

/// What the host has set, of an instance's own settings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Traits {
    pub seed: Option<u64>,
    pub stride: Option<f32>,
    /// In radians a second.
    pub turn_rate: Option<f32>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) enum Walk {
    /// It has been given no position to walk to.
    #[default]
    New,
    /// It has been given one, but has no velocity yet.
    Placed,
    /// Its velocity over the ground, and the same smoothed for longer. From `expiry` on the
    /// crowd's clock, it is taken to have stopped.
    Walking { velocity: [f64; 2], course: [f64; 2], expiry: f64 },
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Rider {
    pub index: u32,
    pub bone: u32,
    pub inherits_scale: bool,
    /// It was spawned with its mount, and will be despawned with it.
    pub is_nested: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct BaseLayer {
    pub player: Player,
    /// The last step's root motion. Without it, that is worked out from the one track.
    pub travel: Option<Travel>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Layer {
    pub number: u8,
    pub is_additive: bool,
    pub is_in_model_space: bool,
    pub weight: f64,
    /// A weight for each bone, and then for each float channel.
    pub mask: Option<Vec<f32>>,
    pub player: Player,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Player {
    pub playback: LayerPlayback,
    /// The speeds that a blend had when it was paused, if they differed.
    pub paused_speeds: Vec<f64>,
    pub runner: Option<Runner>,
}

/// A layer's place in a state machine.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Runner {
    /// A fingerprint, little-endian.
    pub machine: [u8; 8],
    pub state: u16,
    /// Entering its first state has yet to be reported.
    pub is_new: bool,
    pub stride: f32,
    /// Triggers and numbers are in the order in which the transitions first name them.
    pub triggers: u64,
    pub random: u64,
    pub numbers: [f32; 8],
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct StateMachine {
    pub states: Vec<State>,
    pub transitions: Vec<Transition>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct State {
    pub name: String,
    pub play: Option<Play>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Play {
    /// One clip, or those of a gait.
    pub clips: Vec<u32>,
    /// Only a gait has one.
    pub target: Option<GaitTarget>,
    pub mode: LoopMode,
    pub speed: f64,
    pub start: Option<f64>,
    pub fade_out: Option<f64>,
    pub keeps_phase: bool,
    pub has_random_phase: bool,
}

/// How a gait is told to move.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum GaitTarget {
    Pace(f64),
    /// In model space.
    Velocity([f32; 3]),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Transition {
    pub condition: Condition,
    /// With none, it leaves any state.
    pub from: Vec<String>,
    /// Each with its weight.
    pub to: Vec<(String, f64)>,
    pub fade: f64,
    pub keeps_phase: bool,
    pub can_restart: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Condition {
    End,
    Marker(String),
    Trigger(String),
    Above(String, f32),
    Below(String, f32),
}

/// Part of the last step, kept for its events after the layers were changed.
#[derive(Serialize, Deserialize)]
pub(crate) struct Kept {
    pub layer: u8,
    /// The fraction of the layer that was visible.
    pub visibility: f64,
    pub happening: Happening,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Happening {
    Run(TrackRun),
    /// A machine entered or left a state, this far into the step. An empty state has no clip.
    Change {
        state: u16,
        is_entry: bool,
        clip: Option<u32>,
        time: f64,
    },
}

#[derive(Serialize, Deserialize)]
pub(crate) struct TrackRun {
    pub clock: Clock,
    /// How far into the step it started, and for how long it ran.
    pub began: f64,
    pub seconds: f64,
    pub weight: f64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Ragdoll {
    pub weight: f64,
    /// Bones in ascending order, each with a local translation, rotation and scale.
    pub pose: Vec<(u32, [f32; 10])>,
}

/// What one layer plays.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct LayerPlayback {
    /// Oldest first.
    pub tracks: Vec<Track>,
    /// The seconds until those that are leaving are gone.
    pub fading: f64,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Track {
    pub clock: Clock,
    pub fade_state: FadeState,
    /// How far into the last step it started.
    pub began: f64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum FadeState {
    /// It starts when the fade in progress ends.
    Waiting {
        share: f64,
        fade: f64,
        keeps_phase: bool,
    },
    /// Those that are current share the weight that those leaving do not have.
    Current {
        share: f64,
    },
    Leaving {
        weight: f64,
    },
    /// It left this far into the last step, or at infinity if after it.
    Gone {
        at: f64,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Clock {
    Clip(ClipClock),
    Gait(GaitClock),
    /// From version 2, for a gait that has more than [`Stepping::FORWARDS`].
    SteppingGait(GaitClock, Stepping),
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stepping {
    /// Now and before the last step: the leftward part of its target velocity, and how far its own
    /// is from that for each second that remains.
    pub left: [[f32; 2]; 2],
    /// The factor on the length of its steps.
    pub stride: f32,
}

impl Stepping {
    pub const FORWARDS: Self = Self { left: [[0.0; 2]; 2], stride: 1.0 };
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct ClipClock {
    /// With none, it is the rest pose.
    pub clip: Option<u32>,
    pub mode: LoopMode,
    pub speed: f64,
    /// The clip's seconds over which it fades out before its end, or if negative its start.
    pub fade_out: f64,
    /// In seconds. In ping-pong it goes on to twice the clip's length.
    pub position: f64,
    /// Where the last step started, and how far it ran before any wrapping.
    pub from: f64,
    pub travelled: f64,
    /// It had not moved since it was set, so an event exactly there had yet to fire.
    pub was_unmoved: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum LoopMode {
    Once,
    Loop,
    PingPong,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct GaitClock {
    /// Slowest first.
    pub clips: Vec<u32>,
    pub now: GaitMoment,
    /// Before the last step.
    pub before: GaitMoment,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct GaitMoment {
    pub phase: f64,
    pub speed: f64,
    pub pace: f64,
    /// The pace that it is on its way to, and the seconds until it is there.
    pub target: f64,
    pub remaining: f64,
    /// The clip whose markers fire.
    pub source: u32,
    pub is_unmoved: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Override {
    pub bone: u32,
    pub kind: OverrideKind,
    /// A translation, a rotation and a scale.
    pub transform: [f32; 10],
    pub weight: f64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum OverrideKind {
    Pose,
    Rotation,
    Offset,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Gaze {
    /// Each bone from torso to head, and the fraction of the turn that it and those before it make.
    pub chain: Vec<(u32, f32)>,
    /// Of yaw, and of pitch.
    pub limits: [f32; 2],
    pub target: [f32; 3],
    /// Its weight eases from one to the other, from `start` on the crowd's clock.
    pub weights: [f64; 2],
    pub start: f64,
    pub seconds: f64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Reach {
    /// An upper bone, a lower bone and a tip.
    pub limb: [u32; 3],
    /// In the world, or in the space of the mount's bone that it is pinned to.
    pub point: [f32; 3],
    pub pin: Option<u32>,
    pub pole: [f32; 3],
    pub weight: f64,
    pub softness: f64,
}

/// A [`Reach`], with all that version 2 adds to it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct ReachGoal {
    pub reach: Reach,
    /// Whose bone its pin is, if that is not the mount's.
    pub grip: Option<Grip>,
    pub rotation: Option<[f32; 4]>,
    /// The weight that it eases from, when that started on the crowd's clock, and for how long.
    pub fade: Option<[f64; 3]>,
    pub is_leaving: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Grip {
    Own,
    /// The index of an instance that it carries.
    Prop(u32),
}

/// A turn of a placement that eases from nothing to `angle`, from `start` on the crowd's clock.
#[derive(Serialize, Deserialize)]
pub(crate) struct Tilt {
    pub axis: [f64; 3],
    pub angle: f64,
    pub start: f64,
    pub seconds: f64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct FootIk {
    pub legs: Legs,
    /// The seconds between the last two plantings.
    pub tick: f32,
    /// How the shifts of the hips and each foot changed in that time, in a second.
    pub rates_before: Vec<[f32; 3]>,
    pub climb: Option<Climb>,
}

/// A biped on stairs or a steep slope. Points and heights are in the world.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Climb {
    pub feet: [ClimbingFoot; 2],
    /// The heights that were last found under each ankle and its toes.
    pub grounds: [Option<f32>; 4],
    /// The height that the hips follow.
    pub floor: f32,
    /// From 0 to 1: how far the hips have gone over to following it.
    pub hips_weight: f32,
    /// The factor on the length of its steps.
    pub stride: f32,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct ClimbingFoot {
    pub scan: GroundScan,
    /// How far it is moved over the ground, beyond what its lock does.
    pub shift: [f32; 2],
    /// That of its sole, once it follows the scan.
    pub height: Option<f32>,
    pub swing: Option<Swing>,
    /// Where its ankle was when the body stopped, and which way the body faced.
    pub rest: Option<[[f32; 2]; 2]>,
}

/// The ground along a line. Places are distances along that.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct GroundScan {
    pub origin: [f32; 2],
    pub direction: [f32; 2],
    pub length: f32,
    /// How many times it has been probed.
    pub rounds: u8,
    /// The mean rise for each unit of length.
    pub slope: f32,
    /// In order, and then none.
    pub edges: [Option<Edge>; 7],
}

/// A place and a height on each side of a riser.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Edge {
    pub places: [f32; 2],
    pub heights: [f32; 2],
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Swing {
    /// The gait's phase at its start, and how many cycles it takes.
    pub phase: f32,
    pub cycles: f32,
    /// The foot's shift at its start.
    pub shift: [f32; 2],
    /// The ankle's places and the sole's heights at its two ends, unless the foot only goes back to
    /// its animation.
    pub path: Option<Edge>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Legs {
    pub have_locks: bool,
    /// Its index among all that have legs, which is the order of their probes.
    pub order: usize,
    /// `None` until its feet are planted.
    pub state: Option<FootIkState>,
}

/// Vectors are along the world's axes, and heights are from the placement. A *spring* is a value
/// and its rate.
#[derive(Serialize, Deserialize)]
pub(crate) struct FootIkState {
    /// Where the placement was: the nearest in `f32`, and what that leaves over.
    pub origin: [[f32; 3]; 2],
    /// A spring.
    pub hips_height: [f32; 2],
    /// How far the hips are moved, and its rate.
    pub hips_shift: [[f32; 3]; 2],
    /// That of a body on more than two legs: a spring of its slope, and the rotation that it makes.
    pub pitch: Option<([f32; 2], [f32; 4])>,
    pub feet: Vec<Foot>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Foot {
    pub lock: Lock,
    /// Where it is held, or its offset when it was let go.
    pub lock_point: [f32; 3],
    /// From 0 to 1, since it was let go.
    pub lock_progress: f32,
    /// How far it is moved, the ground's height aside.
    pub level_shift: [f32; 3],
    /// Where it was probed, in the world.
    pub position: [f32; 3],
    pub has_ground: bool,
    /// A spring of its ground's height.
    pub height: [f32; 2],
    /// How far it is pressed down to the floor.
    pub press: f32,
    /// Uphill, and as long as the tangent of its tilt.
    pub slope: [f32; 3],
    /// How far it is moved in all, and its rate.
    pub shift: [[f32; 3]; 2],
    /// A rotation, of any length.
    pub tilt: [f32; 4],
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Lock {
    Free,
    Stepping,
    HeldByHeel,
    HeldByToes,
}
