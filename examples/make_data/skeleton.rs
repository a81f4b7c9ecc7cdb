//! Bones, placed in model space. None is rotated at rest, so every bone's axes are the model's.

use glam::DVec3;

/// Turns a point on the left of the body into its twin on the right.
pub const MIRROR: DVec3 = DVec3::new(-1.0, 1.0, 1.0);

/// The suffix of each side's bones, and which way along X it lies.
pub const SIDES: [(&str, f64); 2] = [("L", 1.0), ("R", -1.0)];

pub struct Bone {
    pub name: String,
    pub parent: Option<usize>,
    pub origin: DVec3,
}

pub struct Skeleton {
    /// Parents come first, so the root is bone 0.
    pub bones: Vec<Bone>,
}

impl Skeleton {
    /// From each bone's name, parent and origin. A bone named `*.L` gets a twin named `*.R`.
    pub fn new(rows: &[(&str, &str, [f64; 3])]) -> Self {
        let mut skeleton = Self { bones: Vec::new() };
        for &(name, parent, origin) in rows {
            skeleton.add(name.into(), parent, origin.into());
            if name.ends_with(".L") {
                skeleton.add(
                    on_the_right(name),
                    &on_the_right(parent),
                    MIRROR * DVec3::from(origin),
                );
            }
        }
        skeleton
    }

    fn add(&mut self, name: String, parent: &str, origin: DVec3) {
        let parent = (!parent.is_empty()).then(|| self.index(parent));
        self.bones.push(Bone { name, parent, origin });
    }

    pub fn index(&self, name: &str) -> usize {
        let found = self.bones.iter().position(|bone| bone.name == name);
        found.unwrap_or_else(|| panic!("no bone is called {name:?}"))
    }

    pub fn origin(&self, name: &str) -> DVec3 {
        self.bones[self.index(name)].origin
    }

    /// Where a bone is in its parent's space.
    pub fn offset(&self, bone: usize) -> DVec3 {
        let Bone { parent, origin, .. } = self.bones[bone];
        parent.map_or(origin, |parent| origin - self.bones[parent].origin)
    }

    /// The right twin of a left bone. Any other bone is its own.
    pub fn twin(&self, bone: usize) -> usize {
        self.index(&on_the_right(&self.bones[bone].name))
    }
}

fn on_the_right(name: &str) -> String {
    name.replace(".L", ".R")
}
