//! Telling which instances have the same palette, once times and weights are rounded.

use crate::evaluate::gather::Gatherer;
use crate::pose::inputs::PoseOptions;
use crate::pose::rig::{Rig, RigId};
use crate::pose::rounding::Rounding;
use crate::support::digest::Digest;
use crate::support::store::Index;

const RECENT_RIGS: usize = 8;

pub(super) struct Digester<'a> {
    gatherer: &'a Gatherer<'a>,
    /// By the low bits of the rig's id. Neighbours mostly have the same rig and LOD.
    recent: [Option<RigAtLod<'a>>; RECENT_RIGS],
}

#[derive(Clone, Copy)]
struct RigAtLod<'a> {
    id: RigId,
    rig: &'a Rig,
    options: PoseOptions,
    rounding: Option<Rounding>,
    skeleton: Digest,
    /// No clip moves most props, at least at a distance.
    is_animated: bool,
}

impl<'a> Digester<'a> {
    pub fn new(gatherer: &'a Gatherer<'a>) -> Self {
        Self { gatherer, recent: [None; RECENT_RIGS] }
    }

    /// Equal for two instances only if their palettes are. `None` if this one is not to be shared.
    #[inline(always)]
    pub fn digest(&mut self, index: Index, lod: usize) -> Option<Digest> {
        let (gatherer, crowd) = (self.gatherer, self.gatherer.crowd);
        let id = crowd.registry.rig_id(index);
        let known = match &mut self.recent[id.get() % RECENT_RIGS] {
            Some(known) if known.id == id && known.options.lod == lod => known,
            stale => stale.insert(RigAtLod::new(gatherer, id, lod)),
        };
        let (rounding, mut digest) = (known.rounding?, known.skeleton);
        if known.is_animated {
            let base = crowd.base_layer(index, &known.rig.character.0);
            digest = rounding.digest_base(base, known.options.ahead, digest);
        }
        match gatherer.may_change_poses
            && !crowd.pose_inputs_on(known.rig, index, known.options).is_base_only()
        {
            true => known.digest_the_rest(gatherer, index, digest),
            false => Some(digest),
        }
    }
}

impl<'a> RigAtLod<'a> {
    #[inline(never)]
    fn new(gatherer: &Gatherer<'a>, id: RigId, lod: usize) -> Self {
        let rigs = gatherer.crowd.registry.rigs();
        Self {
            id,
            rig: &rigs[id],
            options: gatherer.options(lod),
            rounding: gatherer.rounding(lod),
            skeleton: Digest::default().and(rigs.skeleton(id, lod)),
            is_animated: rigs[id].lod(lod).pairs > 0,
        }
    }

    /// Handing over the inputs themselves would have the caller store them all, on every path.
    #[inline(never)]
    fn digest_the_rest(
        &self,
        gatherer: &Gatherer<'_>,
        index: Index,
        digest: Digest,
    ) -> Option<Digest> {
        self.rounding?
            .digest_the_rest(&gatherer.crowd.pose_inputs_on(self.rig, index, self.options), digest)
    }
}
