//! A humanoid whose every clip animates many morphs.

use std::hint::black_box;

use cavalcade::{Armature, Curve, Evaluator, Interpolation, Loader, Result, View};
use serde_json::json;

use super::{Rows, STEP, Stage, Workload};

const KEYS_PER_SECOND: f64 = 30.0;

/// The body's skeleton and clips, with a curve of its own for each morph in each clip. Only a file
/// can define morphs, so this writes one.
pub fn with_morphs(body: &Armature, morphs: usize) -> Result<Armature> {
    let bones = body.bones();
    let mut nodes = Vec::from_iter(bones.iter().enumerate().map(|(index, bone)| {
        let children =
            Vec::from_iter((0..bones.len()).filter(|&it| bones[it].parent() == Some(index)));
        let rest = bone.rest();
        json!({
            "name": bone.name(), "children": children,
            "translation": rest.translation(), "rotation": rest.rotation(), "scale": rest.scale(),
        })
    }));
    nodes.push(json!({"name": "Face", "mesh": 0, "skin": 0}));
    let corners = json!({"POSITION": 0});
    let file = json!({
        "asset": {"version": "2.0"},
        "nodes": nodes,
        "skins": [{"joints": Vec::from_iter(body.skins()[0].joints().iter().map(|it| it.0))}],
        "meshes": [{"primitives": [{"attributes": corners, "targets": vec![&corners; morphs]}]}],
        "accessors": [{"count": 3, "type": "VEC3", "componentType": 5126}],
    });
    let no_files = |_: &str| Err(std::io::ErrorKind::NotFound.into());
    let asset = Loader::new().load_bytes("face.gltf", file.to_string().as_bytes(), no_files)?;
    let mut armature = asset.into_armature(None)?;
    for clip in body.clips() {
        let keys = (clip.duration() * KEYS_PER_SECOND) as u32;
        let times = Vec::from_iter((0..=keys).map(|key| f64::from(key) / KEYS_PER_SECOND));
        let keyed = (0..morphs).fold(clip.clone(), |clip, morph| {
            let value = |time: &f64| [(0.5 + 0.5 * (time * 4.0 + morph as f64).sin()) as f32];
            let values = Vec::from_iter(times.iter().map(value));
            clip.with_float(morph, Curve::new(Interpolation::Linear, times.clone(), values))
        });
        armature.add_clip(keyed)?;
    }
    Ok(armature)
}

/// A frame that writes the morph weights as well as the palettes.
pub fn frame(mut stage: Stage) -> Result<Workload> {
    let mut evaluator = Evaluator::new();
    let frame = evaluator.plan(&stage.crowd, View::all())?;
    let mut palettes = vec![Rows::default(); frame.output_len()];
    let mut weights = vec![0.0; frame.morph_weight_count()];
    assert!(weights.len() >= stage.people.len(), "everyone has morphs");
    Ok(Workload::of(palettes.len(), move || {
        stage.control()?;
        stage.crowd.advance(STEP)?;
        let frame = evaluator.plan(&stage.crowd, View::all())?;
        frame.write_palettes(black_box(&mut palettes))?;
        frame.write_morph_weights(black_box(&mut weights))
    }))
}
