//! Placing riders on their mounts' shared poses, so that they stay on the saddle as it is drawn.

use glam::Affine3A;
use rustc_hash::FxHashMap;

use crate::Affine;
use crate::evaluate::View;
use crate::evaluate::gather::Gatherer;
use crate::pose::rig::Socket;
use crate::pose::rounding::RoundedPose;
use crate::support::store::Index;

/// A placement this many mounts from the ground is kept, so that a deep chain is walked only once.
/// Nearer the ground, it is quicker to work one out again than to find it.
const MIN_CACHED_DEPTH: usize = 3;

#[derive(Debug, Default)]
pub(super) struct Riders {
    /// The sockets of shared poses in model space, by character.
    sockets: FxHashMap<(u64, RoundedPose, Socket), Affine3A>,
    deep: FxHashMap<Index, Affine3A>,
    /// The instances that have yet to be placed, each riding the next.
    chain: Vec<Index>,
}

impl Riders {
    pub fn clear(&mut self) {
        self.sockets.clear();
        self.deep.clear();
    }

    /// `known` is any instance with its pose.
    #[inline(never)]
    pub fn locate(
        &mut self,
        rider: Index,
        known: Option<(Index, &RoundedPose)>,
        view: &View<'_>,
        gatherer: Gatherer<'_>,
    ) -> Affine {
        let crowd = gatherer.crowd;
        let lod = |member| view.lod_of(crowd, member, || crowd.registry.baked(member).lods.len());
        let mut host = rider;
        let (mut placement, mut depth) = loop {
            if let Some(&placed) = self.deep.get(&host) {
                break (placed, MIN_CACHED_DEPTH);
            }
            let Some(below) = crowd.mounts.host_of(host) else {
                break (gatherer.placement(host, || lod(host)).into(), 0);
            };
            self.chain.push(host);
            host = below;
        };
        while let Some(member) = self.chain.pop() {
            let pose = match known {
                Some((index, pose)) if index == host => *pose,
                _ => gatherer.rounded_pose(host, lod(host)),
            };
            let socket =
                self.socket(host, pose, crowd.mounts.socket_of(member), lod(host), gatherer);
            placement =
                placement * socket * Affine3A::from(gatherer.placement(member, || lod(member)));
            depth += 1;
            if depth >= MIN_CACHED_DEPTH {
                self.deep.insert(member, placement);
            }
            host = member;
        }
        placement.into()
    }

    #[inline(always)]
    fn socket(
        &mut self,
        host: Index,
        pose: RoundedPose,
        socket: Socket,
        lod: usize,
        gatherer: Gatherer<'_>,
    ) -> Affine3A {
        let key = (gatherer.crowd.registry.baked(host).fingerprint, pose, socket);
        if let Some(&known) = self.sockets.get(&key) {
            return known;
        }
        let posed = Affine::narrow(&gatherer.socket(host, socket, lod)).into();
        if pose.can_be_shared() {
            self.sockets.insert(key, posed);
        }
        posed
    }
}
