use crate::Transform;

/// One bone of an [`Armature`](crate::Armature): a name, a parent and a rest pose.
#[derive(Clone, Debug, PartialEq)]
pub struct Bone {
    pub(crate) name: String,
    pub(crate) parent: Option<usize>,
    pub(crate) rest: Transform,
    pub(crate) node: Option<usize>,
    /// The display shown where no clip says otherwise. `None` hides the bone.
    pub(crate) display: Option<u32>,
}

impl Bone {
    /// A root bone at the origin.
    pub fn new(name: impl Into<String>) -> Self {
        let rest = Transform::IDENTITY;
        Self { name: name.into(), parent: None, rest, node: None, display: Some(0) }
    }

    /// Sets the parent, by its index in the armature. It may come before or after this bone.
    #[must_use]
    pub fn with_parent(self, parent: usize) -> Self {
        Self { parent: Some(parent), ..self }
    }

    /// Sets the pose that the bone has, in its parent's space, wherever a clip does not key it.
    #[must_use]
    pub fn with_rest(self, rest: Transform) -> Self {
        Self { rest, ..self }
    }

    /// The name. Names may repeat; a lookup finds the first.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The parent's index in the armature.
    pub fn parent(&self) -> Option<usize> {
        self.parent
    }

    /// The rest pose, in the parent's space.
    pub fn rest(&self) -> Transform {
        self.rest
    }

    /// The bone's number in its file: a glTF node, an OGRE handle, or the place of a BVH joint or
    /// Cocos bone. `None` for a bone made in code, or a helper that an importer added.
    pub fn node(&self) -> Option<usize> {
        self.node
    }
}
