//! Baked characters and their meshes.

use cavalcade::{AlphaMode, Capsule, Mesh, Wrap};
use common::arrays::axis_name;
use common::error::Result;
use common::object;
use common::object::{floats, indices, list};
use js_sys::{Array, Uint8Array};
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
pub struct Character(pub(crate) cavalcade::Character);

#[wasm_bindgen]
impl Character {
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Ok(Self(cavalcade::Character::from_bytes(bytes)?))
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.to_bytes()
    }

    pub fn copy(&self) -> Self {
        Self(self.0.clone())
    }

    pub fn info(&self) -> Result<JsValue> {
        let it = &self.0;
        let clips = it.clip_ids().map(|clip| it.clip_name(clip));
        let parents =
            it.bones().iter().map(|bone| bone.parent().map_or(-1, |parent| parent as i32));
        Ok(object! {
            "name": it.name(),
            "fingerprint": it.fingerprint(),
            "upAxis": axis_name(it.up_axis()),
            "bones": list(it.bones().iter().map(|bone| bone.name())),
            "parents": list(parents),
            "clips": list(clips.collect::<cavalcade::Result<Vec<_>>>()?),
            "floatChannels": list(it.float_channels().iter().map(|channel| channel.name())),
            "paletteLength": it.palette_len(),
            "morphWeightCount": it.morph_weight_count(),
        })
    }

    pub fn capsules(&self) -> Array {
        list(self.0.capsules().map(|(bone, capsule)| {
            let bone = self.0.bones()[bone.index()].name();
            let [start, end] = capsule.ends().map(list);
            object! { "bone": bone, "start": start, "end": end, "radius": capsule.radius() }
        }))
    }

    pub fn clip_duration(&self, clip: &str) -> Result<f64> {
        Ok(self.0.clip_duration(self.0.clip(clip)?)?)
    }

    pub fn clip_markers(&self, clip: &str) -> Result<Array> {
        let markers = self.0.clip_markers(self.0.clip(clip)?)?;
        Ok(list(markers.map(|(name, time)| object! { "name": name, "time": time })))
    }

    pub fn meshes(&self) -> Array {
        // Meshes that share an image share its copy, and so one texture on the GPU.
        let mut textures = std::collections::HashMap::new();
        list(self.0.meshes().iter().map(|it| {
            let texture =
                it.texture().map(|it| textures.entry(it).or_insert_with(|| texture(it)).clone());
            mesh(it, texture, self.0.detail_levels())
        }))
    }
}

fn texture(texture: &cavalcade::Texture) -> JsValue {
    let wrap = texture.wrap().map(|wrap| match wrap {
        Wrap::Clamp => "clamp",
        Wrap::Mirror => "mirror",
        _ => "repeat",
    });
    object! { "name": texture.name(), "bytes": Uint8Array::from(texture.bytes()), "wrap": list(wrap) }
}

fn mesh(mesh: &Mesh, texture: Option<JsValue>, lods: usize) -> JsValue {
    let (joints, weights): (Vec<_>, Vec<_>) = mesh.strongest::<4>().unzip();
    let (alpha_mode, alpha_cutoff) = match mesh.alpha_mode() {
        AlphaMode::Opaque => ("opaque", 0.0),
        AlphaMode::Mask(cutoff) => ("mask", cutoff),
        AlphaMode::Blend => ("blend", 0.0),
    };
    let morph_targets = mesh.morph_targets().map(|it| {
        object! {
            "name": it.name(),
            "weightIndex": it.weight_index(),
            "defaultWeight": it.default_weight(),
            "vertices": indices(it.vertices()),
            "positionOffsets": floats(it.position_offsets()),
            "normalOffsets": it.normal_offsets().map(floats),
        }
    });
    object! {
        "name": mesh.name(),
        "isVisible": mesh.is_visible(),
        "positions": floats(mesh.positions()),
        "normals": mesh.normals().map(floats),
        "texCoords": mesh.tex_coords().map(floats),
        "colors": mesh.colors().map(floats),
        "lodIndices": list((0..lods).map(|lod| indices(mesh.lod_indices(lod)))),
        "joints": indices(joints.as_flattened()),
        "weights": floats(&weights),
        "morphTargets": list(morph_targets),
        "baseColor": list(mesh.base_color()),
        "texture": texture,
        "alphaMode": alpha_mode,
        "alphaCutoff": alpha_cutoff,
    }
}

pub fn capsule_numbers(capsule: Capsule) -> [f32; 7] {
    let [[a, b, c], [d, e, f]] = capsule.ends();
    [a, b, c, d, e, f, capsule.radius()]
}
