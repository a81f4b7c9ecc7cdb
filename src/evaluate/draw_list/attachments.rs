//! Where riders are from the roots of their groups, on their mounts as those are drawn.
//!
//! Riders that have equal offsets on equal shared poses have one attachment, so a prop costs a lookup.

use glam::Vec4;
use rustc_hash::FxHashMap;

use super::strip::Node;
use crate::character::Size;
use crate::evaluate::gather::Gatherer;
use crate::evaluate::gather_mounts::{DeepMounts, SocketRequest};
use crate::support::digest::Digest;
use crate::support::store::Index;
use crate::{Affine, Crowd};

/// An affine transform, in the form that it is written out in.
pub(super) type Rows = [[f32; 4]; 3];

#[inline(always)]
pub(super) fn multiply(left: &Rows, right: &Rows) -> Rows {
    let [a, b, c] = right.map(Vec4::from);
    left.map(|[x, y, z, w]| ((a * x + b * y) + (c * z + Vec4::W * w)).into())
}

#[derive(Debug, Default)]
pub(super) struct Attachments {
    matrices: Vec<Rows>,
    /// In the root's units.
    sizes: Vec<Size>,
    digests: Vec<Option<Digest>>,
    number_of: FxHashMap<Digest, u32>,
    /// In model space.
    sockets: Vec<Affine>,
    /// The index in `sockets` of each socket of a shared pose.
    socket_of: FxHashMap<Digest, usize>,
    /// These two wait to be [resolved](Self::resolve), so that their queries can share lanes.
    new_sockets: Vec<SocketRequest>,
    new_riders: Vec<NewRider>,
    deep: DeepMounts,
}

#[derive(Debug)]
struct NewRider {
    index: Index,
    socket: usize,
    /// Its mount's attachment.
    beneath: u32,
}

impl Attachments {
    pub fn clear(&mut self) {
        self.matrices.clear();
        self.sizes.clear();
        self.digests.clear();
        self.number_of.clear();
        self.sockets.clear();
        self.socket_of.clear();
        self.deep.clear();
    }

    #[inline(always)]
    pub fn matrix(&self, number: u32) -> Option<&Rows> {
        self.matrices.get(number as usize)
    }

    /// In the root's units. The rider's size is its character's, unless it is `enlarged`.
    #[inline(always)]
    pub fn size(&self, number: u32, enlarged: Option<Size>) -> Size {
        let through = |size: Size| size.through(&self.matrices[number as usize]);
        enlarged.map_or(self.sizes[number as usize], through)
    }

    /// Equal for two riders only if their attachments are. `None` if any pose beneath is not shared.
    #[inline(always)]
    pub fn digest(&self, rider: Index, mount: &Node, crowd: &Crowd) -> Option<Digest> {
        let beneath =
            *self.digests.get(mount.attachment as usize).unwrap_or(&Some(Digest::default()));
        let (socket, offset) = crowd.mounts.socket_and_offset_of(rider);
        let rig = crowd.registry.rig_id(rider).get() as u64;
        Some(beneath?.join(rig, offset).join(socket.to_bits(), mount.digest?))
    }

    /// The number of a rider's attachment. A new one has no matrix or size until it is resolved.
    #[inline(always)]
    pub fn find(
        &mut self,
        rider: Index,
        mount: &Node,
        digest: Option<Digest>,
        crowd: &Crowd,
    ) -> u32 {
        let known = digest.and_then(|digest| self.number_of.get(&digest).copied());
        known.unwrap_or_else(|| self.add(rider, mount, digest, crowd))
    }

    #[inline(never)]
    fn add(&mut self, rider: Index, mount: &Node, digest: Option<Digest>, crowd: &Crowd) -> u32 {
        let socket = crowd.mounts.socket_of(rider);
        let mut request = || {
            self.new_sockets.push(SocketRequest {
                host: mount.index,
                socket,
                lod: mount.lod as usize,
            });
            self.sockets.len() + self.new_sockets.len() - 1
        };
        let socket = match mount.digest {
            Some(pose) => *self.socket_of.entry(pose.and(socket.to_bits())).or_insert_with(request),
            None => request(),
        };
        self.new_riders.push(NewRider { index: rider, socket, beneath: mount.attachment });
        let number = self.digests.len() as u32;
        self.digests.push(digest);
        digest.map(|digest| self.number_of.insert(digest, number));
        number
    }

    pub fn resolve(&mut self, gatherer: &Gatherer<'_>) {
        let (crowd, known) = (gatherer.crowd, self.sockets.len());
        self.sockets.resize(known + self.new_sockets.len(), Affine::IDENTITY);
        gatherer.find_sockets(&self.new_sockets, &mut self.sockets[known..], &mut self.deep);
        self.new_sockets.clear();
        for NewRider { index, socket, beneath } in self.new_riders.drain(..) {
            let offset = Affine::narrow(crowd.stored_placement(index));
            let own = multiply(&self.sockets[socket].rows(), &offset.rows());
            let matrix = self.matrices.get(beneath as usize).map_or(own, |it| multiply(it, &own));
            self.sizes.push(crowd.registry.baked(index).size.through(&matrix));
            self.matrices.push(matrix);
        }
    }
}
