//! The editable form of a character.

use std::collections::BTreeMap;

use cavalcade::{BakeOptions, BodyShape, Capsule, Curve, Interpolation, Retarget, RootMotion};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};

use crate::arrays::{ArrayLike, axis, axis_name};
use crate::character::Character;
use crate::error::{Result, invalid, unknown_name, warning, wrong_type};
use crate::names::Names;
use crate::reports::{LoopReport, RetargetReport};
use crate::threads::interruptible;

/// An editable skeleton with its clips and meshes. `bake` turns it into a `Character`.
///
/// `load` and `sample` return an armature. Edits change it in place, and an edit that fails changes
/// nothing. Use an armature from one thread at a time. It cannot be pickled, but a baked character
/// can.
#[pyclass(module = "cavalcade", from_py_object)]
#[derive(Clone)]
pub struct Armature {
    pub inner: cavalcade::Armature,
    /// The length of the file's unit in metres, or None if the file does not say. The armature has
    /// not been scaled by it.
    #[pyo3(get)]
    pub metres_per_unit: Option<f64>,
}

#[pymethods]
impl Armature {
    /// The armature's name if its format stores one, and otherwise the name of its file. Set it to
    /// give a character a name that `Crowd.from_bytes(by_name=True)` can find in any later version.
    #[getter]
    fn name(&self) -> &str {
        self.inner.name()
    }

    #[setter]
    fn set_name(&mut self, name: &str) {
        self.inner.set_name(name);
    }

