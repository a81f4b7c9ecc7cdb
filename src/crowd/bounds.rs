//! Bounding spheres for culling, around an instance and all that rides it.
//!
//! A rider may point anywhere from its socket. So all that a mount needs to know of one is its
//! *reach*: how far it and its own riders get from the socket.

use arrayvec::ArrayVec;
use glam::{DAffine3, DVec3};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::bulk::{check_entries, check_lengths};
use super::{Crowd, Instance};
use crate::Result;
use crate::character::{BoundsPadding, Size};
use crate::pose::bounds::Bounded;
use crate::pose::inputs::{PoseInputs, PoseOptions};
use crate::pose::kernel::LOOK_AHEAD;
use crate::pose::rig::Socket;
use crate::support::digest::Digest;
use crate::support::error::ensure;
use crate::support::math::{DSphere, max_stretch};
use crate::support::parallel;
use crate::support::store::Index;

const SPHERES_PER_JOB: usize = 512;

/// Covers the rounding of `f32` down a long chain of bones.
const RADIUS_ROUNDING: f64 = 1.001;
/// Covers the rounding of `f32` between bones that are far from their model's origin.
const CENTER_ROUNDING: f64 = 1e-5;

/// Results are remembered for groups of more instances than this. Smaller ones allocate nothing.
const SMALL_GROUP: usize = 32;
const RECENT_GROUPS: usize = 16;
/// A carrier's LOD goes by its own size while its riders are at most this many times as long.
const MAX_RIDER_RATIO: f32 = 2.0;

/// A bounding sphere in world space. See [`Crowd::tight_bounds`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sphere {
    center: [f32; 3],
    radius: f32,
}

impl Sphere {
    #[inline]
    fn around(DSphere { center, radius }: DSphere, margin: f32) -> Self {
        let rounding = center.abs().max_element() * f64::from(f32::EPSILON) * 8.0;
        let radius = (radius * RADIUS_ROUNDING + rounding) as f32 + margin;
        Self { center: center.as_vec3().into(), radius }
    }

    /// The centre.
    pub fn center(&self) -> [f32; 3] {
        self.center
    }

    /// The radius.
    pub fn radius(&self) -> f32 {
        self.radius
    }
}

impl Crowd {
    /// A small sphere that holds every bone and mesh of an instance and of all that rides it, with
    /// `margin` world units to spare.
    ///
    /// Meshes count if the characters were baked with them. Otherwise put the thickness of your own
    /// meshes in the margin.
    ///
    /// While the placement stays where it is, the sphere holds at any time, pace and LOD, and to
    /// the end of any cross-fade. That lasts until the instance, its mounts or its riders are told
    /// something new, or feet are planted again. The sphere moves and turns with the placement. So
    /// for a view that looks [ahead](crate::View::ahead) at an instance that walks or follows root
    /// motion, put in the margin how far the sphere's centre goes in that time.
    ///
    /// The sphere is tightest for one clip or one gait. The first call for each clip or gait
    /// measures it, which allocates and takes time in proportion to its bones and frames. That is
    /// about a millisecond for a person's walk, and ten or more for a gait.
    ///
    /// ```
    /// use cavalcade::{Affine, Crowd, Play};
    ///
    /// let knight = cavalcade::load("data/rider.glb")?.bake()?;
    /// let mut crowd = Crowd::new();
    /// let sentry = crowd.spawn(&knight, Affine::IDENTITY)?;
    /// crowd.play(sentry, Play::new(knight.clip("Idle")?).looping())?;
    ///
    /// let sphere = crowd.tight_bounds(sentry, 0.0)?;
    /// let [_, height, _] = sphere.center();
    /// assert!(height > 0.8 && sphere.radius() < 1.1);
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    ///
    /// # Errors
    /// `StaleInstance` if the instance has been despawned, and `InvalidArgument` if the margin is
    /// negative or not finite.
    #[doc(alias = "bounding_sphere", alias = "culling")]
    pub fn tight_bounds(&self, instance: Instance, margin: f32) -> Result<Sphere> {
        let index = self.registry.resolve(instance)?;
        check_margin(margin)?;
        Ok(GroupBounds::tight(self).sphere(index, margin))
    }

    /// Fills `output` with each instance's [`tight_bounds`](Self::tight_bounds), as a
    /// [bulk call](Self#bulk-calls). It allocates only for groups of more than 32 instances.
    pub fn tight_bounds_bulk(
        &self,
        instances: &[Instance],
        margin: f32,
        output: &mut [Sphere],
    ) -> Result<()> {
        check_lengths(instances, output, "places for spheres")?;
        check_margin(margin)?;
        check_entries(instances.len(), |entry| self.registry.resolve(instances[entry]))?;
        parallel::for_each_chunk(output, SPHERES_PER_JOB, |first, chunk| {
            let mut bounds = GroupBounds::tight(self);
            for (sphere, instance) in chunk.iter_mut().zip(&instances[first..]) {
                *sphere = bounds.sphere(instance.index, margin);
            }
        });
        Ok(())
    }
}

