//! Putting instances where a simulation says, and working out how they get there.

use glam::DVec3;

use super::bulk::check_lengths;
use super::{Crowd, DeckId, Instance};
use crate::error::ensure;
use crate::ik::{Walker, check_point};
use crate::playback::{MOST_SPEED, check_duration};
use crate::store::Index;
use crate::{Affine, Result};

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
        let heading = |entry: usize| headings.map_or([0.0; 3], |headings| headings[entry]);
        self.find_targets(instances.len(), |crowd, entry| {
            let instance = instances[entry];
            check_point("position", positions[entry])?;
            check_point("heading", heading(entry))?;
            let (index, _) = crowd.check_move(instance, Affine::IDENTITY)?;
            ensure!(
                crowd.base_deck(index).has_pace(),
                InvalidArgument,
                "{instance:?} is not playing a gait"
            );
            Ok(None)
        })?;

        self.for_the_rest(|crowd, entry| {
            let index = instances[entry].index;
            let goal = [positions[entry], heading(entry)].map(|it| DVec3::from(it.map(f64::from)));
            let physique = &crowd.rigs[crowd.slots[index].rig].character.0.physique;
            let walker = crowd.walkers.entry(index, crowd.slots.capacity());
            let pace = walker.walk(&mut crowd.placements[index], physique, goal.into(), seconds);
            crowd.slots[index].follows_root_motion = false;
            let deck = DeckId { instance: index, layer: None };
            crowd.edit_newest(deck, |clock| _ = clock.set_pace(pace.min(MOST_SPEED), 0.0));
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
