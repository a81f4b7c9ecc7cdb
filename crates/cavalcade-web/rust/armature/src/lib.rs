//! The module that loads, edits and bakes armatures.

use std::io;

use cavalcade::{BakeOptions, BodyShape, BvhPositions, Capsule, Curve, Interpolation, Limits};
use cavalcade::{Loader, LoopReport, Retarget, RootMotion};
use common::arrays::{axis, axis_name, vectors};
use common::error::{Result, advice, failure, invalid};
use common::object;
use common::object::list;
use js_sys::{Array, Function, Uint8Array};
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
#[derive(Clone)]
pub struct Armature {
    inner: cavalcade::Armature,
    metres_per_unit: Option<f64>,
}

#[wasm_bindgen]
impl Armature {
    /// `side_file` gives the bytes for a path, or `undefined`.
    pub fn load(
        name: &str,
        bytes: &[u8],
        side_file: &Function,
        meshes: bool,
        bvh_end_sites: bool,
        bvh_positions: &str,
    ) -> Result<Self> {
        // Running out of the module's 4 GiB would end it, so the limits are lower than elsewhere.
        let limits = Limits::default().with_file_bytes(1 << 28).with_keys(1 << 24);
        let loader = Loader::new()
            .with_limits(limits.with_resampled_keys(1 << 22))
            .with_meshes(meshes)
            .with_bvh_end_sites(bvh_end_sites)
            .with_bvh_positions(match bvh_positions {
                "replace" => BvhPositions::Replace,
                "add" => BvhPositions::Add,
                _ => BvhPositions::Detect,
            });
        let asset = loader.load_bytes(name, bytes, |path| {
            let found = side_file.call1(&JsValue::NULL, &path.into()).ok();
            let found = found.and_then(|it| it.dyn_into::<Uint8Array>().ok());
            let missing = || io::Error::new(io::ErrorKind::NotFound, "it is not among `files`");
            found.map(|it| it.to_vec()).ok_or_else(missing)
        })?;
        Ok(Self { metres_per_unit: asset.metres_per_unit(), inner: asset.into_armature(None)? })
    }

    pub fn copy(&self) -> Self {
        self.clone()
    }

    pub fn info(&self) -> JsValue {
        let it = &self.inner;
        let warnings = it.warnings().iter().map(|warning| {
            let kind = format!("{:?}", warning.kind());
            object! { "kind": kind, "message": warning.to_string_with(advice) }
        });
        object! {
            "name": it.name(),
            "warnings": list(warnings),
            "bones": list(it.bones().iter().map(|bone| bone.name())),
            "clips": list(it.clips().iter().map(|clip| clip.name())),
            "floatChannels": list(it.float_channels().iter().map(|channel| channel.name())),
            "meshNames": list(it.meshes().iter().map(|mesh| mesh.name())),
            "metresPerUnit": self.metres_per_unit,
        }
    }

    /// What takes a search of the skeleton.
    pub fn anatomy(&self) -> JsValue {
        let it = &self.inner;
        object! {
            "isHumanoid": it.is_humanoid(),
            "roles": list(it.roles().iter().map(|(role, bone)| list([role, it.bones()[*bone].name()]))),
            "upAxis": axis_name(it.up_axis()),
            "hips": it.bones()[it.hips()].name(),
            "feet": list(it.feet().into_iter().map(|foot| it.bones()[foot].name())),
        }
    }

    pub fn set_name(&mut self, name: &str) {
        self.inner.set_name(name);
    }

    pub fn set_up_axis(&mut self, up: &str) -> Result<()> {
        Ok(self.inner.set_up_axis(axis(up))?)
    }

    pub fn set_hips(&mut self, bone: &str) -> Result<()> {
        Ok(self.inner.set_hips(bone)?)
    }

    pub fn set_feet(&mut self, bones: Vec<String>) -> Result<()> {
        Ok(self.inner.set_feet(&strs(&bones))?)
    }

