// Every instance's palette, end to end. A matrix is three rows, so it multiplies on the right.
@group(0) @binding(0) var<storage, read> palettes: array<mat3x4<f32>>;
@group(0) @binding(1) var<uniform> clip_from_world: mat4x4<f32>;

struct Vertex {
    @location(0) position: vec3<f32>,
    @location(1) colour: vec3<f32>,
    @location(2) joints: vec4<u32>,
    @location(3) weights: vec4<f32>,
}

struct Skinned {
    @builtin(position) clip: vec4<f32>,
    @location(0) world: vec3<f32>,
    @location(1) colour: vec3<f32>,
}

// `first` steps once for each instance, and says where its palette starts.
@vertex
fn skin(vertex: Vertex, @location(4) first: u32) -> Skinned {
    let joints = vertex.joints + first;
    let blended = palettes[joints.x] * vertex.weights.x
        + palettes[joints.y] * vertex.weights.y
        + palettes[joints.z] * vertex.weights.z
        + palettes[joints.w] * vertex.weights.w;
    let world = vec4(vertex.position, 1.0) * blended;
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
