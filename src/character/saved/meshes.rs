//! The records of meshes. What several of them share is stored once.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::character::{Binding, Floats, Offsets, Surface};
use crate::support::error::ensure;
use crate::support::math::all_finite;
use crate::support::wire::character::{self as record, Bytes, Extension};
use crate::support::wire::check_index;
use crate::{AlphaMode, Mesh, Result, Texture, Wrap};

/// How far from 1 a vertex's weights may sum.
const WEIGHT_ROUNDING: f32 = 1e-3;

/// Sets the meshes, surfaces and images of `character`, and returns the extensions that they need.
pub(super) fn to_records<'a>(
    meshes: &'a [Mesh],
    character: &mut record::Character<'a>,
) -> Vec<Extension<'a>> {
    let (mut images, mut surfaces) = (Interner::new(), Interner::new());
    character.meshes = Vec::from_iter(meshes.iter().map(|mesh| record::Mesh {
        name: &mesh.name,
        node: mesh.node,
        is_visible: mesh.is_visible,
        binding: match mesh.binding {
            Binding::Skin(skin) => record::Binding::Skin(skin),
            Binding::Bone(bone) => record::Binding::Bone(bone),
        },
        first_joint: mesh.palette_start,
        surface: surfaces.index_of(&*mesh.surface),
    }));
    character.surfaces = Vec::from_iter(surfaces.items.iter().map(|surface| record::Surface {
        positions: (&surface.positions).into(),
        normals: (&surface.normals).into(),
        tex_coords: (&surface.tex_coords).into(),
        colors: (&surface.colors).into(),
        indices: (&surface.indices).into(),
        influences: (&surface.influences).into(),
        influence_ends: (&surface.influence_ends).into(),
        base_color: surface.base_color,
        texture: surface.texture.as_ref().map(|texture| record::Texture {
            name: &texture.name,
            image: images.index_of(&*texture.bytes),
            wrap: texture.wrap.map(|wrap| match wrap {
                Wrap::Repeat => record::Wrap::Repeat,
                Wrap::Clamp => record::Wrap::Clamp,
                Wrap::Mirror => record::Wrap::Mirror,
            }),
        }),
    }));
    character.images = images.items.into_iter().map(|image| Bytes(image.into())).collect();

    let mut extensions = Vec::new();
    if surfaces.items.iter().any(|surface| surface.alpha_mode != AlphaMode::Opaque) {
        let modes = surfaces.items.iter().map(|surface| match surface.alpha_mode {
            AlphaMode::Opaque => record::AlphaMode::Opaque,
            AlphaMode::Mask(cutoff) => record::AlphaMode::Mask(cutoff),
            AlphaMode::Blend => record::AlphaMode::Blend,
        });
        extensions.push(Extension::AlphaModes(modes.collect()));
    }
    if surfaces.items.iter().any(|surface| !surface.lods.is_empty()) {
        let lods = surfaces.items.iter().map(|surface| (&surface.lods).into());
        extensions.push(Extension::MeshLods(lods.collect()));
    }
    if surfaces.items.iter().any(|surface| !surface.morph_targets.is_empty()) {
        let record = |it: &'a Offsets| record::Offsets {
            vertices: (&it.vertices).into(),
            positions: (&it.positions).into(),
            normals: (&it.normals).into(),
        };
        let offsets = surfaces.items.iter().map(|it| it.morph_targets.iter().map(record).collect());
        let weights =
            |mesh: &Mesh| mesh.morph_targets().map(|it| it.weight_index() as u32).collect();
        extensions.push(Extension::MorphTargets(record::MorphTargets {
            offsets: offsets.collect(),
            weights: meshes.iter().map(weights).collect(),
        }));
    }
    extensions
}

/// Numbers items by their addresses, in the order in which they are first seen.
struct Interner<'a, T: ?Sized> {
    items: Vec<&'a T>,
    index_by_address: BTreeMap<*const (), usize>,
}

impl<'a, T: ?Sized> Interner<'a, T> {
    fn new() -> Self {
        Self { items: Vec::new(), index_by_address: BTreeMap::new() }
    }

    fn index_of(&mut self, item: &'a T) -> usize {
        *self.index_by_address.entry(std::ptr::from_ref(item).cast()).or_insert_with(|| {
            self.items.push(item);
            self.items.len() - 1
        })
    }
}

