//! Bone queries on mounts as they are drawn, for views that pose riders apart from their mounts.

use super::gather::Gatherer;
use super::gather_goals::GoalGatherer;
use crate::Affine;
use crate::pose::batching::BatchedQuery;
use crate::pose::kernel::GoalsInput;
use crate::pose::query::{Lanes, MountPose, WorldPose};
use crate::pose::rig::Socket;
use crate::support::digest::Digest;
use crate::support::math::Doubles;
use crate::support::store::Index;

#[derive(Clone, Copy, Debug)]
pub(super) struct SocketRequest {
    pub host: Index,
    pub socket: Socket,
    pub lod: usize,
}

impl Gatherer<'_> {
    /// Sets each of `found` to the socket of the same request, in its host's model space.
    pub fn find_sockets(&self, requests: &[SocketRequest], found: &mut [Affine]) {
        Sockets { gatherer: self, requests, found }.run(self.kernel, requests.len());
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
    ) {
        Placements { gatherer: self, members, lanes, lod, input }.run(self.kernel, lanes.len());
    }

    fn mount_pose_of<R: Doubles>(
        &self,
        zero: R,
        riders: &[Index],
        lod: usize,
    ) -> Option<MountPose<R>> {
        self.crowd.mount_pose_of(zero, riders, &|it| self.drawn_inputs(it, lod), None)
    }
}

struct Sockets<'a> {
    gatherer: &'a Gatherer<'a>,
    requests: &'a [SocketRequest],
    found: &'a mut [Affine],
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

    #[inline(never)]
    fn answer<R: Doubles>(&mut self, zero: R, entries: &[usize]) {
        let (mut hosts, mut lanes) = (Lanes::new(), Lanes::new());
        for SocketRequest { host, lod, .. } in entries.iter().map(|&entry| self.requests[entry]) {
            hosts.push(host);
            lanes.push(self.gatherer.drawn_inputs(host, lod));
        }
        let SocketRequest { socket, lod, .. } = self.requests[entries[0]];
        let bone = socket.bone as usize;
        let is_moved = lanes[0].shows_goals() && lanes[0].goals_move(bone);
        let mount = is_moved.then(|| self.gatherer.mount_pose_of(zero, &hosts, lod)).flatten();
        WorldPose::with(zero, &lanes, mount.as_ref(), Some(&[bone]), |pose| {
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
}

impl BatchedQuery for Placements<'_> {
    fn shape(&self, entry: usize) -> Option<Digest> {
        let (member, crowd) = (self.members[self.lanes[entry]], self.gatherer.crowd);
        // One that is on the ground has nothing to compute.
        crowd.mounts.host_of(member)?;
        crowd.query_shape(member, self.gatherer.options(self.lod))
    }

    #[inline(never)]
    fn answer<R: Doubles>(&mut self, zero: R, entries: &[usize]) {
        let riders = Lanes::from_iter(entries.iter().map(|&entry| self.members[self.lanes[entry]]));
        let mount = self.gatherer.mount_pose_of(zero, &riders, self.lod);
        for (number, &entry) in entries.iter().enumerate() {
            let (lane, inputs) =
                (self.lanes[entry], self.gatherer.inputs(riders[number], self.lod));
            let local = inputs.local_placement();
            let placement = mount.as_ref().map_or(local, |it| it.socket.lane(number) * local);
            self.input.placements[lane] = Affine::narrow(&placement);
            GoalGatherer { lane, input: self.input }.add_reaches(inputs.reaches, |reach, _| {
                let mount = mount.as_ref().expect("a pin ends when its rider leaves");
                mount.pin_of(&reach.limb).lane(number).as_vec3()
            });
        }
    }
}
