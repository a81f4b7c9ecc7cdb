//! glTF meshes, which the library leaves to its host. A node's index is its bone's.

mod accessor;
mod file;
mod material;

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use glam::{Affine3A, Mat4, Vec3, Vec4};
use gltf_json::mesh::{Mode, Primitive, Semantic};
use gltf_json::validation::Checked::Valid;

use super::model::{Joint, Mesh, Model, Vertex};
use file::{File, SideFile, item};
use material::{Images, Material};

/// The most vertices and triangles, together, in one model. A mesh counts each time it is used.
const BUDGET: usize = 1 << 23;

const COMPRESSIONS: [&str; 3] =
    ["KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_meshopt_compression"];

/// Reads the meshes of a .gltf or .glb.
///
/// A damaged mesh is an error. If there are none, or they are compressed, there is no model, and
/// `warn` is told why. It is also told of each texture that has to be left out.
pub fn read_model(
    bytes: &[u8],
    side_file: SideFile,
    mut warn: impl FnMut(String),
) -> Result<Option<Model>> {
    let file = File::parse(bytes, side_file)?;
    let required = &file.document.extensions_required;
    if let Some(name) = required.iter().find(|name| COMPRESSIONS.contains(&name.as_str())) {
        warn(format!("its meshes need {name}, so its bones are drawn"));
        return Ok(None);
    }
    let mut reader = Reader::default();
    for (index, node) in file.document.nodes.iter().enumerate() {
        reader.node(&file, index, node).with_context(|| format!("the mesh of node {index}"))?;
    }
    reader.images.failures().for_each(&mut warn);
    if reader.meshes.is_empty() {
        warn("it has no triangles, so its bones are drawn".into());
        return Ok(None);
    }
    Ok(Some(Model::new(reader.joints, reader.meshes)))
}

#[derive(Default)]
struct Reader {
    joints: Vec<Joint>,
    meshes: Vec<Mesh>,
    /// Where each skin that has been met is in `joints`.
    skins: BTreeMap<usize, Range<usize>>,
    images: Images,
    spent: usize,
}

impl Reader {
    fn node(&mut self, file: &File, bone: usize, node: &gltf_json::Node) -> Result<()> {
        let Some(mesh) = node.mesh else { return Ok(()) };
        let skin = node.skin.map(|skin| self.skin(file, skin.value())).transpose()?;
        for primitive in &item(&file.document.meshes, "mesh", mesh.value())?.primitives {
            let (mut mesh, attributes) = self.shape(file, primitive)?;
            if mesh.triangles.is_empty() {
                continue;
            }
            let material = primitive.material.map(|material| material.value());
            attributes.paint(&mut mesh, Material::read(file, material, &mut self.images)?)?;
            match &skin {
                Some(skin) if attributes.has(Semantic::Joints(0)) => {
                    attributes.bind(&mut mesh, skin)?
                }
                _ => self.joints.push(Joint::Bound { bone, inverse_bind: Affine3A::IDENTITY }),
            }
            self.meshes.push(mesh);
        }
        Ok(())
    }

    fn skin(&mut self, file: &File, index: usize) -> Result<Range<usize>> {
        if let Some(known) = self.skins.get(&index) {
            return Ok(known.clone());
        }
        let skin = item(&file.document.skins, "skin", index)?;
        let matrices = skin.inverse_bind_matrices.map(|accessor| file.read(accessor.value()));
        let mut matrices = matrices.transpose()?.into_iter().flatten();
        let first = self.joints.len();
        for bone in skin.joints.iter().map(|joint| joint.value()) {
            item(&file.document.nodes, "node", bone)?;
            let matrix = matrices.next().map_or(Mat4::IDENTITY, |m| Mat4::from_cols_array(&m));
            self.joints.push(Joint::Bound { bone, inverse_bind: Affine3A::from_mat4(matrix) });
        }
        Ok(self.skins.entry(index).or_insert(first..self.joints.len()).clone())
    }

