// What the GPU knows of each figure in view.

#define_import_path bevy_cavalcade::figure

#import bevy_pbr::mesh_functions::get_tag

const NONE: u32 = 0xffffffffu;
// As in `parts.rs`.
const UNTINTED: u32 = 0x80000000u;

// As in `upload.rs`.
struct Layout {
    positions: u32,
    records: u32,
    matrices: u32,
    weights: u32,
    pairs_per_matrix: u32,
}

struct Frames {
    current: Layout,
    previous: Layout,
    // They are not floats, which a GPU may flush to zero if they hold a small integer's bits.
    pairs: array<vec2<u32>>,
}

// As in `palettes.rs`.
struct Record {
    placement: mat3x4<f32>,
    palette_start: u32,
    weights_start: u32,
    before: u32,
    tag: u32,
    tint: vec4<f32>,
}

@group(#{MATERIAL_BIND_GROUP}) @binding(200) var<storage, read> frames: Frames;

fn number_at(start: u32, index: u32) -> u32 {
    return frames.pairs[start + index / 2u][index % 2u];
}

fn row_at(pair: u32) -> vec4<f32> {
    return bitcast<vec4<f32>>(vec4(frames.pairs[pair], frames.pairs[pair + 1u]));
}

fn rows_at(pair: u32) -> mat3x4<f32> {
    return mat3x4(row_at(pair), row_at(pair + 2u), row_at(pair + 4u));
}

fn compact_row_at(pair: u32) -> vec4<f32> {
    let halves = frames.pairs[pair];
    return vec4(unpack2x16float(halves.x), unpack2x16float(halves.y));
}

fn matrix_of(frame: Layout, index: u32) -> mat3x4<f32> {
    let pair = frame.matrices + frame.pairs_per_matrix * index;
    if frame.pairs_per_matrix == 6u {
        return rows_at(pair);
    }
    return mat3x4(compact_row_at(pair), compact_row_at(pair + 1u), compact_row_at(pair + 2u));
}

fn record_at(frame: Layout, position: u32) -> Record {
    let pair = frame.records + 10u * position;
    let starts = frames.pairs[pair + 6u];
    let rest = frames.pairs[pair + 7u];
    return Record(rows_at(pair), starts.x, starts.y, rest.x, rest.y, row_at(pair + 8u));
}

fn record_of(instance_index: u32) -> Record {
    let part = get_tag(instance_index);
    var record = record_at(frames.current, number_at(frames.current.positions, part & ~UNTINTED));
    if (part & UNTINTED) != 0u {
        record.tint = vec4(1.0);
    }
    return record;
}

// The `MeshTag` of the figure that a mesh is part of, or 0 if it has none.
fn figure_tag(instance_index: u32) -> u32 {
    return record_of(instance_index).tag;
}
