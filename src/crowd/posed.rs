//! One instance with its goals met, in scalar `f64`.
//!
//! A goal is in the world, and a pin is on a host that has goals of its own. So a chain of mounts is
//! posed from the ground up.

use glam::{DAffine3, DVec3, Vec4};
use smallvec::SmallVec;

use super::{Crowd, LookAtSample};
use crate::character::Lod;
use crate::playback::{Mix, UpperLayer};
use crate::pose::scalar::{Animation, Correcting, Corrections};
use crate::pose::solve::{self, FootGoal, FootIkGoal, GazeGoal, Quat, ReachGoal, Vector};
use crate::support::math::wide;
use crate::support::store::Index;
use crate::{Override, Reach};

/// When and how a crowd is seen.
#[derive(Clone, Copy)]
pub(crate) struct Viewpoint<'a> {
    pub ahead: f64,
    /// The level of detail, unless goals are left out.
    pub level: Option<usize>,
    /// What an instance's base layer samples.
    pub base: &'a dyn Fn(Index) -> Mix,
}

pub(crate) struct Posed {
    index: Index,
    ahead: f64,
    base: Mix,
    /// In the world.
    pub placement: DAffine3,
    corrections: Corrections,
}

impl Crowd {
    /// Whether an instance, or any that it rides on, has goals that show now.
    #[inline(always)]
    pub(super) fn rests_on_goals(&self, index: Index) -> bool {
        self.peaks.goals > 0 && self.down_from(index).any(|it| self.shows_goals(it, 0.0))
    }

    pub(crate) fn posed(&self, index: Index, viewpoint: Viewpoint<'_>) -> Posed {
        let chain = SmallVec::<[Index; 16]>::from_iter(self.down_from(index));
        let mut host: Option<Posed> = None;
        for &member in chain.iter().rev() {
            let placement = match &host {
                Some(host) => self.placement_on(host, member),
                None => self.with_placement_ahead(member, viewpoint.ahead, |placement| *placement),
            };
            let (ahead, base) = (viewpoint.ahead, (viewpoint.base)(member));
            let mut posed =
                Posed { index: member, ahead, base, placement, corrections: Corrections::new() };
            if let Some(level) = viewpoint.level {
                self.meet_goals(&mut posed, host.as_ref(), level);
            }
            host = Some(posed);
        }
        host.expect("a chain has an instance")
    }

    pub(crate) fn posed_animation<'a>(
        &'a self,
        posed: &'a Posed,
    ) -> Animation<
        'a,
        impl Iterator<Item = UpperLayer<'a>> + Clone,
        impl Iterator<Item = (u32, &'a Override)> + Clone,
    > {
        Animation {
            corrections: &posed.corrections,
            ..self.animation(posed.index, &posed.base, posed.ahead)
        }
    }

    /// Where a rider is in the world.
    pub(crate) fn placement_on(&self, host: &Posed, rider: Index) -> DAffine3 {
        let socket = self.socket_of(rider);
        host.placement * self.posed_animation(host).socket(socket) * self.placements[rider]
    }

    /// Where a pin is in the world.
    pub(crate) fn pinned_point(
        &self,
        host: &Posed,
        bone: usize,
        point: [f32; 3],
        level: usize,
    ) -> DVec3 {
        let (kept, point) = self.lod_of(host.index, level).hold(bone, point);
        let kept =
            kept.map_or(DAffine3::IDENTITY, |bone| self.posed_animation(host).aligned_bone(bone));
        (host.placement * kept).transform_point3(point)
    }

    #[inline(always)]
    pub(crate) fn lod_of(&self, index: Index, level: usize) -> &Lod {
        self.rigs[self.rig_of(index)].lod(level)
    }

    fn meet_goals(&self, posed: &mut Posed, host: Option<&Posed>, level: usize) {
        let Posed { index, ahead, placement, ref base, ref mut corrections } = *posed;
        let lod = self.lod_of(index, level);
        let pose = &mut Correcting {
            animation: self.animation(index, base, ahead),
            placement,
            corrections,
        };
        let from_origin = |point: DVec3| Vector::from(point - placement.translation);

        if let Some((legs, stance)) =
            self.legs_and_stance(index).filter(|(legs, _)| lod.keeps_all(&legs.shared.bones))
        {
            let age = self.age_of_stances(ahead);
            let goal = FootIkGoal {
                applies: 1.0,
                shift: vector(stance.shift(age)),
                pitch: stance.pitch(legs).map(quat),
            };
            solve::stand(pose, legs.shared.hips, &legs.shared.bones, &goal, |foot| {
                let (shift, tilt) = stance.foot(foot, age);
                FootGoal { shift: vector(shift), tilt: quat(tilt) }
            });
        }
        for LookAtSample { neck, target, weight } in self.glances(index, ahead) {
            let neck = self.neck(neck);
            if lod.keeps(neck.head()) {
                solve::look(pose, neck, &GazeGoal { target: from_origin(wide(target)), weight });
            }
        }
        for (limb, reach) in self.reaching(index).filter(|(limb, _)| lod.keeps(limb.tip)) {
            let Reach { point, pin, pole, weight, softness } = reach;
            let pinned = pin
                .zip(host)
                .map(|((_, bone), host)| self.pinned_point(host, bone.index(), point, level));
            let target = from_origin(pinned.unwrap_or(wide(point)));
            solve::reach(
                pose,
                limb,
                &ReachGoal { target, pole: wide(pole).into(), weight, softness },
            );
        }
    }
}

fn vector(narrow: Vec4) -> Vector<f64> {
    narrow.truncate().as_dvec3().into()
}

fn quat(narrow: glam::Quat) -> Quat<f64> {
    Quat { axis: vector(narrow.into()), w: narrow.w.into() }
}
