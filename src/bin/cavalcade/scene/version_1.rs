//! Mounts in scenes of version 1, in which a rider inherited its carrier's unit scale.
//!
//! Some such scenes have a rider 100 times too large. Others are right, because the rider is in the
//! skeleton's units or the scene undoes the scale. Only the sizes of the two can tell which.

use anyhow::Result;
use cavalcade::{Affine, Character, Crowd, Evaluator, Transform, View};
use glam::Vec3;

/// The offset that means today what the scene was meant to show.
pub fn offset(
    given: Affine,
    unit_scale: f64,
    carrier: &Character,
    rider: &Character,
) -> Result<Affine> {
    let scale =
        f64::from(given.axes().map(|axis| Vec3::from(axis).length()).into_iter().sum::<f32>())
            / 3.0;
    let (carrier, rider) = (size(carrier)?, size(rider)?);
    // A rider that is a single point has no size, and is taken to be made for its carrier.
    let size_ratio = if carrier > 0.0 && rider > 0.0 { rider / carrier } else { 1.0 };
    let (old, new) = (size_ratio * scale * unit_scale, size_ratio * scale);

    let is_undone_by_hand = (scale * unit_scale - 1.0).abs() < 0.01;
    if new.ln().abs() < old.ln().abs() && !is_undone_by_hand {
        return Ok(given);
    }
    Ok(Affine::from(Transform::IDENTITY.with_scale([unit_scale as f32; 3])) * given)
}

/// The diagonal of the box round a character's visible meshes at rest, or else round its bones.
fn size(character: &Character) -> Result<f64> {
    let mut crowd = Crowd::new();
    let mut evaluator = Evaluator::new();
    let instance = crowd.spawn(character, Affine::IDENTITY)?;
    let frame = evaluator.plan(&crowd, View::of(&[instance]))?;
    let mut palette = vec![[[0.0; 4]; 3]; frame.output_len()];
    frame.write_palettes(&mut palette)?;

    let mut points = Vec::new();
    for mesh in character.meshes().iter().filter(|mesh| mesh.is_visible()) {
        points.extend(mesh.skinned_positions(&palette)?);
    }
    if points.is_empty() {
        for bone in character.palette_bones() {
            points.push(crowd.bone(instance, bone)?.translation());
        }
    }
    let corners = (Vec3::INFINITY, Vec3::NEG_INFINITY);
    let (low, high) = points
        .into_iter()
        .map(Vec3::from)
        .fold(corners, |(low, high), at| (low.min(at), high.max(at)));
    Ok((high - low).max(Vec3::ZERO).length().into())
}
