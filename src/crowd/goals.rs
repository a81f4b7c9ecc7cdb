//! What instances look at and reach for.

use super::bulk::{CHANGES_PER_JOB, check_lengths};
use super::{Crowd, Instance};
use crate::error::ensure;
use crate::ik::check_point;
use crate::playback::check_duration;
use crate::scalar::MOST_CORRECTIONS;
use crate::solve::{LimbBones, MOST_LEGS, MOST_NECK_BONES, Neck};
use crate::store::Index;
use crate::{Gaze, Limb, Reach, Result, parallel};

/// In one instance: a head and two eyes, and the legs of a spider.
const MOST_GAZES: usize = 3;
const MOST_REACHES: usize = 8;

const _: () = assert!(
    1 + 3 * MOST_LEGS + MOST_GAZES * MOST_NECK_BONES + 3 * MOST_REACHES <= MOST_CORRECTIONS
);

#[derive(Clone, Copy, Debug)]
pub(super) struct Looking {
    neck: Neck,
    target: [f32; 3],
    weight: Ease,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Reaching {
    limb: LimbBones,
    reach: Reach,
}

/// A weight on its way to 0 or 1. It is read from the crowd's clock, so advancing need not visit it.
#[derive(Clone, Copy, Debug, Default)]
struct Ease {
    from: f64,
    to: f64,
    start: f64,
    seconds: f64,
}

impl Looking {
    fn is_over(&self, clock: f64) -> bool {
        self.weight.to == 0.0 && self.weight.at(clock) == 0.0
    }
}

impl Ease {
    #[inline(always)]
    fn at(&self, clock: f64) -> f64 {
        if clock - self.start >= self.seconds {
            return self.to;
        }
        let progress = (clock - self.start) / self.seconds;
        self.from + (self.to - self.from) * (progress * progress * (3.0 - 2.0 * progress))
    }

    /// One that is on its way there already goes on as it was.
    #[inline(always)]
    fn towards(self, to: f64, clock: f64, seconds: f64) -> Self {
        if self.to == to && seconds > 0.0 {
            return self;
        }
        Self { from: self.at(clock), to, start: clock, seconds }
    }
}

/// A pose is corrected after its layers and overrides: first [feet](Self::plant_feet), then gazes,
/// then limbs. Those of a kind go parents first, by their last bones. Children and riders follow in
/// the same frame.
///
/// These fail if a handle is stale, or the gaze or limb is another character's.
impl Crowd {
    /// Turns an instance's head towards a point in the world, easing in over `seconds`. Call it again
    /// to move the point, which the head then follows at once.
    ///
    /// The head stops at the gaze's limits, and gives up a point that goes behind it.
    ///
    /// ```
    /// use cavalcade::{Affine, Crowd, Gaze};
    ///
    /// let knight = cavalcade::load("data/rider.glb")?.bake()?;
    /// let gaze = Gaze::new(&knight)?;
    /// let mut crowd = Crowd::new();
    /// let sentry = crowd.spawn(&knight, Affine::IDENTITY)?;
    /// crowd.look_at(sentry, &gaze, [5.0, 1.58, 5.0], 0.4)?;
    ///
    /// crowd.advance(0.4)?;
    /// let [_, _, [x, _, z]] = crowd.bone(sentry, knight.bone("Head")?)?.axes();
    /// assert!((x - z).abs() < 1e-3);
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the point is not finite, the time is negative or not finite, or the instance has three
    /// gazes with other heads.
    pub fn look_at(
        &mut self,
        instance: Instance,
        gaze: &Gaze,
        point: [f32; 3],
        seconds: f64,
    ) -> Result<()> {
        check_duration("time to ease", seconds)?;
        let index = self.check_look(instance, gaze, point)?;
        self.put_gaze(index, gaze, point, seconds);
        Ok(())
    }

    /// [`look_at`](Self::look_at) for each instance, by the rules of the other bulk calls.
    ///
    /// # Errors
    /// If the lengths differ, or as for the single call.
    pub fn look_at_bulk(
        &mut self,
        instances: &[Instance],
        gaze: &Gaze,
        points: &[[f32; 3]],
        seconds: f64,
    ) -> Result<()> {
        check_lengths(instances, points, "points")?;
        check_duration("time to ease", seconds)?;
        self.find_targets(instances.len(), |crowd, entry| {
            let index = crowd.check_look(instances[entry], gaze, points[entry])?;
            Ok(crowd.gazes.find(index, gaze.neck.rank))
        })?;
        let (nodes, targets, clock) = (self.gazes.nodes_mut(), &self.targets.0, self.clock);
        parallel::for_each_target(nodes, targets, CHANGES_PER_JOB, |node, entry| {
            let weight = node.item.weight.towards(1.0, clock, seconds);
            node.item = Looking { neck: gaze.neck, target: points[entry], weight };
        });
        self.for_the_rest(|crowd, entry| {
            crowd.put_gaze(instances[entry].index, gaze, points[entry], seconds)
        });
        Ok(())
    }

