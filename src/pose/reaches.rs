//! What an instance's limbs reach for, as posing reads it.

use glam::{DAffine3, DMat3, DQuat, DVec3};

use super::inputs::{Ease, GoalFilter, PoseInputs, PoseOptions};
use super::rig::Socket;
use super::solve::LimbBones;
use crate::character::Baked;
use crate::support::math::to_dvec3;
use crate::support::store::{Index, List};

/// The space that a reach's target is in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Pin {
    World,
    /// A bone of the instance that this one is mounted on.
    Mount(u32),
    /// A bone of its own, which makes the reach a *grip*. One on a prop is on the prop's socket.
    Own(Socket),
}

impl Pin {
    #[inline(always)]
    pub fn mount_bone(self) -> Option<u32> {
        if let Self::Mount(bone) = self { Some(bone) } else { None }
    }

    #[inline(always)]
    pub fn socket(self) -> Option<Socket> {
        if let Self::Own(socket) = self { Some(socket) } else { None }
    }

    #[inline(always)]
    pub fn to_bits(self) -> u64 {
        match self {
            Self::World => 0,
            Self::Mount(bone) => 1 << 33 | u64::from(bone),
            Self::Own(socket) => 1 << 34 | socket.to_bits(),
        }
    }
}

/// Where a limb's tip goes, and how it turns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Target {
    pub point: [f32; 3],
    /// Of unit length, or zero to leave the tip as it is animated.
    pub rotation: [f32; 4],
}

impl Target {
    #[inline(always)]
    pub fn turns_tip(&self) -> bool {
        self.rotation != [0.0; 4]
    }

    /// The same in another space. Under a shear or a mirror, its x axis and its xy plane are kept.
    pub fn through(self, space: &DAffine3) -> Self {
        let point = space.transform_point3(to_dvec3(self.point));
        if !self.turns_tip() {
            return Self { point: point.as_vec3().into(), ..self };
        }
        let rotation = DQuat::from_array(self.rotation.map(f64::from)).normalize();
        Self::of_axes(point, [DVec3::X, DVec3::Y].map(|it| space.matrix3 * (rotation * it)))
    }

    /// It has no rotation if the x and y axes span no plane.
    pub fn of_axes(point: DVec3, [x, y]: [DVec3; 2]) -> Self {
        let x = x.normalize_or_zero();
        let rotation = x.cross(y).try_normalize().map(|z| {
            let y = z.cross(x).normalize();
            DQuat::from_mat3(&DMat3::from_cols(x, y, x.cross(y))).as_quat().to_array()
        });
        Self { point: point.as_vec3().into(), rotation: rotation.unwrap_or_default() }
    }
}

/// A limb and what it reaches for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LimbReach {
    pub limb: LimbBones,
    pub pin: Pin,
    /// For a grip on a prop, this is where the prop's rest pose puts it.
    pub target: Target,
    pub pole: [f32; 3],
    pub softness: f64,
    pub weight: Ease,
    /// Limbs are solved by stage, and then by rank. A grip comes after the limbs that move its bone.
    pub stage: u8,
    pub prop: Option<PropKind>,
    /// It is no longer there once its weight has come down to 0.
    pub is_leaving: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum PropKind {
    /// Only an override can move the bone that is held.
    Rigid,
    Animated,
}

impl LimbReach {
    #[inline(always)]
    pub fn order(&self) -> u32 {
        u32::from(self.stage) << 28 | self.limb.rank
    }

    #[inline(always)]
    pub fn has_left(&self, clock: f64) -> bool {
        self.is_leaving && self.weight.is_over(clock)
    }

    /// The x and y axes of the true tip, in the space of the aligned one.
    #[inline]
    pub fn tip_axes(limb: &LimbBones, character: &Baked) -> [[f32; 3]; 2] {
        let to_aligned = character.channels.alignments[limb.tip as usize].own.conjugate();
        [DVec3::X, DVec3::Y].map(|axis| (to_aligned * axis).as_vec3().into())
    }
}

/// What can pose the props that limbs hold. They are other instances, which `pose` knows nothing of.
pub(crate) trait Props: Sync {
    /// The target of a grip on a prop, in the space of its socket, unless the prop is at rest.
    fn posed_target(&self, holder: Index, reach: &LimbReach, at: PoseOptions) -> Option<Target>;
}

#[derive(Clone, Copy)]
pub(crate) struct Reaches<'a> {
    pub list: List<'a, LimbReach>,
    pub filter: GoalFilter<'a>,
    pub clock: f64,
    pub props: &'a dyn Props,
    pub holder: Index,
    /// Some instance may have an override or a ragdoll.
    pub may_override: bool,
}

impl<'a> Reaches<'a> {
    /// Each reach that has an effect, in the order in which they are solved.
    #[inline(always)]
    pub fn iter(self) -> impl Iterator<Item = &'a LimbReach> {
        // `filter` would not be inlined, which keeps all of an instance's inputs out of registers.
        let mut list = self.list;
        std::iter::from_fn(
            #[inline(always)]
            move || loop {
                let (_, reach) = list.next()?;
                if self.keeps(reach) && self.weight_of(reach) > 0.0 {
                    return Some(reach);
                }
            },
        )
    }

    /// Each that has an effect now, or will before a call changes the instance.
    pub fn active(self) -> impl Iterator<Item = &'a LimbReach> {
        let kept = self.list.map(|(_, it)| it).filter(move |it| self.keeps(it));
        kept.filter(move |it| !it.weight.is_over(self.clock) && self.filter.strength > 0.0)
    }

    #[inline(always)]
    fn keeps(&self, LimbReach { limb, pin, .. }: &LimbReach) -> bool {
        self.filter.keeps(limb.tip) && pin.socket().is_none_or(|it| self.filter.keeps(it.bone))
    }

    #[inline(always)]
    pub fn weight_of(&self, reach: &LimbReach) -> f64 {
        reach.weight.at(self.clock) * self.filter.strength
    }
}

impl PoseInputs<'_> {
    /// The target of one of its reaches, in the space of its pin.
    #[inline(always)]
    pub fn target_of(&self, reach: &LimbReach) -> Target {
        let Reaches { props, holder, may_override, .. } = self.reaches;
        match reach.prop {
            Some(kind) if may_override || kind == PropKind::Animated => {
                props.posed_target(holder, reach, self.options).unwrap_or(reach.target)
            }
            _ => reach.target,
        }
    }
}
