// The vertex stage of every pass: forward, deferred, prepass and shadow.

#define_import_path bevy_cavalcade::skinning

#import bevy_pbr::{mesh_functions, view_transformations::position_world_to_clip}
#import bevy_cavalcade::figure::{Layout, NONE, Record, frames, matrix_of, number_at, record_at, record_of}

#ifdef PREPASS_PIPELINE
#import bevy_pbr::prepass_io::{Vertex, VertexOutput}
#else
#import bevy_pbr::forward_io::{Vertex, VertexOutput}
#endif

struct Influences {
    @location(8) joints: vec4<u32>,
    @location(9) weights: vec4<f32>,
#ifdef FIGURE_MORPHS
    // The start and the end of the vertex's offsets.
    @location(10) morphs: vec2<u32>,
#endif
}

// As in `meshes.rs`.
struct MorphOffset {
    position: vec3<f32>,
    weight_index: u32,
    normal: vec3<f32>,
    default_weight: f32,
}

@group(#{MATERIAL_BIND_GROUP}) @binding(201) var<storage, read> morph_offsets: array<MorphOffset>;

// What the morphs add to the position, and to the normal.
fn morph(frame: Layout, record: Record, influences: Influences) -> mat2x3<f32> {
    var total = mat2x3<f32>();
#ifdef FIGURE_MORPHS
    if record.weights_start != NONE {
        for (var index = influences.morphs.x; index < influences.morphs.y; index++) {
            let offset = morph_offsets[index];
            let weight = bitcast<f32>(number_at(frame.weights, record.weights_start + offset.weight_index));
            total += mat2x3(offset.position, offset.normal) * (weight - offset.default_weight);
        }
    }
#endif
    return total;
}

fn square(rows: mat3x4<f32>) -> mat4x4<f32> {
    return transpose(mat4x4(rows[0], rows[1], rows[2], vec4(0.0, 0.0, 0.0, 1.0)));
}

fn skin(frame: Layout, record: Record, influences: Influences) -> mat4x4<f32> {
    let joints = record.palette_start + influences.joints;
    let weights = influences.weights;
    let mixed = matrix_of(frame, joints.x) * weights.x + matrix_of(frame, joints.y) * weights.y
        + matrix_of(frame, joints.z) * weights.z + matrix_of(frame, joints.w) * weights.w;
    return square(record.placement) * square(mixed);
}

// By the inverse's transpose, which but for its scale is the cofactors.
fn turn_normal(axes: mat3x3<f32>, normal: vec3<f32>) -> vec3<f32> {
    let cofactors = mat3x3(cross(axes[1], axes[2]), cross(axes[2], axes[0]), cross(axes[0], axes[1]));
    return normalize(cofactors * normal) * sign(determinant(axes));
}

fn turn_tangent(axes: mat3x3<f32>, tangent: vec4<f32>) -> vec4<f32> {
    return vec4(normalize(axes * tangent.xyz), tangent.w * sign(determinant(axes)));
}

fn skin_vertex(in: Vertex, influences: Influences) -> VertexOutput {
    let record = record_of(in.instance_index);
    let offsets = morph(frames.current, record, influences);
    let world_from_local = skin(frames.current, record, influences);
    let axes = mat3x3(world_from_local[0].xyz, world_from_local[1].xyz, world_from_local[2].xyz);

    var out: VertexOutput;
    out.world_position = world_from_local * vec4(in.position + offsets[0], 1.0);
    out.position = position_world_to_clip(out.world_position.xyz);
    out.color = in.color * record.tint;

#ifdef UNCLIPPED_DEPTH_ORTHO_EMULATION
    out.unclipped_depth = out.position.z;
    out.position.z = min(out.position.z, 1.0);
#endif

#ifdef FIGURE_NORMALS
    out.world_normal = turn_normal(axes, in.normal + offsets[1]);
#ifdef VERTEX_TANGENTS
    out.world_tangent = turn_tangent(axes, in.tangent);
#endif
#endif

#ifdef PREPASS_PIPELINE
#ifdef MOTION_VECTOR_PREPASS
    // One who has just come into view has not moved.
    out.previous_world_position = out.world_position;
    if record.before != NONE && frames.previous.pairs_per_matrix != 0u {
        let past = record_at(frames.previous, record.before);
        let position = in.position + morph(frames.previous, past, influences)[0];
        out.previous_world_position = skin(frames.previous, past, influences) * vec4(position, 1.0);
    }
#endif
#endif

#ifdef VERTEX_UVS_A
    out.uv = in.uv;
#endif
#ifdef VERTEX_UVS_B
    out.uv_b = in.uv_b;
#endif
#ifdef VERTEX_OUTPUT_INSTANCE_INDEX
    out.instance_index = in.instance_index;
#endif
#ifdef VISIBILITY_RANGE_DITHER
    out.visibility_range_dither = mesh_functions::get_visibility_range_dither_level(in.instance_index, square(record.placement)[3]);
#endif
    return out;
}
