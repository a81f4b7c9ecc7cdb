//! The shapes of mounted groups.
//!
//! A rig is a character and the rigs that ride it. Its parts, read depth first and each with its
//! bones parents first, form one bone list in which every bone, mounted roots included, comes after
//! its parent. That list is never written out, so a change to a group costs one rig for each
//! instance beneath the change, however much those carry.

use std::sync::Arc;

use crate::Character;
use crate::character::{Baked, Lod};
use crate::support::store::{Index, Table, clone_reusing_memory, fingerprint_key};

/// Where a rider is attached to its mount.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Socket {
    pub bone: u32,
    pub inherit_scale: bool,
}

impl Socket {
    #[inline(always)]
    pub fn to_bits(self) -> u64 {
        u64::from(self.bone) << 1 | u64::from(self.inherit_scale)
    }

    /// The exporter's unit scale, which is divided out of a rider's stored offset.
    pub fn unit_scale(self, character: &Baked) -> f64 {
        if self.inherit_scale { character.unit_scales[self.bone as usize] } else { 1.0 }
    }
}

#[derive(Debug)]
pub(crate) struct Rig {
    pub character: Character,
    /// The bones that carry riders, in order.
    socket_bones: Box<[usize]>,
    /// The character's own, unless it has riders to keep bones for.
    lods: Arc<[Lod]>,
    /// The coarsest LOD at which the character would keep every socket anyway.
    last_plain_lod: usize,
    pub riders: Box<[Rider]>,
    pub size: Size,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Rider {
    pub socket: Socket,
    /// Its bone's index among a sweep's sockets.
    pub socket_number: usize,
    /// How many parts after its mount it comes.
    pub distance: usize,
}

/// What a rig amounts to, its riders included.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Size {
    pub parts: usize,
    pub largest: PartSize,
    /// The length of the longest character that it carries, in that character's own units.
    pub longest_rider: f32,
}

/// The largest of each count over all parts.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct PartSize {
    pub lod_count: usize,
    pub bones: usize,
    pub channels: usize,
    pub joints: usize,
    /// Those of its sweeps.
    pub slots: usize,
}

impl PartSize {
    pub fn max(self, other: Self) -> Self {
        Self {
            lod_count: self.lod_count.max(other.lod_count),
            bones: self.bones.max(other.bones),
            channels: self.channels.max(other.channels),
            joints: self.joints.max(other.joints),
            slots: self.slots.max(other.slots),
        }
    }
}

impl Rig {
    /// `former` is a rig of the same character, whose LODs may be reused.
    fn new(character: &Character, riders: &[(Socket, &Rig)], former: Option<&Rig>) -> Self {
        let baked = &character.0;
        let mut socket_bones =
            Vec::from_iter(riders.iter().map(|(socket, _)| socket.bone as usize));
        socket_bones.dedup();
        let lods: Arc<[Lod]> = match former {
            _ if socket_bones.is_empty() => baked.lods.clone(),
            Some(former) if *former.socket_bones == socket_bones => former.lods.clone(),
            _ => (0..baked.lods.len()).map(|lod| Lod::new(baked, lod, &socket_bones)).collect(),
        };

        let slots = lods.iter().map(|lod| lod.palettes.slots.max(lod.poses.slots));
        let largest = PartSize {
            lod_count: lods.len(),
            bones: baked.bones.len(),
            channels: baked.channels.rest.len(),
            joints: baked.joints.len(),
            slots: slots.fold(0, usize::max),
        };
        let mut size = Size { parts: 1, largest, longest_rider: 0.0 };
        let mut mounted = Vec::with_capacity(riders.len());
        for &(socket, rig) in riders {
            let socket_number = socket_bones.partition_point(|&bone| bone < socket.bone as usize);
            mounted.push(Rider { socket, socket_number, distance: size.parts });
            size.parts += rig.size.parts;
            size.largest = size.largest.max(rig.size.largest);
            let length = rig.character.0.size.inverse_length.recip().max(rig.size.longest_rider);
            size.longest_rider = size.longest_rider.max(length);
        }
        let last_lods = socket_bones.iter().map(|&bone| baked.last_lod[bone]);
        Self {
            character: character.clone(),
            last_plain_lod: last_lods
                .filter(|&it| it + 1 < lods.len())
                .fold(usize::MAX, usize::min),
            socket_bones: socket_bones.into(),
            lods,
            riders: mounted.into(),
            size,
        }
    }

