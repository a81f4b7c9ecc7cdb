//! Culling a few instances, choosing their LODs and poses, and placing riders on their mounts as
//! those are drawn.
//!
//! Each of these is a long chain of steps, and in a short loop of its own several run at once. So a
//! strip goes through them in turn: first for the instances on the ground, then for their riders, and so on.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use glam::Affine3A;
use rustc_hash::FxHashMap;

use crate::crowd::GroupBounds;
use crate::evaluate::View;
use crate::evaluate::gather::Gatherer;
use crate::support::digest::Digest;
use crate::support::store::{Index, grow};

pub(super) const STRIP_LEN: usize = 64;
/// From this many mounts above the ground, every instance is remembered, so that a deep chain is
/// walked only once. Nearer the ground, it is quicker to place one again than to find it.
const DEEP: u32 = 3;
/// So is an instance that carries more than this, since bounding it takes longer.
const MAX_FORGOTTEN_PARTS: usize = 8;

/// All that a scan reads.
pub(super) struct Scan<'a> {
    pub view: &'a View<'a>,
    pub gatherer: &'a Gatherer<'a>,
    pub lods: &'a [AtomicU8],
    pub bounds: GroupBounds<'a>,
}

/// An instance of the strip, or a mount that one of them needs.
#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    pub index: Index,
    pub lod: u32,
    pub digest: Option<Digest>,
    /// Its mount's node, or its own if it has none.
    mount: u32,
    depth: u32,
    pub is_placed: bool,
    pub is_drawn: bool,
    is_culled: bool,
}

#[derive(Debug, Default)]
pub(super) struct Strip {
    /// Mounts come before their riders.
    pub nodes: Vec<Node>,
    /// For each node that is placed, where it is in the world.
    pub placements: Vec<Affine3A>,
    /// The nodes that are yet to be worked out, by depth.
    levels: Vec<Vec<u32>>,
    /// By the low byte of a mount's index, the last node that had it.
    recent: Vec<u32>,
    remembered: FxHashMap<Index, (Node, Affine3A)>,
    to_remember: Vec<u32>,
    /// The sockets of shared poses, in model space.
    sockets: FxHashMap<Digest, Affine3A>,
    /// The mounts that are yet to be added, each riding the next.
    chain: Vec<Index>,
}

impl Scan<'_> {
    /// The LOD that the host's own function gives, or else 0.
    #[inline(always)]
    fn asked_lod(&self, index: Index) -> u32 {
        let crowd = self.gatherer.crowd;
        self.view.lod_of(crowd, index, || crowd.registry.baked(index).lods.len()) as u32
    }

    #[inline(always)]
    fn lod(&self, index: Index, placement: &Affine3A, of_mount: u32) -> u32 {
        let Some(camera) = self.view.lod_camera() else { return self.asked_lod(index) };
        let size = self.gatherer.crowd.registry.baked(index).size;
        // One bone with no mesh gives no clue to what the host draws on it.
        if size.length == 0.0 {
            return of_mount;
        }
        // Threads that place the same mount choose alike, since a second choice changes nothing.
        let before = &self.lods[index.get()];
        let lod = camera.lod(placement, size, before.load(Relaxed));
        before.store(lod, Relaxed);
        lod.into()
    }
}

impl Strip {
    /// Forgets what earlier strips found.
    pub fn clear(&mut self) {
        self.remembered.clear();
        self.sockets.clear();
        grow(&mut self.recent, 1 << u8::BITS);
        grow(&mut self.levels, 1);
    }

    /// Leaves a node for each of `members`, in order, and others between them that are not drawn.
    pub fn scan(&mut self, members: &[Index], scan: &mut Scan<'_>) {
        self.add_nodes(members, scan);
        for depth in 0..self.levels.len() {
            if self.levels[depth].is_empty() {
                continue;
            }
            if depth == 0 { self.place_roots(scan) } else { self.place_riders(depth, scan) }
            self.find_digests(depth, scan.gatherer);
            self.levels[depth].clear();
        }
        self.levels.truncate(STRIP_LEN);
        for number in self.to_remember.drain(..).map(|it| it as usize) {
            let node = Node { is_drawn: false, ..self.nodes[number] };
            self.remembered.insert(node.index, (node, self.placements[number]));
        }
    }

    #[inline(never)]
    fn add_nodes(&mut self, members: &[Index], scan: &Scan<'_>) {
        let (crowd, has_camera) = (scan.gatherer.crowd, scan.view.camera.is_some());
        self.nodes.clear();
        for &index in members {
            if crowd.mounts.is_alone(index) || (scan.view.model_space && !has_camera) {
                self.add(index, None, has_camera);
            } else {
                let mount = crowd.mounts.host_of(index).map(|host| self.node_of(host, scan));
                self.add_mounted(index, mount, scan);
            }
        }
        grow(&mut self.placements, self.nodes.len());
    }

    #[inline(always)]
    fn add(&mut self, index: Index, mount: Option<u32>, is_placed: bool) -> u32 {
        let number = self.nodes.len() as u32;
        let depth = mount.map_or(0, |mount| self.nodes[mount as usize].depth + 1);
        grow(&mut self.levels, depth as usize + 1);
        self.levels[depth as usize].push(number);
        let mount = mount.unwrap_or(number);
        self.nodes.push(Node { index, lod: 0, digest: None, mount, depth, is_placed, is_drawn: true, is_culled: false });
        number
    }

