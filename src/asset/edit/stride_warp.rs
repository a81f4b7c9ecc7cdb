//! Making a humanoid's loop go another way, or with other steps: stride and orientation warping.
//!
//! A foot's path is its progress from one foothold to the next, plus its roll and its lift. The
//! progress is laid along the new stride, so a planted foot stays as still as it was.

use std::f64::consts::PI;
use std::ops::Range;
use std::sync::Arc;

use glam::{DAffine3, DQuat, DVec3};

use super::leg_pose::LegPose;
use crate::asset::analysis::{ClipAnalysis, POSED_BONE, TimeGrid, foot_strikes};
use crate::asset::anatomy::{Humanoid, Leg};
use crate::asset::armature::Tree;
use crate::character::{KeySide, Motion};
use crate::support::math::{Basis, Planar, Trs, mean_rotation, rotation_about, slerp, unit};
use crate::{Clip, Curve, Interpolation, Result};

const FRAMES_PER_STEP: usize = 16;
/// How much of a diagonal's angle the hips turn by. The feet step sideways for the rest.
const HIPS_TURN: f64 = 2.0 / 3.0;
/// How much the body swings when it steps only sideways or on the spot, and how much more when its
/// stride is twice the source's.
const MIN_SWING: f64 = 0.25;
const EXTRA_SWING: f64 = 0.7;
/// In leg lengths: what a foot that hardly rolls is lifted by instead, how near the ankles may come
/// side by side, and how far one must be ahead to pass behind the other.
const LIFT: f64 = 0.05;
const MIN_GAP: f64 = 0.17;
const PASSING_DISTANCE: f64 = 0.5;
/// In leg lengths, how far a heel rises until the toes are bent to lie level.
const TOE_BEND: f64 = 0.02;

/// The loop to make.
#[derive(Clone, Copy)]
pub(super) struct Stride {
    /// In radians to the left of the source's travel.
    pub direction: f64,
    /// How far it goes in a loop. With 0 it stands still.
    pub length: f64,
    pub seconds: f64,
}

/// A straight, level loop, taken apart.
pub(super) struct Cycle<'a> {
    analysis: &'a ClipAnalysis<'a>,
    humanoid: &'a Humanoid,
    pub clip: &'a Clip,
    /// How far it goes.
    pub shift: DVec3,
    /// How many steps it has.
    pub steps: usize,
    /// Each frame's local pose. The last frame is the one before the first.
    locals: Vec<Vec<Trs>>,
    /// Less the steady travel.
    hips: Vec<DAffine3>,
    mean: Vec<Trs>,
    feet: [FootCycle; 2],
}

struct FootCycle {
    is_down: Vec<bool>,
    /// How many strides ahead of the body it is, less the mean of that.
    lead: Vec<f64>,
    /// From 0 to 1 through a swing.
    swing: Vec<f64>,
    /// What is left of the ankle's path.
    roll: Vec<DVec3>,
    /// The mean place of the ankle, at its height when the foot is flat.
    center: DVec3,
    axes: Vec<Basis>,
    /// A frame in which the foot is flat.
    flat: usize,
    /// The knee's, in the thigh's axes.
    hinge: DVec3,
}

/// A stride, as it applies to a cycle.
struct Warp {
    shift: DVec3,
    is_reversed: bool,
    yaw: f64,
    /// The factor on the body's own motion.
    swing: f64,
}

