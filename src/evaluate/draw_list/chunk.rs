//! One thread's part of a draw list: its distinct poses, and its instances by character and LOD.

use rustc_hash::FxHashMap;

use super::strip::{Node, STRIP_LEN, Scan, Strip};
use crate::support::digest::Digest;
use crate::support::store::Index;

/// Lists that fall empty keep their memory, unless there are more than this.
const MAX_EMPTY_LISTS: usize = 64;

#[derive(Debug, Default)]
pub(super) struct Chunk {
    pub poses: Vec<UniquePose>,
    /// One for each of `poses`.
    pub palette_starts: Vec<usize>,
    pub lists: Vec<List>,
    pub strip: Strip,
    /// Each shared pose's index in `poses`, and that of its list.
    numbers_of: FxHashMap<Digest, [u32; 2]>,
    list_of: FxHashMap<ListKey, u32>,
}

/// A pose that is new to its chunk.
#[derive(Debug)]
pub(super) struct UniquePose {
    pub representative: Index,
    pub lod: usize,
    /// `None` if it cannot be shared.
    pub digest: Option<Digest>,
}

/// A character's fingerprint, one of its LODs, and whether there are no morph weights. A view with no
/// camera has one list for all.
type ListKey = (u64, usize, bool);

#[derive(Debug, Default)]
pub(super) struct List {
    pub key: ListKey,
    pub members: Vec<Member>,
}

#[derive(Debug)]
pub(super) struct Member {
    pub index: Index,
    pub pose: u32,
    /// These two are those of its node.
    pub placement: u32,
    pub attachment: u32,
}

impl Chunk {
    pub fn scan(&mut self, members: &[Index], mut scan: Scan<'_>) {
        self.clear();
        let mut strip = std::mem::take(&mut self.strip);
        strip.clear();
        for members in members.chunks(STRIP_LEN) {
            strip.scan(members, &mut scan);
            self.add_members(&strip, &scan);
        }
        self.strip = strip;
    }

    #[inline(never)]
    fn add_members(&mut self, strip: &Strip, scan: &Scan<'_>) {
        for node in strip.nodes.iter().filter(|node| node.is_drawn) {
            let known = node.digest.and_then(|digest| self.numbers_of.get(&digest).copied());
            let [pose, list] = known.unwrap_or_else(|| self.add_pose(node, scan));
            let Node { index, placement, attachment, .. } = *node;
            self.lists[list as usize].members.push(Member { index, pose, placement, attachment });
        }
    }

    fn clear(&mut self) {
        self.poses.clear();
        self.numbers_of.clear();
        if self.lists.iter().filter(|list| list.members.is_empty()).count() > MAX_EMPTY_LISTS {
            self.lists.clear();
            self.list_of.clear();
        }
        self.lists.iter_mut().for_each(|list| list.members.clear());
    }

    /// Returns the indices of the pose and of its list.
    #[inline(never)]
    fn add_pose(&mut self, node: &Node, scan: &Scan<'_>) -> [u32; 2] {
        let pose =
            UniquePose { representative: node.index, lod: node.lod as usize, digest: node.digest };
        let character = scan.gatherer.crowd.registry.baked(pose.representative);
        let has_no_weights = scan.gatherer.morph_weight_count(character, pose.lod) == 0;
        let key = (character.fingerprint, pose.lod.min(character.lods.len() - 1), has_no_weights);
        let key = if scan.view.cameras.is_some() { key } else { ListKey::default() };
        let list = *self.list_of.entry(key).or_insert_with(|| {
            self.lists.push(List { key, ..List::default() });
            self.lists.len() as u32 - 1
        });
        let numbers = [self.poses.len() as u32, list];
        pose.digest.map(|digest| self.numbers_of.insert(digest, numbers));
        self.poses.push(pose);
        numbers
    }
}
