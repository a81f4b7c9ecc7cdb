//! Placing riders on their hosts' shared poses, so that they stay on the saddle as it is drawn.

use glam::Affine3A;
use rustc_hash::FxHashMap;

use crate::Affine;
use crate::evaluate::gather::Gatherer;
use crate::evaluate::rounding::RoundedMix;
use crate::rig::Seat;
use crate::store::Index;

#[derive(Debug, Default)]
pub(super) struct Riders {
    /// The seats of shared poses in model space, by character.
    seats: FxHashMap<(u32, RoundedMix, Seat), Affine3A>,
    /// A rider, and its hosts down to the ground.
    chain: Vec<Index>,
    /// The last chain from the ground up, with its placements. The next often has part of it.
    placed: Vec<(Index, Affine3A)>,
}

impl Riders {
    pub fn forget(&mut self) {
        self.seats.clear();
        self.placed.clear();
    }

    /// Where `rider` is in the world.
    #[inline(never)]
    pub fn place(&mut self, rider: Index, gatherer: Gatherer<'_>) -> Affine {
        let crowd = gatherer.crowd();
        self.chain.clear();
        self.chain.extend(crowd.down_from(rider));
        let in_common = self.chain.iter().rev().zip(&self.placed).take_while(|(a, b)| **a == b.0);
        self.placed.truncate(in_common.count());

        for step in (0..self.chain.len() - self.placed.len()).rev() {
            let member = self.chain[step];
            let own = Affine3A::from(gatherer.placement(member));
            let placement = match self.placed.last() {
                Some(&(host, below)) => {
                    below * self.seat(host, crowd.seat_of(member), gatherer) * own
                }
                None => own,
            };
            self.placed.push((member, placement));
        }
        self.placed[self.chain.len() - 1].1.into()
    }

    fn seat(&mut self, host: Index, seat: Seat, gatherer: Gatherer<'_>) -> Affine3A {
        let posed = || Affine::narrow(&gatherer.seat(host, seat)).into();
        let mix = gatherer.rounded_mix(host);
        if !mix.is_some() {
            return posed();
        }
        *self.seats.entry((gatherer.crowd().baked(host).serial, mix, seat)).or_insert_with(posed)
    }
}