impl<'a> Cycle<'a> {
    /// It gives `None` unless the body hangs from its hips, and the feet take equally many steps.
    pub fn new(analysis: &'a ClipAnalysis<'a>, clip: &'a Clip) -> Result<Option<Self>> {
        let (armature, anatomy) = (analysis.armature, &analysis.anatomy);
        let (Some(humanoid), Some(motion)) = (&anatomy.humanoid, &clip.motion) else {
            return Ok(None);
        };
        let (tree, lap) = (Tree::of(armature), motion.lap());
        let spans = humanoid
            .legs
            .each_ref()
            .map(|leg| clip.contacts.get(&leg.foot).map_or(&[][..], |it| it));
        let [strikes, other] = spans.map(|spans| foot_strikes(spans, clip.duration, true).len());
        let mut upper_body =
            humanoid.arms.iter().map(|arm| arm.upper).chain(humanoid.neck.iter().copied());
        let is_one_tree = analysis.jointed_legs().len() == 2
            && humanoid.legs.iter().all(|leg| tree.subtree_contains(anatomy.hips, leg.upper))
            && tree.subtree_contains(anatomy.hips, humanoid.chest())
            && upper_body.all(|bone| tree.subtree_contains(anatomy.hips, bone));
        if !is_one_tree || strikes == 0 || strikes != other || lap.yaw != 0.0 || lap.rise != 0.0 {
            return Ok(None);
        }

        let (shift, frames) = (motion.up.point(lap.shift, 0.0), 2 * strikes * FRAMES_PER_STEP);
        let grid = TimeGrid::even(0.0..clip.duration, frames);
        let mut poses = analysis.map_poses(clip, grid, <[DAffine3]>::to_vec)?;
        poses.pop();
        for (frame, pose) in poses.iter_mut().enumerate() {
            pose.iter_mut()
                .for_each(|bone| bone.translation -= shift * (frame as f64 / frames as f64));
        }
        let bones = 0..armature.bones.len();
        let local = |time| {
            bones
                .clone()
                .map(|bone| clip.sample(&armature.bones, bone, time, KeySide::After))
                .collect()
        };
        let locals: Vec<Vec<Trs>> = grid.times().take(frames).map(local).collect();
        let is_down = |spans: &[Range<f64>]| {
            let middles = grid.times().take(frames).map(|time| time + grid.step() / 2.0);
            Vec::from_iter(middles.map(|time| spans.iter().any(|span| span.contains(&time))))
        };
        let [Some(left), Some(right)] = [0, 1].map(|side| {
            FootCycle::new(
                analysis,
                &humanoid.legs[side],
                &poses,
                shift,
                is_down(spans[side]),
                strikes,
            )
        }) else {
            return Ok(None);
        };
        let hips = poses.iter().map(|pose| pose[anatomy.hips]).collect();
        let mean =
            bones.clone().map(|bone| mean_of(locals.iter().map(|pose| pose[bone]))).collect();
        Ok(Some(Self {
            analysis,
            humanoid,
            clip,
            shift,
            steps: 2 * strikes,
            locals,
            hips,
            mean,
            feet: [left, right],
        }))
    }

    /// A loop whose feet are down at the same phases as this one's.
    pub fn warped(&self, name: String, stride: Stride) -> Result<Clip> {
        let (armature, anatomy) = (self.analysis.armature, &self.analysis.anatomy);
        let (warp, up) = (self.warp_for(stride), anatomy.up);
        let frames = if stride.length > 0.0 { self.locals.len() } else { 1 };
        self.analysis.spend(frames * armature.bones.len() * 8, POSED_BONE)?;
        let sources = Vec::from_iter((0..frames).map(|frame| self.source_frame(frame, &warp)));
        let mut ankles = Vec::from_iter(sources.iter().map(|&frame| self.ankles(frame, &warp)));
        self.keep_apart(&mut ankles, &warp);

        let mut poses = Vec::from_iter(sources.iter().map(|&frame| self.body(frame, &warp)));
        let shortfall = |(locals, ankles): (&Vec<Trs>, &[DVec3; 2])| {
            let legs = self.legs(&armature.model_pose(|bone| locals[bone]));
            legs[0].shortfall(ankles[0], up.vector()).max(legs[1].shortfall(ankles[1], up.vector()))
        };
        let drops = envelope(&Vec::from_iter(poses.iter().zip(&ankles).map(shortfall)));
        for (frame, locals) in poses.iter_mut().enumerate() {
            self.place_hips(locals, |hips| hips.translation -= up.vector() * drops[frame]);
            self.place_feet(locals, sources[frame], ankles[frame], &warp);
        }

        let mut clip = Clip {
            made_from: Some(self.clip.name.clone()),
            sync_group: self.clip.sync_group.clone(),
            motion: Some(Motion::steady(
                up,
                Default::default(),
                stride.seconds,
                Planar::shift(up.ground(warp.shift)),
            )),
            motion_was_given: true,
            ..Clip::new(name, stride.seconds)
        };
        self.key(&mut clip, &poses);
        clip.floats = self.clip.edited_floats(|it| Ok(self.float_curve(it, &sources, stride)))?;
        for (leg, foot) in self.humanoid.legs.iter().zip(&self.feet) {
            // A frame's flag is for the time up to the next.
            let flag = |frame| {
                foot.is_down
                    [if warp.is_reversed { self.source_frame(frame + 1, &warp) } else { frame }]
            };
            let flags = Vec::from_iter((0..frames).map(|frame| frames == 1 || flag(frame)));
            clip.contacts.insert(leg.foot, spans(&flags, stride.seconds));
        }
        Ok(clip)
    }

