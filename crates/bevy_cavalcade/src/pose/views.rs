//! Bevy's cameras and shadow maps, as the crowd's frusta.

use std::any::TypeId;

use bevy::camera::primitives::{CascadesFrusta, CubemapFrusta, Frustum as BevyFrustum};
use bevy::camera::visibility::{
    CascadesVisibleEntities, CubemapVisibleEntities, RenderLayers, VisibleEntities,
    VisibleMeshEntities,
};
use bevy::ecs::entity::EntityHashSet;
use bevy::ecs::system::SystemParam;
use bevy::ecs::system::lifetimeless::{Read, Write};
use bevy::light::cluster::ClusterVisibilityClass;
use bevy::math::primitives::ViewFrustum;
use bevy::prelude::*;
use cavalcade::Frustum;

/// In pixels, for a camera whose target is not known yet.
const USUAL_HEIGHT: u32 = 1080;

type Layers = Option<Read<RenderLayers>>;

#[derive(SystemParam)]
pub(crate) struct Views<'w, 's> {
    cameras: Query<
        'w,
        's,
        (Read<Camera>, Read<GlobalTransform>, Write<VisibleEntities>, Layers),
        With<Camera3d>,
    >,
    suns: Query<'w, 's, (Read<CascadesFrusta>, Write<CascadesVisibleEntities>, Layers)>,
    points: Query<
        'w,
        's,
        (Entity, Read<PointLight>, Read<CubemapFrusta>, Write<CubemapVisibleEntities>, Layers),
    >,
    spots: Query<
        'w,
        's,
        (Entity, Read<SpotLight>, Read<BevyFrustum>, Write<VisibleMeshEntities>, Layers),
    >,
}

/// One view, and the meshes that Bevy draws in it.
pub(super) struct ViewList<'a> {
    pub frustum: Frustum,
    pub entities: &'a mut Vec<Entity>,
    pub layers: &'a RenderLayers,
    pub is_shadow: bool,
}

impl Views<'_, '_> {
    /// The views, and the height of the tallest viewport times `detail`. With no
    /// camera, nothing is drawn.
    pub(super) fn gather(&mut self, detail: f32, margin: f32) -> Option<(Vec<ViewList<'_>>, u32)> {
        let mut lists = Vec::new();
        // A camera that has no inverse, as before its first frame, shows nothing.
        let mut add =
            |frustum: cavalcade::Result<Frustum>, entities, layers: Option<_>, is_shadow| {
                if let Ok(frustum) = frustum.and_then(|it| it.with_margin(margin)) {
                    lists.push(ViewList {
                        frustum,
                        entities,
                        layers: layers.unwrap_or_default(),
                        is_shadow,
                    });
                }
            };

        let (mut lights_in_view, mut tallest) = (EntityHashSet::new(), None);
        for (camera, eye, visible, layers) in self.cameras.iter_mut().filter(|it| it.0.is_active) {
            let height = camera.physical_viewport_size().map_or(USUAL_HEIGHT, |size| size.y);
            let height = ((height as f32 * detail) as u32).max(1);
            tallest = tallest.max(Some(height));
            let clip_from_world =
                camera.clip_from_view().as_dmat4() * eye.to_matrix().as_dmat4().inverse();
            let frustum = Frustum::new(clip_from_world.as_mat4().to_cols_array_2d(), height);
            lights_in_view.extend(visible.iter(TypeId::of::<ClusterVisibilityClass>()));
            add(frustum, visible.into_inner().get_mut(TypeId::of::<Mesh3d>()), layers, false);
        }

        for (cascades, visible, layers) in &mut self.suns {
            for (camera, lists) in &mut visible.into_inner().entities {
                for (frustum, list) in cascades.frusta.get(camera).into_iter().flatten().zip(lists)
                {
                    // A caster may lie between the sun and the near plane.
                    add(planes_of(frustum, false), &mut list.entities, layers, true);
                }
            }
        }
        // Bevy starts these lists afresh only for the lights that are in view.
        for (entity, light, faces, visible, layers) in &mut self.points {
            if light.shadow_maps_enabled && lights_in_view.contains(&entity) {
                for (frustum, list) in faces.iter().zip(visible.into_inner().iter_mut()) {
                    add(planes_of(frustum, true), &mut list.entities, layers, true);
                }
            }
        }
        for (entity, light, frustum, visible, layers) in &mut self.spots {
            if light.shadow_maps_enabled && lights_in_view.contains(&entity) {
                add(planes_of(frustum, true), &mut visible.into_inner().entities, layers, true);
            }
        }
        Some((lists, tallest?))
    }
}

fn planes_of(frustum: &BevyFrustum, has_near: bool) -> cavalcade::Result<Frustum> {
    let planes = frustum.half_spaces.iter().map(|it| it.normal_d()).enumerate();
    let planes = planes.filter(|&(number, plane)| {
        plane.is_finite() && (has_near || number != ViewFrustum::NEAR_PLANE_IDX)
    });
    Frustum::of_planes(&Vec::from_iter(planes.map(|(_, plane)| plane.to_array())))
}