fn check_margin(margin: f32) -> Result<()> {
    ensure!(margin >= 0.0 && margin.is_finite(), InvalidArgument, "the margin is {margin}");
    Ok(())
}

/// Where a rider's socket can be in the world, and the most that it scales the rider.
#[derive(Clone, Copy)]
struct SocketBounds {
    sphere: DSphere,
    scale: f64,
}

impl SocketBounds {
    /// Holds all that is within `reach` of the socket, in the socket's space.
    fn holding(self, reach: f64) -> DSphere {
        self.sphere.grown(reach * self.scale)
    }
}

/// Remembers what it has worked out of large groups, so that a long chain is walked only once. It
/// also remembers a few small ones, since most of a crowd carries and plays what others do.
pub(crate) struct GroupBounds<'a> {
    crowd: &'a Crowd,
    /// Otherwise any clip may play, and every bone may point anywhere. That reads far less of a crowd.
    is_tight: bool,
    /// Otherwise they hold the meshes.
    holds_capsules: bool,
    may_change_poses: bool,
    has_overrides: bool,
    reaches: FxHashMap<Index, f64>,
    sockets: FxHashMap<Index, SocketBounds>,
    large: FxHashMap<Index, DSphere>,
    /// Groups' spheres in model space. The next to be replaced is the `oldest`.
    recent: ArrayVec<(Digest, DSphere), RECENT_GROUPS>,
    oldest: usize,
}

impl<'a> GroupBounds<'a> {
    pub fn loose(crowd: &'a Crowd) -> Self {
        let (reaches, sockets, large) = Default::default();
        Self {
            crowd,
            is_tight: false,
            holds_capsules: false,
            may_change_poses: crowd.may_change_poses(),
            has_overrides: crowd.high_water_marks().has_overrides,
            reaches,
            sockets,
            large,
            recent: ArrayVec::new(),
            oldest: 0,
        }
    }

    fn tight(crowd: &'a Crowd) -> Self {
        Self { is_tight: true, ..Self::loose(crowd) }
    }

    pub fn around_capsules(crowd: &'a Crowd) -> Self {
        Self { holds_capsules: true, ..Self::tight(crowd) }
    }

    /// How far what it bounds gets from an instance's bones.
    #[inline(always)]
    fn margin(&self, inputs: &PoseInputs<'_>) -> f64 {
        let character = inputs.character();
        if self.holds_capsules {
            character.hit_shapes().margin
        } else {
            f64::from(character.mesh_margin) + f64::from(inputs.morph_overshoot())
        }
    }

    /// The sphere of the group of `root`, wherever that will be in `ahead` seconds.
    #[inline(always)]
    pub fn sphere_ahead(&mut self, root: Index, ahead: f64) -> Sphere {
        if ahead == 0.0 {
            return self.sphere(root, 0.0);
        }
        let inputs = self.crowd.pose_inputs(root, PoseOptions { ahead, ..PoseOptions::NOW });
        let (sphere, shift) = self.group_sphere(root);
        Sphere::around(sphere.through(&inputs.local_placement()).grown(shift), 0.0)
    }

