// The vertex stage of every pass: forward, deferred, prepass and shadow.

#import bevy_pbr::{mesh_functions, view_transformations::position_world_to_clip}

#ifdef PREPASS_PIPELINE
#import bevy_pbr::prepass_io::{Vertex, VertexOutput}
#else
#import bevy_pbr::forward_io::{Vertex, VertexOutput}
#endif

// As in `upload.rs`.
struct Layout {
    records: u32,
    matrices: u32,
}

struct Palettes {
    current: Layout,
    previous: Layout,
    // They are not floats, which a GPU may flush to zero if they hold a small integer's bits.
    lines: array<vec4<u32>>,
}

// As in `pose.rs`.
struct Record {
    placement: mat3x4<f32>,
    start: u32,
    len: u32,
    instance: vec2<u32>,
}

@group(#{MATERIAL_BIND_GROUP}) @binding(100) var<storage, read> palettes: Palettes;

fn rows_at(line: u32) -> mat3x4<f32> {
    return mat3x4(
        bitcast<vec4<f32>>(palettes.lines[line]),
        bitcast<vec4<f32>>(palettes.lines[line + 1u]),
        bitcast<vec4<f32>>(palettes.lines[line + 2u]),
    );
}

fn record_of(frame: Layout, index: u32) -> Record {
    let line = frame.records + 4u * index;
    if line >= frame.matrices {
        return Record();
    }
    let tail = palettes.lines[line + 3u];
    return Record(rows_at(line), tail.x, tail.y, tail.zw);
}

fn square(rows: mat3x4<f32>) -> mat4x4<f32> {
    return transpose(mat4x4(rows[0], rows[1], rows[2], vec4(0.0, 0.0, 0.0, 1.0)));
}

fn skin(frame: Layout, record: Record, joints: vec4<u32>, weights: vec4<f32>) -> mat4x4<f32> {
    let lines = frame.matrices + 3u * (record.start + joints);
    let mixed = rows_at(lines.x) * weights.x + rows_at(lines.y) * weights.y
        + rows_at(lines.z) * weights.z + rows_at(lines.w) * weights.w;
    return square(record.placement) * square(mixed);
}

fn axes_of(matrix: mat4x4<f32>) -> mat3x3<f32> {
    return mat3x3(matrix[0].xyz, matrix[1].xyz, matrix[2].xyz);
}

// By the inverse's transpose, which but for its scale is the cofactors.
fn turn_normal(axes: mat3x3<f32>, normal: vec3<f32>) -> vec3<f32> {
    let cofactors = mat3x3(cross(axes[1], axes[2]), cross(axes[2], axes[0]), cross(axes[0], axes[1]));
    return normalize(cofactors * normal) * sign(determinant(axes));
}

fn turn_tangent(axes: mat3x3<f32>, tangent: vec4<f32>) -> vec4<f32> {
    return vec4(normalize(axes * tangent.xyz), tangent.w * sign(determinant(axes)));
}

@vertex
fn vertex(
    in: Vertex,
    @location(8) joints: vec4<u32>,
    @location(9) weights: vec4<f32>,
) -> VertexOutput {
    let index = mesh_functions::get_tag(in.instance_index);
    let record = record_of(palettes.current, index);
    let world_from_local = skin(palettes.current, record, joints, weights);
    let axes = axes_of(world_from_local);

    var out: VertexOutput;
    out.world_position = world_from_local * vec4(in.position, 1.0);
    out.position = position_world_to_clip(out.world_position.xyz);

#ifdef UNCLIPPED_DEPTH_ORTHO_EMULATION
    out.unclipped_depth = out.position.z;
    out.position.z = min(out.position.z, 1.0);
#endif

#ifdef SKIN_NORMALS
#ifdef VERTEX_NORMALS
    out.world_normal = turn_normal(axes, in.normal);
#endif
#ifdef VERTEX_TANGENTS
    out.world_tangent = turn_tangent(axes, in.tangent);
#endif
#endif

#ifdef PREPASS_PIPELINE
#ifdef MOTION_VECTOR_PREPASS
    let past = record_of(palettes.previous, index);
    // One who has just come into view has not moved.
    out.previous_world_position = out.world_position;
    if past.len > 0u && all(past.instance == record.instance) {
        out.previous_world_position = skin(palettes.previous, past, joints, weights) * vec4(in.position, 1.0);
    }
#endif
#endif

#ifdef VERTEX_UVS_A
    out.uv = in.uv;
#endif
#ifdef VERTEX_UVS_B
    out.uv_b = in.uv_b;
#endif
#ifdef VERTEX_COLORS
    out.color = in.color;
#endif
#ifdef VERTEX_OUTPUT_INSTANCE_INDEX
    out.instance_index = in.instance_index;
#endif
#ifdef VISIBILITY_RANGE_DITHER
    let origin = mesh_functions::get_world_from_local(in.instance_index)[3];
    out.visibility_range_dither = mesh_functions::get_visibility_range_dither_level(in.instance_index, origin);
#endif
    return out;
}
