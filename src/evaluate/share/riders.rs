//! Placing riders on their hosts' shared poses, so that they stay on the saddle as it is drawn.

use glam::DAffine3;
use rustc_hash::FxHashMap;

use crate::evaluate::gather::Gatherer;
use crate::evaluate::rounding::RoundedMix;
use crate::rig::Seat;
use crate::store::Index;
use crate::{Affine, Crowd};

#[derive(Debug, Default)]
pub(super) struct Riders {
    /// The seats of shared poses in model space, by character.
    seats: FxHashMap<(u32, RoundedMix, Seat), DAffine3>,
    /// A rider, and its hosts down to the ground.
    chain: Vec<Index>,
    /// The last chain from the ground up, with its placements. The next often has part of it.
    placed: Vec<(Index, DAffine3)>,
}

impl Riders {
    pub fn forget(&mut self) {
        self.seats.clear();
        self.placed.clear();
    }

    /// Where `rider` is in the world.
    #[inline(never)]
    pub fn place(&mut self, rider: Index, crowd: &Crowd, gatherer: Gatherer<'_>) -> Affine {
        self.chain.clear();
        self.chain.extend(crowd.down_from(rider));
        let in_common = self.chain.iter().rev().zip(&self.placed).take_while(|(a, b)| **a == b.0);
        self.placed.truncate(in_common.count());

        for step in (0..self.chain.len() - self.placed.len()).rev() {
            let member = self.chain[step];
            let own = gatherer.placement(member).widen();
            let placement = match self.placed.last() {
                Some(&(host, below)) => {
                    below * self.seat(host, crowd.seat_of(member), crowd, gatherer) * own
                }
                None => own,
            };
            self.placed.push((member, placement));
        }
        Affine::narrow(&self.placed[self.chain.len() - 1].1)
    }

    fn seat(&mut self, host: Index, seat: Seat, crowd: &Crowd, gatherer: Gatherer<'_>) -> DAffine3 {
        let posed = || gatherer.seat(host, seat);
        let mix = gatherer.rounded_mix(host);
        if !mix.is_some() {
            return posed();
        }
        *self.seats.entry((crowd.baked(host).serial, mix, seat)).or_insert_with(posed)
    }
}
