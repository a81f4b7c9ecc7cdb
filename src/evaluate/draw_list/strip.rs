//! Culling a few instances, and choosing their LODs and poses.
//!
//! Each of these is a long chain of steps, and in a short loop of its own several run at once. So a
//! strip goes through them in turn: for the instances on the ground, then for their riders, and so on.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;

use super::attachments::{Attachments, Rows};
use super::digester::Digester;
use crate::Affine;
use crate::character::Size;
use crate::crowd::GroupBounds;
use crate::evaluate::frustum::Sighting;
use crate::evaluate::gather::Gatherer;
use crate::evaluate::{Frustum, View};
use crate::pose::kernel::BATCH;
use crate::support::digest::Digest;
use crate::support::store::{Index, grow};

pub(super) const STRIP_LEN: usize = 64;
/// Most views list instances by index, and groups that are spawned together lie together. So an
/// instance this much later is likely to have the same place in a later strip.
const LOOK_AHEAD: u32 = 2 * STRIP_LEN as u32;
/// From this many mounts above the ground, every instance is remembered, so that a deep chain is
/// walked only once. Nearer the ground, it is quicker to work one out again than to find it.
const DEEP: u32 = 4;
/// Stands for no node, placement or attachment.
pub(super) const NONE: u32 = u32::MAX;

/// All that a scan reads.
pub(super) struct Scan<'a> {
    pub view: &'a View<'a>,
    pub gatherer: &'a Gatherer<'a>,
    pub lods: &'a [AtomicU8],
    pub bounds: GroupBounds<'a>,
    pub digester: Digester<'a>,
}

/// An instance of the strip, or a mount that one of them needs.
#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    pub index: Index,
    pub lod: u32,
    pub digest: Option<Digest>,
    /// Where its group's root is in the world, as an index into the strip's `placements`.
    pub placement: u32,
    /// Where it is from that root.
    pub attachment: u32,
    /// Its mount's node.
    mount: u32,
    /// The camera that chooses its group's LODs, and the root's distance from that in its own units.
    camera: u16,
    distance: f32,
    depth: u32,
    pub is_drawn: bool,
    is_culled: bool,
    is_placed: bool,
}

/// Each thread's strips follow one another in this.
#[derive(Debug, Default)]
pub(super) struct Strip {
    /// Mounts come before their riders.
    pub nodes: Vec<Node>,
    /// These two are for all the strips so far.
    pub placements: Vec<Rows>,
    pub attachments: Attachments,
    /// With several cameras, those that see each of the `placements`.
    pub seen_by: Vec<u64>,
    /// The nodes that are yet to be worked out: the roots, and the riders by depth.
    roots: Vec<u32>,
    riders: Vec<Vec<u32>>,
    /// For each of the roots, if there are cameras.
    root_placements: Vec<Affine>,
    sightings: Vec<Sighting>,
    /// By the low byte of an instance's index, the last node that had it.
    recent: Vec<u32>,
    deep: FxHashMap<Index, Node>,
    /// The mounts that are yet to be added, each riding the next.
    chain: Vec<Index>,
}

impl Scan<'_> {
    /// The LOD that the host's own function gives, or else 0.
    #[inline(always)]
    fn asked_lod(&self, index: Index) -> usize {
        let crowd = self.gatherer.crowd;
        self.view.lod_of(crowd, index, || crowd.registry.baked(index).lods.len())
    }

    /// Which of several cameras see a root, and the one that chooses its LODs.
    #[inline(never)]
    fn compare_cameras(
        &mut self,
        root: Index,
        sightings: &[Sighting],
        lane: usize,
    ) -> (u64, usize) {
        let reach = self.bounds.reach_in_world(root, sightings[0].scales[lane]);
        let own_reach = self.gatherer.crowd.registry.baked(root).size.reach;
        let (mut seen_by, mut finest) = (0, ((true, f32::INFINITY), 0));
        for (number, Sighting { gaps, distances, .. }) in sightings.iter().enumerate() {
            let is_hidden = gaps[lane] > reach;
            seen_by |= u64::from(!is_hidden) << number.min(63);
            let camera = self.view.lod_camera(number);
            let length = camera.map_or(0.0, |it| it.lod_length(own_reach, distances[lane]));
            if length < f32::INFINITY && (is_hidden, length) < finest.0 {
                finest = ((is_hidden, length), number);
            }
        }
        (seen_by, finest.1)
    }

    /// `size` takes the instance's own if that is enlarged, and gives one in the units of the node's
    /// distance. Until now, a rider's node has its mount's LOD.
    #[inline(always)]
    fn lod(&mut self, node: &Node, size: impl FnOnce(Option<Size>) -> Size) -> u32 {
        let &Node { index, camera, distance, lod: of_mount, .. } = node;
        let Some(camera) = self.view.lod_camera(camera.into()) else {
            return self.asked_lod(index) as u32;
        };
        let size = size(self.bounds.enlarged(index));
        // One bone with no mesh gives no clue to what the host draws on it.
        if size.inverse_length == f32::INFINITY {
            return of_mount;
        }
        // Threads that need the same mount choose alike, since a second choice changes nothing.
        let before = &self.lods[index.get()];
        let lod = camera.lod(size, distance, before.load(Relaxed).checked_sub(1));
        before.store(lod + 1, Relaxed);
        lod.into()
    }
}

