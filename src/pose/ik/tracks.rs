//! Where each foot goes in each clip, so that probing the ground needs no pose.

use bytemuck::{Zeroable, cast_mut, cast_ref};
use fearless_simd::{Simd, SimdBase, f32x16};

use super::follower::{Follower, Sole};
use super::sample::FootSample;
use crate::Result;
use crate::character::{Baked, MOST_LEGS};
use crate::playback::{Deck, Repertoire, Sag, Stride, Tap};
use crate::pose::kernel::Float4;
use crate::pose::solve::LimbBones;
use crate::support::error::ensure;

pub(super) const SAMPLES_A_SECOND: f64 = 60.0;

/// Over four hours of clips, at 128 bytes for a person.
const MOST_SAMPLES: f64 = 1e6;

pub(super) struct Tracks {
    clips: Vec<Track>,
    soles: Vec<Sole>,
    /// How many samples each time has: one for each foot, and blanks up to two or four.
    room: usize,
    samples: Vec<FootSample>,
}

#[derive(Clone, Copy)]
struct Track {
    first: usize,
    steps: u32,
    steps_a_second: f64,
}

impl Tracks {
    pub fn new(character: &Baked, legs: &[LimbBones]) -> Result<Self> {
        let seconds: f64 =
            character.clips.iter().filter(|it| !it.additive).map(|it| it.duration).sum();
        ensure!(
            seconds * SAMPLES_A_SECOND <= MOST_SAMPLES,
            LimitExceeded,
            "the clips of {} last {seconds:.0} s, which is too long to follow their feet; keep only \
             those that it plays",
            character.name
        );
        let soles = legs.iter().enumerate().map(|(foot, &leg)| Sole::new(character, foot, leg));
        let (soles, room) = (Vec::from_iter(soles), legs.len().next_multiple_of(2));
        let (mut clips, mut samples) = (Vec::new(), Vec::new());
        for (clip, number) in character.clips.iter().zip(0..) {
            // An additive clip is never a base.
            let (number, duration) =
                if clip.additive { (character.rest_clip(), 0.0) } else { (number, clip.duration) };
            let steps = (libm::ceil(duration * SAMPLES_A_SECOND - 1e-3) as u32).max(1);
            let steps_a_second = if duration > 1e-9 { f64::from(steps) / duration } else { 0.0 };
            clips.push(Track { first: samples.len(), steps, steps_a_second });
            let followers =
                Vec::from_iter(soles.iter().map(|it| Follower::new(character, number, it)));
            for step in 0..=steps {
                let time = duration * (f64::from(step) / f64::from(steps));
                samples.extend(followers.iter().map(|foot| foot.sample(time)));
                samples.extend((legs.len()..room).map(|_| FootSample::zeroed()));
            }
        }
        Ok(Self { clips, soles, room, samples })
    }

    /// Sets each foot's sample and its sag, for all that a deck plays.
    #[inline(always)]
    pub fn mix<S: Simd>(
        &self,
        simd: S,
        (deck, repertoire): (Deck<'_>, Repertoire<'_>),
        samples: &mut [FootSample; MOST_LEGS],
        sags: &mut [Float4; MOST_LEGS],
    ) {
        // A fixed count keeps the sums in registers.
        match self.room {
            2 => self.mix_feet::<S, 2>(simd, deck, repertoire, samples, sags),
            _ => self.mix_feet::<S, MOST_LEGS>(simd, deck, repertoire, samples, sags),
        }
    }

