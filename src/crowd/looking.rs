//! What instances look at.

use bytemuck::cast_slice;

use super::bulk::{CHANGES_PER_JOB, check_lengths};
use super::{Crowd, Instance};
use crate::playback::{check_duration, check_range, check_weight};
use crate::pose::ik::check_point;
use crate::pose::solve::LookAtChain;
use crate::support::error::ensure;
use crate::support::math::eased;
use crate::support::parallel;
use crate::support::store::Index;
use crate::support::wire::crowd as record;
use crate::{Gaze, Result};

/// In one instance: a head and two eyes.
pub(super) const MAX_GAZES: usize = 3;

#[derive(Clone, Copy, Debug)]
pub(super) struct Looking {
    /// In the crowd's table.
    pub neck: Index,
    pub target: [f32; 3],
    weight: Ease,
}

/// A gaze as it shows at one time.
#[derive(Clone, Copy)]
pub(crate) struct LookAtSample {
    /// In the crowd's table.
    pub neck: Index,
    pub target: [f32; 3],
    pub weight: f64,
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
    pub fn to_record(self, neck: &LookAtChain) -> record::Gaze {
        let Ease { from, to, start, seconds } = self.weight;
        record::Gaze {
            chain: neck.bones().iter().copied().zip(neck.shares_so_far).collect(),
            limits: [neck.max_yaw, neck.max_pitch],
            target: self.target,
            weights: [from, to],
            start,
            seconds,
        }
    }

    /// In a crowd whose clock says `clock`.
    pub fn from_record(record: &record::Gaze, neck: Index, clock: f64) -> Result<Self> {
        let &record::Gaze { target, weights: [from, to], start, seconds, .. } = record;
        check_point("point to look at", target)?;
        // Easing can round to a little outside its ends.
        check_range("weight", from, -1e-9, 1.0 + 1e-9)?;
        check_weight(to)?;
        check_range("start of a gaze", start, 0.0, clock)?;
        check_duration("time to ease", seconds)?;
        Ok(Self { neck, target, weight: Ease { from, to, start, seconds } })
    }

    pub fn weight_at(&self, clock: f64) -> f64 {
        self.weight.at(clock)
    }

    pub fn is_over(&self, clock: f64) -> bool {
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
        self.from + (self.to - self.from) * eased(progress)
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
/// then [limbs](Self::reach). Those of a kind go parents first, by their last bones. Children and
/// riders follow in the same frame.
///
/// These fail if a handle is stale, or the gaze is another character's.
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
        let neck = self.intern_neck(index, &gaze.neck);
        self.put_gaze(index, neck, point, seconds);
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
        let Some(first) = instances.first() else { return Ok(()) };
        let neck = self.intern_neck(first.index, &gaze.neck);
        let (nodes, targets, clock) = (self.gazes.nodes_mut(), &self.targets.0, self.clock);
        parallel::for_each_target(nodes, targets, CHANGES_PER_JOB, |node, entry| {
            let weight = node.item.weight.towards(1.0, clock, seconds);
            node.item = Looking { neck, target: points[entry], weight };
        });
        self.for_the_rest(|crowd, entry| {
            crowd.put_gaze(instances[entry].index, neck, points[entry], seconds)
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
            others.count() < MAX_GAZES,
            LimitExceeded,
            "an instance has at most {MAX_GAZES} gazes"
        );
        Ok(index)
    }

    /// A neck's place in the table. Most calls only move a point, so `instance` likely has it already.
    #[inline(always)]
    fn intern_neck(&mut self, instance: Index, neck: &LookAtChain) -> Index {
        let current = self.gazes.find(instance, neck.rank).map(|place| self.gazes[place].neck);
        current.filter(|&it| self.necks[it] == *neck).unwrap_or_else(|| {
            self.tidy_tables();
            self.place_of_neck(neck)
        })
    }

    /// It joins the table if it is new.
    pub(super) fn place_of_neck(&mut self, neck: &LookAtChain) -> Index {
        let key: &[u32] = cast_slice(std::slice::from_ref(neck));
        self.necks.find(key).unwrap_or_else(|| self.necks.insert(key.into(), *neck))
    }

    #[inline(always)]
    fn put_gaze(&mut self, index: Index, neck: Index, target: [f32; 3], seconds: f64) {
        let (rank, clock) = (self.necks[neck].rank, self.clock);
        let place = self.gazes.find(index, rank);
        let weight = place.map_or(Ease::default(), |place| self.gazes[place].weight);
        let looking = Looking { neck, target, weight: weight.towards(1.0, clock, seconds) };
        match place {
            Some(place) => self.gazes[place] = looking,
            None => {
                self.gazes.retain(index, |it| !it.is_over(clock));
                self.gazes.insert(index, rank, looking, self.slots.capacity());
                self.note_goals(index);
            }
        }
    }

    #[inline(always)]
    pub(crate) fn neck(&self, place: Index) -> &LookAtChain {
        &self.necks[place]
    }

    /// Each gaze that shows `ahead` seconds from now.
    #[inline(always)]
    pub(crate) fn glances(&self, index: Index, ahead: f64) -> impl Iterator<Item = LookAtSample> {
        let (clock, strength) = (self.clock + ahead.max(0.0), self.goal_strength(index));
        let all = self.gazes.of(index).map(move |(_, it)| LookAtSample {
            neck: it.neck,
            target: it.target,
            weight: it.weight.at(clock) * strength,
        });
        all.filter(|glance| glance.weight > 0.0)
    }

    /// Each neck that turns now, or can before the next request.
    pub(super) fn turning_necks(&self, index: Index) -> impl Iterator<Item = &LookAtChain> {
        let gazes = self.gazes.of(index).filter(|(_, it)| !it.is_over(self.clock));
        gazes.map(|(_, it)| &self.necks[it.neck])
    }
}
