//! From a crowd's goals to a block's input.

use glam::Vec3;

use super::gather::Gatherer;
use crate::character::Lod;
use crate::crowd::{LookAtSample, Viewpoint};
use crate::pose::kernel::{FootIkInput, GazeInput, GoalsInput, MAX_LANES, PinTargets, ReachInput};
use crate::support::store::Index;
use crate::{Affine, BoneId};

impl Gatherer<'_> {
    /// Adds the goals of `members`, who are one part of a block, and says which of their bones their
    /// riders hold. `pin_targets` has those of the parts before.
    pub(super) fn goals(
        &self,
        members: &[Index],
        level: usize,
        pin_targets: &mut PinTargets,
        input: &mut GoalsInput,
    ) {
        let (crowd, lod) = (self.crowd(), self.crowd().lod_of(members[0], level));
        self.stances(members, lod, &mut input.stance);
        self.gazes(members, lod, &mut input.gazes);
        input.has_placements = self.model_space;
        for (lane, &member) in members.iter().enumerate() {
            if self.model_space {
                if crowd.has_goals(member) {
                    self.place_and_reach(member, lane, level, input);
                }
                continue;
            }
            if !crowd.is_alone(member) {
                self.offer_grips(member, members[0], level, pin_targets, input);
            }
            let pin =
                |bone, point| self.gripped_pin(members[0], lane, (bone, point), level, pin_targets);
            self.reaches(member, lane, lod, pin, &mut input.reaches);
        }
    }

    fn stances(&self, members: &[Index], lod: &Lod, input: &mut FootIkInput) {
        let crowd = self.crowd();
        let Some((legs, _)) = members.iter().find_map(|&it| crowd.legs_and_stance(it)) else {
            return;
        };
        let bones = &legs.shared.bones;
        if !lod.keeps_all(bones) {
            return;
        }
        input.hips = legs.shared.hips;
        input.legs.extend(bones.iter().copied());
        input.pitches = legs.can_pitch();
        input.shift = Default::default();
        let age = crowd.age_of_stances(self.ahead);
        for (lane, &member) in (0..MAX_LANES).zip(members) {
            let Some(stance) = crowd.stance(member) else { continue };
            input.shift[lane] = stance.shift(age).into();
            if let Some(pitch) = stance.pitch(legs) {
                input.pitch[lane] = pitch.into();
            }
            for (number, [shifts, tilts]) in input.feet[..bones.len()].iter_mut().enumerate() {
                let (shift, tilt) = stance.foot(number, age);
                shifts[lane] = shift.into();
                tilts[lane] = tilt.into();
            }
        }
    }

    fn gazes(&self, members: &[Index], lod: &Lod, inputs: &mut Vec<GazeInput>) {
        let crowd = self.crowd();
        for (lane, &member) in (0..MAX_LANES).zip(members) {
            for LookAtSample { neck: name, target: [x, y, z], weight } in
                crowd.glances(member, self.ahead)
            {
                let new =
                    || GazeInput { neck: *crowd.neck(name), name, target: Default::default() };
                let input = entry(inputs, |it| it.name == name, new, |it| it.neck.rank);
                input.target[lane] = [x, y, z, weight as f32];
            }
        }
        inputs.retain(|input| lod.keeps(input.neck.head()));
    }

    /// `pin` finds a point on a bone of the member's host, in the world.
    #[inline(always)]
    fn reaches(
        &self,
        member: Index,
        lane: usize,
        lod: &Lod,
        pin: impl Fn(BoneId, [f32; 3]) -> Vec3,
        inputs: &mut Vec<ReachInput>,
    ) {
        for (&limb, reach) in self.crowd().reaching(member).filter(|(it, _)| lod.keeps(it.tip)) {
            let target = reach.pin.map_or(reach.point.into(), |(_, bone)| pin(bone, reach.point));
            let new = || ReachInput { limb, target: Default::default(), pole: Default::default() };
            let input = entry(inputs, |it| it.limb == limb, new, |it| it.limb.rank);
            input.target[lane] = target.extend(reach.weight as f32).into();
            input.pole[lane] = Vec3::from(reach.pole).extend(reach.softness as f32).into();
        }
    }

    /// In model space the kernel places nobody in the world, where goals are. So a rider's host is
    /// posed here.
    fn place_and_reach(&self, member: Index, lane: usize, level: usize, input: &mut GoalsInput) {
        let (crowd, base) = (self.crowd(), |member| self.base_mix(member, level));
        let viewpoint = Viewpoint { ahead: self.ahead, level: Some(level), base: &base };
        let host = crowd.host_of(member).map(|host| crowd.posed(host, viewpoint));
        input.placements[lane] = match &host {
            Some(host) => Affine::narrow(&crowd.placement_on(host, member)),
            None => self.placement(member),
        };
        let pin = |bone: BoneId, point| {
            let host = host.as_ref().expect("a pin ends when its rider leaves");
            crowd.pinned_point(host, bone.index(), point, level).as_vec3()
        };
        self.reaches(member, lane, crowd.lod_of(member, level), pin, &mut input.reaches);
    }

    /// Asks the kernel for each bone of `host` that a rider holds. `part` is its part's first member.
    #[inline(never)]
    fn offer_grips(
        &self,
        host: Index,
        part: Index,
        level: usize,
        pin_targets: &mut PinTargets,
        input: &mut GoalsInput,
    ) {
        let crowd = self.crowd();
        let reaches = crowd.riders_of(host).flat_map(|rider| crowd.reaching(rider));
        for (_, bone) in reaches.filter_map(|(_, reach)| reach.pin) {
            let (kept, _) = crowd.lod_of(host, level).hold(bone.index(), [0.0; 3]);
            if let Some(place) = pin_targets.add(part, kept) {
                input.pin_targets.push((kept.map(|bone| bone as u32), place));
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
        pin_targets: &PinTargets,
    ) -> Vec3 {
        let hosts = self.crowd().host_of(part).expect("a pin ends when its rider leaves");
        let (kept, point) = self.crowd().lod_of(hosts, level).hold(bone.index(), point);
        pin_targets.read(hosts, kept, lane).widen().transform_point3(point).as_vec3()
    }
}

/// The input that `is_wanted`, which is added if need be. They stay in order of `rank`, so each lane's
/// goals apply in its own order whatever its neighbours have.
#[inline(always)]
fn entry<T>(
    inputs: &mut Vec<T>,
    is_wanted: impl Fn(&T) -> bool,
    new: impl FnOnce() -> T,
    rank: impl Fn(&T) -> u32,
) -> &mut T {
    let place = inputs.iter().position(is_wanted).unwrap_or_else(|| {
        let new = new();
        let place = inputs.partition_point(|it| rank(it) <= rank(&new));
        inputs.insert(place, new);
        place
    });
    &mut inputs[place]
}