    /// `pairs` has a source bone and a target bone in turn.
    pub fn retarget(
        &mut self,
        source: &Self,
        prefix: Option<String>,
        pairs: Vec<String>,
        skip: Vec<String>,
        reference: Option<String>,
        time: f64,
    ) -> Result<JsValue> {
        let settings = prefix.into_iter().fold(Retarget::new(), Retarget::prefix);
        let settings = pairs.chunks(2).fold(settings, |it, pair| it.pair(&pair[0], &pair[1]));
        let settings = skip.into_iter().fold(settings, Retarget::skip);
        let settings = reference.into_iter().fold(settings, |it, clip| it.reference(clip, time));
        let report = self.inner.retarget_with(&source.inner, &settings)?;
        Ok(object! {
            "clips": list(report.clips()),
            "pairs": list(report.pairs().map(|(source, target)| list([source, target]))),
            "leftOut": list(report.left_out()),
            "scale": report.scale(),
        })
    }

    pub fn make_loop(
        &mut self,
        clip: &str,
        hips: Option<String>,
        up: Option<String>,
        climbing: Option<bool>,
        turn: Option<f64>,
        aligned: bool,
        steady: bool,
    ) -> Result<JsValue> {
        let hips = hips.unwrap_or_else(|| self.inner.bones()[self.inner.hips()].name().into());
        let motion = match climbing {
            Some(true) => RootMotion::of(&hips).climbing(),
            Some(false) => RootMotion::of(&hips).level(),
            None => RootMotion::of(&hips),
        };
        let motion = up.map_or(motion, |up| motion.up(axis(&up)));
        let motion = turn.map_or(motion, |radians| motion.turn(radians));
        let motion = if aligned { motion.aligned() } else { motion };
        let motion = if steady { motion.steady() } else { motion };
        Ok(loop_report(self.inner.make_loop_with(clip, motion)?))
    }

    pub fn make_gait(&mut self, clips: Vec<String>) -> Result<Array> {
        Ok(list(self.inner.make_gait(&strs(&clips))?.into_iter().map(loop_report)))
    }

    pub fn make_additive(
        &mut self,
        clip: &str,
        reference: Option<String>,
        time: f64,
    ) -> Result<()> {
        Ok(self.inner.make_additive(clip, reference.as_deref().map(|clip| (clip, time)))?)
    }

    pub fn set_velocity(&mut self, clip: &str, velocity: &[f32]) -> Result<()> {
        let velocity = vectors("velocity", velocity, 1)?[0];
        Ok(self.inner.set_velocity(clip, velocity, self.inner.up_axis())?)
    }

    pub fn add_marker(&mut self, clip: &str, marker: &str, time: f64) -> Result<()> {
        Ok(self.inner.add_marker(clip, marker, time)?)
    }

    pub fn add_float_channel(&mut self, name: &str, default: f32) -> Result<()> {
        Ok(self.inner.add_float_channel(name, default).map(drop)?)
    }

    pub fn set_float_curve(
        &mut self,
        clip: &str,
        channel: &str,
        times: Vec<f64>,
        values: &[f32],
        step: bool,
    ) -> Result<()> {
        let values = vectors("values", values, times.len())?;
        let interpolation = if step { Interpolation::Step } else { Interpolation::Linear };
        Ok(self.inner.set_float_curve(clip, channel, Curve::new(interpolation, times, values))?)
    }

    /// `factors` has those of the whole body, and then a length and a girth for each of `bones`.
    pub fn reshape(&mut self, factors: &[f64], bones: Vec<String>) -> Result<()> {
        let &[height, legs, arms, head, girth, ref of_bones @ ..] = factors else {
            return Err(invalid("a shape has five factors"));
        };
        let shape = BodyShape::new().height(height).legs(legs).arms(arms).head(head).girth(girth);
        let of_bones = bones.into_iter().zip(of_bones.as_chunks().0);
        let shape =
            of_bones.fold(shape, |it, (bone, &[length, girth])| it.bone(bone, length, girth));
        Ok(self.inner.reshape(&shape)?)
    }

