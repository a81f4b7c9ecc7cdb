//! What a rig is as a body: which way is up, where its hips and feet are, and whether it is a
//! person or an animal.

mod feet;
mod humanoid;
mod name;
mod poses;
mod quadruped;
mod search;
mod upright;

use std::cmp::Reverse;

pub(super) use feet::{Foot, Point};
use glam::DAffine3;
pub(super) use humanoid::{Arm, Humanoid, Leg};
pub(super) use name::{Name, Side, swap_sides};
pub(super) use poses::{length, line, sample_poses};
pub(super) use quadruped::Quadruped;
pub(super) use search::DEFORMING;
pub(super) use upright::floor_axis;

use crate::asset::armature::{Landmarks, Tree};
use crate::support::error::ensure;
use crate::{Armature, Axis, Result};

/// A body that leans or faces less than this many radians off an axis was made along it.
pub(super) const OFF_AXIS: f64 = 0.3;
/// The same tolerance for the line from the body's right to its left.
pub(super) const SIDEWAYS_OFF_AXIS: f64 = 0.15;

/// More feet than any figure has, which bounds what is done for each pair.
const MAX_FEET: usize = 64;

pub(super) struct Anatomy {
    pub rest: Vec<DAffine3>,
    pub humanoid: Option<Humanoid>,
    pub quadruped: Option<Quadruped>,
    pub up: Axis,
    pub hips: usize,
    pub feet: Vec<Foot>,
    /// The length that speeds and heights are judged by.
    pub leg_length: f64,
}

impl Anatomy {
    pub fn of(armature: &Armature) -> Self {
        Self::given(armature, None, None)
    }

    /// The anatomy, where the caller may know better what is the hips or up.
    pub fn given(armature: &Armature, hips: Option<usize>, up: Option<Axis>) -> Self {
        let Landmarks { up: set_up, hips: set_hips, .. } = &armature.landmarks;
        let rest = armature.rest_pose();
        let humanoid = Humanoid::find(armature, &rest);
        let quadruped = humanoid.is_none().then(|| Quadruped::find(armature, &rest)).flatten();
        let hips = hips
            .or_else(|| armature.bone_index(set_hips.as_ref()?).ok())
            .or_else(|| humanoid.as_ref().map(Humanoid::hips))
            .unwrap_or_else(|| find_hips(armature));
        let up =
            up.or_else(|| armature.motion_up()).or(*set_up).unwrap_or_else(|| match &humanoid {
                Some(humanoid) => upright::of_humanoid(armature, humanoid, &rest),
                None => upright::of_other(armature, quadruped.as_ref(), &rest, hips),
            });
        let feet = feet::find(armature, humanoid.as_ref(), &rest, hips, up);

        let height = |bone: usize| rest[bone].translation.dot(up.vector());
        let floor = feet.iter().map(|foot| height(foot.bone)).reduce(f64::min).unwrap_or(0.0);
        let leg_length = humanoid.as_ref().map_or(height(hips) - floor, |it| it.leg_length(&rest));
        let size = armature.size();
        let shortest = size * if humanoid.is_some() { 1e-6 } else { 0.05 };
        let leg_length = if leg_length > shortest { leg_length } else { size / 2.0 };
        Self { rest, humanoid, quadruped, up, hips, feet, leg_length }
    }

    /// The top of each foot that hangs beside the body, as in a rig that was made for IK, and the
    /// nearest bone of the body. For a humanoid, see [`Humanoid::loose_joints`].
    pub fn loose_feet(&self, tree: &Tree<'_>) -> Vec<(usize, usize)> {
        if self.humanoid.is_some() {
            return Vec::new();
        }
        let Self { rest, hips, feet, .. } = self;
        let is_its_own = |&bone: &usize| {
            let feet_below = feet.iter().filter(|it| tree.subtree_contains(bone, it.bone));
            !tree.subtree_contains(bone, *hips) && feet_below.count() == 1
        };
        let with_nearest = |foot: usize| {
            let top = tree.ancestors(foot).take_while(is_its_own).last().unwrap_or(foot);
            let apart = |bone: usize| line(rest, [bone, foot]).length();
            Some((top, tree.descendants(*hips).min_by(|&a, &b| apart(a).total_cmp(&apart(b)))?))
        };
        let loose = feet.iter().map(|foot| foot.bone).filter(|&foot| {
            !tree.subtree_contains(*hips, foot) && !tree.subtree_contains(foot, *hips)
        });
        loose.filter_map(with_nearest).collect()
    }

    /// Every point that can bear weight.
    pub fn foot_points(&self) -> impl Iterator<Item = Point> {
        self.feet.iter().flat_map(|foot| foot.points())
    }
}