/// Moves the surfaces out of `character`.
pub(super) fn from_records(
    character: &mut record::Character<'_>,
    extensions: Vec<Extension<'_>>,
    floats: &Floats,
) -> Result<Vec<Mesh>> {
    let (mut alpha_modes, mut lods) = (Vec::new(), Vec::new().into_iter());
    let (mut offsets, mut weights) = (Vec::new().into_iter(), Vec::new().into_iter());
    for extension in extensions {
        match extension {
            Extension::AlphaModes(modes) => alpha_modes = modes,
            Extension::MeshLods(all) => lods = all.into_iter(),
            Extension::MorphTargets(all) => {
                offsets = all.offsets.into_iter();
                weights = all.weights.into_iter();
            }
            Extension::MadeClips(_)
            | Extension::Capsules(_)
            | Extension::Floats(_)
            | Extension::BonelessClips(_) => {}
        }
    }
    let images = Vec::from_iter(character.images.iter().map(|image| Arc::from(&*image.0)));
    let mut surfaces = Vec::new();
    for (index, record) in character.surfaces.drain(..).enumerate() {
        let lods = lods.next().unwrap_or_default().into_owned();
        ensure!(lods.len() < character.detail_levels, Malformed, "a mesh has too many LODs");
        let targets = offsets.next().into_iter().flatten().map(|it| Offsets {
            vertices: it.vertices.into(),
            positions: it.positions.into(),
            normals: it.normals.into(),
        });
        let morph_targets = targets.collect();
        let surface =
            Surface { lods, morph_targets, ..surface(record, alpha_modes.get(index), &images)? };
        let last_joint = check(&surface)?;
        surfaces.push((Arc::new(surface), last_joint));
    }

    let (skins, bones) = (character.skins.len(), character.bones.len());
    let slots = floats.morphs.slots(&floats.channels);
    let slot = |it: u32| Ok(slots[check_index("morph weight", it as usize, slots.len())?].clone());
    let meshes = character.meshes.iter().map(|mesh| {
        let &record::Mesh { name, node, is_visible, binding, first_joint, surface } = mesh;
        let (surface, last_joint) = &surfaces[check_index("surface", surface, surfaces.len())?];
        let last_joint = first_joint.saturating_add(*last_joint);
        check_index("joint", last_joint as usize, character.joints.len())?;
        let binding = match binding {
            record::Binding::Skin(skin) => Binding::Skin(check_index("skin", skin, skins)?),
            record::Binding::Bone(bone) => Binding::Bone(check_index("bone", bone, bones)?),
        };
        let (name, surface) = (name.into(), surface.clone());
        let morph_slots = weights.next().into_iter().flatten().map(slot).collect::<Result<_>>()?;
        Ok(Mesh {
            name,
            node,
            is_visible,
            binding,
            palette_start: first_joint,
            surface,
            morph_slots,
        })
    });
    meshes.collect()
}

fn surface(
    record: record::Surface<'_>,
    alpha_mode: Option<&record::AlphaMode>,
    images: &[Arc<[u8]>],
) -> Result<Surface> {
    let texture = record.texture.map(|texture| {
        Ok(Texture {
            name: texture.name.into(),
            bytes: images[check_index("image", texture.image, images.len())?].clone(),
            wrap: texture.wrap.map(|wrap| match wrap {
                record::Wrap::Repeat => Wrap::Repeat,
                record::Wrap::Clamp => Wrap::Clamp,
                record::Wrap::Mirror => Wrap::Mirror,
            }),
        })
    });
    Ok(Surface {
        positions: record.positions.into(),
        normals: record.normals.into(),
        tex_coords: record.tex_coords.into(),
        colors: record.colors.into(),
        indices: record.indices.into(),
        lods: Vec::new(),
        morph_targets: Vec::new(),
        influences: record.influences.into(),
        influence_ends: record.influence_ends.into(),
        base_color: record.base_color,
        texture: texture.transpose()?,
        alpha_mode: match alpha_mode {
            None | Some(record::AlphaMode::Opaque) => AlphaMode::Opaque,
            Some(&record::AlphaMode::Mask(cutoff)) => {
                ensure!(cutoff.is_finite(), Malformed, "an alpha cutoff is not finite");
                AlphaMode::Mask(cutoff)
            }
            Some(record::AlphaMode::Blend) => AlphaMode::Blend,
        },
    })
}

/// Checks all that [`Mesh`] promises, and returns the last joint that moves the surface.
fn check(surface: &Surface) -> Result<u32> {
    let Surface { positions, normals, tex_coords, colors, indices, influence_ends, .. } = surface;
    let vertices = positions.len();
    let lengths = [normals.len(), tex_coords.len(), colors.len(), influence_ends.len()];
    let lengths_match = lengths.iter().all(|&len| len == 0 || len == vertices);
    ensure!(lengths_match, Malformed, "a mesh's attributes differ in length");
    let numbers = [positions.as_flattened(), normals.as_flattened(), tex_coords.as_flattened()];
    let colors = [colors.as_flattened(), &surface.base_color];
    let is_finite = numbers.into_iter().chain(colors).all(all_finite);
    ensure!(is_finite, Malformed, "a mesh has a number that is not finite");
    for indices in surface.lods.iter().chain([indices]) {
        let has_triangles = !indices.is_empty() && indices.len().is_multiple_of(3);
        ensure!(has_triangles, Malformed, "a mesh has no whole triangles");
        check_index("vertex", indices.iter().copied().fold(0, u32::max) as usize, vertices)?;
    }
    for target in &surface.morph_targets {
        let count = target.vertices.len();
        let is_valid = target.positions.len() == count
            && (target.normals.is_empty() || target.normals.len() == count && !normals.is_empty())
            && target.vertices.iter().all(|&vertex| (vertex as usize) < vertices)
            && all_finite(target.positions.as_flattened())
            && all_finite(target.normals.as_flattened());
        ensure!(is_valid, Malformed, "a morph target does not fit its mesh, or is not finite");
    }

    let is_in_order = influence_ends.iter().chain([surface.influences.len()].iter()).is_sorted();
    let adds_up = |vertex: usize| {
        let weights = surface.influences_of(vertex).iter().map(|&(_, weight)| weight);
        weights.clone().all(|it| it >= 0.0) && (weights.sum::<f32>() - 1.0).abs() < WEIGHT_ROUNDING
    };
    let has_weights = is_in_order && (0..vertices).all(adds_up);
    ensure!(has_weights, Malformed, "a vertex's weights do not sum to 1");
    Ok(surface.influences.iter().map(|&(joint, _)| joint).fold(0, u32::max))
}