    #[inline(always)]
    fn add_mounted(&mut self, index: Index, mount: Option<u32>, scan: &Scan<'_>) -> u32 {
        let number = self.add(index, mount, true);
        let parts = scan.gatherer.crowd.registry.rig(index).size.parts;
        if parts > 1 {
            self.recent[usize::from(index.get() as u8)] = number;
            if self.nodes[number as usize].depth >= DEEP || parts > MAX_FORGOTTEN_PARTS {
                self.to_remember.push(number);
            }
        }
        number
    }

    #[inline(always)]
    fn node_of(&mut self, mount: Index, scan: &Scan<'_>) -> u32 {
        self.find(mount).unwrap_or_else(|| self.add_mounts(mount, scan))
    }

    #[inline(always)]
    fn find(&self, mount: Index) -> Option<u32> {
        let number = self.recent[usize::from(mount.get() as u8)];
        self.nodes.get(number as usize).filter(|node| node.index == mount).map(|_| number)
    }

    /// Adds a mount that the strip lacks, after those beneath it.
    #[inline(never)]
    fn add_mounts(&mut self, top: Index, scan: &Scan<'_>) -> u32 {
        let mut mount = None;
        for index in scan.gatherer.crowd.mounts.down_from(top) {
            mount = self.find(index).or_else(|| self.recall(index));
            if mount.is_some() {
                break;
            }
            self.chain.push(index);
        }
        while let Some(index) = self.chain.pop() {
            let number = self.add_mounted(index, mount, scan);
            self.nodes[number as usize].is_drawn = false;
            mount = Some(number);
        }
        mount.expect("`top` was found or added")
    }

    /// Adds a mount that an earlier strip has worked out.
    fn recall(&mut self, mount: Index) -> Option<u32> {
        let (&(node, placement), number) = (self.remembered.get(&mount)?, self.nodes.len());
        self.nodes.push(Node { depth: node.depth.min(DEEP), ..node });
        grow(&mut self.placements, number + 1);
        self.placements[number] = placement;
        self.recent[usize::from(mount.get() as u8)] = number as u32;
        Some(number as u32)
    }

    #[inline(never)]
    fn place_roots(&mut self, scan: &mut Scan<'_>) {
        let gatherer = scan.gatherer;
        for &number in &self.levels[0] {
            let node = &mut self.nodes[number as usize];
            if !node.is_placed {
                node.lod = scan.asked_lod(node.index);
                continue;
            }
            gatherer.crowd.prefetch_placement(upcoming(node.index));
            let mut placement = gatherer.placement_now(node.index);
            node.lod = scan.lod(node.index, &placement, 0);
            if gatherer.looks_ahead() {
                placement = gatherer.placement(node.index, || node.lod as usize).into();
            }
            self.placements[number as usize] = placement;
            // Most of those in view are settled by their origins, with no need for bounds.
            node.is_culled = scan.view.camera.is_some_and(|camera| {
                !camera.sees_within(placement.translation, 0.0)
                    && !camera.sees(scan.bounds.sphere_at(node.index, &placement.as_daffine3()))
            });
        }
    }

    #[inline(never)]
    fn place_riders(&mut self, depth: usize, scan: &Scan<'_>) {
        let gatherer = scan.gatherer;
        for number in self.levels[depth].iter().map(|&it| it as usize) {
            let Node { index, mount: mount_number, .. } = self.nodes[number];
            let mount = self.nodes[mount_number as usize];
            if mount.is_culled {
                self.nodes[number].is_culled = true;
                continue;
            }
            let socket = gatherer.crowd.mounts.socket_of(index);
            let key = mount.digest.map(|digest| digest.and(socket.to_bits()));
            let socket = key.and_then(|key| self.sockets.get(&key).copied()).unwrap_or_else(|| {
                let posed = gatherer.socket(mount.index, socket, mount.lod as usize);
                key.map(|key| self.sockets.insert(key, posed));
                posed
            });
            gatherer.crowd.prefetch_placement(upcoming(index));
            let offset = gatherer.placement_now(index);
            let placement = self.placements[mount_number as usize] * socket * offset;
            self.placements[number] = placement;
            self.nodes[number].lod = scan.lod(index, &placement, mount.lod);
        }
    }

    #[inline(never)]
    fn find_digests(&mut self, depth: usize, gatherer: &Gatherer<'_>) {
        for &number in &self.levels[depth] {
            let node = &mut self.nodes[number as usize];
            if node.is_culled {
                node.is_drawn = false;
            } else {
                gatherer.crowd.prefetch_playback(upcoming(node.index));
                node.digest = gatherer.digest(node.index, node.lod as usize);
            }
        }
    }
}

/// Most views list instances by index, and groups that are spawned together lie together. So this is
/// likely to have the same place in the next strip.
#[inline(always)]
fn upcoming(index: Index) -> Index {
    index.saturating_add(STRIP_LEN as u32)
}