/// A bone that is named as hips. Failing that, the translated bone with the most descendants.
fn find_hips(armature: &Armature) -> usize {
    let tree = Tree::of(armature);
    let is_named =
        |&bone: &usize| Name::read(&armature.bones[bone].name).is_part(None, search::HIPS);
    let tracks = armature.clips.iter().flat_map(|clip| &clip.tracks);
    let shifted = tracks.filter(|(_, track)| track.translates()).map(|(&bone, _)| bone);
    let carried = |&bone: &usize| Reverse(tree.descendants(bone).len());
    (tree.all().find(is_named))
        .or_else(|| shifted.min_by_key(carried))
        .or_else(|| tree.all().min_by_key(carried))
        .expect("an armature has a bone")
}

impl Armature {
    /// Whether the rig is recognised as a humanoid, either from the humanoid map of a VRM or VRMA
    /// file, or from bone names that agree with the hierarchy. [`retarget`](Self::retarget) can
    /// transfer clips between any two humanoids.
    pub fn is_humanoid(&self) -> bool {
        Humanoid::find(self, &self.rest_pose()).is_some()
    }

    /// A humanoid's bones by their roles, whatever they are called. It is empty for any other rig.
    ///
    /// The roles are `hips`, `spine`, `chest`, `neck`, `head` and `jaw`, and then `left_` or `right_` with
    /// `eye`, `shoulder`, `upper_arm`, `lower_arm`, `hand`, `upper_leg`, `lower_leg`, `foot` or `toes`. Each
    /// bone starts at its joint, so that a `lower_arm` is at the elbow. `chest` is the bone that carries
    /// the arms. Roles that the rig has no bone for are left out.
    ///
    /// ```
    /// let person = cavalcade::load("data/pedestrian.glb")?;
    /// let (_, wrist) = person.roles().into_iter().find(|(role, _)| role == "left_hand").unwrap();
    /// assert_eq!(person.bones()[wrist].name(), "Hand.L");
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    #[doc(alias("keypoints", "humanoid bones", "avatar"))]
    pub fn roles(&self) -> Vec<(String, usize)> {
        Humanoid::find(self, &self.rest_pose()).map_or(Vec::new(), |it| it.roles())
    }

    /// The axis that every edit treats as up.
    ///
    /// If any clip has root motion, this is the up axis of that motion. Otherwise it is the axis
    /// given to [`set_up_axis`](Self::set_up_axis), or else one inferred from the file's format and
    /// from how the figure stands.
    pub fn up_axis(&self) -> Axis {
        Anatomy::of(self).up
    }

    /// Overrides the inferred [`up_axis`](Self::up_axis).
    ///
    /// # Errors
    /// `InvalidArgument` if a clip has root motion with a different up axis.
    pub fn set_up_axis(&mut self, up: Axis) -> Result<()> {
        self.check_up_axis(up)?;
        self.landmarks.up = Some(up);
        Ok(())
    }

    /// The index of the bone that carries the body.
    ///
    /// Unless [`set_hips`](Self::set_hips) has named one, this is the first of these that exists: a
    /// humanoid's hips; a bone called "hips", "hip" or "pelvis"; the bone with the most descendants
    /// among those whose translation is animated; or the bone with the most descendants.
    #[doc(alias = "pelvis")]
    pub fn hips(&self) -> usize {
        Anatomy::of(self).hips
    }

    /// Overrides the inferred [`hips`](Self::hips), which loops and gaits take their root motion
    /// from.
    ///
    /// # Errors
    /// `UnknownName` if no bone has that name.
    pub fn set_hips(&mut self, bone: &str) -> Result<()> {
        self.bone_index(bone)?;
        self.landmarks.hips = Some(bone.into());
        Ok(())
    }

    /// The indices of the bones that the figure stands on.
    ///
    /// Unless [`set_feet`](Self::set_feet) has named them, these are a humanoid's ankles. For any
    /// other rig, they are the lowest bone of each animated limb that reaches the floor in the rest
    /// pose, which means the lowest fifth of the hips' height.
    pub fn feet(&self) -> Vec<usize> {
        Anatomy::of(self).feet.iter().map(|foot| foot.bone).collect()
    }

    /// Overrides the inferred [`feet`](Self::feet). An empty list makes the armature infer them
    /// again. Either way, every clip loses the [contacts](crate::Clip::contacts) that were found
    /// for the former feet.
    ///
    /// # Errors
    /// - `LimitExceeded` if more than 64 bones are named.
    /// - `UnknownName` if a name matches no bone.
    pub fn set_feet(&mut self, bones: &[&str]) -> Result<()> {
        let count = bones.len();
        ensure!(
            count <= MAX_FEET,
            LimitExceeded,
            "a figure has at most {MAX_FEET} feet, not {count}"
        );
        for bone in bones {
            self.bone_index(bone)?;
        }
        self.landmarks.feet = bones.iter().map(|&bone| bone.into()).collect();
        for clip in &mut self.clips {
            clip.contacts.clear();
        }
        Ok(())
    }
}
