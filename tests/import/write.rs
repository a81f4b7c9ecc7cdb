//! Writing the files that tests load.

use cavalcade::Transform;
use optimesh::{vertexcodec, vertexfilter};
use serde_json::{Value, json};

/// As much of an image as the loader looks at.
pub const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01";

/// A glTF with one node, called `bone`, and one clip, with no channels yet.
pub struct Gltf {
    pub json: Value,
    pub binary: Vec<u8>,
}

impl Gltf {
    pub fn new() -> Self {
        let json = json!({
            "asset": {"version": "2.0"},
            "nodes": [{"name": "bone"}],
            "animations": [{"channels": [], "samplers": []}],
            "accessors": [],
            "bufferViews": [],
            "buffers": [{}],
        });
        Self { json, binary: Vec::new() }
    }

    /// One in which the bone goes from the origin to (2, 4, 6) in a second.
    pub fn sliding() -> Self {
        let mut file = Self::new();
        let values = file.floats("VEC3", &[0.0, 0.0, 0.0, 2.0, 4.0, 6.0]);
        file.channel("translation", "LINEAR", &[0.0, 1.0], values);
        file
    }

    /// One in which the bone also turns half a circle about z, with all keys in meshopt views.
    pub fn compressed() -> Self {
        let mut file = Self::new();
        let mut turns = [0; 8];
        vertexfilter::encode_filter_quat(&mut turns, 16, &[0., 0., 0., 1., 0., 0., 1., 0.]);
        let turns = file.meshopt(turns.map(i16::to_le_bytes).as_flattened(), "QUATERNION");
        let turns = file.accessor(json!({
            "bufferView": turns, "componentType": 5122, "normalized": true, "type": "VEC4", "count": 2
        }));
        file.channel("rotation", "LINEAR", &[0.0, 1.0], turns);
        // A mantissa in the low three bytes, and a power of two in the high one.
        let places = [0, 0, 0, 0x0100_0001_u32, 0x0000_0004, 0xff00_000c].map(u32::to_le_bytes);
        let places = file.meshopt(places.as_flattened(), "EXPONENTIAL");
        let places =
            json!({"bufferView": places, "componentType": 5126, "type": "VEC3", "count": 2});
        let places = file.accessor(places);
        file.channel("translation", "LINEAR", &[0.0, 1.0], places);
        file
    }

    /// One in which the sliding bone is the only joint of a square `body`, and carries the same
    /// square rigidly as a `sword`, 10 along x.
    pub fn dressed() -> Self {
        let mut file = Self::sliding();
        let corners = [0., 0., 0., 1., 0., 0., 0., 1., 0., 1., 1., 0.];
        let attributes = json!({
            "POSITION": file.floats("VEC3", &corners),
            "NORMAL": file.floats("VEC3", &[0., 0., 1.].repeat(4)),
            "COLOR_0": file.floats("VEC3", &corners),
            "TEXCOORD_0": file.floats("VEC2", &[0., 0., 1., 0., 0., 1., 1., 1.]),
            "JOINTS_0": file.bytes("VEC4", &[0; 16]),
            "WEIGHTS_0": file.floats("VEC4", &[1., 0., 0., 0.].repeat(4)),
        });
        let indices = file.bytes("SCALAR", &[0, 1, 2, 2, 1, 3]);
        let primitive = json!({"attributes": attributes, "indices": indices, "material": 0});
        let paint = json!({"baseColorFactor": [0.5, 0.25, 1, 1], "baseColorTexture": {"index": 0}});
        file.json["meshes"] = json!([{"primitives": [primitive]}]);
        file.json["materials"] = json!([{"pbrMetallicRoughness": paint}]);
        file.json["textures"] = json!([{"source": 0, "sampler": 0}]);
        file.json["samplers"] = json!([{"wrapS": 33071, "wrapT": 33648}]);
        file.json["images"] = json!([{"bufferView": file.view(PNG)}]);
        file.json["skins"] = json!([{"joints": [0]}]);
        file.json["nodes"] = json!([
            {"name": "bone", "children": [3]},
            {"name": "camera"},
            {"name": "body", "mesh": 0, "skin": 0, "translation": [0, 99, 0]},
            {"name": "sword", "mesh": 0, "translation": [10, 0, 0]},
        ]);
        file
    }

    /// The same, with two morph targets that the `body` has cubic keys for. `tall` is sparse and moves
    /// the first corner by (0, 2, 0), and `deep` moves every corner by (0, 0, 4) and turns its normal.
    pub fn morphing() -> Self {
        let mut file = Self::dressed();
        let (indices, values) =
            (file.view(&[0]), file.view(bytemuck::cast_slice(&[0_f32, 2., 0.])));
        let sparse = json!({
            "count": 1, "indices": {"bufferView": indices, "componentType": 5121}, "values": {"bufferView": values}
        });
        let tall = json!({"componentType": 5126, "type": "VEC3", "count": 4, "sparse": sparse});
        let deep = json!({
            "POSITION": file.floats("VEC3", &[0., 0., 4.].repeat(4)),
            "NORMAL": file.floats("VEC3", &[1., 0., 0.].repeat(4)),
        });
        file.primitive()["targets"] = json!([{"POSITION": file.accessor(tall)}, deep]);
        file.json["meshes"][0]["extras"] = json!({"targetNames": ["tall", "deep"]});
        let weights = file.floats("SCALAR", &[0., 0., 0., 1., 1., 0., 0., 0., 1., 0., 0., 0.]);
        file.channel("weights", "CUBICSPLINE", &[0.0, 2.0], weights);
        file.json["animations"][0]["channels"][1]["target"]["node"] = json!(2);
        file
    }

