//! From a scene file's entries to figures.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail};
use cavalcade::{Affine, Axis, Capsule, Character, Transform};

use super::edits::Edits;
use super::file::{Entry, Numbers, Text};
use super::gait::SceneGait;
use super::goals::Goals;
use super::model::ModelSpec;
use super::shape::ShapeEntry;
use super::{Cast, Figure, Library, Mounted, SceneLayer, SceneMachine, Source, version_1};

pub struct Reader<'a> {
    pub library: Library,
    pub folder: Option<&'a Path>,
    pub text: &'a Text,
    pub version: u32,
}

impl Reader<'_> {
    pub fn figure(&mut self, entry: &Entry, carrier: Option<&Character>) -> Result<Figure> {
        let text = self.text;
        let line = |entry: &Entry| text.place(entry.file.span().start);
        let mut figure = self.own_settings(entry, carrier).with_context(|| line(entry))?;
        for mount in &entry.mount {
            let name = mount.bone.as_ref().context("a mount needs a `bone`");
            let bone = name.and_then(|name| Ok(figure.model.character.bone(name)?));
            let bone = bone.with_context(|| line(mount))?;
            let inherit_scale = mount.inherit_scale.unwrap_or(true);
            let mut rider = self.figure(mount, Some(&figure.model.character))?;
            let unit_scale = figure.model.character.unit_scale(bone)?;
            if self.version == 1 && inherit_scale && !mount.upright && unit_scale != 1.0 {
                let [carrier, own] = [(entry, &figure), (mount, &rider)].map(|(entry, it)| {
                    self.library
                        .with_meshes(&Source::resolve(self.folder, entry.file.get_ref()), &it.model)
                });
                rider.transform = version_1::offset(rider.transform, unit_scale, &carrier, &own)?;
            }
            figure.mounts.push(Mounted {
                bone,
                inherit_scale,
                upright: mount.upright,
                figure: rider,
            });
            if mount.upright || !mount.pin.is_empty() || !mount.grip.is_empty() {
                Cast::one(&figure, None).with_context(|| line(mount))?;
            }
        }
        Ok(figure)
    }

    fn own_settings(&mut self, entry: &Entry, carrier: Option<&Character>) -> Result<Figure> {
        let mounted = carrier.is_some();
        match entry.count {
            Some(_) if mounted => bail!("a mount takes no `count`; its figure does"),
            Some(0) => bail!("`count` must be at least 1"),
            _ if !mounted
                && (entry.bone.is_some() || entry.inherit_scale.is_some() || entry.upright) =>
            {
                bail!("`bone`, `inherit_scale` and `upright` belong in a [[figure.mount]]");
            }
            _ if mounted && entry.tilt => {
                bail!("a mount is not on the ground, so it takes no `tilt`")
            }
            _ if !entry.state.is_empty() && (entry.clip.is_some() || entry.looping.is_some()) => {
                bail!("`clip` and `loop` do not go with [[figure.state]]; give them in each state")
            }
            _ if entry.retarget.is_empty() && !entry.bone_map.is_empty() => {
                bail!("`bone_map` needs `retarget`")
            }
            _ => {}
        }
        let source = |file: &String| Source::resolve(self.folder, file);
        let model = self.library.model(ModelSpec {
            source: source(entry.file.get_ref()),
            armature: entry.armature.clone(),
            clips_from: entry.clips_from.iter().map(source).collect(),
            retarget: entry.retarget.iter().map(source).collect(),
            bone_map: entry.bone_map.clone(),
            up: entry.up.map(Axis::from),
            feet: entry.feet.clone(),
            plants_feet: entry.plant_feet,
            hide: entry.hide.clone(),
            shape: entry.shape.as_ref().map(ShapeEntry::shape).unwrap_or_default(),
            capsules: capsules(entry),
            edits: Edits::of(entry)?,
        })?;
        let names = entry.clip.iter().chain(entry.gait.iter().flatten());
        let clips = names.map(|name| model.character.clip(name)).collect::<Result<Vec<_>, _>>()?;
        let gait = entry
            .gait
            .as_ref()
            .map(|_| SceneGait::of(entry, &model.character, &clips))
            .transpose()?;
        let follows_root_motion =
            entry.root_motion.is_some() || entry.make_loop || entry.gait.is_some();
        let goals = Goals::of(entry, &model.character, carrier, follows_root_motion)?;
        let layers = SceneLayer::all(&entry.layer, &model.character)?;
        let float = |(name, &value): (&String, _)| Ok((model.character.float(name)?, value));
        let floats = entry.floats.iter().map(float).collect::<Result<_>>()?;
        let for_states = (gait.as_ref(), entry.speed.unwrap_or(1.0));
        let machine = SceneMachine::of(&entry.state, &model.character, for_states)?;
        let plain = Figure::new(model);
        let figure = Figure {
            clips: if clips.is_empty() { plain.clips.clone() } else { clips },
            gait,
            machine,
            tilts: entry.tilt,
            looping: entry.looping.unwrap_or(plain.looping),
            speed: entry.speed.unwrap_or(plain.speed),
            follows_root_motion,
            layers,
            floats,
            goals,
            transform: transform(entry),
            count: entry.count.unwrap_or(plain.count),
            ..plain
        };
        // The library checks the numbers, and here its message can have a line.
        Cast::one(&figure, None)?;
        Ok(figure)
    }
}

/// One with a radius of 0 only takes away those that are fitted to its bone.
fn capsules(entry: &Entry) -> BTreeMap<String, Vec<Capsule>> {
    let mut by_bone = BTreeMap::<_, Vec<_>>::new();
    for it in &entry.capsule {
        let from = it.from.map_or([0.0; 3], Numbers::narrow);
        let capsule = Capsule::new(from, it.to.map_or(from, Numbers::narrow), it.radius);
        by_bone.entry(it.bone.clone()).or_default().extend((it.radius != 0.0).then_some(capsule));
    }
    by_bone
}

/// translation · rotation · scale, where the rotation is about fixed axes: x, then y, then z.
fn transform(entry: &Entry) -> Affine {
    let or = |given: Option<Numbers<3>>, default| given.map_or([default; 3], Numbers::narrow);
    let [x, y, z] = or(entry.rotation, 0.0).map(f32::to_radians);
    Affine::from_translation(or(entry.translation, 0.0))
        * Affine::from_axis_angle([0.0, 0.0, 1.0], z)
        * Affine::from_axis_angle([0.0, 1.0, 0.0], y)
        * Affine::from_axis_angle([1.0, 0.0, 0.0], x)
        * Transform::IDENTITY.with_scale(or(entry.scale, 1.0)).into()
}
