//! Carrying the record of a pose over from one character to another, by names.

use std::collections::{BTreeMap, VecDeque};

use crate::playback::INSTANT;
use crate::support::error::error;
use crate::support::wire::crowd::{
    ClipClock, Clock, FadeState, GaitClock, GaitMoment, LayerPlayback, Pose,
};
use crate::{Bone, Character, Error, Result};

pub(super) struct Renaming<'a> {
    old: &'a Character,
    new: &'a Character,
    /// For each of the old character's, its place in the new.
    bones: Vec<Option<u32>>,
    clips: Vec<Option<u32>>,
}

impl<'a> Renaming<'a> {
    pub fn new(old: &'a Character, new: &'a Character) -> Self {
        let bones = |it: &'a Character| it.bones().iter().map(Bone::name);
        let clips = |it: &'a Character| it.clip_ids().map(|clip| &*it.0.clip(clip.index).name);
        Self { old, new, bones: pair(bones(old), bones(new)), clips: pair(clips(old), clips(new)) }
    }

    pub fn bone(&self, old: u32) -> Result<u32> {
        let name = self.old.bones()[old as usize].name();
        self.bones[old as usize]
            .ok_or_else(|| self.missing("bone", name, self.new.bone(name).err()))
    }

    fn clip(&self, old: u32) -> Result<u32> {
        let name = &self.old.0.clip(old).name;
        self.clips[old as usize]
            .ok_or_else(|| self.missing("clip", name, self.new.clip(name).err()))
    }

    /// A lookup's own `refusal` has the near matches.
    fn missing(&self, noun: &str, name: &str, refusal: Option<Error>) -> Error {
        let owner = self.new.name();
        refusal.unwrap_or_else(|| {
            error!(UnknownName, "{owner} has fewer than before of {noun} \"{name}\"")
        })
    }

    pub fn pose(&self, mut pose: Pose) -> Result<Pose> {
        self.playback(&mut pose.base)?;
        for layer in &mut pose.layers {
            self.playback(&mut layer.playback)?;
            layer.mask = layer.mask.as_deref().map(|weights| self.mask(weights));
        }
        if pose.ragdoll > 0.0 {
            pose.overrides.retain(|it| self.bones[it.bone as usize].is_some());
        }
        let overridden = pose.overrides.iter_mut().map(|it| &mut it.bone);
        let turning = pose.gazes.iter_mut().flat_map(|it| &mut it.chain).map(|(bone, _)| bone);
        let reaching = pose.reaches.iter_mut().flat_map(|it| &mut it.limb);
        for bone in overridden.chain(turning).chain(reaching) {
            *bone = self.bone(*bone)?;
        }
        pose.overrides.sort_by_key(|it| it.bone);
        Ok(pose)
    }

    fn mask(&self, weights: &[f32]) -> Vec<f32> {
        let mut known = vec![None; self.new.bones().len()];
        for (bone, &weight) in
            self.bones.iter().zip(weights).filter_map(|(bone, it)| bone.zip(Some(it)))
        {
            known[bone as usize] = Some(weight);
        }
        let mut weights = vec![0.0; known.len()];
        for &bone in &self.new.0.parents_first {
            let above = self.new.bones()[bone].parent().map_or(0.0, |parent| weights[parent]);
            weights[bone] = known[bone].unwrap_or(above);
        }
        weights
    }

    /// It forgets its last step, which the new clips did not take.
    fn playback(&self, playback: &mut LayerPlayback) -> Result<()> {
        playback.tracks.retain(|track| !matches!(track.fade_state, FadeState::Gone { .. }));
        for track in &mut playback.tracks {
            track.began = 0.0;
            match &mut track.clock {
                Clock::Clip(clock) => self.clip_clock(clock)?,
                Clock::Gait(clock) => self.gait_clock(clock)?,
            }
        }
        Ok(())
    }

    fn clip_clock(&self, clock: &mut ClipClock) -> Result<()> {
        if clock
            .clip
            .is_some_and(|old| self.clips[old as usize].is_none() && self.has_faded_out(old, clock))
        {
            *clock = ClipClock { clip: None, fade_out: 0.0, position: 0.0, ..*clock };
        }
        if let Some(old) = clock.clip {
            let new = self.clip(old)?;
            let (before, now) = (self.old.0.clip(old).duration, self.new.0.clip(new).duration);
            if now != before && clock.position > 0.0 {
                clock.position = if now < INSTANT { 0.0 } else { clock.position / before * now };
            }
            clock.clip = Some(new);
        }
        clock.was_fresh &= clock.travelled == 0.0;
        clock.from = clock.position;
        clock.travelled = 0.0;
        Ok(())
    }

    fn has_faded_out(&self, clip: u32, clock: &ClipClock) -> bool {
        let end = if clock.fade_out > 0.0 { self.old.0.clip(clip).duration } else { 0.0 };
        clock.fade_out != 0.0 && clock.position == end
    }

    fn gait_clock(&self, clock: &mut GaitClock) -> Result<()> {
        for clip in clock.clips.iter_mut().chain([&mut clock.now.firing]) {
            *clip = self.clip(*clip)?;
        }
        clock.before = GaitMoment { speed: 0.0, ..clock.now };
        Ok(())
    }
}

/// For each old name, the place of the same among the new. Names that repeat are paired in order.
fn pair<'a>(
    old: impl Iterator<Item = &'a str>,
    new: impl Iterator<Item = &'a str>,
) -> Vec<Option<u32>> {
    let mut places = BTreeMap::<_, VecDeque<u32>>::new();
    for (name, place) in new.zip(0..) {
        places.entry(name).or_default().push_back(place);
    }
    old.map(|name| places.get_mut(name)?.pop_front()).collect()
}