impl Strip {
    /// Forgets what earlier strips found.
    pub fn clear(&mut self) {
        self.placements.clear();
        self.attachments.clear();
        self.seen_by.clear();
        self.deep.clear();
        grow(&mut self.recent, 1 << u8::BITS);
    }

    /// Leaves a node for each of `members`, in order, and others between them that are not drawn.
    pub fn scan(&mut self, members: &[Index], scan: &mut Scan<'_>) {
        self.add_nodes(members, scan);
        match scan.view.cameras {
            Some(cameras) => self.cull_roots(cameras, scan),
            None => self.place_carriers(scan),
        }
        find_digests(&mut self.nodes, &self.roots, scan);
        for depth in 0..self.riders.len() {
            self.attach_riders(depth, scan);
            find_digests(&mut self.nodes, &self.riders[depth], scan);
            for number in self.riders[depth].drain(..).filter(|_| depth >= DEEP as usize) {
                let node = self.nodes[number as usize];
                self.deep.insert(node.index, Node { depth: DEEP, is_drawn: false, ..node });
            }
        }
        self.riders.truncate(STRIP_LEN);
    }

    #[inline(never)]
    fn add_nodes(&mut self, members: &[Index], scan: &Scan<'_>) {
        self.nodes.clear();
        self.roots.clear();
        let mounts = &scan.gatherer.crowd.mounts;
        let ignores_mounts = scan.view.model_space && scan.view.cameras.is_none();
        for &index in members {
            let host = mounts.host_of(index).filter(|_| !ignores_mounts);
            let mount =
                host.map(|host| self.find(host).unwrap_or_else(|| self.add_mounts(host, scan)));
            self.add(index, mount, true);
        }
    }

    #[inline(always)]
    fn add(&mut self, index: Index, mount: Option<u32>, is_drawn: bool) -> u32 {
        let number = self.nodes.len() as u32;
        let depth = mount.map_or(0, |mount| {
            let Node { depth, is_placed, .. } = &mut self.nodes[mount as usize];
            *is_placed = true;
            grow(&mut self.riders, *depth as usize + 1);
            self.riders[*depth as usize].push(number);
            *depth + 1
        });
        if mount.is_none() {
            self.roots.push(number);
        }
        self.push(Node {
            index,
            lod: 0,
            digest: None,
            placement: NONE,
            attachment: NONE,
            mount: mount.unwrap_or(NONE),
            camera: 0,
            distance: 0.0,
            depth,
            is_drawn,
            is_culled: false,
            is_placed: false,
        })
    }

