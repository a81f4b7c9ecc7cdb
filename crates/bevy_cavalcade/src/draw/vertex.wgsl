#import bevy_cavalcade::skinning::{Influences, skin_vertex}

#ifdef PREPASS_PIPELINE
#import bevy_pbr::prepass_io::{Vertex, VertexOutput}
#else
#import bevy_pbr::forward_io::{Vertex, VertexOutput}
#endif

@vertex
fn vertex(in: Vertex, influences: Influences) -> VertexOutput {
    return skin_vertex(in, influences);
}