    /// What the loader left out or assumed, as a list of `AssetWarning`s.
    #[getter]
    fn warnings<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        self.inner.warnings().iter().map(|it| warning(py, None, it)).collect()
    }

    /// The names of the bones.
    #[getter]
    fn bones(&self) -> Vec<&str> {
        self.inner.bones().iter().map(|bone| bone.name()).collect()
    }

    /// The names of the clips.
    #[getter]
    fn clips(&self) -> Vec<&str> {
        self.inner.clips().iter().map(|clip| clip.name()).collect()
    }

    /// The names of the morphs, and then of any other float channels.
    #[getter]
    fn float_channels(&self) -> Vec<&str> {
        self.inner.float_channels().iter().map(|it| it.name()).collect()
    }

    /// The names of the meshes.
    #[getter]
    fn mesh_names(&self) -> Vec<&str> {
        self.inner.meshes().iter().map(|mesh| mesh.name()).collect()
    }

    /// Whether the skeleton is recognised as a humanoid. `retarget` works between any two
    /// humanoids.
    #[getter]
    fn is_humanoid(&self) -> bool {
        self.inner.is_humanoid()
    }

    /// A dict from a humanoid's roles to its bones' names. It is empty for any other rig.
    ///
    /// The roles are "hips", "spine", "chest", "neck", "head" and "jaw", and then "left_" or "right_"
    /// with "eye", "shoulder", "upper_arm", "lower_arm", "hand", "upper_leg", "lower_leg", "foot" or
    /// "toes". Each bone starts at its joint, so `Crowd.bone` of a "lower_arm" is at the elbow.
    #[getter]
    fn roles<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let roles = self.inner.roles().into_iter();
        roles.map(|(role, bone)| (role, self.inner.bones()[bone].name())).into_py_dict(py)
    }

    /// The up axis: "x", "y" or "z". Set it if it was detected wrongly.
    #[getter]
    fn up_axis(&self) -> String {
        axis_name(self.inner.up_axis())
    }

    #[setter]
    fn set_up_axis(&mut self, up: &str) -> PyResult<()> {
        self.edit(|armature| Ok(armature.set_up_axis(axis(up)?)?))
    }

    /// The name of the hips bone, which carries the body. Set it if it was detected wrongly.
    #[getter]
    fn hips(&self) -> &str {
        self.inner.bones()[self.inner.hips()].name()
    }

    #[setter]
    fn set_hips(&mut self, bone: &str) -> PyResult<()> {
        self.edit(|armature| Ok(armature.set_hips(bone)?))
    }

    /// The names of the bones that the figure stands on. Set them if they were detected wrongly.
    #[getter]
    fn feet(&self) -> Vec<&str> {
        self.inner.feet().into_iter().map(|foot| self.inner.bones()[foot].name()).collect()
    }

    #[setter]
    fn set_feet(&mut self, bones: Names) -> PyResult<()> {
        self.edit(|armature| Ok(armature.set_feet(&bones.as_strs())?))
    }

    /// Retarget every clip of another armature to this one, add the results, and return a report.
    ///
    /// The two armatures may differ in bone names, rest pose, axes, units and proportions.
    ///
    /// Args:
    ///     source: The armature that has the clips.
    ///     prefix: If this is given, each new clip is named "prefix|clip".
    ///     pairs: A dict from names of source bones to the names of the bones that should follow
    ///         them.
    ///     skip: The names of this armature's bones to leave in their rest pose.
    ///     reference: A clip name and a time in seconds at which the source stands upright. Give
    ///         this if the source's rest pose is not upright.
    #[pyo3(signature = (source, *, prefix=None, pairs=None, skip=None, reference=None))]
    fn retarget(
        this: &Bound<'_, Self>,
        source: Self,
        prefix: Option<String>,
        pairs: Option<BTreeMap<String, String>>,
        skip: Option<Names>,
        reference: Option<(String, f64)>,
    ) -> Result<RetargetReport> {
        let mut settings = Retarget::new();
        if let Some(prefix) = prefix {
            settings = settings.prefix(prefix);
        }
        for (source_bone, target_bone) in pairs.unwrap_or_default() {
            settings = settings.pair(source_bone, target_bone);
        }
        for bone in skip.unwrap_or_default().0 {
            settings = settings.skip(bone);
        }
        if let Some((clip, time)) = reference {
            settings = settings.reference(clip, time);
        }
        // `source` may be this same object, so the mutable borrow is taken only after it was
        // copied.
        let mut target = this.try_borrow_mut().map_err(PyErr::from)?;
        target
            .edit_interruptibly(this.py(), |it| it.retarget_with(&source.inner, &settings))
            .map(RetargetReport)
    }

    /// Turn a clip into a seamless loop with root motion, and return a report.
    ///
    /// The clip may be raw motion capture, animated in place, or already travelling.
    ///
    /// Args:
    ///     clip: The clip's name.
    ///     hips: The bone that root motion is extracted from. The default is the armature's `hips`.
    ///     up: The up axis. The default is the armature's `up_axis`.
    ///     climbing: True treats any change of height as root motion, as on stairs, and False
    ///         flattens it. By default a clear rise is root motion, and a small drift is flattened.
    ///     turn: The exact angle to turn in each cycle, in radians. The default is the measured
    ///         angle.
    ///     aligned: Whether to turn the clip to start facing the same way as the rest pose, even if
    ///         it was authored as a loop.
    ///     steady: Whether to make the root motion straight and constant in speed, even if the clip
    ///         turns by more than 10°.
    #[pyo3(signature = (
        clip, *, hips=None, up=None, climbing=None, turn=None, aligned=false, steady=false,
    ))]
    fn make_loop(
        &mut self,
        py: Python<'_>,
        clip: &str,
        hips: Option<&str>,
        up: Option<&str>,
        climbing: Option<bool>,
        turn: Option<f64>,
        aligned: bool,
        steady: bool,
    ) -> Result<LoopReport> {
        let hips = hips.unwrap_or_else(|| self.hips()).to_owned();
        let motion = match climbing {
            Some(true) => RootMotion::of(&hips).climbing(),
            Some(false) => RootMotion::of(&hips).level(),
            None => RootMotion::of(&hips),
        };
        let motion = up.map(axis).transpose()?.map_or(motion, |up| motion.up(up));
        let motion = turn.map_or(motion, |radians| motion.turn(radians));
        let motion = if aligned { motion.aligned() } else { motion };
        let motion = if steady { motion.steady() } else { motion };
        self.edit_interruptibly(py, |it| it.make_loop_with(clip, motion)).map(LoopReport)
    }

    /// Prepare clips, such as an idle, a walk and a run, for a `Gait` (a 1D blend space).
    ///
    /// Each clip becomes a loop with root motion, and their footfalls are synchronised. Returns a
    /// `LoopReport` for each clip.
    fn make_gait(&mut self, py: Python<'_>, clips: Names) -> Result<Vec<LoopReport>> {
        let reports = self.edit_interruptibly(py, |it| it.make_gait(&clips.as_strs()))?;
        Ok(reports.into_iter().map(LoopReport).collect())
    }

    /// Convert a clip to its difference from a reference pose, for use on an additive layer.
    ///
    /// Args:
    ///     clip: The clip's name.
    ///     reference: The clip name and the time in seconds of the reference pose. The default is
    ///         the rest pose.
    #[pyo3(signature = (clip, *, reference=None))]
    fn make_additive(&mut self, clip: &str, reference: Option<(String, f64)>) -> Result<()> {
        let reference = reference.as_ref().map(|(clip, time)| (clip.as_str(), *time));
        Ok(self.inner.make_additive(clip, reference)?)
    }

    /// Give constant root motion to a clip that is animated in place.
    ///
    /// `velocity` has shape (3,), and is in the armature's units per second.
    fn set_velocity(&mut self, clip: &str, velocity: ArrayLike<'_>) -> Result<()> {
        Ok(self.inner.set_velocity(clip, velocity.vector("velocity")?, self.inner.up_axis())?)
    }

    /// Add a marker to a clip. It fires an animation event whenever playback reaches `time`
    /// seconds.
    fn add_marker(&mut self, clip: &str, marker: &str, time: f64) -> Result<()> {
        Ok(self.inner.add_marker(clip, marker, time)?)
    }

    /// Add a float channel of your own, which clips can animate and `Crowd.floats` can read.
    #[pyo3(signature = (name, default=0.0))]
    fn add_float_channel(&mut self, name: &str, default: f32) -> Result<()> {
        Ok(self.inner.add_float_channel(name, default).map(drop)?)
    }

    /// Give a clip a curve for a morph or other float channel, in place of any that it had.
    ///
    /// Args:
    ///     clip: The clip's name.
    ///     channel: The channel's name.
    ///     times: The keys' times in seconds, in order, of shape (k,).
    ///     values: The keys' values, of shape (k,).
    ///     step: Whether each value is held until the next key. By default keys are joined by lines.
    #[pyo3(signature = (clip, channel, times, values, *, step=false))]
    fn set_float_curve(
        &mut self,
        clip: &str,
        channel: &str,
        times: ArrayLike<'_>,
        values: ArrayLike<'_>,
        step: bool,
    ) -> Result<()> {
        let times = times.read("times", || "numbers of shape (k,)".into())?;
        if times.shape.len() > 1 {
            return Err(invalid("times must be numbers of shape (k,)"));
        }
        let values =
            Vec::from_iter(values.numbers("values", &times.shape)?.iter().map(|&it| [it as f32]));
        let interpolation = if step { Interpolation::Step } else { Interpolation::Linear };
        Ok(self.inner.set_float_curve(
            clip,
            channel,
            Curve::new(interpolation, times.items, values),
        )?)
    }

    /// Give the body the proportions of a `BodyShape`, and fit its meshes and clips to them.
    ///
    /// Feet stay on the floor, and gaits keep true speeds. It may come before or after `make_gait`.
    fn reshape(&mut self, shape: &Bound<'_, PyAny>) -> Result<()> {
        let py = shape.py();
        if !shape.is_instance(&py.import("cavalcade._shapes")?.getattr("BodyShape")?)? {
            let given = shape.get_type().name()?;
            return Err(wrong_type(format!(
                "shape must be a BodyShape, such as BodyShape(legs=1.1), not {given}"
            )));
        }
        let factor = |name| shape.getattr(name)?.extract::<f64>();
        let mut settings = BodyShape::new()
            .height(factor("height")?)
            .legs(factor("legs")?)
            .arms(factor("arms")?)
            .head(factor("head")?)
            .girth(factor("girth")?);
        for (bone, [length, girth]) in
            shape.getattr("bones")?.extract::<BTreeMap<String, [f64; 2]>>()?
        {
            settings = settings.bone(bone, length, girth);
        }
        self.edit_interruptibly(py, |it| it.reshape(&settings))
    }

    /// Return `count` different people: copies with the shapes of `BodyShape.random(seed)` and of the
    /// seeds after it. Each has its seed in its name.
    #[pyo3(signature = (count, *, seed=0))]
    fn variations(&self, py: Python<'_>, count: i64, seed: u64) -> Result<Vec<Self>> {
        let count = u16::try_from(count)
            .map_err(|_| invalid(format!("count is {count}; it must be from 0 to {}", u16::MAX)))?;
        let seeds = (0..count).map(|it| seed.wrapping_add(it.into()));
        let people = interruptible(py, || self.inner.variations(seeds))?;
        Ok(people.into_iter().map(|inner| Self { inner, ..*self }).collect())
    }

    /// Add a marker at each time that a foot lands in a clip.
    ///
    /// Each marker is named after the foot's bone, such as "footstep Foot.L".
    fn mark_footsteps(&mut self, py: Python<'_>, clip: &str) -> Result<()> {
        self.edit_interruptibly(py, |it| it.mark_footsteps(clip))
    }

    /// Trim a clip to the range from `start` to `end` seconds.
    fn cut(&mut self, clip: &str, start: f64, end: f64) -> Result<()> {
        Ok(self.inner.cut(clip, start..end)?)
    }

    /// Make a clip end in its first pose, by easing in the difference over its last `seconds`.
    fn close_loop(&mut self, py: Python<'_>, clip: &str, seconds: f64) -> Result<()> {
        self.edit_interruptibly(py, |it| it.close_loop(clip, seconds))
    }

    /// Add a copy of a clip with left and right swapped, under the name `name`.
    fn mirror(&mut self, py: Python<'_>, clip: &str, name: &str) -> Result<()> {
        self.edit_interruptibly(py, |it| it.mirror(clip, name))
    }

    /// Reparent each foot or limb that is not below the body part that it belongs to.
    ///
    /// Many rigs made for IK parent their feet to the root, but `Legs` needs a connected hierarchy.
    /// The clips look the same afterwards. Returns the names of the bones that were reparented.
    fn attach_limbs(&mut self, py: Python<'_>) -> Result<Vec<String>> {
        self.edit_interruptibly(py, cavalcade::Armature::attach_limbs)
    }

    /// Remove every clip except those named.
    fn retain_clips(&mut self, clips: Names) -> Result<()> {
        let Names(clips) = clips;
        clips.iter().try_for_each(|clip| self.inner.clip(clip).map(drop))?;
        self.inner.retain_clips(|clip| clips.iter().any(|kept| kept == clip.name()));
        Ok(())
    }

    /// Remove every mesh except those named, for example to keep one of several weapons.
    fn retain_meshes(&mut self, meshes: Names) -> Result<()> {
        let (Names(meshes), own) = (meshes, self.mesh_names());
        if let Some(unknown) = meshes.iter().find(|name| !own.contains(&name.as_str())) {
            return Err(unknown_name(format!("meshes has {unknown:?}, which is none of {own:?}")));
        }
        self.inner.retain_meshes(|mesh| meshes.iter().any(|kept| kept == mesh.name()));
        Ok(())
    }

    /// Remove the bones that no mesh needs. The bones named in `keep` stay, with their ancestors.
    #[pyo3(signature = (keep=None))]
    fn prune(&mut self, keep: Option<Names>) -> Result<()> {
        Ok(self.inner.prune(&keep.unwrap_or_default().as_strs())?)
    }

    /// Bake the armature into a `Character` that crowds can spawn.
    ///
    /// Args:
    ///     tolerance: How far a baked pose may be from the source curves, as a fraction of the
    ///         figure's size. The default is 1e-4, which is 0.2 mm on a person.
    ///     detail_levels: A list of bone names for each LOD (level of detail) after LOD 0, the full
    ///         skeleton. A LOD drops those bones and their descendants, as well as the bones that
    ///         earlier LODs drop.
    ///     lods: Whether to make up to six LODs of both the skeleton and the meshes, for the sizes
    ///         on screen at which `Crowd.draw_list` chooses them.
    ///     capsules: A dict from bone names to lists of hit shapes, in place of those that would be
    ///         fitted to those bones. Each is seven numbers, as in `Character.capsules`.
    #[pyo3(signature = (*, tolerance=None, detail_levels=None, lods=false, capsules=None))]
    fn bake(
        &self,
        py: Python<'_>,
        tolerance: Option<f64>,
        detail_levels: Option<Vec<Names>>,
        lods: bool,
        capsules: Option<BTreeMap<String, Vec<[f32; 7]>>>,
    ) -> Result<Character> {
        let mut options = if lods { BakeOptions::new().with_lods() } else { BakeOptions::new() };
        if let Some(tolerance) = tolerance {
            options = options.with_tolerance(tolerance);
        }
        for dropped in detail_levels.unwrap_or_default() {
            options = options.with_detail_level(dropped.0);
        }
        for (bone, given) in capsules.unwrap_or_default() {
            let capsule = |[a, b, c, d, e, f, it]: [f32; 7]| Capsule::new([a, b, c], [d, e, f], it);
            options = options.with_capsules(bone, given.into_iter().map(capsule));
        }
        interruptible(py, || self.inner.bake_with(&options)).map(Character)
    }

    /// Return a copy that can be edited independently.
    fn copy(&self) -> Self {
        self.clone()
    }

    fn __copy__(&self) -> Self {
        self.clone()
    }

    #[pyo3(signature = (_memo, /))]
    fn __deepcopy__(&self, _memo: &Bound<'_, PyAny>) -> Self {
        self.clone()
    }

    fn __repr__(&self) -> String {
        let (bones, clips) = (self.inner.bones().len(), self.inner.clips().len());
        format!("<Armature {:?}: {bones} bones, {clips} clips>", self.name())
    }
}

impl Armature {
    /// Runs an edit that Ctrl-C can stop. It edits a copy, because an interrupted edit may still
    /// have finished.
    fn edit_interruptibly<T: Send>(
        &mut self,
        py: Python<'_>,
        edit: impl FnOnce(&mut cavalcade::Armature) -> cavalcade::Result<T> + Send,
    ) -> Result<T> {
        let mut copy = self.inner.clone();
        let outcome = interruptible(py, || edit(&mut copy))?;
        self.inner = copy;
        Ok(outcome)
    }

    /// A setter must fail with Python's own type of error.
    fn edit(&mut self, edit: impl FnOnce(&mut cavalcade::Armature) -> Result<()>) -> PyResult<()> {
        Ok(edit(&mut self.inner)?)
    }
}

/// The five factors of a child's shape.
#[pyfunction]
pub fn child_factors() -> [f64; 5] {
    BodyShape::child().factors()
}

/// The five factors of a random shape.
#[pyfunction]
pub fn random_factors(seed: u64) -> [f64; 5] {
    BodyShape::random(seed).factors()
}
