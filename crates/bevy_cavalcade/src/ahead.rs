//! Drawing between two fixed ticks.
//!
//! Animation, root motion and `walk_to` are extrapolated from the last tick. A move that the game made
//! through a `Transform` has no velocity to extrapolate, so it is interpolated over the next tick. A
//! child follows its parent as that is drawn.

use bevy::ecs::system::SystemParam;
use bevy::math::Affine3A;
use bevy::prelude::*;
use cavalcade::Instance;

use crate::instance_map::InstanceMap;
use crate::members::Member;
use crate::placing::{Descendants, LastSynced, MAX_PASSES, Placements, local_of, to_bevy};
use crate::{CavalcadeSystems, FigureCrowd};

/// In world units a second. Any faster move is a teleport, and is drawn at once.
const MAX_SPEED: f32 = 100.0;

/// The moves that the game made in the last tick. Only an app with a fixed step has this.
#[derive(Resource, Default)]
pub(crate) struct Edits {
    moves: InstanceMap<Move>,
    /// In this frame, what takes an instance from where the crowd has it to where it is drawn.
    lags: InstanceMap<Affine3A>,
    /// The riders that a lag has yet to reach.
    pending: Vec<Instance>,
    /// The largest offset from interpolation, and the largest from a parent. Their sum is the culling margin.
    max_lags: [f32; 2],
}

struct Move {
    from: Affine3A,
    to: Affine3A,
    /// The world-space offset from `to` to the interpolated placement.
    lag: Affine3A,
}

/// The simulation's own `Transform`s, while Bevy propagates those that are drawn.
#[derive(Resource, Default)]
struct SetAside(Vec<(Entity, Transform)>);

impl Edits {
    pub fn clear(&mut self) {
        self.moves.clear();
    }

    pub fn note(&mut self, instance: Instance, from: Affine3A, to: Affine3A) {
        match self.moves.get_mut(instance) {
            Some(earlier) => {
                earlier.from = earlier.from * earlier.to.inverse() * from;
                earlier.to = to;
            }
            None => self.moves.push(instance, Move { from, to, lag: Affine3A::IDENTITY }),
        }
    }

    /// The instance's parent has moved, and has taken along any move that it had made.
    pub fn carry(&mut self, instance: Instance, carry: Affine3A) {
        if let Some(Move { from, to, .. }) = self.moves.get_mut(instance) {
            *from = carry * *from;
            *to = carry * *to;
        }
    }

    /// `carry` is the offset from a child's simulated parent to its drawn parent. Returns whether the
    /// child's own offset has changed.
    fn draw_carried(
        &mut self,
        crowd: &FigureCrowd,
        child: Instance,
        carry: Affine3A,
        origin: Vec3A,
    ) -> bool {
        self.max_lags[1] = self.max_lags[1].max(carry.transform_point3a(origin).distance(origin));
        let lag = self.moves.get(child).map_or(carry, |own| carry * own.lag);
        let is_new = self.lag(child) != Some(lag);
        if is_new {
            self.set_lag(crowd, child, lag);
        }
        is_new
    }

    /// For an instance on the ground, and all that rides it.
    fn set_lag(&mut self, crowd: &FigureCrowd, root: Instance, lag: Affine3A) {
        self.pending.push(root);
        while let Some(instance) = self.pending.pop() {
            match self.lags.get_mut(instance) {
                Some(known) => *known = lag,
                None => self.lags.push(instance, lag),
            }
            self.pending.extend(crowd.riders(instance).into_iter().flatten());
        }
    }

    fn ease(&mut self, crowd: &FigureCrowd, time: &Time<Fixed>) {
        let (fraction, max_distance) =
            (time.overstep_fraction(), MAX_SPEED * time.timestep().as_secs_f32());
        self.lags.clear();
        self.max_lags = [0.0; 2];
        let mut moves = std::mem::take(&mut self.moves);
        let (instances, all) = moves.columns();
        for (&instance, Move { from, to, lag }) in instances.iter().zip(all) {
            let distance = from.translation.distance(to.translation);
            let stretch = from.matrix3.determinant() / to.matrix3.determinant();
            let is_smooth = distance <= max_distance && stretch.is_normal() && stretch > 0.0;
            if is_smooth && !crowd.is_mounted(instance) {
                let [from, to] =
                    [*from, *to].map(|it| GlobalTransform::from(it).compute_transform());
                let drawn = Transform {
                    translation: from.translation.lerp(to.translation, fraction),
                    rotation: from.rotation.lerp(to.rotation, fraction),
                    scale: from.scale.lerp(to.scale, fraction),
                };
                *lag = drawn.compute_affine() * to.compute_affine().inverse();
                self.max_lags[0] = self.max_lags[0].max(distance);
                self.set_lag(crowd, instance, *lag);
            }
        }
        self.moves = moves;
    }

