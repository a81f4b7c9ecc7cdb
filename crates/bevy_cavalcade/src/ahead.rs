//! Drawing between two fixed ticks.
//!
//! The crowd knows how its own motion goes on, so that is drawn ahead. It cannot know that of a move
//! which the game made through a `Transform`, so that is spread over the time until the next tick.
//! A child goes wherever its parent is drawn.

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
    /// In this frame, from where a child's parent has it in the simulation to where that is drawn.
    carries: InstanceMap<Affine3A>,
    /// The furthest that a move, and a carry, takes any instance from its placement.
    max_lags: [f32; 2],
}

struct Move {
    from: Affine3A,
    to: Affine3A,
    /// In this frame, from where the crowd has the instance to where it is drawn.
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

    /// Says whether that is news.
    fn set_drawn_carry(&mut self, instance: Instance, carry: Affine3A, origin: Vec3A) -> bool {
        self.max_lags[1] = self.max_lags[1].max(carry.transform_point3a(origin).distance(origin));
        let is_new = self.carries.get(instance) != Some(&carry);
        match self.carries.get_mut(instance) {
            Some(known) => *known = carry,
            None => self.carries.push(instance, carry),
        }
        is_new
    }

    fn ease(&mut self, time: &Time<Fixed>) {
        let (fraction, max_distance) =
            (time.overstep_fraction(), MAX_SPEED * time.timestep().as_secs_f32());
        self.carries.clear();
        self.max_lags = [0.0; 2];
        for Move { from, to, lag } in self.moves.columns().1 {
            let distance = from.translation.distance(to.translation);
            let stretch = from.matrix3.determinant() / to.matrix3.determinant();
            if distance <= max_distance && stretch.is_normal() && stretch > 0.0 {
                let [from, to] =
                    [*from, *to].map(|it| GlobalTransform::from(it).compute_transform());
                let drawn = Transform {
                    translation: from.translation.lerp(to.translation, fraction),
                    rotation: from.rotation.lerp(to.rotation, fraction),
                    scale: from.scale.lerp(to.scale, fraction),
                };
                *lag = drawn.compute_affine() * to.compute_affine().inverse();
                self.max_lags[0] = self.max_lags[0].max(distance);
            }
        }
    }

    /// What takes an instance from where the crowd has it to where it is drawn.
    pub fn lag(&self, crowd: &FigureCrowd, instance: Instance) -> Option<Affine3A> {
        let has_any = !self.moves.is_empty() || !self.carries.is_empty();
        let root = has_any.then(|| crowd.down_from(instance).last())??;
        let lags = [self.carries.get(root).copied(), self.moves.get(root).map(|it| it.lag)];
        lags.into_iter().flatten().reduce(|carry, own| carry * own)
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
    edits.ease(&time);
    placements.find(&crowd, members, time.overstep().as_secs_f64());
    // A figure that its parent carries takes its riders along, and they their children.
    for _ in 0..MAX_PASSES {
        let mut is_settled = true;
        let mut show =
            |(entity, instance), parent, transform: &mut Mut<Transform>, synced: &LastSynced| {
                let Some(&ahead) = placements.of(instance) else { return };
                let (is_mounted, drawn) = (crowd.is_mounted(instance), to_bevy(ahead));
                if let Some(carry) = synced.carry_to(parent).filter(|_| !is_mounted) {
                    is_settled &= !edits.set_drawn_carry(instance, carry, drawn.translation);
                }
                let lag = edits.lag(&crowd, instance);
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