    /// A curve that shows these frames of the cycle in turn. A stand gets the cycle's mean.
    fn float_curve(&self, curve: &Curve<1>, sources: &[usize], stride: Stride) -> Curve<1> {
        let frames = self.locals.len();
        let at =
            |frame| curve.sample(self.clip.duration * frame as f64 / frames as f64, KeySide::After);
        if let [_] = sources {
            return Curve::constant([((0..frames).map(at).sum::<f64>() / frames as f64) as f32]);
        }
        let times = Vec::from_iter(TimeGrid::even(0.0..stride.seconds, frames).times());
        let values = sources.iter().chain(&sources[..1]).map(|&frame| [at(frame) as f32]);
        Curve::new(Interpolation::Linear, times, Vec::from_iter(values))
    }

    fn warp_for(&self, Stride { direction, length, .. }: Stride) -> Warp {
        let up = self.analysis.anatomy.up.vector();
        let (sin, cos) = libm::sincos(direction);
        // Near a right angle the hips face ahead, so that they turn smoothly from one diagonal to the next.
        let askew = libm::atan(sin / cos);
        let yaw =
            if askew.abs() < 0.4 * PI { askew.clamp(-PI / 4.0, PI / 4.0) * HIPS_TURN } else { 0.0 };
        let along = length * libm::cos(direction - yaw).abs() / self.shift.length();
        let swing = match along {
            0.0 if length == 0.0 => 0.0,
            ..1.0 => MIN_SWING + (1.0 - MIN_SWING) * along,
            _ => 1.0 + EXTRA_SWING * (along - 1.0),
        };
        let shift = rotation_about(up, direction) * self.shift.normalize() * length;
        Warp { shift, is_reversed: cos < -0.3, yaw, swing }
    }

    /// Going backwards, time is mirrored about the middle of a contact.
    fn source_frame(&self, frame: usize, warp: &Warp) -> usize {
        let (is_down, frames) = (&self.feet[0].is_down, self.locals.len());
        if !warp.is_reversed {
            return frame;
        }
        let landing = (0..frames)
            .find(|&it| is_down[it] && !is_down[(it + frames - 1) % frames])
            .unwrap_or(0);
        let contact = (0..frames).take_while(|it| is_down[(landing + it) % frames]).count();
        (2 * landing + contact + frames - frame) % frames
    }

    fn hips_center(&self) -> DVec3 {
        self.hips.iter().map(|hips| hips.translation).sum::<DVec3>() / self.hips.len() as f64
    }

    fn turn(&self, radians: f64) -> DQuat {
        rotation_about(self.analysis.anatomy.up.vector(), radians)
    }

    fn ankles(&self, frame: usize, warp: &Warp) -> [DVec3; 2] {
        let (anatomy, center, turn) =
            (&self.analysis.anatomy, self.hips_center(), self.turn(warp.yaw));
        let (roll, sign) = (warp.swing.min(1.0), if warp.is_reversed { -1.0 } else { 1.0 });
        let lift = if warp.swing > 0.0 { LIFT * anatomy.leg_length * (1.0 - roll) } else { 0.0 };
        self.feet.each_ref().map(|foot| {
            let arc = libm::sqrt(4.0 * foot.swing[frame] * (1.0 - foot.swing[frame]));
            center
                + turn * (foot.center - center + foot.roll[frame] * roll)
                + warp.shift * (sign * foot.lead[frame])
                + anatomy.up.vector() * (lift * arc)
        })
    }

