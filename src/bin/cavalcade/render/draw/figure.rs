//! A model in a pose: skinning.

use glam::{Affine3A, Vec3, Vec3A};

use super::model::{Joint, Model, Vertex};
use super::{Bounds, sticks};

pub struct Figure<'a> {
    pub(super) model: &'a Model,
    palette: Vec<Affine3A>,
    pub bounds: Bounds,
}

impl<'a> Figure<'a> {
    /// `model` on these bones, which are in world space and in its character's order.
    pub fn new(model: &'a Model, bones: impl IntoIterator<Item = impl Into<Affine3A>>) -> Self {
        let bones: Vec<Affine3A> = bones.into_iter().map(Into::into).collect();
        let gauge = sticks::gauge(&bones);
        let origin = |bone: usize| Vec3::from(bones[bone].translation);
        let palette = model.joints.iter().map(|joint| match *joint {
            Joint::Bound { bone, inverse_bind } => bones[bone] * inverse_bind,
            Joint::Stick { from, to } => sticks::stick(origin(from), origin(to), gauge),
            Joint::Knob { bone } => sticks::knob(bones[bone], gauge),
        });
        let figure = Self { model, palette: palette.collect(), bounds: Bounds::EMPTY };
        Self { bounds: Bounds::of(figure.hull()), ..figure }
    }

    /// Points whose convex hull holds the figure, and fits it more closely than its bounds.
    pub fn hull(&self) -> impl Iterator<Item = Vec3> {
        let boxes = self.palette.iter().zip(&self.model.reaches);
        boxes.flat_map(|(joint, reach)| reach.corners().map(|at| joint.transform_point3(at)))
    }

    /// A vertex's position and normal in world space. The normal is not of unit length.
    pub(super) fn skin(&self, vertex: &Vertex) -> (Vec3, Vec3) {
        let (mut position, mut normal) = (Vec3A::ZERO, Vec3A::ZERO);
        for (joint, weight) in vertex.influences() {
            position += self.palette[joint].transform_point3a(vertex.position.into()) * weight;
            normal += self.palette[joint].transform_vector3a(vertex.normal.into()) * weight;
        }
        (position.into(), normal.into())
    }
}
