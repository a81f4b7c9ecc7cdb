//! A glTF's nodes, skins and animations.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use serde_json::{Value, json};

use super::buffer::{Buffer, Usage, push};
use super::meshes::Meshes;
use super::take::{NodeTracks, Take, Track};
use crate::character::Binding;
use crate::support::cancel;
use crate::{Affine, Character, Mesh, Result};

const PATHS: [&str; 3] = ["translation", "rotation", "scale"];

#[derive(Clone, Debug)]
pub(super) struct Figure {
    name: String,
    pub character: Character,
    /// By the names of meshes.
    pub colors: HashMap<String, [f32; 4]>,
}

impl Figure {
    pub fn new(name: &str, character: &Character) -> Self {
        Self { name: name.into(), character: character.clone(), colors: HashMap::new() }
    }
}

/// Where a figure is in the document.
pub(super) struct FigureNodes {
    first_bone: usize,
    root: usize,
    /// Each node that has morph targets, with each target's index in the weights and its default.
    morphed: Vec<(usize, Vec<(usize, f32)>)>,
}

#[derive(Default)]
pub(super) struct Document {
    buffer: Buffer,
    meshes: Meshes,
    nodes: Vec<Value>,
    roots: Vec<usize>,
    skins: Vec<Value>,
    animations: Vec<Value>,
    /// The accessor for a character's range of its palette.
    inverse_binds: HashMap<(u64, Range<usize>), usize>,
}

impl Document {
    /// Its nodes stand as they do at the start of `take`. The bones come first, so that a reader who
    /// looks for a name that a mesh has too finds the bone.
    pub fn add_figure(&mut self, figure: &Figure, take: &Take) -> Result<FigureNodes> {
        cancel::checkpoint()?;
        let (character, first_bone) = (&figure.character, self.nodes.len());
        let bones = character.bones().iter().zip(&take.bones);
        self.nodes.extend(bones.map(|(bone, tracks)| node(bone.name(), tracks)));
        let root = push(&mut self.nodes, node(&figure.name, &take.placement));
        self.roots.push(root);
        for (index, bone) in character.bones().iter().enumerate() {
            self.adopt(bone.parent().map_or(root, |it| first_bone + it), first_bone + index);
        }

        let meshes = character.meshes().iter().enumerate();
        let drawn = meshes.filter(|(_, it)| it.is_visible() && !it.indices().is_empty());
        let drawn = Vec::from_iter(drawn.map(|(index, it)| ((character.fingerprint(), index), it)));
        let is_one_node = |a: &Mesh, b: &Mesh| {
            (a.node, a.binding, &a.name, &a.morph_slots)
                == (b.node, b.binding, &b.name, &b.morph_slots)
        };
        let (mut skins, mut morphed) = (HashMap::new(), Vec::new());
        for parts in drawn.chunk_by(|a, b| is_one_node(a.1, b.1)) {
            let first = parts[0].1;
            let mesh = self.meshes.add(
                parts,
                figure.colors.get(first.name()).copied(),
                &mut self.buffer,
            )?;
            let own = push(&mut self.nodes, json!({"name": first.name(), "mesh": mesh}));
            match first.binding {
                Binding::Bone(bone) => self.adopt(first_bone + bone, own),
                Binding::Skin(skin) => {
                    let joints = &character.skin_ranges()[skin];
                    let skin = *skins
                        .entry(joints)
                        .or_insert_with(|| self.add_skin(character, joints, first_bone));
                    // A skinned mesh goes wherever its joints do, and its parents are ignored.
                    self.nodes[own]["skin"] = skin.into();
                    self.roots.push(own);
                }
            }
            let slots = Vec::from_iter(
                first.morph_targets().map(|it| (it.weight_index(), it.default_weight())),
            );
            if !slots.is_empty() {
                self.nodes[own]["weights"] = weights(&take.morph_weights, &slots).first().into();
                morphed.push((own, slots));
            }
        }
        Ok(FigureNodes { first_bone, root, morphed })
    }

    fn adopt(&mut self, parent: usize, child: usize) {
        match &mut self.nodes[parent]["children"] {
            Value::Array(children) => children.push(child.into()),
            none => *none = json!([child]),
        }
    }

    fn add_skin(
        &mut self,
        character: &Character,
        range: &Range<usize>,
        first_bone: usize,
    ) -> usize {
        let joints = &character.0.joints[range.clone()];
        let binds = *self
            .inverse_binds
            .entry((character.fingerprint(), range.clone()))
            .or_insert_with(|| {
                let binds = joints.iter().flat_map(|&(bone, aligned)| {
                    let to_true_bone = character.0.channels.alignments[bone].to_true_bone();
                    <[f32; 16]>::from(Affine::narrow(&(to_true_bone.inverse() * aligned.widen())))
                });
                self.buffer.accessor(&Vec::from_iter(binds), 16, Usage::Other)
            });
        let mut seen = HashSet::new();
        let nodes = Vec::from_iter(joints.iter().map(|&(bone, _)| {
            if seen.insert(bone) {
                return first_bone + bone;
            }
            // A skin may name a node only once.
            let twin = push(&mut self.nodes, json!({}));
            self.adopt(first_bone + bone, twin);
            twin
        }));
        push(&mut self.skins, json!({"joints": nodes, "inverseBindMatrices": binds}))
    }

