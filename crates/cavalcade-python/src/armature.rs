//! The editable form of a character.

use std::collections::BTreeMap;

use cavalcade::{BakeOptions, Retarget, RootMotion};
use pyo3::prelude::*;

use crate::arrays::{ArrayLike, axis, axis_name};
use crate::character::Character;
use crate::error::{Result, unknown_name, warning};
use crate::names::Names;
use crate::reports::{LoopReport, RetargetReport};
use crate::threads::interruptible;

/// A skeleton with its clips and meshes, to edit and then `bake`.
///
/// It comes from `load` or `sample`. Edits change it in place, and one that fails changes nothing.
/// It is for one thread at a time, and does not pickle: a baked character does.
#[pyclass(module = "cavalcade", from_py_object)]
#[derive(Clone)]
pub struct Armature {
    pub inner: cavalcade::Armature,
    /// The length of the file's unit, where it says. Nothing has been scaled by it.
    #[pyo3(get)]
    pub metres_per_unit: Option<f64>,
}

#[pymethods]
impl Armature {
    /// Its own name if its format gives one, or else its file's.
    #[getter]
    fn name(&self) -> &str {
        self.inner.name()
    }

    /// What loading it left out or assumed, each as an `AssetWarning`.
    #[getter]
    fn warnings<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        self.inner.warnings().iter().map(|it| warning(py, None, it)).collect()
    }

    /// The names of its bones.
    #[getter]
    fn bones(&self) -> Vec<&str> {
        self.inner.bones().iter().map(|bone| bone.name()).collect()
    }

    /// The names of its clips.
    #[getter]
    fn clips(&self) -> Vec<&str> {
        self.inner.clips().iter().map(|clip| clip.name()).collect()
    }

    /// The names of its meshes.
    #[getter]
    fn mesh_names(&self) -> Vec<&str> {
        self.inner.meshes().iter().map(|mesh| mesh.name()).collect()
    }

    /// Whether it is recognised as a person's. Any two such can share clips through `retarget`.
    #[getter]
    fn is_humanoid(&self) -> bool {
        self.inner.is_humanoid()
    }

    /// The axis that points up: "x", "y" or "z". Set it if it was guessed wrongly.
    #[getter]
    fn up_axis(&self) -> String {
        axis_name(self.inner.up_axis())
    }

    #[setter]
    fn set_up_axis(&mut self, up: &str) -> PyResult<()> {
        self.edit(|armature| Ok(armature.set_up_axis(axis(up)?)?))
    }

    /// The bone that carries the body. Set it if it was guessed wrongly.
    #[getter]
    fn hips(&self) -> &str {
        self.inner.bones()[self.inner.hips()].name()
    }

    #[setter]
    fn set_hips(&mut self, bone: &str) -> PyResult<()> {
        self.edit(|armature| Ok(armature.set_hips(bone)?))
    }

    /// The bones that it stands on. Set them if they were guessed wrongly.
    #[getter]
    fn feet(&self) -> Vec<&str> {
        self.inner.feet().into_iter().map(|foot| self.inner.bones()[foot].name()).collect()
    }

    #[setter]
    fn set_feet(&mut self, bones: Names) -> PyResult<()> {
        self.edit(|armature| Ok(armature.set_feet(&bones.as_strs())?))
    }

    /// Add every clip of another armature, fitted to this one.
    ///
    /// The two may differ in names, rest pose, axes, units and proportions.
    ///
    /// Args:
    ///     source: The armature that has the clips.
    ///     prefix: If it is given, each new clip is named "prefix|clip".
    ///     pairs: Bones of the source, each with the bone that is to follow it.
    ///     skip: Bones to leave at rest.
    ///     reference: A clip and a time at which the source stands upright, if its rest pose does not.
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
        for (leader, follower) in pairs.unwrap_or_default() {
            settings = settings.pair(leader, follower);
        }
        for bone in skip.unwrap_or_default().0 {
            settings = settings.skip(bone);
        }
        if let Some((clip, time)) = reference {
            settings = settings.reference(clip, time);
        }
        // It is borrowed only now, since it may be its own source.
        let mut target = this.try_borrow_mut().map_err(PyErr::from)?;
        target
            .edit_slowly(this.py(), |it| it.retarget_with(&source.inner, &settings))
            .map(RetargetReport)
    }

    /// Make a clip a clean loop with root motion, whether it is raw capture, in place or travelling.
    ///
    /// Args:
    ///     clip: Its name.
    ///     hips: The bone whose travel is taken. The default is the armature's `hips`.
    ///     up: The up axis. The default is the armature's `up_axis`.
    ///     climbing: Whether its change of height is travel too, as on stairs. By default a clear
    ///         rise is, and drift is flattened.
    ///     turn: The exact radians to turn in each cycle, in place of those that are measured.
    ///     aligned: Whether to start out facing as the rest pose does, even if it was made as a loop.
    ///     steady: Whether to go straight at one speed, even if it turns by more than 10°.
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
        self.edit_slowly(py, |it| it.make_loop_with(clip, motion)).map(LoopReport)
    }

    /// Make loops of clips such as an idle, a walk and a run, and put them in step, for a `Gait`.
    fn make_gait(&mut self, py: Python<'_>, clips: Names) -> Result<Vec<LoopReport>> {
        let reports = self.edit_slowly(py, |it| it.make_gait(&clips.as_strs()))?;
        Ok(reports.into_iter().map(LoopReport).collect())
    }

    /// Turn a clip into its difference from a pose, for an additive layer.
    ///
    /// Args:
    ///     clip: Its name.
    ///     reference: The clip and the time of that pose. The default is the rest pose.
    #[pyo3(signature = (clip, *, reference=None))]
    fn make_additive(&mut self, clip: &str, reference: Option<(String, f64)>) -> Result<()> {
        let reference = reference.as_ref().map(|(clip, time)| (clip.as_str(), *time));
        Ok(self.inner.make_additive(clip, reference)?)
    }

    /// Give a clip that is animated in place the root motion of a steady velocity, of shape (3,).
    fn set_velocity(&mut self, clip: &str, velocity: ArrayLike<'_>) -> Result<()> {
        Ok(self.inner.set_velocity(clip, velocity.vector("velocity")?, self.inner.up_axis())?)
    }

    /// Add a marker to a clip, which is an event each time that playback reaches `time`.
    fn add_marker(&mut self, clip: &str, marker: &str, time: f64) -> Result<()> {
        Ok(self.inner.add_marker(clip, marker, time)?)
    }

    /// Add a marker wherever a foot comes down in a clip, named "footstep" and the foot's bone.
    fn mark_footsteps(&mut self, py: Python<'_>, clip: &str) -> Result<()> {
        self.edit_slowly(py, |it| it.mark_footsteps(clip))
    }

    /// Keep only the seconds from `start` to `end` of a clip.
    fn cut(&mut self, clip: &str, start: f64, end: f64) -> Result<()> {
        Ok(self.inner.cut(clip, start..end)?)
    }

    /// Ease a clip's last pose back to its first, over so many `seconds` at its end.
    fn close_loop(&mut self, py: Python<'_>, clip: &str, seconds: f64) -> Result<()> {
        self.edit_slowly(py, |it| it.close_loop(clip, seconds))
    }

    /// Add a copy of a clip, called `name`, in which left and right have changed places.
    fn mirror(&mut self, py: Python<'_>, clip: &str, name: &str) -> Result<()> {
        self.edit_slowly(py, |it| it.mirror(clip, name))
    }

    /// Make each foot or limb that hangs beside the body a child of the part that it belongs on, as
    /// `Legs` needs. Clips look as they did. Returns the names of the bones that were moved.
    fn attach_limbs(&mut self, py: Python<'_>) -> Result<Vec<String>> {
        self.edit_slowly(py, cavalcade::Armature::attach_limbs)
    }

    /// Remove all clips but these.
    fn retain_clips(&mut self, clips: Names) -> Result<()> {
        let Names(clips) = clips;
        clips.iter().try_for_each(|clip| self.inner.clip(clip).map(drop))?;
        self.inner.retain_clips(|clip| clips.iter().any(|kept| kept == clip.name()));
        Ok(())
    }

    /// Remove all meshes but these, such as to leave one weapon of several.
    fn retain_meshes(&mut self, meshes: Names) -> Result<()> {
        let (Names(meshes), own) = (meshes, self.mesh_names());
        if let Some(unknown) = meshes.iter().find(|name| !own.contains(&name.as_str())) {
            return Err(unknown_name(format!("meshes has {unknown:?}, which is none of {own:?}")));
        }
        self.inner.retain_meshes(|mesh| meshes.iter().any(|kept| kept == mesh.name()));
        Ok(())
    }

    /// Remove the bones that no mesh needs, except for those to `keep`.
    #[pyo3(signature = (keep=None))]
    fn prune(&mut self, keep: Option<Names>) -> Result<()> {
        Ok(self.inner.prune(&keep.unwrap_or_default().as_strs())?)
    }

    /// Make the `Character` that crowds can spawn.
    ///
    /// Args:
    ///     tolerance: How far a pose may stray from the curves, as a share of the figure's size.
    ///     detail_levels: For each level of detail after the first, the bones that it drops too.
    #[pyo3(signature = (*, tolerance=None, detail_levels=None))]
    fn bake(
        &self,
        py: Python<'_>,
        tolerance: Option<f64>,
        detail_levels: Option<Vec<Names>>,
    ) -> Result<Character> {
        let mut options = BakeOptions::new();
        if let Some(tolerance) = tolerance {
            options = options.with_tolerance(tolerance);
        }
        for dropped in detail_levels.unwrap_or_default() {
            options = options.with_detail_level(dropped.0);
        }
        interruptible(py, || self.inner.bake_with(&options)).map(Character)
    }

    /// A copy to edit by itself.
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
    /// An edit that Ctrl-C can stop. It is made on a copy, since it may just have finished by then.
    fn edit_slowly<T: Send>(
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
