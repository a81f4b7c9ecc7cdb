//! A frame's morph weights. They are in the order of the instances, and are never shared, so a face
//! does not stop a body from sharing its pose.

use std::ops::Range;

use super::Frame;
use super::frame::check_room;
use crate::Result;
use crate::pose::kernel::LOOK_AHEAD;
use crate::pose::rig::Rig;
use crate::support::parallel::{self, Columns, Divisible};
use crate::support::store::Index;

/// The instances are divided into this many equal parts, which threads share out.
const PARTS: usize = 64;
const WEIGHTS_PER_JOB: usize = 32_768;
/// Finding an instance's clips and frames takes as long as this many weights.
const WEIGHTS_PER_INSTANCE: usize = 64;

/// Where the weights of each part start, and then where the last ends.
pub(super) type MorphStarts = [usize; PARTS + 1];

impl Frame<'_> {
    /// The number of weights that [`write_morph_weights`](Self::write_morph_weights) writes.
    pub fn morph_weight_count(&self) -> usize {
        self.morph_starts()[PARTS]
    }

    /// Writes the weights of the [morph targets](crate::MorphTarget) of each instance that has any, in
    /// the order of [`instances`](Self::instances). [`Batch::morph_weights`](crate::Batch::morph_weights)
    /// says where a draw's are. They are exact even where poses are shared.
    ///
    /// ```
    /// use cavalcade::{Affine, Crowd, Evaluator, View};
    ///
    /// let person = cavalcade::load("data/pedestrian.glb")?.bake()?;
    /// let (smile, mut crowd) = (person.float("Smile")?, Crowd::new());
    /// let pair = crowd.spawn_bulk(&person, &[Affine::IDENTITY; 2])?;
    /// crowd.set_float(pair[1], smile, 0.8)?;
    ///
    /// let mut evaluator = Evaluator::new();
    /// let frame = evaluator.plan(&crowd, View::all())?;
    /// let mut weights = vec![0.0; frame.morph_weight_count()];
    /// frame.write_morph_weights(&mut weights)?;
    /// assert_eq!(weights[person.morph_weight_count() + smile.index()], 0.8);
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    ///
    /// # Errors
    /// `BufferTooShort` if `output` is shorter than [`morph_weight_count`](Self::morph_weight_count).
    #[doc(alias = "blend shapes")]
    pub fn write_morph_weights(&self, output: &mut [f32]) -> Result<()> {
        let count = self.morph_weight_count();
        check_room(output.len(), count, "morph weights")?;
        let load = count + WEIGHTS_PER_INSTANCE * self.instance_count().min(count);
        let jobs = (load / WEIGHTS_PER_JOB).min(PARTS);
        parallel::run(
            MorphJob { frame: self, parts: 0..PARTS, output: &mut output[..count] },
            jobs,
        );
        Ok(())
    }

    /// Few frames are asked for their weights, so planning does not count them.
    fn morph_starts(&self) -> &MorphStarts {
        self.morph_starts.get_or_init(|| {
            let (mut starts, driver) = ([0; PARTS + 1], &self.driver);
            let has_morphs = |&rig| driver.rigs[rig].character.morph_weight_count() > 0;
            if driver.plan.rigs().iter().any(has_morphs) || self.draw_list.is_some() {
                for part in 0..PARTS {
                    starts[part + 1] = starts[part];
                    self.for_each_morphed(part..part + 1, |_, _, _, count| {
                        starts[part + 1] += count
                    });
                }
            }
            starts
        })
    }

    /// Visits the instances of some parts that have weights, each with its rig, its LOD and their number.
    #[inline(always)]
    fn for_each_morphed(
        &self,
        parts: Range<usize>,
        mut visit: impl FnMut(Index, &Rig, usize, usize),
    ) {
        let (count, plan) = (self.instance_count(), self.driver.plan);
        let [start, end] = [parts.start, parts.end].map(|it| count.min(it * count.div_ceil(PARTS)));
        let mut visit = |index: Index, lod: usize| {
            let rig = self.crowd.registry.rig(index);
            let count = self.driver.gatherer.morph_weight_count(&rig.character.0, lod);
            if count > 0 {
                visit(index, rig, lod, count);
            }
            count > 0
        };
        let Some(list) = self.draw_list else {
            for &index in &plan.wanted[start..end] {
                visit(index, if self.has_lods { plan.lod_of(index) } else { 0 });
            }
            return;
        };
        let mut left = end - start;
        for entries in list.entries_from(start) {
            let len = entries.len().min(left);
            for entry in entries.take(len) {
                // Most of a large crowd is in batches that have no weights.
                if !visit(entry.index(), entry.lod()) && list.is_sorted {
                    break;
                }
            }
            left -= len;
            if left == 0 {
                return;
            }
        }
    }
}

struct MorphJob<'a> {
    frame: &'a Frame<'a>,
    parts: Range<usize>,
    output: &'a mut [f32],
}

impl Divisible for MorphJob<'_> {
    fn split_off(&mut self, parts: usize, of: usize) -> Self {
        let starts = &self.frame.morph_starts()[self.parts.start..=self.parts.end];
        let target = starts[0] + self.output.len() / of * parts;
        let (first, count) = (self.parts.start, starts.partition_point(|&start| start < target));
        self.parts.start += count;
        let output = self.output.take_first(starts[count] - starts[0]);
        Self { frame: self.frame, parts: first..first + count, output }
    }

    fn run(mut self) {
        let (crowd, gatherer) = (self.frame.crowd, &self.frame.driver.gatherer);
        if self.output.is_empty() {
            return;
        }
        self.frame.for_each_morphed(self.parts, |index, rig, lod, count| {
            crowd.prefetch_playback(index.saturating_add(LOOK_AHEAD as u32));
            let inputs = crowd.pose_inputs_on(rig, index, gatherer.options(lod));
            inputs.morph_weights(self.output.take_first(count));
        });
    }
}
