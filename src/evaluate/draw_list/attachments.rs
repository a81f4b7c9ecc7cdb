//! Where riders are from the roots of their groups, on their mounts as those are drawn.
//!
//! Riders that have equal offsets on equal shared poses have one attachment, so a prop costs a lookup.

use glam::Vec4;
use rustc_hash::FxHashMap;

use super::strip::Node;
use crate::character::Size;
use crate::evaluate::gather::Gatherer;
use crate::support::digest::Digest;
use crate::support::math::max_stretch;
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
    /// The sockets of shared poses, in model space.
    sockets: FxHashMap<Digest, Rows>,
}

impl Attachments {
    pub fn clear(&mut self) {
        self.matrices.clear();
        self.sizes.clear();
        self.digests.clear();
        self.number_of.clear();
        self.sockets.clear();
    }

    #[inline(always)]
    pub fn matrix(&self, number: u32) -> Option<&Rows> {
        self.matrices.get(number as usize)
    }

    #[inline(always)]
    pub fn size(&self, number: u32) -> Size {
        self.sizes[number as usize]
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

    /// The number of a rider's attachment, which is added if it is new.
    #[inline(always)]
    pub fn find(
        &mut self,
        rider: Index,
        mount: &Node,
        digest: Option<Digest>,
        gatherer: &Gatherer<'_>,
    ) -> u32 {
        let known = digest.and_then(|digest| self.number_of.get(&digest).copied());
        known.unwrap_or_else(|| self.add(rider, mount, digest, gatherer))
    }

    #[inline(never)]
    fn add(
        &mut self,
        rider: Index,
        mount: &Node,
        digest: Option<Digest>,
        gatherer: &Gatherer<'_>,
    ) -> u32 {
        let (crowd, number) = (gatherer.crowd, self.matrices.len() as u32);
        let socket = crowd.mounts.socket_of(rider);
        let pose = || gatherer.socket(mount.index, socket, mount.lod as usize).rows();
        let socket = match mount.digest {
            Some(digest) => *self.sockets.entry(digest.and(socket.to_bits())).or_insert_with(pose),
            None => pose(),
        };
        let own = multiply(&socket, &Affine::narrow(crowd.stored_placement(rider)).rows());
        let matrix = self.matrix(mount.attachment).map_or(own, |beneath| multiply(beneath, &own));

        let (size, wide) = (crowd.registry.baked(rider).size, Affine::from_rows(matrix).widen());
        let scale = max_stretch(wide.matrix3) as f32;
        let reach = size.reach * scale + wide.translation.length() as f32;
        let size = Size { inverse_length: size.inverse_length / scale, reach };
        self.matrices.push(matrix);
        self.sizes.push(size);
        self.digests.push(digest);
        digest.map(|digest| self.number_of.insert(digest, number));
        number
    }
}