    pub fn variations(&self, count: u32, seed: u64) -> Result<Vec<Self>> {
        let people = self.inner.variations((0..count).map(|it| seed.wrapping_add(it.into())))?;
        Ok(people.into_iter().map(|inner| Self { inner, ..*self }).collect())
    }

    pub fn mark_footsteps(&mut self, clip: &str) -> Result<()> {
        Ok(self.inner.mark_footsteps(clip)?)
    }

    pub fn cut(&mut self, clip: &str, start: f64, end: f64) -> Result<()> {
        Ok(self.inner.cut(clip, start..end)?)
    }

    pub fn close_loop(&mut self, clip: &str, seconds: f64) -> Result<()> {
        Ok(self.inner.close_loop(clip, seconds)?)
    }

    pub fn mirror(&mut self, clip: &str, name: &str) -> Result<()> {
        Ok(self.inner.mirror(clip, name)?)
    }

    pub fn attach_limbs(&mut self) -> Result<Vec<String>> {
        Ok(self.inner.attach_limbs()?)
    }

    pub fn retain_clips(&mut self, clips: Vec<String>) -> Result<()> {
        clips.iter().try_for_each(|clip| self.inner.clip(clip).map(drop))?;
        self.inner.retain_clips(|clip| clips.iter().any(|kept| kept == clip.name()));
        Ok(())
    }

    pub fn retain_meshes(&mut self, meshes: Vec<String>) -> Result<()> {
        let own = Vec::from_iter(self.inner.meshes().iter().map(|mesh| mesh.name()));
        if let Some(unknown) = meshes.iter().find(|name| !own.contains(&name.as_str())) {
            return Err(failure("UnknownName", format!("{unknown:?} is none of {own:?}")));
        }
        self.inner.retain_meshes(|mesh| meshes.iter().any(|kept| kept == mesh.name()));
        Ok(())
    }

    pub fn prune(&mut self, keep: Vec<String>) -> Result<()> {
        Ok(self.inner.prune(&strs(&keep))?)
    }

    /// The character goes to the other module as bytes.
    pub fn bake(&self, settings: &BakeSettings) -> Result<Vec<u8>> {
        Ok(self.inner.bake_with(&settings.0)?.to_bytes())
    }
}

#[wasm_bindgen]
pub struct BakeSettings(BakeOptions);

#[wasm_bindgen]
impl BakeSettings {
    #[wasm_bindgen(constructor)]
    pub fn new(lods: bool, tolerance: Option<f64>) -> Self {
        let options = if lods { BakeOptions::new().with_lods() } else { BakeOptions::new() };
        Self(tolerance.into_iter().fold(options, BakeOptions::with_tolerance))
    }

    pub fn add_detail_level(&mut self, dropped: Vec<String>) {
        self.0 = self.0.clone().with_detail_level(dropped);
    }

    pub fn set_capsules(&mut self, bone: String, numbers: &[f32]) -> Result<()> {
        let capsule =
            |[a, b, c, d, e, f, radius]: [f32; 7]| Capsule::new([a, b, c], [d, e, f], radius);
        let capsules = vectors("capsules", numbers, numbers.len() / 7)?;
        self.0 = self.0.clone().with_capsules(bone, capsules.into_iter().map(capsule));
        Ok(())
    }
}

/// The five factors of a random adult's shape, or with no seed of a child's.
#[wasm_bindgen]
pub fn shape_factors(seed: Option<u64>) -> Vec<f64> {
    seed.map_or_else(BodyShape::child, BodyShape::random).factors().into()
}

fn loop_report(report: LoopReport) -> JsValue {
    let travel = report.travel();
    object! {
        "kept": list([report.kept().start, report.kept().end]),
        "addedFrame": report.added_frame(),
        "drift": report.drift(),
        "flattened": report.flattened(),
        "rise": report.rise(),
        "isInPlace": travel.is_in_place(),
        "velocity": list(travel.velocity()),
        "speed": travel.speed(),
        "turn": travel.turn(),
        "summary": report.to_string(),
    }
}

fn strs(names: &[String]) -> Vec<&str> {
    names.iter().map(String::as_str).collect()
}