    /// A LOD past the last means the last.
    #[inline]
    pub fn lod(&self, lod: usize) -> &Lod {
        &self.lods[lod.min(self.lods.len() - 1)]
    }
}

pub(crate) type RigId = Index;

/// The rigs that a crowd uses, one for each shape: built on first use and freed when unused.
#[derive(Debug, Default)]
pub(crate) struct Rigs {
    table: Table<Entry>,
    /// A character's index here is shorter than its fingerprint. Each of its rigs is a user.
    characters: Table<()>,
    /// Scratch for the key of a lookup, so that finding a rig allocates nothing.
    key: Vec<u32>,
}

#[derive(Clone, Debug)]
struct Entry {
    rig: Arc<Rig>,
    character: Index,
}

impl Rigs {
    /// Acquires the rig for `character` with these riders, which must be sorted by socket. `former`
    /// is the rig that it replaces.
    pub fn acquire(
        &mut self,
        character: &Character,
        riders: impl Iterator<Item = (Socket, RigId)> + Clone,
        former: Option<RigId>,
    ) -> RigId {
        let to_key = |(socket, rig): (Socket, RigId)| {
            [socket.bone, socket.inherit_scale.into(), rig.get() as u32]
        };
        let character_key = fingerprint_key(character.0.fingerprint);
        self.key.clear();
        self.key.extend(character_key);
        self.key.extend(riders.clone().flat_map(to_key));
        self.table.acquire(&self.key[..], |table| {
            let riders = Vec::from_iter(riders.map(|(socket, id)| (socket, &*table[id].rig)));
            let rig = Arc::new(Rig::new(character, &riders, former.map(|id| &*table[id].rig)));
            Entry { rig, character: self.characters.acquire(character_key, |_| ()) }
        })
    }

    pub fn release(&mut self, id: RigId) {
        if let Some(freed) = self.table.release(id) {
            self.characters.release(freed.character);
        }
    }

    /// The character of each rig, with repeats.
    pub fn characters(&self) -> impl Iterator<Item = &Character> {
        self.table.items().map(|entry| &entry.rig.character)
    }

    /// A number for a LOD of a character and the bones that it keeps, which riders can add to.
    #[inline(always)]
    pub fn skeleton(&self, id: RigId, lod: usize) -> u64 {
        let Entry { rig, character, .. } = &self.table[id];
        let is_plain = lod <= rig.last_plain_lod;
        let owner = if is_plain { character } else { &id }.get() as u32;
        (lod as u64) << 33 | u64::from(is_plain) << 32 | u64::from(owner)
    }

    /// One more than the largest id in use.
    pub fn id_bound(&self) -> usize {
        self.table.index_bound()
    }
}

impl std::ops::Index<RigId> for Rigs {
    type Output = Rig;

    #[inline]
    fn index(&self, id: RigId) -> &Rig {
        &self.table[id].rig
    }
}

clone_reusing_memory!(Rigs { table, characters, key });

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Armature, Bone};

    #[test]
    fn a_shape_is_built_once_sorted_hosts_first_and_freed_when_unused() {
        let character = Armature::new("a", [Bone::new("b")]).unwrap().bake().unwrap();
        let mut rigs = Rigs::default();
        let carrying = |rigs: &mut Rigs, riders: &[RigId]| {
            rigs.acquire(&character, riders.iter().map(|&rig| (Socket::default(), rig)), None)
        };
        let alone = carrying(&mut rigs, &[]);
        let pair = carrying(&mut rigs, &[alone]);
        let tree = carrying(&mut rigs, &[pair, alone]);
        assert_eq!(carrying(&mut rigs, &[pair, alone]), tree);

        assert_eq!(Vec::from_iter(rigs[tree].riders.iter().map(|it| it.distance)), [1, 3]);
        assert_eq!(rigs[tree].size.parts, 4);

        rigs.release(tree);
        assert_eq!(rigs.table.len(), 3);
        rigs.release(tree);
        assert_eq!(rigs.table.len(), 2);
    }
}
