//! A backend for Bevy's picking, which casts the pointers' rays at the posed figures.

use bevy::camera::visibility::RenderLayers;
use bevy::picking::backend::prelude::*;
use bevy::prelude::*;
use cavalcade::{Evaluator, Ray};

use crate::ahead::Clock;
use crate::{FigureCrowd, FigureInstance};

pub(crate) fn register(app: &mut App) {
    let has_rays = |rays: Option<Res<RayMap>>| rays.is_some_and(|rays| !rays.map.is_empty());
    app.add_systems(PreUpdate, pick.run_if(has_rays).in_set(PickingSystems::Backend));
}

fn takes_part(pickable: Option<&Pickable>) -> bool {
    pickable != Some(&Pickable::IGNORE)
}

fn pick(
    (crowd, clock, rays): (Res<FigureCrowd>, Clock, Res<RayMap>),
    cameras: Query<(&Camera, Option<&RenderLayers>, Option<&Pickable>), With<Camera3d>>,
    figures: Query<
        (&InheritedVisibility, Option<&RenderLayers>, Option<&Pickable>),
        With<FigureInstance>,
    >,
    mut messages: MessageWriter<PointerHits>,
    mut evaluator: Local<Evaluator>,
) -> Result {
    let rays = rays.iter().filter_map(|(id, ray)| Some((id, ray, cameras.get(id.camera).ok()?)));
    let mut rays = rays.filter(|&(.., (_, _, pickable))| takes_part(pickable)).peekable();
    if rays.peek().is_none() {
        return Ok(());
    }
    let caster = evaluator.ray_caster(&crowd, clock.ahead())?;
    for (id, ray, (camera, layers, _)) in rays {
        let mut picks = Vec::<(Entity, HitData)>::new();
        let figure = |instance| {
            let entity = crowd.entity(instance)?;
            let (visibility, own_layers, pickable) = figures.get(entity).ok()?;
            let is_seen = layers.unwrap_or_default().intersects(own_layers.unwrap_or_default());
            (visibility.get() && is_seen && takes_part(pickable)).then_some((entity, pickable))
        };
        let cast = Ray::new(ray.origin.into(), ray.direction.to_array());
        while let Ok(Some(hit)) = caster.cast_where(cast, |instance| {
            figure(instance).is_some_and(|(entity, _)| picks.iter().all(|pick| pick.0 != entity))
        }) && let Some((entity, pickable)) = figure(hit.instance())
        {
            let point = Some(ray.get_point(hit.distance()));
            picks.push((
                entity,
                HitData::new_with_extra(id.camera, hit.distance(), point, None, hit),
            ));
            if pickable.is_none_or(|it| it.should_block_lower) {
                break;
            }
        }
        if !picks.is_empty() {
            messages.write(PointerHits::new(id.pointer, picks, camera.order as f32));
        }
    }
    Ok(())
}
