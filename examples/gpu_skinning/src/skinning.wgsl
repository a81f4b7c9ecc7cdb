// One page's palettes, end to end. A matrix is three rows, so it multiplies on the right.
@group(0) @binding(0) var<storage, read> palettes: array<mat3x4<f32>>;
@group(0) @binding(1) var<uniform> clip_from_world: mat4x4<f32>;

struct Vertex {
    @location(0) position: vec3<f32>,
    @location(1) colour: vec3<f32>,
    @location(2) joints: vec4<u32>,
    @location(3) weights: vec4<f32>,
}

// Cavalcade's `InstanceData`: the three rows of a placement, and where the palette starts.
struct Instance {
    @location(4) x: vec4<f32>,
    @location(5) y: vec4<f32>,
    @location(6) z: vec4<f32>,
    @location(7) palette_start: u32,
}

struct Skinned {
    @builtin(position) clip: vec4<f32>,
    @location(0) world: vec3<f32>,
    @location(1) colour: vec3<f32>,
}

@vertex
fn skin(vertex: Vertex, instance: Instance) -> Skinned {
    let joints = vertex.joints + instance.palette_start;
    let blended = palettes[joints.x] * vertex.weights.x
        + palettes[joints.y] * vertex.weights.y
        + palettes[joints.z] * vertex.weights.z
        + palettes[joints.w] * vertex.weights.w;
    let posed = vec4(vertex.position, 1.0) * blended;
    let world = vec4(posed, 1.0) * mat3x4(instance.x, instance.y, instance.z);
    return Skinned(clip_from_world * vec4(world, 1.0), world, vertex.colour);
}

// The lighting of `cavalcade render`.
const TO_SUN = vec3(0.36, 0.8, 0.48);
const SUNLIGHT = vec3(0.95, 0.88, 0.74);
const SKYLIGHT = vec3(0.46, 0.52, 0.62);
const BOUNCE = vec3(0.26, 0.27, 0.20);

@fragment
fn shade(point: Skinned) -> @location(0) vec4<f32> {
    let normal = normalize(cross(dpdy(point.world), dpdx(point.world)));
    let light = SUNLIGHT * max(dot(normal, TO_SUN), 0.0) + mix(BOUNCE, SKYLIGHT, normal.y * 0.5 + 0.5);
    return vec4(point.colour * light, 1.0);
}
