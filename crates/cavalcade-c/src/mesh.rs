//! What a character looks like.

use std::ffi::c_char;
use std::ptr;

use cavalcade::{AlphaMode, Wrap};

use crate::character::{CavalcadeCharacter, baked, nth};
use crate::pointers::{give, object, room};
use crate::result::{CavalcadeResult, Result, guard};

/// The texture repeats outside the range 0 to 1.
pub const CAVALCADE_WRAP_REPEAT: u32 = 0;
/// Texture coordinates are clamped to the edge.
pub const CAVALCADE_WRAP_CLAMP: u32 = 1;
/// The texture repeats outside the range 0 to 1, mirrored each time.
pub const CAVALCADE_WRAP_MIRROR: u32 = 2;

/// The mesh's alpha is ignored.
pub const CAVALCADE_ALPHA_OPAQUE: u32 = 0;
/// The mesh is cut out wherever its alpha is below its `alpha_cutoff`.
pub const CAVALCADE_ALPHA_MASK: u32 = 1;
/// The mesh's alpha is its opacity.
pub const CAVALCADE_ALPHA_BLEND: u32 = 2;

/// The triangles of one material. In skinned and rigid meshes alike, a vertex is transformed only
/// by the weighted sum of its palette matrices, which cavalcade_character_mesh_influences lists.
#[repr(C)]
pub struct CavalcadeMesh {
    name: *const c_char,
    /// Whether the mesh is visible in its source file.
    is_visible: bool,
    vertex_count: usize,
    /// Three floats per vertex.
    positions: *const f32,
    /// Three floats per vertex, or NULL for flat shading.
    normals: *const f32,
    /// Two floats per vertex, with the origin at the texture's top left, or NULL.
    tex_coords: *const f32,
    /// Four floats of linear RGBA per vertex, or NULL.
    colors: *const f32,
    index_count: usize,
    /// Three vertex indices per triangle, anticlockwise when seen from the front.
    indices: *const u32,
    /// A linear RGBA factor that multiplies the texture and the vertex colours.
    base_color: [f32; 4],
    /// The encoded image file of the base colour texture, usually a PNG or a JPEG, or NULL.
    texture: *const u8,
    texture_size: usize,
    /// The CAVALCADE_WRAP_* values for u and v.
    texture_wrap: [u32; 2],
    /// A CAVALCADE_ALPHA_* value.
    alpha_mode: u32,
    alpha_cutoff: f32,
    morph_target_count: usize,
}

/// Offsets for some vertices of a mesh, which a weight scales before skinning. The mesh's positions and
/// normals have the target at its default weight already, so add (weight - default_weight) * offset.
#[repr(C)]
pub struct CavalcadeMorphTarget {
    /// The name of the float channel that it follows.
    name: *const c_char,
    /// Which of an instance's morph weights is this target's.
    weight_index: usize,
    default_weight: f32,
    /// The number of vertices that it moves, and their indices in the mesh.
    vertex_count: usize,
    vertices: *const u32,
    /// Three floats for each of those vertices.
    position_offsets: *const f32,
    /// Three floats for each of those vertices, or NULL.
    normal_offsets: *const f32,
}

/// A vertex's four strongest joint influences. `joints` are indices into the instance's skinning
/// palette, and `weights` sum to 1.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct CavalcadeInfluences {
    joints: [u32; 4],
    weights: [f32; 4],
}

/// Describes the mesh at `index`, which must be less than the character's `mesh_count`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_character_mesh(
    character: *const CavalcadeCharacter,
    index: usize,
    out: *mut CavalcadeMesh,
) -> CavalcadeResult {
    cavalcade_character_mesh_lod(character, index, 0, out)
}

/// As cavalcade_character_mesh, with the `indices` of a LOD. They refer to the same vertices, and
/// are fewer if the character was baked with LODs. A LOD past the last means the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_character_mesh_lod(
    character: *const CavalcadeCharacter,
    index: usize,
    lod: usize,
    out: *mut CavalcadeMesh,
) -> CavalcadeResult {
    give(out, || describe(object(character, "character")?, index, lod))
}

/// Writes the influences of each vertex of the mesh at `index`. `capacity` must be at least the
/// mesh's `vertex_count`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_character_mesh_influences(
    character: *const CavalcadeCharacter,
    index: usize,
    out: *mut CavalcadeInfluences,
    capacity: usize,
) -> CavalcadeResult {
    guard(|| {
        let vertices = nth(baked(character)?.meshes().iter(), index, "meshes")?.strongest();
        let out = room(out, capacity, vertices.len(), "out")?;
        for (out, (joints, weights)) in out.iter_mut().zip(vertices) {
            *out = CavalcadeInfluences { joints, weights };
        }
        Ok(())
    })
}

/// Describes one morph target of the mesh at `index`. `target` must be less than the mesh's
/// `morph_target_count`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_character_mesh_morph_target(
    character: *const CavalcadeCharacter,
    index: usize,
    target: usize,
    out: *mut CavalcadeMorphTarget,
) -> CavalcadeResult {
    give(out, || {
        let character = object(character, "character")?;
        let mesh = nth(character.inner.meshes().iter(), index, "meshes")?;
        let target = nth(mesh.morph_targets(), target, "morph targets")?;
        Ok(CavalcadeMorphTarget {
            name: character.c_name(target.name()),
            weight_index: target.weight_index(),
            default_weight: target.default_weight(),
            vertex_count: target.vertices().len(),
            vertices: target.vertices().as_ptr(),
            position_offsets: floats(Some(target.position_offsets())),
            normal_offsets: floats(target.normal_offsets()),
        })
    })
}

fn describe(character: &CavalcadeCharacter, index: usize, lod: usize) -> Result<CavalcadeMesh> {
    let mesh = nth(character.inner.meshes().iter(), index, "meshes")?;
    let image = mesh.texture().map(|texture| texture.bytes());
    let wrap = mesh.texture().map_or([Wrap::Repeat; 2], |texture| texture.wrap());
    let (alpha_mode, alpha_cutoff) = match mesh.alpha_mode() {
        AlphaMode::Opaque => (CAVALCADE_ALPHA_OPAQUE, 0.0),
        AlphaMode::Mask(cutoff) => (CAVALCADE_ALPHA_MASK, cutoff),
        AlphaMode::Blend => (CAVALCADE_ALPHA_BLEND, 0.0),
    };
    Ok(CavalcadeMesh {
        alpha_mode,
        alpha_cutoff,
        morph_target_count: mesh.morph_targets().len(),
        name: character.c_name(mesh.name()),
        is_visible: mesh.is_visible(),
        vertex_count: mesh.positions().len(),
        positions: floats(Some(mesh.positions())),
        normals: floats(mesh.normals()),
        tex_coords: floats(mesh.tex_coords()),
        colors: floats(mesh.colors()),
        index_count: mesh.lod_indices(lod).len(),
        indices: mesh.lod_indices(lod).as_ptr(),
        base_color: mesh.base_color(),
        texture: image.map_or(ptr::null(), <[u8]>::as_ptr),
        texture_size: image.map_or(0, <[u8]>::len),
        texture_wrap: wrap.map(|wrap| match wrap {
            Wrap::Clamp => CAVALCADE_WRAP_CLAMP,
            Wrap::Mirror => CAVALCADE_WRAP_MIRROR,
            _ => CAVALCADE_WRAP_REPEAT,
        }),
    })
}

fn floats<const N: usize>(attribute: Option<&[[f32; N]]>) -> *const f32 {
    attribute.map_or(ptr::null(), |values| values.as_flattened().as_ptr())
}
