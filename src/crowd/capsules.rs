//! Asking where instances' hit shapes are.

use super::bulk::check_entries;
use super::bulk_query::{INSTANCES_PER_JOB, PoseSink};
use super::{Crowd, Instance};
use crate::pose::inputs::PoseOptions;
use crate::pose::kernel::Kernel;
use crate::pose::model::Wanted;
use crate::pose::query::WorldPose;
use crate::support::error::ensure;
use crate::support::math::Doubles;
use crate::support::parallel::{self, Rows};
use crate::{Capsule, Result};

impl Crowd {
    /// Fills `output` with an instance's hit shapes in world space now, such as for a physics engine.
    /// They are in the order of its character's [`capsules`](crate::Character::capsules), and have the
    /// same bits on every platform. A radius takes on the largest scale of its bone's axes.
    ///
    /// ```
    /// use cavalcade::{Affine, Capsule, Crowd};
    ///
    /// let knight = cavalcade::load("data/rider.glb")?.bake()?;
    /// let mut crowd = Crowd::new();
    /// let sentry = crowd.spawn(&knight, Affine::from_translation([50.0, 0.0, 0.0]))?;
    /// let mut capsules = vec![Capsule::default(); knight.capsules().len()];
    /// crowd.capsules(sentry, &mut capsules)?;
    /// assert!(capsules.iter().all(|it| (it.ends()[0][0] - 50.0).abs() < 1.0));
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    ///
    /// # Errors
    /// `StaleInstance` if the instance has been despawned, and `InvalidArgument` if `output` does not
    /// have one entry for each capsule.
    pub fn capsules(&self, instance: Instance, output: &mut [Capsule]) -> Result<()> {
        self.check_capsules(instance, output.len())?;
        self.capsules_bulk(&[instance], output)
    }

    /// [`capsules`](Self::capsules) for each instance, one after another, as a [bulk call](Self#bulk-calls).
    /// They must all have equally many.
    pub fn capsules_bulk(&self, instances: &[Instance], output: &mut [Capsule]) -> Result<()> {
        let (count, given) = (instances.len(), output.len());
        let width = given.checked_div(count).unwrap_or(0);
        let divides = width * count == given;
        ensure!(
            divides,
            InvalidArgument,
            "{given} capsules do not divide evenly among {count} instances"
        );
        check_entries(count, |entry| self.check_capsules(instances[entry], width))?;
        parallel::for_each_chunk(
            Rows { items: output, width },
            INSTANCES_PER_JOB,
            |first, mut rows| {
                let count = rows.items.len() / width.max(1);
                let members = (count, |entry: usize| instances[first + entry].index);
                self.pose_each(
                    Kernel::best(),
                    members,
                    (Wanted::HitShapes, PoseOptions::NOW),
                    &mut rows,
                );
            },
        );
        Ok(())
    }

    fn check_capsules(&self, instance: Instance, given: usize) -> Result<()> {
        let character = self.registry.baked(self.registry.resolve(instance)?);
        let (name, count) = (&character.name, character.hit_shapes().capsules.len());
        ensure!(given == count, InvalidArgument, "{name} has {count} capsules, not {given}");
        Ok(())
    }
}

impl PoseSink for Rows<'_, Capsule> {
    fn take<R: Doubles>(&mut self, entries: &[usize], pose: &WorldPose<'_, R>) {
        pose.for_each_capsule(
            #[inline(always)]
            |number, [start, end], radius| {
                let (start, end) = (start + pose.placement.origin, end + pose.placement.origin);
                for (lane, entry) in entries.iter().enumerate() {
                    self.items[entry * self.width + number] =
                        Capsule::narrow([start.lane(lane), end.lane(lane)], radius.lanes()[lane]);
                }
            },
        );
    }
}