    /// Widens the stance until the feet no longer meet or cross.
    fn keep_apart(&self, ankles: &mut [[DVec3; 2]], warp: &Warp) {
        let anatomy = &self.analysis.anatomy;
        let ahead = self.turn(warp.yaw) * self.shift.normalize();
        let across = anatomy.up.vector().cross(ahead);
        let [left, right] =
            self.humanoid.legs.each_ref().map(|leg| anatomy.rest[leg.upper].translation);
        let side = (left - right).dot(self.turn(-warp.yaw) * across).signum();
        let is_straight = warp.swing > 0.0 && warp.shift.normalize().dot(across).abs() < 0.1;
        let lack = |[left, right]: &[DVec3; 2]| {
            let past = (left - right).dot(ahead) / (PASSING_DISTANCE * anatomy.leg_length);
            MIN_GAP * anatomy.leg_length * (1.0 - past * past) - (left - right).dot(across) * side
        };
        let widening = if is_straight { 0.0 } else { ankles.iter().map(lack).fold(0.0, f64::max) };
        for [left, right] in ankles {
            *left += across * (side * widening / 2.0);
            *right -= across * (side * widening / 2.0);
        }
    }

    /// The local pose, before the legs are bent to the feet.
    fn body(&self, frame: usize, warp: &Warp) -> Vec<Trs> {
        let (armature, anatomy) = (self.analysis.armature, &self.analysis.anatomy);
        let scaled = |(mean, own): (&Trs, &Trs)| Trs {
            translation: mean.translation.lerp(own.translation, warp.swing),
            rotation: slerp(mean.rotation, own.rotation, warp.swing),
            scale: own.scale,
        };
        let mut locals = Vec::from_iter(self.mean.iter().zip(&self.locals[frame]).map(scaled));

        // With short steps the hips stay near the top of their rise and fall.
        let (up, center) = (anatomy.up.vector(), self.hips_center());
        let top = self.hips.iter().map(|it| (it.translation - center).dot(up)).fold(0.0, f64::max);
        let sway = (self.hips[frame].translation - center - up * top) * warp.swing.min(1.0);
        self.place_hips(&mut locals, |hips| {
            hips.translation = center + up * top + self.turn(warp.yaw) * sway
        });

        // The spine twists back, so that the chest faces as before.
        let spine =
            Vec::from_iter(self.humanoid.spine.iter().copied().filter(|&it| it != anatomy.hips));
        let turns = spine.iter().map(|&bone| (bone, -warp.yaw / spine.len() as f64));
        for (bone, radians) in
            [(anatomy.hips, warp.yaw)].into_iter().chain(turns).filter(|it| it.1 != 0.0)
        {
            let pose = armature.model_pose(|bone| locals[bone]);
            self.turn_bone(&mut locals, &pose, bone, self.turn(radians));
        }
        locals
    }

    fn above(&self, pose: &[DAffine3], bone: usize) -> DAffine3 {
        self.analysis.armature.bones[bone].parent.map_or(DAffine3::IDENTITY, |parent| pose[parent])
    }

    /// `change` moves the hips in model space.
    fn place_hips(&self, locals: &mut [Trs], change: impl FnOnce(&mut DAffine3)) {
        let (hips, mut pose) =
            (self.analysis.anatomy.hips, self.analysis.armature.model_pose(|bone| locals[bone]));
        change(&mut pose[hips]);
        locals[hips].translation =
            self.above(&pose, hips).inverse().transform_point3(pose[hips].translation);
    }

    /// `turn` is in model space.
    fn turn_bone(&self, locals: &mut [Trs], pose: &[DAffine3], bone: usize, turn: DQuat) {
        let space = Basis::of(self.above(pose, bone).matrix3);
        locals[bone].rotation = unit(space.inverse().carry(turn) * locals[bone].rotation);
    }

    fn legs(&self, pose: &[DAffine3]) -> [LegPose; 2] {
        self.humanoid.legs.each_ref().map(|leg| self.analysis.leg_pose(leg, pose))
    }

