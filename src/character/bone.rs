//! A bone, and walks over the hierarchy.

use crate::support::error::{ensure, error};
use crate::support::names;
use crate::{Result, Transform};

/// One bone of an [`Armature`](crate::Armature): a name, a parent and a rest pose.
#[derive(Clone, Debug, PartialEq)]
pub struct Bone {
    pub(crate) name: String,
    pub(crate) parent: Option<usize>,
    pub(crate) rest: Transform,
    pub(crate) node: Option<usize>,
    /// The display shown where no clip says otherwise. `None` hides the bone.
    pub(crate) display: Option<u32>,
    /// The bone is not a joint, and a joint has the same name.
    pub(crate) yields_name: bool,
    /// What its file's humanoid map calls it, such as `leftUpperArm`.
    pub(crate) role: Option<String>,
}

impl Bone {
    /// Creates a root bone whose rest pose is the identity.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            parent: None,
            rest: Transform::IDENTITY,
            node: None,
            display: Some(0),
            yields_name: false,
            role: None,
        }
    }

    /// Sets the parent, by its index in the armature. The parent may come before or after the bone.
    #[must_use]
    pub fn with_parent(self, parent: usize) -> Self {
        Self { parent: Some(parent), ..self }
    }

    /// Sets the rest pose, in the parent's space. It is used wherever a clip does not key the bone.
    #[must_use]
    pub fn with_rest(self, rest: Transform) -> Self {
        Self { rest, ..self }
    }

    /// The bone's name. Names may repeat, and a lookup finds the first. But if a file gives a
    /// joint's name to another node too, as it often does to a mesh, a lookup finds the joint.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The parent's index in the armature, or `None` for a root.
    pub fn parent(&self) -> Option<usize> {
        self.parent
    }

    /// The rest pose, in the parent's space.
    pub fn rest(&self) -> Transform {
        self.rest
    }

    /// The bone's number in its file: a glTF node, an OGRE handle, or the index of an FBX node, BVH
    /// joint or Cocos bone. `None` for a bone made in code, or a helper added by an importer.
    pub fn node(&self) -> Option<usize> {
        self.node
    }
}

/// The index of the one of `owner`'s bones that `name` means.
pub(crate) fn find_bone(owner: &str, bones: &[Bone], name: &str) -> Result<usize> {
    match bones.iter().position(|bone| bone.name == name && !bone.yields_name) {
        Some(index) => Ok(index),
        None => names::find(owner, "bone", name, bones.iter().map(Bone::name)),
    }
}

#[cfg(any(feature = "gltf", feature = "fbx"))]
pub(crate) fn yield_names(bones: &mut [Bone], is_joint: &[bool]) {
    let joints = bones.iter().zip(is_joint).filter(|(_, is_joint)| **is_joint);
    let taken = rustc_hash::FxHashSet::from_iter(joints.map(|(bone, _)| bone.name.clone()));
    for (bone, is_joint) in bones.iter_mut().zip(is_joint) {
        bone.yields_name = !is_joint && taken.contains(&bone.name);
    }
}

/// Every bone's index, depth first: a parent, then each of its branches whole.
pub(crate) fn parents_first(bones: &[Bone]) -> Result<Vec<usize>> {
    let count = bones.len();
    let mut children = vec![Vec::new(); count];
    let mut pending = Vec::new();
    for (index, Bone { name, parent, .. }) in bones.iter().enumerate().rev() {
        let Some(parent) = *parent else {
            pending.push(index);
            continue;
        };
        ensure!(
            parent < count,
            InvalidHierarchy,
            "the parent of bone \"{name}\" is {parent}, but there are {count} bones"
        );
        children[parent].push(index);
    }
    let mut order = Vec::with_capacity(count);
    while let Some(bone) = pending.pop() {
        order.push(bone);
        pending.append(&mut children[bone]);
    }
    // Only a bone that no root leads to still has its children. Walking up `count` steps from such
    // a bone ends inside the cycle that cut it off.
    let cut_off = children.iter().position(|children| !children.is_empty());
    let Some(bone) = cut_off.and_then(|bone| self_and_ancestors(bones, bone).nth(count)) else {
        return Ok(order);
    };
    let name = &bones[bone].name;
    Err(error!(InvalidHierarchy, "bone \"{name}\" is its own ancestor: the bones form a cycle"))
}

/// `bone`, its parent, and so on up to a root.
pub(crate) fn self_and_ancestors(bones: &[Bone], bone: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(bone), |&bone| bones[bone].parent)
}

/// For each bone, whether it is one of `ends` or an ancestor of one.
pub(super) fn leading_to(bones: &[Bone], ends: impl Iterator<Item = usize>) -> Vec<bool> {
    let mut leads = vec![false; bones.len()];
    for end in ends {
        for bone in self_and_ancestors(bones, end) {
            if std::mem::replace(&mut leads[bone], true) {
                break;
            }
        }
    }
    leads
}
