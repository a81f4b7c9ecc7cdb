//! Copying an instance from one crowd to another.

use super::feature::{CrowdContext, Remap};
use super::features::{FeatureCaches, FeatureRecords};
use super::{Crowd, Instance};
use crate::support::wire::crowd::{Grip, Names};
use crate::{Affine, Result};

impl Crowd {
    /// Spawns a copy of an instance of another crowd. Use it to move a figure between two worlds, or to
    /// set one aside in a crowd that is never advanced.
    ///
    /// The copy has the same playback, layers, state machines, overrides, IK goals and settings. Goals
    /// that were fading have finished doing so. It has no mount, riders, pins, grips on props or
    /// events, and its feet, its tilt and [`walk_to`](Self::walk_to) start afresh.
    ///
    /// ```
    /// use cavalcade::{Affine, Crowd, Play};
    ///
    /// let horse = cavalcade::load("data/horse.glb")?.bake()?;
    /// let (mut field, mut stable) = (Crowd::new(), Crowd::new());
    /// let steed = field.spawn(&horse, Affine::IDENTITY)?;
    /// field.play(steed, Play::new(horse.clip("Walk")?))?;
    /// field.advance(0.25)?;
    ///
    /// let stabled = stable.spawn_copy(&field, steed, Affine::IDENTITY)?;
    /// field.despawn(steed)?;
    /// assert_eq!(stable.playing(stabled)?.next().unwrap().time(), 0.25);
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    ///
    /// # Errors
    /// `StaleInstance` if `source` lacks the instance, and `InvalidArgument` if the placement is not finite.
    #[doc(alias("transfer", "clone instance"))]
    pub fn spawn_copy(
        &mut self,
        source: &Self,
        instance: Instance,
        placement: impl Into<Affine>,
    ) -> Result<Instance> {
        let original = source.registry.resolve(instance)?;
        let (character, placement) = (source.registry.character(original), placement.into());
        let mut records = source.features.save(original, &character.0);
        records.detach();
        records.placements.matrix = placement.widen().to_cols_array();

        let context = CrowdContext { clock: self.clock, machines: Default::default() };
        context.machines.borrow_mut().extend(source.machine_records_of(original));
        // Matching by name also forgets the last step, which this crowd did not take.
        let remap = Remap::by_name(Names::of(character), character, &context);
        let mut caches =
            FeatureCaches { foot_ik: source.legs(instance)?.cloned(), ..Default::default() };
        let copy = self.spawn(character, placement)?;
        let loaded = self.features.load(copy.index, &records, &remap, &mut caches);
        loaded.map(|()| copy).inspect_err(|_| self.despawn_at(copy.index))
    }
}

impl FeatureRecords {
    /// Leaves out all that refers to a crowd's clock, to its other instances, or to a place in it.
    fn detach(&mut self) {
        let Self {
            placements: _,
            steering,
            base: _,
            layers: _,
            events,
            overrides: _,
            ragdolls: _,
            foot_ik,
            look_ats,
            reaches,
            traits: _,
            tilts,
            floats: _,
        } = self;
        *steering = Default::default();
        events.clear();
        *tilts = None;
        foot_ik.iter_mut().for_each(|it| it.legs.state = None);
        look_ats.retain(|it| it.weights[1] > 0.0);
        for gaze in look_ats {
            gaze.weights[0] = gaze.weights[1];
            [gaze.start, gaze.seconds] = [0.0; 2];
        }
        reaches.retain(|it| it.reach.pin.is_none() || matches!(it.grip, Some(Grip::Own)));
        reaches.retain(|it| !it.is_leaving);
        reaches.iter_mut().for_each(|it| it.fade = None);
    }
}