    #[inline(always)]
    fn inputs(&self, index: Index) -> PoseInputs<'a> {
        self.crowd.pose_inputs(index, PoseOptions::NOW)
    }

    #[inline(always)]
    fn sphere(&mut self, index: Index, margin: f32) -> Sphere {
        let (crowd, inputs) = (self.crowd, self.inputs(index));
        let is_plain =
            crowd.mounts.is_alone(index) && (!self.may_change_poses || inputs.is_base_only());
        let sphere = match is_plain.then(|| inputs.base_sphere(self.margin(&inputs))).flatten() {
            Some(sphere) => placed(sphere, &inputs),
            None => self.any_sphere(index),
        };
        Sphere::around(sphere, margin)
    }

    /// How far the group of `root` gets from its origin, under a placement that stretches by `scale`.
    #[inline(never)]
    pub fn reach_in_world(&mut self, root: Index, scale: f32) -> f32 {
        let (sphere, shift) = self.group_sphere(root);
        (((sphere.center.abs().element_sum() + sphere.radius) * f64::from(scale) + shift)
            * RADIUS_ROUNDING) as f32
    }

    /// The size that an instance's LOD goes by, if an override or a rider makes it much more than its
    /// character's. Leaving out the animation of a small pivot would show on the horse that rides it.
    #[inline(always)]
    pub fn enlarged(&mut self, index: Index) -> Option<Size> {
        let (crowd, rig) = (self.crowd, self.crowd.registry.rig(index));
        let own = rig.character.0.size;
        let rider_length = rig.size.longest_rider * crowd.mounts.max_offset_scale;
        let is_enlarged = rider_length * own.inverse_length > MAX_RIDER_RATIO
            || self.has_overrides && self.inputs(index).is_stretched();
        is_enlarged.then(|| self.size_of_group(index, own))
    }

    #[inline(never)]
    fn size_of_group(&mut self, index: Index, own: Size) -> Size {
        let radius = self.group_sphere(index).0.reach_from(DVec3::ZERO) as f32;
        let inverse_length = own.inverse_length.min(MAX_RIDER_RATIO / radius);
        Size { inverse_length, reach: own.reach.max(radius) }
    }

    #[inline(never)]
    fn any_sphere(&mut self, index: Index) -> DSphere {
        if self.crowd.mounts.host_of(index).is_some() {
            return self.socket(index).holding(self.reach(index));
        }
        // Groups are mostly asked for in order, but lie too far apart for the hardware to see that.
        let upcoming = index.saturating_add(2 * LOOK_AHEAD as u32);
        self.crowd.prefetch_placement(upcoming);
        self.crowd.prefetch_playback(upcoming);
        let (sphere, shift) = self.group_sphere(index);
        sphere.through(self.crowd.stored_placement(index)).grown(shift)
    }

    /// A whole group's sphere in model space, and how far foot IK can move that in the world.
    #[inline(always)]
    fn group_sphere(&mut self, root: Index) -> (DSphere, f64) {
        let is_large = self.crowd.registry.rig(root).size.parts > SMALL_GROUP;
        let digest = if is_large { None } else { self.digest(root) };
        let sphere = match self.recent.iter().find(|it| Some(it.0) == digest) {
            Some(&(_, sphere)) => sphere,
            None => self.new_group_sphere(root, is_large, digest),
        };
        (sphere, if self.may_change_poses { self.inputs(root).foot_ik_shift() } else { 0.0 })
    }

    #[inline(never)]
    fn new_group_sphere(&mut self, root: Index, is_large: bool, digest: Option<Digest>) -> DSphere {
        let sphere = self.large.get(&root).copied().unwrap_or_else(|| self.root_sphere(root));
        if is_large {
            self.large.insert(root, sphere);
        }
        if let Some(Err(full)) = digest.map(|digest| self.recent.try_push((digest, sphere))) {
            self.recent[self.oldest] = full.element();
            self.oldest = (self.oldest + 1) % RECENT_GROUPS;
        }
        sphere
    }

    /// All that a group's sphere in model space depends on, if that is little enough.
    #[inline(always)]
    fn digest(&self, root: Index) -> Option<Digest> {
        // A rig stands for every character and socket of its group.
        let (registry, mounts) = (&self.crowd.registry, &self.crowd.mounts);
        let rig = Digest::default().and(registry.rig_id(root).get() as u64);
        let mut digest = self.digest_member(root, rig)?;
        if registry.rig(root).size.parts > 1 {
            for rider in mounts.group(root).skip(1) {
                let (_, offset) = mounts.socket_and_offset_of(rider);
                digest = self.digest_member(rider, digest.join(0, offset))?;
            }
        }
        Some(digest)
    }

    #[inline(always)]
    fn digest_member(&self, member: Index, mut digest: Digest) -> Option<Digest> {
        let character = self.crowd.registry.baked(member);
        if character.floats.morphs.channels > 0 {
            digest = digest.and(self.inputs(member).morph_overshoot().to_bits().into());
        }
        if !self.is_tight {
            let (layers, overrides) =
                self.crowd.layers_and_overrides(member, character, PoseOptions::NOW);
            return overrides.is_empty().then(|| digest.and(layers.list.count() as u64));
        }
        let digest = match character.channels.keyed.is_empty() {
            true => digest,
            false => self.crowd.base_layer(member, character).digest_bounds(digest)?,
        };
        match self.may_change_poses {
            true => self.inputs(member).digest_bounds_above_base(digest),
            false => Some(digest),
        }
    }

    /// The sphere of a whole group, in the model space of its root.
    #[inline(never)]
    fn root_sphere(&mut self, root: Index) -> DSphere {
        let mut inputs = self.inputs(root);
        inputs.placement.now = &DAffine3::IDENTITY;
        let [mut tight, mut loose] = self.both_spheres(&inputs, Bounded::All(self.margin(&inputs)));
        for rider in self.crowd.mounts.riders(root) {
            let reach = self.reach(rider.index);
            let [tight_socket, loose_socket] = self.socket_bounds(&inputs, rider.socket);
            tight = tight.with(tight_socket.holding(reach));
            loose = loose.with(loose_socket.holding(reach));
        }
        // Spheres that are joined can outgrow one about the placement, as they do on flat rigs.
        smaller([tight, loose])
    }

    /// How far a rider and all that rides it get from its socket.
    fn reach(&mut self, rider: Index) -> f64 {
        let crowd = self.crowd;
        let is_large = |index| crowd.registry.rig(index).size.parts > SMALL_GROUP;
        if !is_large(rider) {
            return self.reach_from_riders(rider);
        }
        // Recursion would overflow the stack on a long chain.
        let mut pending = Vec::from_iter(Some(rider).filter(|it| !self.reaches.contains_key(it)));
        while let Some(&top) = pending.last() {
            let riders = crowd.mounts.riders(top).map(|it| it.index);
            pending.extend(riders.filter(|it| is_large(*it) && !self.reaches.contains_key(it)));
            if pending.pop_if(|last| *last == top).is_some() {
                let reach = self.reach_from_riders(top);
                self.reaches.insert(top, reach);
            }
        }
        self.reaches[&rider]
    }

    fn reach_from_riders(&mut self, index: Index) -> f64 {
        let inputs = self.inputs(index);
        let mut reach = nearer(self.both_spheres(&inputs, Bounded::All(self.margin(&inputs))));
        for rider in self.crowd.mounts.riders(index) {
            let inner = self.reach(rider.index);
            reach = reach
                .max(nearer(self.socket_bounds(&inputs, rider.socket).map(|it| it.holding(inner))));
        }
        reach
    }

    fn socket(&mut self, rider: Index) -> SocketBounds {
        let mounts = &self.crowd.mounts;
        let mut pending = SmallVec::<[(Index, Index); SMALL_GROUP]>::new();
        let mut beneath = None;
        for member in mounts.down_from(rider) {
            beneath = self.sockets.get(&member).copied();
            let Some(host) = mounts.host_of(member).filter(|_| beneath.is_none()) else { break };
            pending.push((member, host));
        }
        let remembers = beneath.is_some() || pending.spilled();
        for (member, host) in pending.into_iter().rev() {
            let inputs = self.inputs(host);
            let both @ [SocketBounds { scale, .. }, _] =
                self.socket_bounds(&inputs, mounts.socket_of(member));
            let spheres = both.map(|it| it.sphere);
            let bounds = match beneath {
                None => {
                    SocketBounds { sphere: smaller(spheres).grown(inputs.foot_ik_shift()), scale }
                }
                Some(beneath) => SocketBounds {
                    sphere: beneath.holding(nearer(spheres)),
                    scale: scale * beneath.scale,
                },
            };
            if remembers {
                self.sockets.insert(member, bounds);
            }
            beneath = Some(bounds);
        }
        beneath.expect("a rider has a mount")
    }

    /// The tight sphere and the loose one, placed.
    fn both_spheres(&self, inputs: &PoseInputs<'_>, bounded: Bounded) -> [DSphere; 2] {
        let padding = self.padding(inputs);
        let loose = placed(inputs.loose_sphere(bounded, padding), inputs);
        [
            if self.is_tight {
                placed(inputs.tight_sphere(bounded, padding), inputs)
            } else {
                loose
            },
            loose,
        ]
    }

    /// The same for one of an instance's sockets.
    fn socket_bounds(&self, inputs: &PoseInputs<'_>, socket: Socket) -> [SocketBounds; 2] {
        let scale = inputs.socket_scale(socket, self.padding(inputs))
            * max_stretch(inputs.placement.now.matrix3);
        let spheres = self.both_spheres(inputs, Bounded::Bone(socket.bone as usize));
        spheres.map(|sphere| SocketBounds { sphere, scale })
    }

    fn padding(&self, inputs: &PoseInputs<'_>) -> BoundsPadding {
        if self.is_tight { inputs.padding() } else { inputs.padding_for_any_clips() }
    }
}

/// Takes a sphere from an instance's model space to the world's, or for a rider to its socket's.
#[inline(always)]
fn placed(sphere: DSphere, inputs: &PoseInputs<'_>) -> DSphere {
    sphere.grown(sphere.center.abs().element_sum() * CENTER_ROUNDING).through(inputs.placement.now)
}

fn smaller([tight, loose]: [DSphere; 2]) -> DSphere {
    if tight.radius < loose.radius { tight } else { loose }
}

/// The lesser of two bounds on how far something gets from the origin.
fn nearer([tight, loose]: [DSphere; 2]) -> f64 {
    tight.reach_from(DVec3::ZERO).min(loose.reach_from(DVec3::ZERO))
}