    /// Positions and triangles, held rigidly by the next joint to be added.
    fn shape<'a>(
        &mut self,
        file: &'a File,
        primitive: &'a Primitive,
    ) -> Result<(Mesh, Attributes<'a>)> {
        let attributes = Attributes { file, primitive };
        let positions = attributes.read(Semantic::Positions)?.unwrap_or_default();
        let count = positions.len();
        let indices: Vec<u32> = match primitive.indices {
            Some(indices) => file.read(indices.value())?.into_iter().map(|[i]| i as u32).collect(),
            None => (0..count as u32).collect(),
        };
        if let Some(index) = indices.iter().find(|&&index| index as usize >= count) {
            bail!("a triangle uses vertex {index} of {count}");
        }
        let triangles: Vec<_> = match primitive.mode {
            Valid(Mode::Triangles) => indices.as_chunks().0.to_vec(),
            Valid(Mode::TriangleStrip) => indices.windows(3).map(|w| [w[0], w[1], w[2]]).collect(),
            Valid(Mode::TriangleFan) => {
                indices.windows(3).map(|w| [indices[0], w[1], w[2]]).collect()
            }
            _ => Vec::new(),
        };
        self.spent += count + triangles.len();
        ensure!(self.spent <= BUDGET, "the file has over {BUDGET} vertices and triangles");

        let rigid = Vertex::on_joint(self.joints.len());
        let vertices = positions.into_iter().map(|at| Vertex { position: at.into(), ..rigid });
        Ok((Mesh { vertices: vertices.collect(), triangles, texture: None }, attributes))
    }
}

struct Attributes<'a> {
    file: &'a File<'a>,
    primitive: &'a Primitive,
}

impl Attributes<'_> {
    fn paint(&self, mesh: &mut Mesh, material: Material) -> Result<()> {
        mesh.texture = material.texture;
        mesh.vertices.iter_mut().for_each(|vertex| vertex.colour = material.colour);
        self.apply(mesh, Semantic::Colors(0), |vertex, rgb| vertex.colour *= Vec3::from(rgb))?;
        self.apply(mesh, Semantic::Normals, |vertex, normal| vertex.normal = normal.into())?;
        self.apply(mesh, Semantic::TexCoords(material.uv_set), |vertex, uv| {
            vertex.uv = material.uv_transform.transform_point2(uv.into());
        })
    }

    fn bind(&self, mesh: &mut Mesh, skin: &Range<usize>) -> Result<()> {
        self.apply(mesh, Semantic::Joints(0), |vertex, joints| {
            vertex.joints = joints.map(|joint| (joint as u32).saturating_add(skin.start as u32));
        })?;
        // Weights that do not sum to 1 would pull a vertex towards the world's origin.
        self.apply(mesh, Semantic::Weights(0), |vertex, weights| {
            let weights = Vec4::from(weights).max(Vec4::ZERO);
            if weights != Vec4::ZERO {
                vertex.weights = (weights / weights.element_sum()).into();
            }
        })?;
        let mut joints = mesh.vertices.iter().flat_map(Vertex::influences).map(|(joint, _)| joint);
        match joints.find(|joint| !skin.contains(joint)) {
            Some(joint) => bail!("a vertex uses joint {} of {}", joint - skin.start, skin.len()),
            None => Ok(()),
        }
    }

    /// Hands each vertex its value of an attribute, if the primitive has that attribute.
    fn apply<const N: usize>(
        &self,
        mesh: &mut Mesh,
        name: Semantic,
        set: impl Fn(&mut Vertex, [f32; N]),
    ) -> Result<()> {
        let Some(values) = self.read(name.clone())? else { return Ok(()) };
        let (name, given, needed) = (name.to_string(), values.len(), mesh.vertices.len());
        ensure!(given == needed, "{name} has {given} values for {needed} vertices");
        mesh.vertices.iter_mut().zip(values).for_each(|(vertex, value)| set(vertex, value));
        Ok(())
    }

    fn has(&self, name: Semantic) -> bool {
        self.primitive.attributes.contains_key(&Valid(name))
    }

    fn read<const N: usize>(&self, name: Semantic) -> Result<Option<Vec<[f32; N]>>> {
        let accessor = self.primitive.attributes.get(&Valid(name));
        accessor.map(|accessor| self.file.read(accessor.value())).transpose()
    }
}