    fn place_feet(&self, locals: &mut [Trs], frame: usize, ankles: [DVec3; 2], warp: &Warp) {
        let (armature, up) = (self.analysis.armature, self.analysis.anatomy.up.vector());
        let (pose, roll) = (armature.model_pose(|bone| locals[bone]), warp.swing.min(1.0));
        for (side, leg_pose) in self.legs(&pose).iter().enumerate() {
            let (leg, foot) = (&self.humanoid.legs[side], &self.feet[side]);
            let (flat, now) = (foot.axes[foot.flat], Basis::of(pose[leg.foot].matrix3));
            let rolled = slerp(DQuat::IDENTITY, foot.axes[frame].since(flat), roll);
            self.turn_bone(locals, &pose, leg.foot, self.turn(warp.yaw) * rolled * flat.since(now));
            let turns = leg_pose.turns_to_reach(ankles[side], foot.hinge, up);
            for (bone, turn) in [leg.upper, leg.lower, leg.foot].into_iter().zip(turns) {
                locals[bone].rotation = unit(turn * locals[bone].rotation);
            }
            if let Some(toes) = leg.toes {
                let [flat, own] = [foot.flat, frame].map(|frame| self.locals[frame][toes].rotation);
                locals[toes].rotation = slerp(flat, own, roll);
                self.bend_toes(locals, (leg.foot, toes), foot, warp);
            }
        }
    }

    /// Motion capture often has stiff toes, which would dip into the floor as the heel rises.
    fn bend_toes(
        &self,
        locals: &mut [Trs],
        (ankle, toes): (usize, usize),
        foot: &FootCycle,
        warp: &Warp,
    ) {
        let (armature, anatomy) = (self.analysis.armature, &self.analysis.anatomy);
        let flat = armature.model_pose(|bone| self.locals[foot.flat][bone]);
        let pose = armature.model_pose(|bone| locals[bone]);
        let [heel_up, toes_up] = [ankle, toes].map(|bone| {
            (pose[bone].translation - flat[bone].translation).dot(anatomy.up.vector())
                / anatomy.leg_length
        });
        let bend = ((heel_up - toes_up) / TOE_BEND).clamp(0.0, 1.0)
            * (1.0 - toes_up / (4.0 * TOE_BEND)).clamp(0.0, 1.0);
        let level = self.turn(warp.yaw)
            * Basis::of(flat[toes].matrix3).since(Basis::of(pose[toes].matrix3));
        self.turn_bone(locals, &pose, toes, slerp(DQuat::IDENTITY, level, bend));
    }

    /// Gives the clip a curve for each channel that is not always at rest.
    fn key(&self, clip: &mut Clip, poses: &[Vec<Trs>]) {
        let times: Arc<[f64]> = TimeGrid::even(0.0..clip.duration, poses.len()).times().collect();
        for (index, bone) in self.analysis.armature.bones.iter().enumerate() {
            let keys =
                Vec::from_iter(poses.iter().chain(&poses[..1]).map(|pose| pose[index].narrow()));
            let (rest, track) = (bone.rest, clip.tracks.entry(index).or_default());
            track.translation = curve(
                &times,
                Interpolation::Linear,
                keys.iter().map(|it| it.translation()),
                rest.translation(),
            );
            track.rotation = curve(
                &times,
                Interpolation::Nlerp,
                keys.iter().map(|it| it.rotation()),
                rest.rotation(),
            );
            track.scale = curve(
                &times,
                Interpolation::Linear,
                keys.iter().map(|it| it.scale()),
                rest.scale(),
            );
        }
        clip.tracks.retain(|_, track| *track != Default::default());
    }
}

