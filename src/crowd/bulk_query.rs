//! Asking for the bones and placements of many instances, on SIMD lanes.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::bulk::{check_entries, check_lengths};
use super::{Crowd, Instance};
use crate::playback::check_time;
use crate::pose::batching::BatchedQuery;
use crate::pose::inputs::{PoseInputs, PoseOptions};
use crate::pose::kernel::{Kernel, LOOK_AHEAD};
use crate::pose::model::Wanted;
use crate::pose::query::{Lanes, MountPose, WorldPose};
use crate::support::digest::Digest;
use crate::support::error::ensure;
use crate::support::math::Doubles;
use crate::support::parallel::{self, Rows};
use crate::support::store::Index;
use crate::{Affine, BoneId, Result};

pub(super) const INSTANCES_PER_JOB: usize = 256;
/// A rider with more mounts beneath it is posed alone, and those mounts are remembered.
const MAX_LANE_DEPTH: usize = 4;

/// The mounts of riders, so that a deep chain is posed only once.
pub(crate) type MountPoses<R> = FxHashMap<Index, MountPose<R>>;

impl Crowd {
    /// Fills `output` with the same [`bone`](Self::bone) of each instance, as a [bulk call](Self#bulk-calls).
    /// It runs on SIMD lanes, and is several times as fast as single calls.
    pub fn bone_bulk(
        &self,
        instances: &[Instance],
        bone: BoneId,
        output: &mut [Affine],
    ) -> Result<()> {
        self.bones_bulk(instances, &[bone], output)
    }

    /// As [`bone_bulk`](Self::bone_bulk), for several bones: all those of the first instance, then
    /// all those of the second, and so on. Ancestors and IK goals that they share are computed once.
    ///
    /// ```
    /// use cavalcade::{Affine, Crowd};
    ///
    /// let knight = cavalcade::load("data/rider.glb")?.bake()?;
    /// let mut crowd = Crowd::new();
    /// let guards = crowd.spawn_bulk(&knight, &[Affine::IDENTITY; 20])?;
    ///
    /// let hands = [knight.bone("Hand.L")?, knight.bone("Hand.R")?];
    /// let mut found = [[Affine::IDENTITY; 2]; 20];
    /// crowd.bones_bulk(&guards, &hands, found.as_flattened_mut())?;
    /// assert_eq!(found[7][1], crowd.bone(guards[7], hands[1])?);
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    pub fn bones_bulk(
        &self,
        instances: &[Instance],
        bones: &[BoneId],
        output: &mut [Affine],
    ) -> Result<()> {
        self.bones_on(Kernel::best(), instances, bones, output)
    }

    /// Fills `output` with each instance's [`placement`](Self::placement), as a
    /// [bulk call](Self#bulk-calls). The sockets under riders are found on SIMD lanes.
    ///
    /// `ahead` is 0 for the present, or a view's [`ahead`](crate::View::ahead) for where that draws them.
    ///
    /// # Errors
    /// Those of a bulk call, and `InvalidArgument` if `ahead` is not within ±10¹².
    pub fn placement_bulk(
        &self,
        instances: &[Instance],
        ahead: f64,
        output: &mut [Affine],
    ) -> Result<()> {
        check_lengths(instances, output, "places for placements")?;
        check_time("time ahead", ahead)?;
        check_entries(instances.len(), |entry| self.registry.resolve(instances[entry]))?;
        let options = PoseOptions { ahead, ..PoseOptions::NOW };
        parallel::for_each_chunk(output, INSTANCES_PER_JOB, |first, output| {
            let mut riders = SmallVec::<[_; INSTANCES_PER_JOB]>::new();
            for (entry, (placement, it)) in output.iter_mut().zip(&instances[first..]).enumerate() {
                match self.mounts.host_of(it.index) {
                    Some(_) => riders.push(entry),
                    None => *placement = self.pose_inputs(it.index, options).narrow_placement(),
                }
            }
            let members = (riders.len(), |rider: usize| instances[first + riders[rider]].index);
            let mut sink = PlacementSink { entries: &riders, output };
            self.pose_each(Kernel::best(), members, (Wanted::Bones(&[]), options), &mut sink);
        });
        Ok(())
    }

    pub(crate) fn bones_on(
        &self,
        kernel: Kernel,
        instances: &[Instance],
        bones: &[BoneId],
        output: &mut [Affine],
    ) -> Result<()> {
        let (count, width, given) = (instances.len(), bones.len(), output.len());
        let needed = count.saturating_mul(width);
        ensure!(
            given == needed,
            InvalidArgument,
            "there are {count} instances, which need {needed} places for bones, not {given}"
        );
        check_entries(count, |entry| {
            let character = self.registry.baked(self.registry.resolve(instances[entry])?);
            bones.iter().try_for_each(|bone| bone.index_in(character).map(drop))
        })?;
        let bones = SmallVec::<[_; 16]>::from_iter(bones.iter().map(|bone| bone.index()));
        parallel::for_each_chunk(
            Rows { items: output, width },
            INSTANCES_PER_JOB,
            |first, rows| {
                let count = rows.items.len() / width.max(1);
                let mut sink = BoneSink { bones: &bones, output: rows.items };
                let members = (count, |entry: usize| instances[first + entry].index);
                self.pose_each(
                    kernel,
                    members,
                    (Wanted::Bones(&bones), PoseOptions::NOW),
                    &mut sink,
                );
            },
        );
        Ok(())
    }