    pub fn primitive(&mut self) -> &mut Value {
        &mut self.json["meshes"][0]["primitives"][0]
    }

    pub fn view(&mut self, bytes: &[u8]) -> usize {
        let view = json!({"buffer": 0, "byteOffset": self.binary.len(), "byteLength": bytes.len()});
        self.binary.extend(bytes);
        push(&mut self.json["bufferViews"], view)
    }

    /// A compressed view of two elements, whose fallback buffer does not exist.
    fn meshopt(&mut self, bytes: &[u8], filter: &str) -> usize {
        let (mut packed, stride) = (vec![0; 1024], bytes.len() / 2);
        let length = vertexcodec::encode_vertex_buffer(&mut packed, bytes, 2, stride);
        let extension = json!({
            "buffer": 0, "byteOffset": self.binary.len(), "byteLength": length,
            "byteStride": stride, "count": 2, "mode": "ATTRIBUTES", "filter": filter,
        });
        self.binary.extend(&packed[..length]);
        let extensions = json!({"EXT_meshopt_compression": extension});
        let view = json!({"buffer": 1, "byteLength": bytes.len(), "extensions": extensions});
        push(&mut self.json["bufferViews"], view)
    }

    pub fn accessor(&mut self, accessor: Value) -> usize {
        push(&mut self.json["accessors"], accessor)
    }

    pub fn floats(&mut self, kind: &str, floats: &[f32]) -> usize {
        let view = self.view(&floats.iter().flat_map(|x| x.to_le_bytes()).collect::<Vec<_>>());
        self.elements(view, kind, 5126, floats.len())
    }

    pub fn bytes(&mut self, kind: &str, bytes: &[u8]) -> usize {
        let view = self.view(bytes);
        self.elements(view, kind, 5121, bytes.len())
    }

    fn elements(&mut self, view: usize, kind: &str, component: u32, numbers: usize) -> usize {
        let width = match kind {
            "VEC2" => 2,
            "VEC3" => 3,
            "VEC4" => 4,
            "MAT4" => 16,
            _ => 1,
        };
        self.accessor(json!({
            "bufferView": view, "componentType": component, "type": kind, "count": numbers / width
        }))
    }

    pub fn channel(&mut self, path: &str, interpolation: &str, times: &[f32], output: usize) {
        let input = self.floats("SCALAR", times);
        let clip = &mut self.json["animations"][0];
        let sampler = json!({"input": input, "output": output, "interpolation": interpolation});
        let sampler = push(&mut clip["samplers"], sampler);
        push(
            &mut clip["channels"],
            json!({"sampler": sampler, "target": {"node": 0, "path": path}}),
        );
    }

    pub fn glb(&self) -> Vec<u8> {
        let json = self.json.to_string();
        glb(&[(b"JSON", json.as_bytes()), (b"BIN\0", &self.binary)])
    }

    /// The JSON, with its buffer in a side file.
    pub fn with_uri(&self, uri: &str) -> String {
        let mut json = self.json.clone();
        json["buffers"][0]["uri"] = uri.into();
        json.to_string()
    }
}

pub fn glb(chunks: &[(&[u8; 4], &[u8])]) -> Vec<u8> {
    let length = |bytes: usize| (bytes as u32).to_le_bytes();
    let chunk = |&(kind, body): &(&[u8; 4], &[u8])| [&length(body.len()), kind, body].concat();
    let chunks: Vec<_> = chunks.iter().flat_map(chunk).collect();
    [b"glTF", &length(2), &length(12 + chunks.len()), &chunks[..]].concat()
}

fn push(array: &mut Value, item: Value) -> usize {
    let array = array.as_array_mut().unwrap();
    array.push(item);
    array.len() - 1
}

/// A binary OGRE skeleton, written a chunk at a time.
pub struct Ogre {
    bytes: Vec<u8>,
    big_endian: bool,
}

impl Ogre {
    pub fn new() -> Self {
        Self::with_header("1.80", false)
    }

    pub fn with_header(version: &str, big_endian: bool) -> Self {
        let empty = Self { bytes: Vec::new(), big_endian };
        empty.short(0x1000).string(&format!("[Serializer_v{version}]"))
    }

    pub fn bone(self, name: &str, handle: u16, bind: Transform) -> Self {
        let file = self.chunk(0x2000, 36 + 4 * scale(&bind).len()).string(name).short(handle);
        file.floats(&bind.translation()).floats(&bind.rotation()).floats(&scale(&bind))
    }

