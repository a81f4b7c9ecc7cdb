//! From a crowd's goals to a block's input.

use glam::{DVec3, Vec3, Vec4};

use super::gather::Gatherer;
use crate::crowd::{Posed, Viewpoint};
use crate::kernel::{GazeInput, GoalsInput, Grips, ReachInput, StanceInput};
use crate::store::Index;
use crate::{Affine, BoneId};

impl Gatherer<'_> {
    /// Adds the goals of `members`, who are one part of a block, and says which of their bones their
    /// riders hold. `grips` has those of the parts before.
    pub(super) fn goals(
        &self,
        members: &[Index],
        level: usize,
        grips: &mut Grips,
        input: &mut GoalsInput,
    ) {
        let (crowd, ahead) = (self.crowd(), self.ahead);
        let detail = crowd.detail_of(members[0], level);
        let base = |member| self.base_mix(member, level);
        let viewpoint = Viewpoint { ahead, level: Some(level), base: &base };
        input.has_placements = self.model_space;

        for (lane, &member) in members.iter().enumerate() {
            if !self.model_space && !crowd.is_alone(member) {
                self.offer_grips(member, members[0], level, grips, input);
            }
            if !crowd.has_goals(member) {
                continue;
            }
            // In model space nobody is placed in the world, where goals are.
            let host = crowd
                .host_of(member)
                .filter(|_| self.model_space)
                .map(|host| crowd.posed(host, viewpoint));
            if self.model_space {
                let seated =
                    host.as_ref().map(|host| Affine::narrow(&crowd.placement_on(host, member)));
                input.placements[lane] = seated.unwrap_or_else(|| self.placement(member));
            }
            self.stance(member, lane, level, &mut input.stance);

            for (neck, [x, y, z], weight) in
                crowd.gazes(member, ahead).filter(|it| detail.keeps(it.0.head()))
            {
                let new = || GazeInput { neck: *neck, target: Default::default() };
                let gaze = entry(
                    &mut input.gazes,
                    |it| (it.neck.rank.cmp(&neck.rank), it.neck == *neck),
                    new,
                );
                gaze.target[lane] = [x, y, z, weight as f32];
            }
            for (limb, reach) in crowd.reaches(member).filter(|(limb, _)| detail.keeps(limb.tip)) {
                let pin = reach.pin.map(|(_, bone)| match &host {
                    Some(host) => self.pin_on(host, bone, reach.point, level),
                    None => self.gripped_pin(members[0], lane, (bone, reach.point), level, grips),
                });
                let new = || ReachInput {
                    limb: *limb,
                    target: Default::default(),
                    pole: Default::default(),
                };
                let input = entry(
                    &mut input.reaches,
                    |it| (it.limb.rank.cmp(&limb.rank), it.limb == *limb),
                    new,
                );
                input.target[lane] =
                    pin.unwrap_or(reach.point.into()).extend(reach.weight as f32).into();
                input.pole[lane] = Vec3::from(reach.pole).extend(reach.softness as f32).into();
            }
        }
    }

    #[inline(always)]
    fn stance(&self, member: Index, lane: usize, level: usize, input: &mut StanceInput) {
        let Some((legs, stance)) = self.crowd().stance(member) else { return };
        if input.legs.is_empty() {
            if !self.crowd().detail_of(member, level).keeps_all(&legs.shared.bones) {
                return;
            }
            input.hips = legs.shared.hips;
            input.legs.clone_from(&legs.shared.bones);
            input.shift = Default::default();
        }
        let age = self.crowd().age_of_stances(self.ahead);
        input.shift[lane] = (stance.shift(age) + Vec4::W).into();
        input.pitch[lane] = stance.pitch.into();
        for (number, [shifts, tilts]) in input.feet[..input.legs.len()].iter_mut().enumerate() {
            let (shift, tilt) = stance.foot(number, age);
            shifts[lane] = shift.into();
            tilts[lane] = tilt.into();
        }
    }

    /// Asks the kernel for each bone of `host` that a rider holds. `part` is its part's first member.
    #[inline(never)]
    fn offer_grips(
        &self,
        host: Index,
        part: Index,
        level: usize,
        grips: &mut Grips,
        input: &mut GoalsInput,
    ) {
        let crowd = self.crowd();
        let reaches = crowd.riders_of(host).flat_map(|rider| crowd.reaches(rider));
        for (_, bone) in reaches.filter_map(|(_, reach)| reach.pin) {
            let (kept, _) = crowd.detail_of(host, level).hold(bone.index(), [0.0; 3]);
            if let Some(place) = grips.add(part, kept) {
                input.grips.push((kept.map(|bone| bone as u32), place));
            }
        }
    }

    /// Where a pin is in the world, from the bone that the kernel has left.
    fn gripped_pin(
        &self,
        part: Index,
        lane: usize,
        (bone, point): (BoneId, [f32; 3]),
        level: usize,
        grips: &Grips,
    ) -> Vec3 {
        let hosts = self.crowd().host_of(part).expect("a pin ends when its rider leaves");
        let (kept, point) = self.crowd().detail_of(hosts, level).hold(bone.index(), point);
        grips.read(hosts, kept, lane).widen().transform_point3(point).as_vec3()
    }

    fn pin_on(&self, host: &Posed, bone: BoneId, point: [f32; 3], level: usize) -> Vec3 {
        DVec3::as_vec3(self.crowd().pinned_point(host, bone.index(), point, level))
    }
}

/// The input that `compare` says is the same, which is added if need be. They stay in the order that
/// it gives, so each lane's goals apply in its own order whatever its neighbours have.
#[inline(always)]
fn entry<T>(
    inputs: &mut Vec<T>,
    compare: impl Fn(&T) -> (std::cmp::Ordering, bool),
    new: impl FnOnce() -> T,
) -> &mut T {
    let place = inputs.iter().position(|it| compare(it).1).unwrap_or_else(|| {
        let place = inputs.partition_point(|it| compare(it).0.is_le());
        inputs.insert(place, new());
        place
    });
    &mut inputs[place]
}