    /// Eases a gaze off over `seconds`, if the instance has it.
    ///
    /// # Errors
    /// If the time is negative or not finite.
    pub fn look_away(&mut self, instance: Instance, gaze: &Gaze, seconds: f64) -> Result<()> {
        check_duration("time to ease", seconds)?;
        let index = self.resolve(instance)?;
        self.baked(index).check_owns(gaze.character, "gaze")?;
        let Some(place) = self.gazes.find(index, gaze.neck.rank) else { return Ok(()) };
        let weight = self.gazes[place].weight.towards(0.0, self.clock, seconds);
        self.gazes[place].weight = weight;
        if weight.at(self.clock) == 0.0 {
            self.gazes.remove(index, gaze.neck.rank);
            self.note_goals(index);
        }
        Ok(())
    }

    /// Has a limb reach for a point, in place of whatever its tip reached for. Only the rotations of
    /// its upper and lower bones change. It points at a target that it cannot reach.
    ///
    /// ```
    /// use cavalcade::{Affine, Crowd, Limb, Mount, Reach};
    ///
    /// let horse = cavalcade::load("data/horse.glb")?.bake()?;
    /// let knight = cavalcade::load("data/rider.glb")?.bake()?;
    /// let (saddle, foot) = (horse.bone("Saddle")?, knight.bone("Foot.L")?);
    /// let mut crowd = Crowd::new();
    /// let steed = crowd.spawn(&horse, Affine::IDENTITY)?;
    /// let rider = crowd.spawn(&knight, Affine::IDENTITY)?;
    /// crowd.mount(rider, steed, Mount::on(saddle).offset(Affine::from_translation([0.0, -0.86, 0.0])))?;
    ///
    /// let stirrup = [0.4, -0.6, 0.14];
    /// crowd.reach(rider, &Limb::ending_in(&knight, foot)?, Reach::pinned(steed, saddle, stirrup))?;
    /// let [x, y, _] = crowd.bone(rider, foot)?.translation();
    /// assert!((x - 0.4).abs() < 1e-4 && (y - 1.02).abs() < 1e-4);
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a number is not finite or is out of range, or the instance has eight other limbs reaching.
    /// For a pin, if its bone is not the host's, or the instance is not mounted on that host. A pin
    /// to the instance itself, or to what it carries, is a [cycle](crate::ErrorKind::MountCycle).
    pub fn reach(&mut self, instance: Instance, limb: &Limb, reach: Reach) -> Result<()> {
        let index = self.check_reach(instance, limb, &reach)?;
        self.put_reach(index, limb, reach);
        Ok(())
    }

    /// [`reach`](Self::reach) for each instance, by the rules of the other bulk calls.
    ///
    /// # Errors
    /// If the lengths differ, or as for the single call.
    pub fn reach_bulk(
        &mut self,
        instances: &[Instance],
        limb: &Limb,
        reaches: &[Reach],
    ) -> Result<()> {
        check_lengths(instances, reaches, "reaches")?;
        self.find_targets(instances.len(), |crowd, entry| {
            let index = crowd.check_reach(instances[entry], limb, &reaches[entry])?;
            Ok(crowd.reaches.find(index, limb.bones.rank))
        })?;
        let (nodes, targets) = (self.reaches.nodes_mut(), &self.targets.0);
        parallel::for_each_target(nodes, targets, CHANGES_PER_JOB, |node, entry| {
            node.item = Reaching { limb: limb.bones, reach: reaches[entry] };
        });
        self.for_the_rest(|crowd, entry| {
            crowd.put_reach(instances[entry].index, limb, reaches[entry])
        });
        Ok(())
    }

    /// Gives a limb back to its animation at once. To avoid a pop, first bring its weight down.
    ///
    /// # Errors
    /// Only those of all these calls.
    pub fn let_go(&mut self, instance: Instance, limb: &Limb) -> Result<()> {
        let index = self.resolve(instance)?;
        self.baked(index).check_owns(limb.character, "limb")?;
        self.reaches.remove(index, limb.bones.rank);
        self.note_goals(index);
        Ok(())
    }

    #[inline(always)]
    fn check_look(&self, instance: Instance, gaze: &Gaze, point: [f32; 3]) -> Result<Index> {
        let index = self.resolve(instance)?;
        self.baked(index).check_owns(gaze.character, "gaze")?;
        check_point("point to look at", point)?;
        let others = self
            .gazes
            .of(index)
            .filter(|&(rank, it)| rank != gaze.neck.rank && !it.is_over(self.clock));
        ensure!(
            others.count() < MOST_GAZES,
            LimitExceeded,
            "an instance has at most {MOST_GAZES} gazes"
        );
        Ok(index)
    }