    pub fn parent(self, child: u16, parent: u16) -> Self {
        self.chunk(0x3000, 10).short(child).short(parent)
    }

    pub fn clip(self, name: &str, length: f32) -> Self {
        self.chunk(0x4000, 11 + name.len()).string(name).floats(&[length])
    }

    pub fn base(self, clip: &str, time: f32) -> Self {
        self.chunk(0x4010, 11 + clip.len()).string(clip).floats(&[time])
    }

    pub fn track(self, handle: u16, keys: &[(f32, Transform)]) -> Self {
        let size = |key: &Transform| 38 + 4 * scale(key).len();
        let total = 8 + keys.iter().map(|(_, key)| size(key)).sum::<usize>();
        keys.iter().fold(self.chunk(0x4100, total).short(handle), |file, (time, key)| {
            let file = file.chunk(0x4110, size(key)).floats(&[*time]).floats(&key.rotation());
            file.floats(&key.translation()).floats(&scale(key))
        })
    }

    pub fn link(self, file: &str, scale: f32) -> Self {
        self.chunk(0x5000, 11 + file.len()).string(file).floats(&[scale])
    }

    pub fn chunk(self, id: u16, size: usize) -> Self {
        self.short(id).number((size as u32).to_le_bytes())
    }

    pub fn short(self, number: u16) -> Self {
        self.number(number.to_le_bytes())
    }

    fn floats(self, floats: &[f32]) -> Self {
        floats.iter().fold(self, |file, float| file.number(float.to_le_bytes()))
    }

    fn number<const N: usize>(mut self, mut little_endian: [u8; N]) -> Self {
        if self.big_endian {
            little_endian.reverse();
        }
        self.bytes.extend(little_endian);
        self
    }

    fn string(mut self, text: &str) -> Self {
        self.bytes.extend(text.bytes().chain([b'\n']));
        self
    }

    /// Adds the same arm as `samples/arm.skeleton.xml`.
    pub fn arm(self) -> Self {
        let at = Transform::from_translation;
        let turn = |at: Transform, radians| at.with_axis_angle([0.0, 0.0, 1.0], radians);
        let quarter = std::f32::consts::FRAC_PI_2;
        let reached = turn(at([1.0, 0.0, 0.0]), -quarter).with_scale([1.5; 3]);
        (self.chunk(0x1010, 8).short(1))
            .bone("elbow", 1, turn(at([3.0, 0.0, 0.0]), quarter))
            .bone("shoulder", 0, at([0.0, 10.0, 0.0]).with_scale([2.0, 1.0, 1.0]))
            .bone("wrist", 2, at([2.5, 0.0, 0.0]))
            .parent(1, 0)
            .parent(2, 1)
            .clip("Reach", 1.0)
            .track(1, &[(0.0, Transform::IDENTITY), (1.0, reached)])
    }
}

impl AsRef<[u8]> for Ogre {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// A scale of one is left out.
fn scale(transform: &Transform) -> Vec<f32> {
    Some(transform.scale()).into_iter().filter(|&scale| scale != [1.0; 3]).flatten().collect()
}

/// A Cocos file with one armature and one movement, each track of which is for the bone at its
/// place. `movement` overrides the fields of a clip that plays 11 frames, once, in a second.
pub fn cocos(version: f64, bones: Value, movement: Value, tracks: &[Value]) -> String {
    let tracks = tracks.iter().zip(bones.as_array().unwrap());
    let tracks = tracks.map(|(keys, bone)| {
        json!({"name": bone["name"], "dl": movement["dl"].as_f64().unwrap_or(0.0), "frame_data": keys})
    });
    let tracks: Vec<_> = tracks.collect();
    let mut clip =
        json!({"name": "clip", "dr": 11, "drTW": 60, "lp": false, "mov_bone_data": tracks});
    clip.as_object_mut().unwrap().extend(movement.as_object().unwrap().clone());
    let armature = json!({"name": "figure", "version": version, "bone_data": bones});
    json!({"armature_data": [armature], "animation_data": [{"name": "figure", "mov_data": [clip]}]})
        .to_string()
}

/// A Cocos file with one bone, called `bone`.
pub fn cocos_bone(version: f64, movement: Value, keys: Value) -> String {
    cocos(version, json!([{"name": "bone"}]), movement, &[keys])
}

/// A Cocos file of one-bone armatures, each with the nested armatures that `riders` numbers.
pub fn cocos_nest(count: usize, riders: impl Fn(usize) -> Vec<usize>) -> String {
    let display = |rider: usize| json!({"name": rider.to_string(), "displayType": 1});
    let armature = |index: usize| {
        let displays: Vec<_> = riders(index).into_iter().map(display).collect();
        let bone = json!({"name": "bone", "x": 1, "display_data": displays});
        json!({"name": index.to_string(), "version": 1, "bone_data": [bone]})
    };
    json!({"armature_data": (0..count).map(armature).collect::<Vec<_>>()}).to_string()
}
