use crate::Affine;

/// The bones that a mesh is bound to, in the order that its vertices index them.
///
/// Each joint gives one matrix of the palette: the bone times its inverse bind matrix. A loaded
/// [`Mesh`](crate::Mesh) has its matrices there already. For a rigid mesh of your own, add a skin
/// that binds its bone with the identity.
#[derive(Clone, Debug, PartialEq)]
pub struct Skin {
    pub(crate) name: String,
    pub(crate) joints: Vec<(usize, Affine)>,
}

impl Skin {
    /// A skin from each joint's bone index and inverse bind matrix.
    pub fn new(name: impl Into<String>, joints: impl IntoIterator<Item = (usize, Affine)>) -> Self {
        Self { name: name.into(), joints: joints.into_iter().collect() }
    }

    /// The name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Each joint's bone index and inverse bind matrix.
    pub fn joints(&self) -> &[(usize, Affine)] {
        &self.joints
    }
}
