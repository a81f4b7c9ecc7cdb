//! Meshes in the form that the skinning shader takes.

use bevy::asset::{LoadContext, VisitAssetDependencies};
use bevy::mesh::{MeshVertexAttribute, VertexFormat};
use bevy::prelude::*;
use cavalcade::{Affine, Character, Crowd, Evaluator, View};

// Bevy's own two attributes would select its own skinning. The numbers need only be unique.
pub(crate) const JOINTS: MeshVertexAttribute =
    MeshVertexAttribute::new("Cavalcade_Joints", 0xCA7A_1CAD_E001, VertexFormat::Uint32x4);
pub(crate) const WEIGHTS: MeshVertexAttribute =
    MeshVertexAttribute::new("Cavalcade_Weights", 0xCA7A_1CAD_E002, VertexFormat::Float32x4);

/// What each figure of a character gets a child for.
#[derive(Clone, Debug, VisitAssetDependencies)]
pub(crate) struct Part {
    pub name: Name,
    #[dependency]
    pub mesh: Handle<Mesh>,
    #[dependency]
    pub material: Handle<StandardMaterial>,
}

/// Where the assets that a character comes with are put.
pub(super) trait Store {
    fn put<A: Asset>(&mut self, label: String, asset: A) -> Handle<A>;
}

impl Store for LoadContext<'_> {
    fn put<A: Asset>(&mut self, label: String, asset: A) -> Handle<A> {
        self.add_labeled_asset(label, asset)
    }
}

impl Store for &AssetServer {
    fn put<A: Asset>(&mut self, _: String, asset: A) -> Handle<A> {
        self.add(asset)
    }
}

/// For each vertex, four matrices of the palette and their weights.
pub(super) type Influences = (Vec<[u32; 4]>, Vec<[f32; 4]>);

/// Makes the parts of one character.
pub(super) struct PartsBuilder {
    /// Whether each matrix of the palette mirrors at rest.
    mirrors: Vec<bool>,
    parts: Vec<Part>,
}

impl PartsBuilder {
    pub fn new(character: &Character) -> Self {
        let mut crowd = Crowd::new();
        let mut palette = vec![[[0.0; 4]; 4]; character.palette_len()];
        crowd
            .spawn(character, Affine::IDENTITY)
            .and_then(|it| {
                Evaluator::new().plan(&crowd, View::of(&[it]))?.write_palettes(&mut palette)
            })
            .expect("any character can be posed at rest");
        let mirrors = palette.iter().map(|it| Mat4::from_cols_array_2d(it).determinant() < 0.0);
        Self { mirrors: mirrors.collect(), parts: Vec::new() }
    }

    pub fn add(
        &mut self,
        name: &str,
        mut mesh: Mesh,
        (joints, weights): Influences,
        material: Handle<StandardMaterial>,
        store: &mut impl Store,
    ) {
        // Artists mirror one shoe to make the other, and its back faces would be the ones drawn.
        let first_joint = joints.first().map(|joints| joints[0] as usize);
        if first_joint.and_then(|joint| self.mirrors.get(joint)) == Some(&true)
            && let Err(cause) = mesh.invert_winding()
        {
            warn!("a mirrored mesh will be drawn inside out: {cause}");
        }
        mesh.insert_attribute(JOINTS, joints);
        mesh.insert_attribute(WEIGHTS, weights);
        let mesh = store.put(format!("Figure/Mesh{}", self.parts.len()), mesh);
        self.parts.push(Part { name: Name::new(name.to_owned()), mesh, material });
    }

    pub fn finish(self) -> Vec<Part> {
        self.parts
    }
}
