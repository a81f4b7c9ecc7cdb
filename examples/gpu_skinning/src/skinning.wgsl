// `CompactMatrix::WGSL` comes before this. A matrix is three rows, so it multiplies on the right.
@group(0) @binding(0) var<storage, read> palettes: array<CompactMatrix>;
@group(0) @binding(1) var<uniform> clip_from_world: mat4x4<f32>;
@group(0) @binding(2) var<storage, read> morph_weights: array<f32>;
@group(1) @binding(0) var base_colour: texture_2d<f32>;
@group(1) @binding(1) var nearest: sampler;
@group(2) @binding(0) var<storage, read> morph_offsets: array<MorphOffset>;

struct MorphOffset {
    position: vec3<f32>,
    weight_index: u32,
    normal: vec3<f32>,
    default_weight: f32,
}

struct Vertex {
    @location(0) position: vec3<f32>,
    @location(1) normal: vec3<f32>,
    @location(2) colour: vec4<f32>,
    @location(3) tex_coord: vec2<f32>,
    @location(4) joints: vec4<u32>,
    @location(5) weights: vec4<f32>,
    @location(10) cutoff: f32,
    @location(11) morphs: vec2<u32>,
}

// Cavalcade's `InstanceData`: the three rows of a placement, and where the palette starts.
struct Instance {
    @location(6) x: vec4<f32>,
    @location(7) y: vec4<f32>,
    @location(8) z: vec4<f32>,
    @location(9) palette_start: u32,
}

// The renderer's own data for each instance.
struct Look {
    @location(12) team_colour: vec4<f32>,
    @location(13) weights_start: i32,
}

struct Skinned {
    @builtin(position) clip: vec4<f32>,
    @location(0) world: vec3<f32>,
    @location(1) normal: vec3<f32>,
    @location(2) colour: vec4<f32>,
    @location(3) tex_coord: vec2<f32>,
    @location(4) cutoff: f32,
    @location(5) team_colour: vec4<f32>,
}

@vertex
fn skin(vertex: Vertex, instance: Instance, look: Look) -> Skinned {
    var own_position = vertex.position;
    var own_normal = vertex.normal;
    for (var at = vertex.morphs.x; at < vertex.morphs.y && look.weights_start >= 0; at++) {
        let offset = morph_offsets[at];
        let weight = morph_weights[u32(look.weights_start) + offset.weight_index] - offset.default_weight;
        own_position += offset.position * weight;
        own_normal += offset.normal * weight;
    }

    let joints = vertex.joints + instance.palette_start;
    let blended = unpack_matrix(palettes[joints.x]) * vertex.weights.x
        + unpack_matrix(palettes[joints.y]) * vertex.weights.y
        + unpack_matrix(palettes[joints.z]) * vertex.weights.z
        + unpack_matrix(palettes[joints.w]) * vertex.weights.w;
    let placement = mat3x4(instance.x, instance.y, instance.z);
    let world = vec4(vec4(own_position, 1.0) * blended, 1.0) * placement;
    let normal = vec4(vec4(own_normal, 0.0) * blended, 0.0) * placement;
    let clip = clip_from_world * vec4(world, 1.0);
    return Skinned(clip, world, normal, vertex.colour, vertex.tex_coord, vertex.cutoff, look.team_colour);
}

// The lighting of `cavalcade::draw`.
const TO_SUN = vec3(0.36, 0.8, 0.48);
const SUNLIGHT = vec3(0.95, 0.88, 0.74);
const SKYLIGHT = vec3(0.46, 0.52, 0.62);
const BOUNCE = vec3(0.26, 0.27, 0.20);

@fragment
fn shade(point: Skinned) -> @location(0) vec4<f32> {
    let face = cross(dpdy(point.world), dpdx(point.world));
    let facing = dot(point.normal, face);
    let normal = normalize(select(point.normal * sign(facing), face, facing == 0.0));
    let colour = point.colour * textureSample(base_colour, nearest, point.tex_coord);
    if colour.a < point.cutoff {
        discard;
    }
    let light = SUNLIGHT * max(dot(normal, TO_SUN), 0.0) + mix(BOUNCE, SKYLIGHT, normal.y * 0.5 + 0.5);
    return vec4(mix(colour.rgb, point.team_colour.rgb, point.team_colour.a) * light, 1.0);
}
