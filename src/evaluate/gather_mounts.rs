//! Bone queries on mounts as they are drawn, for views that pose riders apart from their mounts.

use std::fmt;

use rustc_hash::FxHashMap;

use super::gather::Gatherer;
use super::gather_goals::GoalGatherer;
use crate::Affine;
use crate::crowd::MountPoses;
use crate::pose::batching::BatchedQuery;
use crate::pose::kernel::GoalsInput;
use crate::pose::model::Wanted;
use crate::pose::query::{Lanes, MountPose, WorldPose};
use crate::pose::reaches::Target;
use crate::pose::rig::Socket;
use crate::pose::solve::TipGoal;
use crate::support::digest::Digest;
use crate::support::math::Doubles;
use crate::support::store::Index;

/// By LOD, the mounts that have been posed for riders that are too deep for lanes. It holds for one frame.
#[derive(Default)]
pub(super) struct DeepMounts(FxHashMap<usize, MountPoses<f64>>);

impl DeepMounts {
    pub fn clear(&mut self) {
        self.0.clear();
    }
}

impl fmt::Debug for DeepMounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeepMounts").finish_non_exhaustive()
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct SocketRequest {
    pub host: Index,
    pub socket: Socket,
    pub lod: usize,
}

impl Gatherer<'_> {
    /// Sets each of `found` to the socket of the same request, in its host's model space.
    pub fn find_sockets(
        &self,
        requests: &[SocketRequest],
        found: &mut [Affine],
        deep: &mut DeepMounts,
    ) {
        Sockets { gatherer: self, requests, found, deep }.run(self.kernel, requests.len());
    }

    /// Goals are in the world, but in model space the kernel places nobody. So this adds the
    /// placements and the reaches of some `lanes` of `members`.
    #[inline(never)]
    pub fn place_and_reach(
        &self,
        members: &[Index],
        lanes: &[usize],
        lod: usize,
        input: &mut GoalsInput,
        deep: &mut DeepMounts,
    ) {
        Placements { gatherer: self, members, lanes, lod, input, deep }
            .run(self.kernel, lanes.len());
    }

    fn mount_pose_of<R: Doubles>(
        &self,
        zero: R,
        riders: &[Index],
        lod: usize,
    ) -> Option<MountPose<R>> {
        self.crowd.mount_pose_of(zero, riders, &|it| self.drawn_inputs(it, lod), None)
    }

    fn deep_mount_pose_of(
        &self,
        rider: Index,
        lod: usize,
        deep: &mut DeepMounts,
    ) -> Option<MountPose<f64>> {
        self.crowd.mounts.host_of(rider)?;
        let known = Some(deep.0.entry(lod).or_default());
        self.crowd.mount_pose_of(0.0, &[rider], &|it| self.drawn_inputs(it, lod), known)
    }
}

struct Sockets<'a> {
    gatherer: &'a Gatherer<'a>,
    requests: &'a [SocketRequest],
    found: &'a mut [Affine],
    deep: &'a mut DeepMounts,
}

impl BatchedQuery for Sockets<'_> {
    fn shape(&self, entry: usize) -> Option<Digest> {
        let (SocketRequest { host, socket, lod }, crowd) =
            (self.requests[entry], self.gatherer.crowd);
        let shape = match self.gatherer.inputs(host, lod).shows_goals() {
            true => crowd.query_shape(host, self.gatherer.options(lod))?.and(lod as u64),
            false => Digest::default(),
        };
        Some(shape.and(crowd.registry.baked(host).fingerprint).and(socket.to_bits()))
    }

    fn answer<R: Doubles>(&mut self, zero: R, entries: &[usize]) {
        let SocketRequest { host, socket, lod } = self.requests[entries[0]];
        let hosts = || Lanes::from_iter(entries.iter().map(|&entry| self.requests[entry].host));
        let inputs = self.gatherer.inputs(host, lod);
        let is_moved = inputs.shows_goals() && inputs.goals_move(socket.bone as usize);
        let mount = is_moved.then(|| self.gatherer.mount_pose_of(zero, &hosts(), lod)).flatten();
        self.answer_on(zero, entries, mount.as_ref());
    }

    fn answer_alone(&mut self, entry: usize) {
        let SocketRequest { host, lod, .. } = self.requests[entry];
        let mount = self.gatherer.deep_mount_pose_of(host, lod, self.deep);
        self.answer_on(0.0, &[entry], mount.as_ref());
    }
}

impl Sockets<'_> {
    #[inline(never)]
    fn answer_on<R: Doubles>(&mut self, zero: R, entries: &[usize], mount: Option<&MountPose<R>>) {
        let (socket, mut lanes) = (self.requests[entries[0]].socket, Lanes::new());
        for SocketRequest { host, lod, .. } in entries.iter().map(|&entry| self.requests[entry]) {
            lanes.push(self.gatherer.drawn_inputs(host, lod));
        }
        WorldPose::with(zero, &lanes, mount, Wanted::Bones(&[socket.bone as usize]), |pose| {
            let matrix = pose.model.socket(socket);
            for (lane, &entry) in entries.iter().enumerate() {
                self.found[entry] = Affine::narrow(&matrix.lane(lane));
            }
        });
    }
}

struct Placements<'a> {
    gatherer: &'a Gatherer<'a>,
    members: &'a [Index],
    lanes: &'a [usize],
    lod: usize,
    input: &'a mut GoalsInput,
    deep: &'a mut DeepMounts,
}

impl BatchedQuery for Placements<'_> {
    fn shape(&self, entry: usize) -> Option<Digest> {
        let (member, crowd) = (self.members[self.lanes[entry]], self.gatherer.crowd);
        // One that is on the ground has nothing to compute.
        crowd.mounts.host_of(member)?;
        crowd.query_shape(member, self.gatherer.options(self.lod))
    }

    fn answer<R: Doubles>(&mut self, zero: R, entries: &[usize]) {
        let riders = Lanes::from_iter(entries.iter().map(|&entry| self.members[self.lanes[entry]]));
        self.answer_on(entries, self.gatherer.mount_pose_of(zero, &riders, self.lod).as_ref());
    }

    fn answer_alone(&mut self, entry: usize) {
        let member = self.members[self.lanes[entry]];
        let mount = self.gatherer.deep_mount_pose_of(member, self.lod, self.deep);
        self.answer_on(&[entry], mount.as_ref());
    }
}

impl Placements<'_> {
    #[inline(never)]
    fn answer_on<R: Doubles>(&mut self, entries: &[usize], mount: Option<&MountPose<R>>) {
        for (number, lane) in entries.iter().map(|&entry| self.lanes[entry]).enumerate() {
            let inputs = self.gatherer.inputs(self.members[lane], self.lod);
            let local = inputs.local_placement();
            let placement = mount.map_or(local, |it| it.socket.lane(number) * local);
            self.input.placements[lane] = Affine::narrow(&placement);
            GoalGatherer { lane, input: self.input }.add_reaches(&inputs, |reach, _| {
                let mount = mount.expect("a pin ends when its rider leaves");
                let TipGoal { point, axes } = mount.pin_of(&reach.limb);
                Target::of_axes(point.lane(number), axes.map(|it| it.lane(number)))
            });
        }
    }
}
