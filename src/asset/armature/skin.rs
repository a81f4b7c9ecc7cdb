use crate::Affine;

/// The bones that a mesh is bound to, in the order in which its vertices index them.
///
/// Each joint gives one matrix of the skinning palette: the bone's transform times the joint's
/// inverse bind matrix. A loaded [`Mesh`](crate::Mesh) already has its matrices in the palette. For
/// a rigid mesh of your own, add a skin that binds the mesh's bone with the identity matrix.
#[doc(alias = "bind pose")]
#[derive(Clone, Debug, PartialEq)]
pub struct Skin {
    pub(crate) name: String,
    pub(crate) joints: Vec<(usize, Affine)>,
}

impl Skin {
    /// Creates a skin from each joint's bone index and inverse bind matrix.
    pub fn new(name: impl Into<String>, joints: impl IntoIterator<Item = (usize, Affine)>) -> Self {
        Self { name: name.into(), joints: joints.into_iter().collect() }
    }

    /// The skin's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Each joint's bone index and inverse bind matrix.
    pub fn joints(&self) -> &[(usize, Affine)] {
        &self.joints
    }
}