    #[inline(always)]
    fn check_reach(&self, instance: Instance, limb: &Limb, reach: &Reach) -> Result<Index> {
        let index = self.resolve(instance)?;
        self.baked(index).check_owns(limb.character, "limb")?;
        reach.check()?;
        let others = self.reaches.of(index).filter(|&(rank, _)| rank != limb.bones.rank);
        ensure!(
            others.count() < MOST_REACHES,
            LimitExceeded,
            "an instance has at most {MOST_REACHES} limbs reaching"
        );
        let Some((host, bone)) = reach.pin else { return Ok(index) };
        let lower = self.resolve(host)?;
        ensure!(
            self.down_from(lower).all(|below| below != index),
            MountCycle,
            "pinning {instance:?} to {host:?} would form a cycle, since that moves with it"
        );
        ensure!(
            self.host_of(index) == Some(lower),
            InvalidArgument,
            "{instance:?} is not mounted on {host:?}, so it cannot be pinned to it; use `Reach::to`"
        );
        bone.within(self.baked(lower))?;
        Ok(index)
    }

    #[inline(always)]
    fn put_gaze(&mut self, index: Index, gaze: &Gaze, target: [f32; 3], seconds: f64) {
        let place = self.gazes.find(index, gaze.neck.rank);
        let weight = place.map_or(Ease::default(), |place| self.gazes[place].weight);
        let looking =
            Looking { neck: gaze.neck, target, weight: weight.towards(1.0, self.clock, seconds) };
        match place {
            Some(place) => self.gazes[place] = looking,
            None => {
                self.remove_gazes_that_are_over(index);
                self.gazes.insert(index, gaze.neck.rank, looking, self.slots.capacity());
                self.note_goals(index);
            }
        }
    }

    #[inline(always)]
    fn put_reach(&mut self, index: Index, limb: &Limb, reach: Reach) {
        let reaching = Reaching { limb: limb.bones, reach };
        match self.reaches.find(index, limb.bones.rank) {
            Some(place) => self.reaches[place] = reaching,
            None => {
                self.reaches.insert(index, limb.bones.rank, reaching, self.slots.capacity());
                self.note_goals(index);
            }
        }
    }

    fn remove_gazes_that_are_over(&mut self, index: Index) {
        let over = |crowd: &Self| {
            crowd.gazes.of(index).find(|it| it.1.is_over(crowd.clock)).map(|it| it.0)
        };
        while let Some(rank) = over(self) {
            self.gazes.remove(index, rank);
        }
    }

    /// Brings up to date what says that an instance has goals, and how many.
    pub(super) fn note_goals(&mut self, index: Index) {
        let legs = usize::from(self.footings.has(index));
        let count = self.gazes.of(index).count() + self.reaches.of(index).count() + legs;
        self.slots[index].has_goals = count > 0;
        self.peaks.goals = self.peaks.goals.max(count);
    }

    pub(super) fn remove_pins(&mut self, index: Index) {
        let pinned = |crowd: &Self| {
            crowd.reaches.of(index).find(|it| it.1.reach.pin.is_some()).map(|it| it.0)
        };
        while let Some(tip) = pinned(self) {
            self.reaches.remove(index, tip);
            self.note_goals(index);
        }
    }

    pub(super) fn remove_goals(&mut self, index: Index) {
        while let Some(head) = self.gazes.first_key(index) {
            self.gazes.remove(index, head);
        }
        while let Some(tip) = self.reaches.first_key(index) {
            self.reaches.remove(index, tip);
        }
        self.footings.remove(index);
    }

    /// Each gaze that shows `ahead` seconds from now, with its target and its weight.
    #[inline(always)]
    pub(crate) fn gazes(
        &self,
        index: Index,
        ahead: f64,
    ) -> impl Iterator<Item = (&Neck, [f32; 3], f64)> {
        let clock = self.clock + ahead.max(0.0);
        let all =
            self.gazes.of(index).map(move |(_, it)| (&it.neck, it.target, it.weight.at(clock)));
        all.filter(|&(.., weight)| weight > 0.0)
    }

    /// Each limb that reaches with any weight.
    #[inline(always)]
    pub(crate) fn reaches(&self, index: Index) -> impl Iterator<Item = (&LimbBones, &Reach)> {
        self.reaches
            .of(index)
            .map(|(_, it)| (&it.limb, &it.reach))
            .filter(|(_, it)| it.weight > 0.0)
    }

    /// Whether anything corrects an instance's pose, `ahead` seconds from now.
    #[inline(always)]
    pub(crate) fn shows_goals(&self, index: Index, ahead: f64) -> bool {
        self.slots[index].has_goals
            && (self.stance(index).is_some()
                || self.gazes(index, ahead).next().is_some()
                || self.reaches(index).next().is_some())
    }

    /// The top of each branch that a goal turns, now or before the next request.
    pub(super) fn turned_by_goals(&self, index: Index) -> impl Iterator<Item = u32> {
        let necks = self
            .gazes
            .of(index)
            .filter(move |(_, it)| !it.is_over(self.clock))
            .map(|(_, it)| it.neck.bones[0]);
        let legs = self.stance(index).into_iter().flat_map(|(legs, _)| &legs.shared.bones);
        necks.chain(self.reaches(index).map(|(limb, _)| limb).chain(legs).map(|limb| limb.upper))
    }
}
