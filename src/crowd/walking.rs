//! Putting instances where a simulation says, and working out how they get there.

use glam::DAffine3;

use super::bulk::check_lengths;
use super::{Crowd, DeckId, Instance, Slot};
use crate::playback::{Clock, MAX_SPEED, check_duration};
use crate::pose::ik::{Walker, check_point};
use crate::pose::rig::Rigs;
use crate::support::error::ensure;
use crate::support::math::wide;
use crate::support::parallel::{self, Divisible, take_first};
use crate::support::store::Index;
use crate::{Affine, Result};

const WALKERS_PER_JOB: usize = 256;

impl Crowd {
    /// Moves instances that play a [gait](crate::Gait) to where a simulation has them after a tick of
    /// `seconds`, turns them, and sets their paces. Then [`advance`](Self::advance) by as much.
    ///
    /// Each stands exactly on its position, keeps its scale, and stops following root motion. It turns
    /// at a limited rate to its heading, a direction in the world. With none, or one of zero, it
    /// turns to its smoothed velocity, and holds its heading while nearly still. With
    /// [planted feet](Self::plant_feet), a creep or a sidestep becomes small steps.
    ///
    /// An instance's first position only places it, and so does one that no run could reach.
    ///
    /// ```
    /// use cavalcade::{Affine, Crowd, Gait, Play};
    ///
    /// let mut knight = cavalcade::load("data/rider.glb")?;
    /// knight.make_gait(&["Idle", "Walk"])?;
    /// let knight = knight.bake()?;
    /// let gait = Gait::new(&knight, [knight.clip("Idle")?, knight.clip("Walk")?])?;
    /// let mut crowd = Crowd::new();
    /// let walker = crowd.spawn(&knight, Affine::IDENTITY)?;
    /// crowd.play(walker, Play::gait(&gait, 0.0))?;
    ///
    /// for tick in 0..25 {
    ///     crowd.walk_to(&[walker], &[[0.05 * tick as f32, 0.0, 0.0]], None, 0.04)?;
    ///     crowd.advance(0.04)?;
    /// }
    /// let [_, _, [x, _, _]] = crowd.placement(walker)?.axes();
    /// assert!(x > 0.999);
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the lengths differ, the time is not above 0 and finite, or for any entry the handle is
    /// stale, a number is not finite, or the instance is mounted or is not playing a gait. The error
    /// names the first such entry, and nothing is changed.
    pub fn walk_to(
        &mut self,
        instances: &[Instance],
        positions: &[[f32; 3]],
        headings: Option<&[[f32; 3]]>,
        seconds: f64,
    ) -> Result<()> {
        check_lengths(instances, positions, "positions")?;
        headings.map_or(Ok(()), |headings| check_lengths(instances, headings, "headings"))?;
        check_duration("tick", seconds)?;
        ensure!(seconds > 0.0, InvalidArgument, "the tick is 0 s, in which nobody can walk");
        let orders = Orders { positions, headings, clock: self.clock, seconds };
        self.find_targets(instances.len(), |crowd, entry| {
            let instance = instances[entry];
            check_point("position", positions[entry])?;
            check_point("heading", orders.heading(entry))?;
            let (index, _) = crowd.check_move(instance, Affine::IDENTITY)?;
            crowd.gait_target(instance, index)
        })?;
        let Some(last) = instances.iter().map(|instance| instance.index).max() else {
            return Ok(());
        };
        self.walkers.entry(last, self.slots.capacity());

        let solos = Walking {
            orders,
            targets: &self.targets.0,
            rigs: &self.rigs,
            first: 0,
            slots: &mut self.slots,
            placements: &mut self.placements,
            leads: &mut self.leads,
            walkers: self.walkers.as_mut_slice(),
        };
        parallel::run_on_targets(solos, instances.len() / WALKERS_PER_JOB);
        self.for_the_rest(|crowd, entry| {
            let index = instances[entry].index;
            let body = (&mut crowd.slots[index], &mut crowd.placements[index]);
            let pace = orders.follow(entry, &crowd.rigs, body, crowd.walkers.entry(index, 0));
            let playback = DeckId { instance: index, layer: None };
            crowd.edit_newest(playback, |clock| _ = clock.set_pace(pace, 0.0));
        });
        Ok(())
    }

    /// Has the next position only place an instance.
    pub(super) fn forget_walk(&mut self, index: Index) {
        if self.walkers.get(index).is_some() {
            *self.walkers.entry(index, 0) = Walker::New;
        }
    }
}

/// What one call asks.
#[derive(Clone, Copy)]
struct Orders<'a> {
    positions: &'a [[f32; 3]],
    headings: Option<&'a [[f32; 3]]>,
    clock: f64,
    seconds: f64,
}

impl Orders<'_> {
    fn heading(&self, entry: usize) -> [f32; 3] {
        self.headings.map_or([0.0; 3], |headings| headings[entry])
    }

    /// Places an entry's instance, and returns its pace.
    fn follow(
        &self,
        entry: usize,
        rigs: &Rigs,
        (slot, placement): (&mut Slot, &mut DAffine3),
        walker: &mut Walker,
    ) -> f64 {
        slot.follows_root_motion = false;
        let body_info = &rigs[slot.rig].character.0.body_info;
        let goal = (wide(self.positions[entry]), wide(self.heading(entry)));
        walker.walk(placement, body_info, goal, (self.clock, self.seconds)).min(MAX_SPEED)
    }
}

/// The solos in a stretch of the crowd's columns, from the `first`.
struct Walking<'a> {
    orders: Orders<'a>,
    targets: &'a [Option<Index>],
    rigs: &'a Rigs,
    first: usize,
    slots: &'a mut [Slot],
    placements: &'a mut [DAffine3],
    leads: &'a mut [Clock],
    walkers: &'a mut [Walker],
}

impl Divisible for Walking<'_> {
    fn split_off(&mut self, shares: usize, of: usize) -> Self {
        let (first, count) = (self.first, self.walkers.len() / of * shares);
        self.first += count;
        Self {
            first,
            slots: take_first(&mut self.slots, count),
            placements: take_first(&mut self.placements, count),
            leads: take_first(&mut self.leads, count),
            walkers: take_first(&mut self.walkers, count),
            ..*self
        }
    }

    fn run(self) {
        let own = self.first..self.first + self.walkers.len();
        for (entry, at) in parallel::targets_within(self.targets, own) {
            let body = (&mut self.slots[at], &mut self.placements[at]);
            let pace = self.orders.follow(entry, self.rigs, body, &mut self.walkers[at]);
            self.leads[at].set_pace(pace, 0.0);
        }
    }
}
