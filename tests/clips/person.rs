//! Stick figures with any names, proportions, axes and rest pose.

use std::f64::consts::TAU;

use cavalcade::{Armature, Bone, Transform};
use glam::{DAffine3, DQuat, DVec3, EulerRot};

use super::support::{Pose, at, moved, pose};

/// A rig's names for the hips, spine, head, upper arm, forearm, hand, thigh, shin and foot. `#` is a
/// spine bone's number, and `@`, `%` and `$` are a side, as `Left`, `L` and `l`.
pub type Names = &'static str;

pub const MIXAMO: Names = "Hips Spine# Head @Arm @ForeArm @Hand @UpLeg @Leg @Foot";
pub const UNREAL: Names = "pelvis spine_0# head upperarm_$ lowerarm_$ hand_$ thigh_$ calf_$ foot_$";
pub const RIGIFY: Names =
    "spine spine.00# spine.006 upper_arm.% forearm.% hand.% thigh.% shin.% foot.%";
pub const POSER: Names = "hip abdomen# head $Shldr $ForeArm $Hand $Thigh $Shin $Foot";
pub const KAYKIT: Names =
    "hips spine# head upperarm.$ lowerarm.$ hand.$ upperleg.$ lowerleg.$ foot.$";
pub const JOINTS: Names = "Hips Chest# Head @Shoulder @Elbow @Wrist @Hip @Knee @Ankle";
pub const NUMBERS: Names = "b0 b1# b2 b3@ b4@ b5@ b6@ b7@ b8@";

#[derive(Clone, Copy)]
pub struct Person {
    pub names: Names,
    pub prefix: &'static str,
    pub hips_height: f64,
    pub spine_bones: u32,
    /// In radians, from a T-pose.
    pub arms_down: f64,
    /// From standing along +Y and facing +Z.
    pub space: DQuat,
    /// Whether each bone has axes of its own, as in a modeller's rig.
    pub has_odd_axes: bool,
}

pub const PLAIN: Person = Person {
    names: MIXAMO,
    prefix: "",
    hips_height: 1.0,
    spine_bones: 2,
    arms_down: 0.0,
    space: DQuat::IDENTITY,
    has_odd_axes: false,
};

impl Person {
    pub fn armature(self) -> Armature {
        let mut places: Pose = Vec::new();
        let mut bones = Vec::new();
        let mut add = |name: String, parent: Option<usize>, at: DVec3| {
            let angle = if self.has_odd_axes { bones.len() as f64 + 1.0 } else { 0.0 };
            let axes = DQuat::from_euler(EulerRot::XYZ, angle, 2.0 * angle, 3.0 * angle);
            places.push(DAffine3::from_rotation_translation(
                axes,
                self.space * at * self.hips_height,
            ));
            let above = parent.map_or(DAffine3::IDENTITY, |parent| places[parent]);
            let (_, turn, shift) =
                (above.inverse() * places[bones.len()]).to_scale_rotation_translation();
            let rest = Transform::from_translation(shift.as_vec3().into())
                .with_rotation(turn.as_quat().into());
            let bone = Bone::new(format!("{}{name}", self.prefix)).with_rest(rest);
            bones.push(parent.map_or(bone.clone(), |parent| bone.with_parent(parent)));
            Some(bones.len() - 1)
        };

        let names = Vec::from_iter(self.names.split(' '));
        let hips = add(names[0].into(), None, DVec3::Y);
        let mut chest = hips;
        for number in 1..=self.spine_bones {
            let height = 1.0 + 0.4 * f64::from(number) / f64::from(self.spine_bones);
            chest = add(names[1].replace('#', &number.to_string()), chest, DVec3::Y * height);
        }
        add(names[2].into(), chest, DVec3::Y * 1.6);
        for (side, x) in [("Left", 1.0), ("Right", -1.0)] {
            let letter = &side[..1];
            let sided = |name: &str| {
                name.replace('@', side).replace('%', letter).replace('$', &letter.to_lowercase())
            };
            let along_arm = DVec3::new(x * self.arms_down.cos(), -self.arms_down.sin(), 0.0);
            let mut above = chest;
            for (name, reach) in names[3..6].iter().zip([0.0, 0.3, 0.55]) {
                above = add(sided(name), above, DVec3::new(0.2 * x, 1.45, 0.0) + along_arm * reach);
            }
            above = hips;
            for (name, height) in names[6..].iter().zip([0.95, 0.5, 0.08]) {
                above = add(sided(name), above, DVec3::new(0.1 * x, height, 0.0));
            }
        }
        Armature::new("person", bones).unwrap()
    }
}

/// A pose in which a bone, with all below it, has turned about where it is.
pub fn turned(armature: &Armature, mut pose: Pose, bone: &str, turn: DQuat) -> Pose {
    let top = armature.bone_index(bone).unwrap();
    let pivot = pose[top].translation;
    let change = DAffine3::from_rotation_translation(turn, pivot - turn * pivot);
    for (index, place) in pose.iter_mut().enumerate() {
        let mut line = std::iter::successors(Some(index), |&it| armature.bones()[it].parent());
        if line.any(|it| it == top) {
            *place = change * *place;
        }
    }
    pose
}

/// A stride a second of a [`PLAIN`] person who stoops and looks aside, with the lower foot flat on the floor.
pub fn strolling(person: &Armature, time: f64) -> Pose {
    let mut pose = pose(person, None, 0.0);
    let mut turn = |bone: &str, turn| pose = turned(person, std::mem::take(&mut pose), bone, turn);
    for (side, x) in [("Left", 1.0), ("Right", -1.0)] {
        let (sin, cos) = (time * TAU).sin_cos();
        let (swing, lift) = (0.35 * x * sin, (0.9 * x * cos).max(0.0));
        turn(&format!("{side}Foot"), DQuat::from_rotation_x(swing - 0.1 - lift / 2.0));
        turn(&format!("{side}Leg"), DQuat::from_rotation_x(0.1 + lift));
        turn(&format!("{side}UpLeg"), DQuat::from_rotation_x(-swing));
        turn(&format!("{side}ForeArm"), DQuat::from_rotation_y(-x * (0.6 - swing)));
        turn(
            &format!("{side}Arm"),
            DQuat::from_rotation_x(swing) * DQuat::from_rotation_z(-1.3 * x),
        );
    }
    turn("Head", DQuat::from_rotation_y(0.9));
    turn("Spine1", DQuat::from_rotation_x(0.25));
    let lower = at(person, &pose, "LeftFoot").y.min(at(person, &pose, "RightFoot").y);
    moved(DAffine3::from_translation(DVec3::new(0.0, 0.08 - lower, 1.2 * time)), pose)
}