    pub fn lag(&self, instance: Instance) -> Option<Affine3A> {
        self.lags.get(instance).copied()
    }

    pub fn max_lag(&self) -> f32 {
        self.max_lags.iter().sum()
    }
}

/// The time, as the crowd keeps it.
#[derive(SystemParam)]
pub(crate) struct Clock<'w> {
    frame: Res<'w, Time>,
    fixed: Res<'w, Time<Fixed>>,
    pub edits: Option<Res<'w, Edits>>,
}

impl Clock<'_> {
    /// A game that rolls back runs its ticks by hand, while `Time` is still the frame's.
    pub fn step(&self) -> f64 {
        if self.edits.is_some() { self.fixed.timestep() } else { self.frame.delta() }.as_secs_f64()
    }

    /// The seconds by which this frame is drawn ahead of the crowd.
    pub fn ahead(&self) -> f64 {
        if self.edits.is_some() { self.fixed.overstep().as_secs_f64() } else { 0.0 }
    }
}

pub(crate) fn register(app: &mut App) {
    let clear = |mut edits: ResMut<Edits>| edits.clear();
    let restore = restore.after(TransformSystems::Propagate).before(CavalcadeSystems::Pose);
    let show = show.after(CavalcadeSystems::Follow).before(TransformSystems::Propagate);
    app.init_resource::<Edits>()
        .init_resource::<SetAside>()
        .add_systems(FixedPostUpdate, clear.before(CavalcadeSystems::Read))
        .add_systems(PostUpdate, (show, restore));
}

type Roots<'w, 's> = Query<
    'w,
    's,
    (Entity, &'static Member, &'static mut Transform, &'static LastSynced),
    Without<ChildOf>,
>;

/// Puts each entity where it is drawn, so that its children and its `GlobalTransform` are there too.
fn show(
    (crowd, time): (Res<FigureCrowd>, Res<Time<Fixed>>),
    (mut edits, mut set_aside): (ResMut<Edits>, ResMut<SetAside>),
    members: Query<&Member>,
    mut entities: ParamSet<(Roots, Descendants)>,
    mut placements: Local<Placements>,
) {
    edits.ease(&crowd, &time);
    placements.find(&crowd, members, time.overstep().as_secs_f64());
    // A figure that its parent carries takes its riders along, and they their children.
    for _ in 0..MAX_PASSES {
        let mut is_settled = true;
        let mut show =
            |(entity, instance), parent, transform: &mut Mut<Transform>, synced: &LastSynced| {
                let Some(&ahead) = placements.of(instance) else { return };
                let (is_mounted, drawn) = (crowd.is_mounted(instance), to_bevy(ahead));
                if let Some(carry) = synced.carry_to(parent).filter(|_| !is_mounted) {
                    is_settled &= !edits.draw_carried(&crowd, instance, carry, drawn.translation);
                }
                let lag = edits.lag(instance);
                let is_still =
                    lag.is_none() && !is_mounted && crowd.placement(instance) == Ok(ahead);
                if !(is_still && synced.has_transform(transform))
                    && let Some(local) =
                        local_of(lag.map_or(drawn, |lag| lag * drawn), parent, transform)
                {
                    set_aside.0.push((entity, std::mem::replace(&mut **transform, local)));
                }
            };
        for (entity, member, mut transform, synced) in &mut entities.p0() {
            show((entity, member.0), None, &mut transform, synced);
        }
        entities
            .p1()
            .for_each(|who, parent, transform, synced| show(who, Some(parent), transform, synced));
        if is_settled {
            break;
        }
    }
}

/// This marks them as changed, so one that has stopped gets its own `GlobalTransform` in the next frame.
fn restore(mut set_aside: ResMut<SetAside>, mut transforms: Query<&mut Transform>) {
    for (entity, own) in set_aside.0.drain(..).rev() {
        if let Ok(mut transform) = transforms.get_mut(entity) {
            *transform = own;
        }
    }
}
