//! Characters and their mounts, flattened into one topologically sorted rig.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::Character;
use crate::bake::Detail;

/// Where a rider sits on its host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Seat {
    pub bone: u32,
    pub inherit_scale: bool,
}

/// A character and everything that rides it.
///
/// Parts are depth first, and each part's bones are parents first, so read in order they form one
/// bone list in which every bone, mounted roots included, comes after its parent.
#[derive(Debug)]
pub(crate) struct Rig {
    pub parts: Box<[Part]>,
    /// The bones of all parts, and one more for each part's placement.
    pub matrices: usize,
    /// The most levels of detail that any part has.
    pub levels: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub character: Character,
    /// The character's own, unless they leave out a bone that carries a rider here.
    details: Arc<[Detail]>,
    /// On its host. The first part has none, and this means nothing.
    pub seat: Seat,
    /// How many parts ride this one, directly or not. They follow it.
    carried: usize,
}

impl Part {
    #[inline]
    pub fn detail(&self, level: usize) -> &Detail {
        &self.details[level.min(self.details.len() - 1)]
    }
}

impl Rig {
    fn new(character: &Character, riders: &[(Seat, &Rig)]) -> Self {
        let baked = &character.0;
        let seats: Vec<_> = riders.iter().map(|(seat, _)| seat.bone as usize).collect();
        let levels = baked.details.len();
        let posed = |&bone: &usize| baked.details.iter().all(|detail| detail.always_poses(bone));
        let details = match seats.iter().all(posed) {
            true => baked.details.clone(),
            false => (0..levels).map(|level| Detail::new(baked, level, &seats)).collect(),
        };
        let carried = riders.iter().map(|(_, rig)| rig.parts.len()).sum();
        let mut parts =
            vec![Part { character: character.clone(), details, seat: Seat::default(), carried }];
        for &(seat, rig) in riders {
            parts.push(Part { seat, ..rig.parts[0].clone() });
            parts.extend_from_slice(&rig.parts[1..]);
        }
        Self {
            matrices: parts.iter().map(|part| part.character.bones().len() + 1).sum(),
            levels: parts.iter().map(|part| part.details.len()).fold(1, usize::max),
            parts: parts.into(),
        }
    }

    /// The parts that sit directly on `host`.
    #[inline]
    pub fn riders(&self, host: usize) -> impl Iterator<Item = usize> {
        let last = host + self.parts[host].carried;
        let within = move |part: usize| (part <= last).then_some(part);
        std::iter::successors(within(host + 1), move |&part| {
            within(part + 1 + self.parts[part].carried)
        })
    }
}

pub(crate) type RigId = u32;

/// The rigs that a crowd uses, one for each shape: built on first use and freed when unused.
#[derive(Debug, Default)]
pub(crate) struct Rigs {
    entries: Vec<Option<Entry>>,
    /// Shared with snapshots until a shape comes or goes.
    by_shape: Arc<BTreeMap<Arc<[u32]>, RigId>>,
    free: Vec<RigId>,
    /// Where a shape is spelled out for a lookup, so that finding one allocates nothing.
    spelling: Vec<u32>,
}

#[derive(Clone, Debug)]
struct Entry {
    rig: Arc<Rig>,
    shape: Arc<[u32]>,
    users: u32,
}

impl Rigs {
    /// Takes a use of the rig for `character` with these riders. They must be sorted, so that the
    /// order in which they were mounted makes no difference.
    pub fn acquire(
        &mut self,
        character: &Character,
        riders: impl Iterator<Item = (Seat, RigId)> + Clone,
    ) -> RigId {
        self.spelling.clear();
        self.spelling.push(character.0.serial);
        self.spelling.extend(
            riders.clone().flat_map(|(seat, rig)| [seat.bone, seat.inherit_scale.into(), rig]),
        );
        if let Some(&id) = self.by_shape.get(&*self.spelling) {
            self.entry(id).users += 1;
            return id;
        }
        let riders: Vec<_> = riders.map(|(seat, id)| (seat, &self[id])).collect();
        let rig = Arc::new(Rig::new(character, &riders));
        let id = self.free.pop().unwrap_or_else(|| {
            self.entries.push(None);
            self.entries.len() as RigId - 1
        });
        let shape: Arc<[u32]> = self.spelling[..].into();
        Arc::make_mut(&mut self.by_shape).insert(shape.clone(), id);
        self.entries[id as usize] = Some(Entry { rig, shape, users: 1 });
        id
    }

    pub fn release(&mut self, id: RigId) {
        self.entry(id).users -= 1;
        if let Some(unused) = self.entries[id as usize].take_if(|entry| entry.users == 0) {
            Arc::make_mut(&mut self.by_shape).remove(&unused.shape);
            self.free.push(id);
        }
    }

    /// The character that carries the rest of the rig.
    #[inline]
    pub fn character(&self, id: RigId) -> &Character {
        &self[id].parts[0].character
    }

    /// One more than the largest id in use.
    pub fn id_bound(&self) -> usize {
        self.entries.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Rig> {
        self.entries.iter().flatten().map(|entry| &*entry.rig)
    }

    fn entry(&mut self, id: RigId) -> &mut Entry {
        self.entries[id as usize].as_mut().expect("a rig outlives its users")
    }
}

impl std::ops::Index<RigId> for Rigs {
    type Output = Rig;

    #[inline]
    fn index(&self, id: RigId) -> &Rig {
        &self.entries[id as usize].as_ref().expect("a rig outlives its users").rig
    }
}

crate::reuse::clone_reusing_memory!(Rigs { entries, by_shape, free, spelling });

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Armature, Bone};

    #[test]
    fn a_shape_is_built_once_sorted_hosts_first_and_freed_when_unused() {
        let character = Armature::new("a", [Bone::new("b")]).unwrap().bake().unwrap();
        let mut rigs = Rigs::default();
        let carrying = |rigs: &mut Rigs, riders: &[RigId]| {
            rigs.acquire(&character, riders.iter().map(|&rig| (Seat::default(), rig)))
        };
        let alone = carrying(&mut rigs, &[]);
        let pair = carrying(&mut rigs, &[alone]);
        let tree = carrying(&mut rigs, &[pair, alone]);
        assert_eq!(carrying(&mut rigs, &[pair, alone]), tree);

        let riders = |host| Vec::from_iter(rigs[tree].riders(host));
        assert_eq!([0, 1, 2, 3].map(riders), [vec![1, 3], vec![2], vec![], vec![]]);

        rigs.release(tree);
        assert_eq!(rigs.iter().count(), 3);
        rigs.release(tree);
        assert_eq!(rigs.iter().count(), 2);
    }
}