    /// Poses the instance of each of `count` entries for `sink`.
    #[inline]
    pub(crate) fn pose_each(
        &self,
        kernel: Kernel,
        (count, member): (usize, impl Fn(usize) -> Index),
        (wanted, options): (Wanted<'_>, PoseOptions),
        sink: &mut impl PoseSink,
    ) {
        let deep = MountPoses::default();
        Query { crowd: self, count, member, options, wanted, sink, deep }.run(kernel, count);
    }

    /// Poses the mounts of `riders`, a lane each, from the ground up. They must have one shape.
    #[inline]
    pub(crate) fn mount_pose_of<'a, R: Doubles>(
        &self,
        zero: R,
        riders: &[Index],
        inputs_of: &dyn Fn(Index) -> PoseInputs<'a>,
        mut known: Option<&mut MountPoses<R>>,
    ) -> Option<MountPose<R>> {
        self.mounts.host_of(riders[0])?;
        let (mut chain, mut beneath) = (SmallVec::<[Lanes<Index>; 8]>::new(), None);
        let mut level = Lanes::from_iter(riders.iter().copied());
        while !level.is_empty() && beneath.is_none() {
            beneath = known.as_ref().and_then(|known| known.get(&level[0]).cloned());
            let hosts = level.iter().flat_map(|&rider| self.mounts.host_of(rider)).collect();
            chain.push(std::mem::replace(&mut level, hosts));
        }
        for pair in chain.windows(2).rev() {
            let (mut mounts, mut riders) = (Lanes::new(), Lanes::new());
            mounts.extend(pair[1].iter().map(|&it| inputs_of(it)));
            riders.extend(pair[0].iter().map(|&it| inputs_of(it)));
            let socket = self.mounts.socket_of(pair[0][0]);
            let pose = MountPose::new(zero, [&mounts, &riders], socket, beneath.as_ref());
            known.as_mut().map(|known| known.insert(pair[0][0], pose.clone()));
            beneath = Some(pose);
        }
        beneath
    }

    /// Instances of one character can share lanes if this is equal. A deep rider has none.
    #[inline(always)]
    pub(crate) fn query_shape(&self, mut index: Index, options: PoseOptions) -> Option<Digest> {
        let mut shape = Digest::default();
        for _ in 0..=MAX_LANE_DEPTH {
            shape = self.pose_inputs(index, options).goal_shape(shape);
            let Some(host) = self.mounts.host_of(index) else { return Some(shape) };
            let socket = self.mounts.socket_of(index).to_bits();
            shape = shape.and(self.registry.baked(host).fingerprint).and(socket);
            index = host;
        }
        None
    }
}

/// What reads the poses of a bulk query.
pub(crate) trait PoseSink {
    /// `entries` has one for each lane of `pose`, and may repeat one.
    fn take<R: Doubles>(&mut self, entries: &[usize], pose: &WorldPose<'_, R>);
}

struct BoneSink<'a> {
    bones: &'a [usize],
    output: &'a mut [Affine],
}

impl PoseSink for BoneSink<'_> {
    #[inline(always)]
    fn take<R: Doubles>(&mut self, entries: &[usize], pose: &WorldPose<'_, R>) {
        for (number, &bone) in self.bones.iter().enumerate() {
            let matrix = pose.bone(bone);
            for (lane, entry) in entries.iter().enumerate() {
                self.output[entry * self.bones.len() + number] = Affine::narrow(&matrix.lane(lane));
            }
        }
    }
}

struct PlacementSink<'a> {
    /// Each rider's place in the output.
    entries: &'a [usize],
    output: &'a mut [Affine],
}

impl PoseSink for PlacementSink<'_> {
    #[inline(always)]
    fn take<R: Doubles>(&mut self, riders: &[usize], pose: &WorldPose<'_, R>) {
        for (lane, &rider) in riders.iter().enumerate() {
            self.output[self.entries[rider]] = Affine::narrow(&pose.placement.lane(lane));
        }
    }
}

/// One thread's part of a bulk query.
struct Query<'a, M, S> {
    crowd: &'a Crowd,
    count: usize,
    member: M,
    options: PoseOptions,
    wanted: Wanted<'a>,
    sink: &'a mut S,
    deep: MountPoses<f64>,
}

impl<M: Fn(usize) -> Index, S: PoseSink> BatchedQuery for Query<'_, M, S> {
    #[inline(always)]
    fn shape(&self, entry: usize) -> Option<Digest> {
        if entry + LOOK_AHEAD < self.count {
            self.crowd.prefetch_state(&[(self.member)(entry + LOOK_AHEAD)]);
        }
        let member = (self.member)(entry);
        let character = self.crowd.registry.baked(member).fingerprint;
        Some(self.crowd.query_shape(member, self.options)?.and(character))
    }

    fn answer<R: Doubles>(&mut self, zero: R, entries: &[usize]) {
        self.answer_on(zero, entries, None);
    }

    fn answer_alone(&mut self, entry: usize) {
        let mut deep = std::mem::take(&mut self.deep);
        self.answer_on(0.0, &[entry], Some(&mut deep));
        self.deep = deep;
    }
}

impl<M: Fn(usize) -> Index, S: PoseSink> Query<'_, M, S> {
    #[inline(never)]
    fn answer_on<R: Doubles>(
        &mut self,
        zero: R,
        entries: &[usize],
        known: Option<&mut MountPoses<R>>,
    ) {
        let Self { crowd, options, wanted, .. } = *self;
        let members = Lanes::from_iter(entries.iter().map(|&entry| (self.member)(entry)));
        let mut lanes = Lanes::new();
        for &member in &members {
            lanes.push(crowd.pose_inputs(member, options));
        }
        let mount =
            crowd.mount_pose_of(zero, &members, &|it| crowd.pose_inputs(it, options), known);
        WorldPose::with(zero, &lanes, mount.as_ref(), wanted, |it| self.sink.take(entries, it));
    }
}
