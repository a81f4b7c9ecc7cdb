//! How large each figure is: in the world for Bevy's culling, and on screen for sharing poses.

use bevy::camera::primitives::Aabb;
use bevy::math::{Affine3A, Vec3A};
use bevy::prelude::*;
use cavalcade::Instance;

use crate::placing::column_lengths;
use crate::{FigureCrowd, FigureInstance, FigurePart};

/// Bevy uploads a mesh's data again whenever its `Aabb` changes, so a new box is enlarged by this
/// factor.
const SLACK: f32 = 1.1;

/// A box is replaced once it is larger than needed by this factor.
const MAX_SLACK: f32 = 1.3;

/// Decides which figures are far enough away to [share poses](cavalcade::View::share), and how
/// coarsely their clip times are rounded.
///
/// A far figure is posed at its coarsest LOD, without foot IK, look-at or two-bone IK. A rider is
/// far whenever its mount is.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cavalcade::FarFigures;
/// let mut never = FarFigures::default();
/// never.size = 0.0;
/// App::new().insert_resource(never);
/// ```
#[derive(Resource, Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct FarFigures {
    /// A figure is far if its bounding sphere covers less than this fraction of the viewport's
    /// height, for every active 3D camera. The default is 0.05.
    pub size: f32,
    /// The clip times of far figures are rounded to multiples of this many seconds. The default is
    /// 1/30. With 0, no figure is far.
    pub step: f64,
}

impl Default for FarFigures {
    fn default() -> Self {
        Self { size: 0.05, step: 1.0 / 30.0 }
    }
}

/// The box that culls a figure's parts, and whether the figure is far.
#[derive(Component, Default)]
pub(crate) struct Bounds {
    aabb: Aabb,
    is_far: bool,
}

/// Whether each instance is far, by instance index.
#[derive(Resource, Default)]
pub(crate) struct Distances(Vec<bool>);

impl Distances {
    pub fn is_far(&self, instance: Instance) -> bool {
        self.0.get(instance.index()) == Some(&true)
    }
}

struct Sphere {
    center: Vec3A,
    radius: f32,
}

impl Sphere {
    /// The world-space sphere that contains the meshes of an instance and its riders.
    fn around(crowd: &FigureCrowd, instance: Instance) -> Option<Self> {
        let sphere = crowd.tight_bounds(instance, 0.0).ok()?;
        Some(Self { center: sphere.center().into(), radius: sphere.radius() })
    }

    /// The box around the sphere, in the local space of the transform `world`.
    fn box_in(&self, world: &Affine3A) -> Option<Aabb> {
        let inverse = world.matrix3.determinant().is_normal().then(|| world.inverse())?;
        let half_extents = column_lengths(inverse.matrix3.transpose().into()) * self.radius;
        Some(Aabb { center: inverse.transform_point3a(self.center), half_extents })
    }

    /// The fraction of the viewport's height that the sphere would cover if the camera faced it.
    fn size_from(&self, camera: &Camera, eye: &GlobalTransform) -> f32 {
        let projection = camera.clip_from_view();
        let distance = self.center.distance(eye.translation_vec3a());
        let divisor = (projection * Vec4::new(0.0, 0.0, -distance, 1.0)).w;
        (self.radius * projection.y_axis.y / divisor).abs()
    }
}

fn still_fits(kept: &Aabb, needed: &Aabb) -> bool {
    let holds = kept.min().cmple(needed.min()).all() && kept.max().cmpge(needed.max()).all();
    holds && kept.half_extents.cmple(needed.half_extents * MAX_SLACK).all()
}

pub(crate) fn measure(
    crowd: Res<FigureCrowd>,
    far: Res<FarFigures>,
    cameras: Query<(&Camera, &GlobalTransform), With<Camera3d>>,
    mut figures: Query<(&FigureInstance, &GlobalTransform, &mut Bounds)>,
    mut distances: ResMut<Distances>,
) {
    let can_round = far.step > 0.0 && far.step.is_finite();
    figures.par_iter_mut().for_each(|(instance, world, mut bounds)| {
        let world = world.affine();
        let Some(sphere) = Sphere::around(&crowd, instance.get()) else { return };
        let mut active = cameras.iter().filter(|(camera, _)| camera.is_active);
        bounds.bypass_change_detection().is_far =
            can_round && active.all(|(camera, eye)| sphere.size_from(camera, eye) < far.size);
        if let Some(needed) = sphere.box_in(&world).filter(|it| !still_fits(&bounds.aabb, it)) {
            bounds.aabb = Aabb { half_extents: needed.half_extents * SLACK, ..needed };
        }
    });

    distances.0.clear();
    distances.0.resize(crowd.index_bound(), false);
    for (instance, _, bounds) in &figures {
        if let Some(is_far) = distances.0.get_mut(instance.get().index()) {
            *is_far = bounds.is_far;
        }
    }
}

pub(crate) fn copy_to_parts(
    figures: Query<(&Bounds, &Children), Changed<Bounds>>,
    mut parts: Query<&mut Aabb, With<FigurePart>>,
) {
    for (bounds, children) in &figures {
        let mut parts = parts.iter_many_mut(children);
        while let Some(mut aabb) = parts.fetch_next() {
            *aabb = bounds.aabb;
        }
    }
}