    /// `times` has the time of each frame.
    pub fn add_animation<'a>(
        &mut self,
        name: &str,
        extras: Value,
        times: &[f32],
        takes: impl Iterator<Item = (&'a FigureNodes, &'a Take)>,
    ) {
        let mut channels = Channels {
            document: self,
            channels: Vec::new(),
            samplers: Vec::new(),
            inputs: HashMap::new(),
        };
        for (number, (nodes, take)) in takes.enumerate() {
            let own = Vec::from_iter(take.frames.iter().map(|&frame| times[frame]));
            let [translation, rotation, scale] = &take.placement.0;
            channels.add_unless_still(nodes.root, "translation", &own, translation);
            channels.add_unless_still(nodes.root, "rotation", &own, rotation);
            // Keys at both ends, on the first figure, give the animation its length.
            if number == 0 || own.len() < times.len() || !scale.is_constant() {
                let (times, scales) = presence(times, &take.frames, scale);
                channels.add(nodes.root, "scale", "STEP", &times, &scales);
            }
            for (bone, tracks) in take.bones.iter().enumerate() {
                for (path, track) in PATHS.into_iter().zip(&tracks.0) {
                    channels.add_unless_still(nodes.first_bone + bone, path, &own, track);
                }
            }
            for (node, slots) in &nodes.morphed {
                channels.add_unless_still(
                    *node,
                    "weights",
                    &own,
                    &weights(&take.morph_weights, slots),
                );
            }
        }
        let Channels { channels, samplers, .. } = channels;
        self.animations.push(
            json!({"name": name, "channels": channels, "samplers": samplers, "extras": extras}),
        );
    }

    pub fn finish(self, extras: Value) -> Result<Vec<u8>> {
        let Meshes { meshes, materials, textures, images, samplers, .. } = self.meshes;
        let mut document = json!({
            "asset": {"version": "2.0", "generator": "Cavalcade", "extras": extras},
            "scene": 0,
            "scenes": [{"nodes": self.roots}],
        });
        let lists = [
            ("nodes", self.nodes),
            ("skins", self.skins),
            ("animations", self.animations),
            ("meshes", meshes),
            ("materials", materials),
            ("textures", textures),
            ("images", images),
            ("samplers", samplers),
        ];
        lists.into_iter().for_each(|(key, items)| document[key] = items.into());
        self.buffer.into_glb(document)
    }
}

/// Those of one animation.
struct Channels<'a> {
    document: &'a mut Document,
    channels: Vec<Value>,
    samplers: Vec<Value>,
    /// Accessors of key times, by their bits.
    inputs: HashMap<Vec<u32>, usize>,
}

impl Channels<'_> {
    /// A track that only holds the node's own value is left out.
    fn add_unless_still(&mut self, node: usize, path: &str, times: &[f32], track: &Track) {
        let own = self.document.nodes[node][path].as_array().into_iter().flatten();
        if !track.is_always(&Vec::from_iter(own.filter_map(|it| Some(it.as_f64()? as f32)))) {
            self.add(node, path, "LINEAR", &times[..track.values.len() / track.width], track);
        }
    }

    fn add(&mut self, node: usize, path: &str, interpolation: &str, times: &[f32], track: &Track) {
        let buffer = &mut self.document.buffer;
        let bits: &[u32] = bytemuck::cast_slice(times);
        let input = *self
            .inputs
            .entry(bits.into())
            .or_insert_with(|| buffer.bounded(times, 1, Usage::Other));
        let output = buffer.accessor(
            &track.values,
            if path == "weights" { 1 } else { track.width },
            Usage::Other,
        );
        let sampler = push(
            &mut self.samplers,
            json!({"input": input, "output": output, "interpolation": interpolation}),
        );
        self.channels.push(json!({"sampler": sampler, "target": {"node": node, "path": path}}));
    }
}

fn node(name: &str, NodeTracks([translation, rotation, scale]): &NodeTracks) -> Value {
    json!({"name": name, "translation": translation.first(), "rotation": rotation.first(), "scale": scale.first()})
}

/// One node's weights, from all of its character's.
fn weights(all: &Track, slots: &[(usize, f32)]) -> Track {
    let frames =
        all.values.chunks(all.width.max(1)).chain(all.values.is_empty().then_some(&[][..]));
    let own = frames.flat_map(|frame| {
        slots.iter().map(|&(index, default)| *frame.get(index).unwrap_or(&default))
    });
    Track { width: slots.len(), values: own.collect() }
}

/// Step keys that give a figure its scale in `frames`, and a scale of 0 in all other frames.
fn presence(times: &[f32], frames: &[usize], scale: &Track) -> (Vec<f32>, Track) {
    let mut scales = vec![[0.0; 3]; times.len()];
    for (&frame, &own) in frames.iter().zip(scale.values.as_chunks().0.iter().cycle()) {
        scales[frame] = own;
    }
    let is_key = |&it: &usize| it == 0 || it == times.len() - 1 || scales[it] != scales[it - 1];
    let keys = (0..times.len()).filter(is_key);
    (
        keys.clone().map(|it| times[it]).collect(),
        Track { width: 3, values: keys.flat_map(|it| scales[it]).collect() },
    )
}
