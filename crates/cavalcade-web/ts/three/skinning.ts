// three.js never compiles a shader for WebGL that is both skinned and instanced. Giving that case its
// own way to find a bone's matrix makes every material work as it is, with depth materials for shadows
// and those that post-processing puts over a scene. No other mesh's shader changes.

import { ShaderChunk } from "three";
import { TEXELS_PER_ROW } from "../draw-list.js";

export const PALETTE_START = "cavalcadePaletteStart";

const INSTANCED_SKINNING = /* glsl */ `
#if defined( USE_SKINNING ) && defined( USE_INSTANCING )

  const mat4 bindMatrix = mat4( 1.0 );
  const mat4 bindMatrixInverse = mat4( 1.0 );

  uniform highp sampler2D boneTexture;
  attribute highp uint ${PALETTE_START};

  vec4 getBoneRow( const in highp int texel ) {
    return texelFetch( boneTexture, ivec2( texel % ${TEXELS_PER_ROW}, texel / ${TEXELS_PER_ROW} ), 0 );
  }

  mat4 getBoneMatrix( const in float joint ) {
    highp int first = 3 * ( int( ${PALETTE_START} ) + int( joint ) );
    vec4 last = vec4( 0.0, 0.0, 0.0, 1.0 );
    return transpose( mat4( getBoneRow( first ), getBoneRow( first + 1 ), getBoneRow( first + 2 ), last ) );
  }

#else
`;

export function addInstancedSkinning(): void {
  const chunk = ShaderChunk.skinning_pars_vertex;
  if (!chunk.includes(PALETTE_START)) {
    ShaderChunk.skinning_pars_vertex = `${INSTANCED_SKINNING}${chunk}\n#endif\n`;
  }
}
