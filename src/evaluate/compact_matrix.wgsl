// Three rows of four half floats.
struct CompactMatrix {
    rows: array<vec2<u32>, 3>,
}

fn unpack_row(row: vec2<u32>) -> vec4<f32> {
    return vec4(unpack2x16float(row.x), unpack2x16float(row.y));
}

fn unpack_matrix(m: CompactMatrix) -> mat3x4<f32> {
    return mat3x4(unpack_row(m.rows[0]), unpack_row(m.rows[1]), unpack_row(m.rows[2]));
}