    #[inline(always)]
    fn mix_feet<S: Simd, const FEET: usize>(
        &self,
        simd: S,
        deck: Deck<'_>,
        repertoire: Repertoire<'_>,
        samples: &mut [FootSample; MOST_LEGS],
        sags: &mut [Float4; MOST_LEGS],
    ) {
        let mut sag = f32x16::splat(simd, 0.0);
        let mut sums = [sag; FEET];
        if let Some(stride) = deck.lone_stride(repertoire.gaits) {
            self.add(simd, stride.taps[0], &mut sums);
            self.add(simd, stride.taps[1], &mut sums);
            sag = self.sag(simd, repertoire.character, &stride);
        } else {
            deck.taps(
                repertoire,
                0.0,
                #[inline(always)]
                |tap| self.add(simd, tap, &mut sums),
            );
            for stride in deck.strides(repertoire.gaits) {
                sag += self.sag(simd, repertoire.character, &stride);
            }
        }
        samples[FEET..].fill(FootSample::zeroed());
        for (sample, sum) in samples.iter_mut().zip(sums) {
            sum.store_array(cast_mut(sample));
        }
        sag.store_array(cast_mut(sags));
    }

    /// Adds a tap's share to each foot.
    #[inline(always)]
    fn add<S: Simd, const FEET: usize>(&self, simd: S, tap: Tap, sums: &mut [f32x16<S>; FEET]) {
        let Track { first, steps, steps_a_second } = self.clips[tap.clip as usize];
        let moment = Moment::new(tap.time * steps_a_second, steps, tap.weight);
        let both = &self.samples[first + moment.step * FEET..][..2 * FEET];
        for (foot, sum) in sums.iter_mut().enumerate() {
            *sum += moment.between(simd, cast_ref(&both[foot]), cast_ref(&both[FEET + foot]));
        }
    }

    /// A stride's share of each foot's *sag*: how far it is from the mix of its samples.
    ///
    /// Blending moves a foot along an arc and not its chord. So between an idle and a walk, it would
    /// sink by several centimetres and drift. That is greatest halfway, and near enough a parabola.
    #[inline(always)]
    fn sag<S: Simd>(&self, simd: S, character: &Baked, stride: &Stride<'_>) -> f32x16<S> {
        if stride.evenness == 0.0 {
            return f32x16::splat(simd, 0.0);
        }
        let clips = [stride.taps[0].clip, stride.taps[1].clip];
        let halfway = stride.sag.get_or_init(|| self.sag_halfway(character, clips));
        let steps = halfway.len() as u32 - 1;
        let moment = Moment::new(stride.phase * f64::from(steps), steps, stride.evenness);
        moment.between(simd, cast_ref(&halfway[moment.step]), cast_ref(&halfway[moment.step + 1]))
    }

    /// Through a cycle of an even blend of two clips.
    #[cold]
    fn sag_halfway(&self, character: &Baked, clips: [u32; 2]) -> Sag {
        let steps = clips.map(|clip| self.clips[clip as usize].steps).into_iter().fold(1, u32::max);
        let at_step = |step: u32| {
            let time = |clip| character.clip(clip).duration * (f64::from(step) / f64::from(steps));
            let poses = clips.map(|clip| Tap { clip, time: time(clip), weight: 1.0 });
            let mut sags = [[0.0; 4]; MOST_LEGS];
            for (sag, sole) in sags.iter_mut().zip(&self.soles) {
                *sag = sole.sag(character, poses).extend(0.0).as_vec4().into();
            }
            sags
        };
        (0..=steps).map(at_step).collect()
    }
}

/// A time between two steps of a track, with a weight.
#[derive(Clone, Copy)]
struct Moment {
    step: usize,
    earlier: f32,
    later: f32,
}

impl Moment {
    #[inline(always)]
    fn new(place: f64, steps: u32, weight: f64) -> Self {
        let step = (place as u32).min(steps - 1);
        let later = (weight * (place - f64::from(step))) as f32;
        Self { step: step as usize, earlier: weight as f32 - later, later }
    }

    /// Nothing is fused, so every CPU gives the same bits.
    #[inline(always)]
    fn between<S: Simd>(self, simd: S, from: &[f32; 16], to: &[f32; 16]) -> f32x16<S> {
        f32x16::load_array_ref(simd, from) * self.earlier
            + f32x16::load_array_ref(simd, to) * self.later
    }
}