    #[inline(always)]
    fn push(&mut self, node: Node) -> u32 {
        let number = self.nodes.len() as u32;
        self.recent[usize::from(node.index.get() as u8)] = number;
        self.nodes.push(node);
        number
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
            mount = self.find(index).or_else(|| Some(self.push(*self.deep.get(&index)?)));
            if mount.is_some() {
                break;
            }
            self.chain.push(index);
        }
        while let Some(index) = self.chain.pop() {
            mount = Some(self.add(index, mount, false));
        }
        mount.expect("`top` was found or added")
    }

    /// The others' placements are read only when they are written out.
    #[inline(never)]
    fn place_carriers(&mut self, scan: &Scan<'_>) {
        for &number in &self.roots {
            let node = &mut self.nodes[number as usize];
            node.lod = scan.asked_lod(node.index) as u32;
            if node.is_placed {
                node.placement = self.placements.len() as u32;
                self.placements
                    .push(scan.gatherer.placement(node.index, || node.lod as usize).rows());
            }
        }
    }

    #[inline(never)]
    fn cull_roots(&mut self, cameras: &[Frustum], scan: &mut Scan<'_>) {
        let crowd = scan.gatherer.crowd;
        let len = self.roots.len().next_multiple_of(BATCH);
        grow(&mut self.root_placements, len);
        grow(&mut self.sightings, len / BATCH * cameras.len());
        for (placement, &number) in self.root_placements.iter_mut().zip(&self.roots) {
            let index = self.nodes[number as usize].index;
            *placement = scan.gatherer.placement(index, || scan.asked_lod(index));
        }
        let (kernel, placements) = (scan.gatherer.kernel, &self.root_placements[..len]);
        Frustum::sight(kernel, (cameras, scan.view.lod_camera), placements, &mut self.sightings);

        for (root, (&number, placement)) in self.roots.iter().zip(placements).enumerate() {
            let (node, lane) = (&mut self.nodes[number as usize], root % BATCH);
            let sightings = &self.sightings[root / BATCH * cameras.len()..][..cameras.len()];
            let camera = match sightings {
                [] => None,
                // Most of those in view are settled by their origins, with no need for bounds.
                [Sighting { gaps, scales, .. }] => {
                    let is_hidden = gaps[lane] > 0.0
                        && gaps[lane] > scan.bounds.reach_in_world(node.index, scales[lane]);
                    (!is_hidden).then_some(0)
                }
                _ => {
                    let (seen_by, camera) = scan.compare_cameras(node.index, sightings, lane);
                    (seen_by != 0).then_some(camera).inspect(|_| self.seen_by.push(seen_by))
                }
            };
            let Some(camera) = camera else {
                node.is_culled = true;
                node.is_drawn = false;
                continue;
            };
            node.camera = camera as u16;
            node.distance = sightings[camera].distances[lane];
            let size =
                |enlarged: Option<_>| enlarged.unwrap_or(crowd.registry.baked(node.index).size);
            node.lod = scan.lod(node, size);
            node.placement = self.placements.len() as u32;
            self.placements.push(placement.rows());
        }
    }

    /// `depth` is that of their mounts.
    #[inline(never)]
    fn attach_riders(&mut self, depth: usize, scan: &mut Scan<'_>) {
        let riders = || self.riders[depth].iter().map(|&it| it as usize);
        for number in riders() {
            let (beneath, [node, ..]) = self.nodes.split_at_mut(number) else { continue };
            let mount @ &Node { lod, placement, camera, distance, is_culled, .. } =
                &beneath[node.mount as usize];
            let is_drawn = node.is_drawn && !is_culled;
            // Until the rider's pose is known, this is the digest of its attachment.
            let digest = self.attachments.digest(node.index, mount, scan.gatherer.crowd);
            *node = Node { lod, placement, camera, distance, is_culled, is_drawn, digest, ..*node };
        }
        for number in riders() {
            let (beneath, [node, ..]) = self.nodes.split_at_mut(number) else { continue };
            if !node.is_culled {
                let mount = &beneath[node.mount as usize];
                node.attachment =
                    self.attachments.find(node.index, mount, node.digest, scan.gatherer.crowd);
            }
        }
        self.attachments.resolve(scan.gatherer);
        for number in riders() {
            let node = &mut self.nodes[number];
            if !node.is_culled {
                let size = |enlarged| self.attachments.size(node.attachment, enlarged);
                node.lod = scan.lod(node, size);
            }
        }
    }
}

#[inline(never)]
fn find_digests(nodes: &mut [Node], numbers: &[u32], scan: &mut Scan<'_>) {
    let crowd = scan.gatherer.crowd;
    for &number in numbers {
        let node = &mut nodes[number as usize];
        // This is the longest loop, so here fetching holds up least.
        if node.mount == NONE {
            let upcoming = node.index.saturating_add(LOOK_AHEAD);
            if node.placement != NONE || node.is_culled {
                crowd.prefetch_placement(upcoming);
                crowd.mounts.prefetch(upcoming);
            }
            if !node.is_culled {
                crowd.prefetch_playback(upcoming);
            }
        }
        if !node.is_culled {
            node.digest = scan.digester.digest(node.index, node.lod as usize);
        }
    }
}