impl FootCycle {
    /// It gives `None` if the foot does not make its stride in the air.
    fn new(
        analysis: &ClipAnalysis<'_>,
        leg: &Leg,
        poses: &[Vec<DAffine3>],
        shift: DVec3,
        is_down: Vec<bool>,
        strikes: usize,
    ) -> Option<Self> {
        let (frames, up) = (poses.len(), analysis.anatomy.up.vector());
        let ankle = |frame: usize| poses[frame % frames][leg.foot].translation;
        let advance = |frame: usize| {
            let own = (ankle(frame + 1) - ankle(frame)).dot(shift) / shift.length_squared();
            if is_down[frame] { 0.0 } else { (own + 1.0 / frames as f64).max(0.0) }
        };
        let total = Some((0..frames).map(advance).sum::<f64>()).filter(|&it| it > 0.5)?;
        let mut progress = vec![0.0];
        (1..frames)
            .for_each(|frame| progress.push(progress[frame - 1] + advance(frame - 1) / total));
        let lead =
            Vec::from_iter((0..frames).map(|frame| progress[frame] - frame as f64 / frames as f64));
        let mean_lead = lead.iter().sum::<f64>() / frames as f64;
        let lead = Vec::from_iter(lead.into_iter().map(|it| it - mean_lead));

        let height = |frame: &usize| {
            [Some(leg.foot), leg.toes]
                .into_iter()
                .flatten()
                .map(|bone| poses[*frame][bone].translation.dot(up))
                .sum::<f64>()
        };
        let flat =
            (0..frames).filter(|&it| is_down[it]).min_by(|a, b| height(a).total_cmp(&height(b)))?;
        let mean = (0..frames).map(ankle).sum::<DVec3>() / frames as f64;
        let center = mean + up * (ankle(flat) - mean).dot(up);
        let is_swinging = |frame: usize| !is_down[frame] && !is_down[(frame + frames - 1) % frames];
        let swing =
            |frame: usize| ((progress[frame] - progress[flat]) * strikes as f64).rem_euclid(1.0);
        Some(Self {
            swing: (0..frames).map(|it| if is_swinging(it) { swing(it) } else { 0.0 }).collect(),
            roll: (0..frames).map(|frame| ankle(frame) - center - shift * lead[frame]).collect(),
            axes: poses.iter().map(|pose| Basis::of(pose[leg.foot].matrix3)).collect(),
            hinge: poses
                .iter()
                .map(|pose| analysis.leg_pose(leg, pose).hinge())
                .sum::<DVec3>()
                .normalize_or_zero(),
            is_down,
            lead,
            center,
            flat,
        })
    }
}

fn mean_of(poses: impl ExactSizeIterator<Item = Trs> + Clone) -> Trs {
    let translation = poses.clone().map(|it| it.translation).sum::<DVec3>() / poses.len() as f64;
    Trs { translation, rotation: mean_rotation(poses.map(|it| it.rotation)), scale: DVec3::ONE }
}

/// A smooth loop of values that are at least those given, and not negative.
fn envelope(values: &[f64]) -> Vec<f64> {
    let (count, radius) = (values.len(), values.len().min(FRAMES_PER_STEP) / 8);
    let near =
        |at: usize| (0..=2 * radius).map(move |offset| (at + count + offset - radius) % count);
    let widened =
        Vec::from_iter((0..count).map(|at| near(at).map(|it| values[it]).fold(0.0, f64::max)));
    (0..count)
        .map(|at| near(at).map(|it| widened[it]).sum::<f64>() / (2 * radius + 1) as f64)
        .collect()
}

/// The times at which flags that divide `seconds` evenly are set.
fn spans(flags: &[bool], seconds: f64) -> Vec<Range<f64>> {
    let (grid, mut end) = (TimeGrid::even(0.0..seconds, flags.len()), 0);
    let runs = flags.chunk_by(|a, b| a == b).filter_map(|run| {
        end += run.len();
        run[0].then(|| grid.time(end - run.len())..grid.time(end))
    });
    runs.collect()
}

/// A curve through `keys`, or one key if they are all but equal, or none if that is `rest`.
fn curve<const N: usize>(
    times: &Arc<[f64]>,
    interpolation: Interpolation,
    keys: impl Iterator<Item = [f32; N]>,
    rest: [f32; N],
) -> Option<Curve<N>> {
    let keys = Vec::from_iter(keys);
    let are_all = |value: &[f32; N]| {
        let tolerance = 1e-6 * value.iter().fold(0.0_f32, |most, it| most.max(it.abs()));
        keys.iter().all(|key| key.iter().zip(value).all(|(a, b)| (a - b).abs() <= tolerance))
    };
    match are_all(&keys[0]) {
        _ if are_all(&rest) => None,
        true => Some(Curve::new(interpolation, [0.0], [keys[0]])),
        false => Some(Curve::new(interpolation, times.clone(), keys)),
    }
}
