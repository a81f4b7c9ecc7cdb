//! Palettes, bones and skinned vertices.

use std::collections::hash_map::{Entry, HashMap};

use cavalcade::{Affine, Evaluator, Frame, Instance, Sphere, View};
use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyString;
use rayon::prelude::*;

use super::{Crowd, Object, State};
use crate::character::Character;
use crate::error::{Result, invalid};
use crate::instances::Instances;
use crate::memory::{BYTES_PER_INSTANCE, check_room};
use crate::names::Names;
use crate::output::{Rows, array, filled, rows};
use crate::threads::compute;

/// Fewer are not worth another thread.
const MATRICES_PER_JOB: usize = 4096;

/// Bones and vertices are posed this many matrices at a time, so that their scratch stays small.
const MATRICES_PER_CHUNK: usize = 1 << 16;

/// What a plan and its poses keep for each of a crowd's instances, whichever are posed.
const SCRATCH_BYTES_PER_INSTANCE: usize = 96;

#[pymethods]
impl Crowd {
    /// Pose instances, and return their skinning palettes one after another, of shape (m, 3, 4).
    ///
    /// Args:
    ///     instances: The instances to pose, each listed once. The default is all of them.
    ///     out: An array to fill and return. Its shape may also be (n, j, 3, 4), if every palette
    ///         has j matrices. A contiguous float32 array is written in place, with no copy.
    ///     ahead: Poses the crowd this many seconds ahead without changing it, to draw between two
    ///         ticks. An instance that `walk_to` drives continues at the velocity and turn rate of
    ///         its last tick, for at most one tick. A negative time interpolates between its last
    ///         two positions.
    ///     detail: The LOD, as defined by `Armature.bake`. LOD 0 is the full skeleton, and a LOD
    ///         past a character's last means its last.
    ///     model_space: Whether to ignore placements and mounts, so that each instance is posed in
    ///         its own model space.
    #[pyo3(signature = (instances=None, *, out=None, ahead=0.0, detail=0, model_space=false))]
    fn palettes<'py>(
        &self,
        py: Python<'py>,
        instances: Option<&Object<'py>>,
        out: Option<&Object<'py>>,
        ahead: f64,
        detail: usize,
        model_space: bool,
    ) -> Result<Object<'py>> {
        let settings = ViewSettings { ahead, detail, model_space };
        self.with(py, |State { crowd, evaluator, .. }| {
            let listed =
                instances.map(|it| Instances::within(crowd, "instances", it)).transpose()?;
            let frame = settings.plan(py, evaluator, crowd, listed.as_ref())?;
            if listed.as_ref().is_some_and(|all| all.items.len() != frame.instance_count()) {
                return Err(invalid("instances lists one twice, which has only one palette"));
            }
            let leading_axes = listed.map_or(vec![crowd.len()], |all| all.shape);
            let given = shape_of(out);
            // Every palette must be as long as the axis that `out` has for it.
            let shape = match given.strip_prefix(leading_axes.as_slice()) {
                Some(&[len, 3, 4]) if frame.palette_ranges().all(|(_, it)| it.len() == len) => {
                    given
                }
                _ => vec![frame.output_len(), 3, 4],
            };
            filled(py, &shape, out, |out: &mut [Rows]| Ok(frame.write_palettes(out)?))
        })
    }

    /// Return the start and end of each instance's palette in `palettes`, of shape (n, 2).
    ///
    /// The ranges are counted in matrices, and the end is exclusive.
    #[pyo3(signature = (instances=None))]
    fn palette_ranges<'py>(
        &self,
        py: Python<'py>,
        instances: Option<&Object<'py>>,
    ) -> Result<Object<'py>> {
        self.with(py, |State { crowd, evaluator, .. }| {
            let all = Instances::or_all(crowd, instances)?;
            let frame = ViewSettings::default().plan(py, evaluator, crowd, Some(&all))?;
            let mut ends = Vec::new();
            for &instance in &all.items {
                let range = frame.palette_range(instance)?;
                ends.extend([range.start as i64, range.end as i64]);
            }
            array(py, &all.shape_with(&[2]), ends)
        })
    }

    /// Pose instances of one character, and return every bone's world matrix, of shape (n, b, 3,
    /// 4).
    ///
    /// The last column is the bone's position. The arguments are as for `palettes`.
    #[pyo3(signature = (instances=None, *, out=None, ahead=0.0, detail=0, model_space=false))]
    fn bones<'py>(
        &self,
        py: Python<'py>,
        instances: Option<&Object<'py>>,
        out: Option<&Object<'py>>,
        ahead: f64,
        detail: usize,
        model_space: bool,
    ) -> Result<Object<'py>> {
        let settings = ViewSettings { ahead, detail, model_space };
        self.with(py, |State { crowd, evaluator, poses, .. }| {
            let all = Instances::or_all(crowd, instances)?;
            let bones = all.character(crowd)?.map(|character| character.bones().len());
            let bones = bones.unwrap_or_else(|| width_of(out, &all));
            filled(py, &all.shape_with(&[bones, 3, 4]), out, |out: &mut [Rows]| {
                settings.in_chunks(evaluator, crowd, &all.items, bones, out, |frame, chunk, out| {
                    frame.write_poses(poses);
                    let each = out.par_chunks_mut(bones).zip(chunk);
                    each.with_min_len(MATRICES_PER_JOB / bones).try_for_each(|(out, &instance)| {
                        for (out, bone) in out.iter_mut().zip(poses.bones(instance)?) {
                            *out = rows(bone);
                        }
                        Ok(())
                    })
                })
            })
        })
    }

    /// Pose instances of one character, and return their morphed and skinned vertices, of shape (n, v, 3).
    ///
    /// By default the result holds the vertices of all visible meshes, which `Character.indices`
    /// refers to. `mesh` selects one mesh by its index in `Character.meshes`. The other arguments
    /// are as for `palettes`.
    #[pyo3(signature = (
        instances=None, *, mesh=None, out=None, ahead=0.0, detail=0, model_space=false,
    ))]
    fn vertices<'py>(
        &self,
        py: Python<'py>,
        instances: Option<&Object<'py>>,
        mesh: Option<usize>,
        out: Option<&Object<'py>>,
        ahead: f64,
        detail: usize,
        model_space: bool,
    ) -> Result<Object<'py>> {
        let settings = ViewSettings { ahead, detail, model_space };
        self.with(py, |State { crowd, evaluator, .. }| {
            let all = Instances::or_all(crowd, instances)?;
            let Some(character) = all.character(crowd)?.map(Character) else {
                let shape = all.shape_with(&[width_of(out, &all), 3]);
                return filled(py, &shape, out, |_: &mut [f32]| Ok(()));
            };
            let meshes = character.chosen_meshes(mesh)?;
            if meshes.is_empty() {
                let name = character.0.name();
                return Err(invalid(format!("{name:?} has no visible mesh, and so no vertices")));
            }
            let vertices = meshes.iter().map(|mesh| mesh.positions().len()).sum();
            let (joints, mut palettes) = (character.0.palette_len(), Vec::new());
            filled(py, &all.shape_with(&[vertices, 3]), out, |out: &mut [[f32; 3]]| {
                settings.in_chunks(
                    evaluator,
                    crowd,
                    &all.items,
                    joints,
                    out,
                    |frame, chunk, out| {
                        palettes.resize(frame.output_len(), Rows::default());
                        frame.write_palettes(&mut palettes)?;
                        let mut weights = vec![0.0; frame.morph_weight_count()];
                        frame.write_morph_weights(&mut weights)?;
                        let each = weights.chunks(character.0.morph_weight_count().max(1));
                        let weights = HashMap::<_, _>::from_iter(frame.instances().zip(each));
                        out.par_chunks_mut(vertices).zip(chunk).try_for_each(|(out, &instance)| {
                            let (palette, mut out) =
                                (&palettes[frame.palette_range(instance)?], out.iter_mut());
                            for mesh in &meshes {
                                let mesh =
                                    mesh.morphed(weights.get(&instance).unwrap_or(&&[][..]))?;
                                for (position, out) in
                                    mesh.skinned_positions(palette)?.zip(&mut out)
                                {
                                    *out = position;
                                }
                            }
                            Ok(())
                        })
                    },
                )
            })
        })
    }

    /// Return one bone's world matrix for each instance, of shape (n, 3, 4). For a list of b bones,
    /// the shape is (n, b, 3, 4).
    ///
    /// This does not pose the whole skeleton. Unlike `bones`, the result is bit-identical on every
    /// CPU, so a deterministic simulation can use it.
    #[pyo3(signature = (instances, bone, *, out=None))]
    fn bone<'py>(
        &self,
        instances: &Object<'py>,
        bone: &Object<'py>,
        out: Option<&Object<'py>>,
    ) -> Result<Object<'py>> {
        let names = bone.extract::<Names>()?.0;
        let tail = [names.len(), 3, 4];
        let tail = &tail[usize::from(bone.is_instance_of::<PyString>())..];
        self.with_instances(instances, |crowd, all| {
            // A run of one character is one bulk call. Names are looked up before anything is written.
            let (mut bones_of, mut runs) = (HashMap::new(), Vec::new());
            for run in all.items.chunk_by(|&a, &b| crowd.character(a) == crowd.character(b)) {
                let character = crowd.character(run[0])?;
                if let Entry::Vacant(entry) = bones_of.entry(character) {
                    entry.insert(
                        names
                            .iter()
                            .map(|it| character.bone(it))
                            .collect::<cavalcade::Result<Vec<_>>>()?,
                    );
                }
                runs.push((character, run));
            }
            filled(instances.py(), &all.shape_with(tail), out, |mut out: &mut [Affine]| {
                for (character, run) in runs {
                    let own = out.split_off_mut(..run.len() * names.len()).unwrap_or_default();
                    crowd.bones_bulk(run, &bones_of[character], own)?;
                    own.iter_mut().for_each(|matrix| *matrix = bytemuck::cast(rows(*matrix)));
                }
                Ok(())
            })
        })
    }

    /// Return a bounding sphere for each instance and its riders, of shape (n, 4).
    ///
    /// Each row is x, y, z and the radius, in world space. The sphere contains the bones and the
    /// meshes that the characters were baked with, throughout whatever they are playing. `margin`
    /// is extra radius, for meshes that the characters do not have, or for movement when posing
    /// with `ahead`.
    #[pyo3(signature = (instances=None, *, margin=0.0, out=None))]
    fn tight_bounds<'py>(
        &self,
        py: Python<'py>,
        instances: Option<&Object<'py>>,
        margin: f32,
        out: Option<&Object<'py>>,
    ) -> Result<Object<'py>> {
        self.with(py, |State { crowd, .. }| {
            let all = Instances::or_all(crowd, instances)?;
            filled(py, &all.shape_with(&[4]), out, |out: &mut [[f32; 4]]| {
                check_room(out.len(), size_of::<Sphere>())?;
                let mut spheres = vec![Sphere::default(); out.len()];
                crowd.tight_bounds_bulk(&all.items, margin, &mut spheres)?;
                for (out, sphere) in out.iter_mut().zip(spheres) {
                    let [x, y, z] = sphere.center();
                    *out = [x, y, z, sphere.radius()];
                }
                Ok(())
            })
        })
    }
}

/// The settings of a `View`, apart from its instances.
#[derive(Default)]
struct ViewSettings {
    ahead: f64,
    detail: usize,
    model_space: bool,
}

impl ViewSettings {
    fn plan<'a>(
        &self,
        py: Python<'_>,
        evaluator: &'a mut Evaluator,
        crowd: &'a cavalcade::Crowd,
        instances: Option<&Instances>,
    ) -> Result<Frame<'a>> {
        check_room(instances.map_or(crowd.len(), |all| all.items.len()), BYTES_PER_INSTANCE)?;
        compute(py, || {
            self.frame(evaluator, crowd, instances.map_or(View::all(), |all| View::of(&all.items)))
        })
    }

    /// Has `write` fill the part of `out` for each chunk of `instances`, which have so many `matrices` each.
    fn in_chunks<T>(
        &self,
        evaluator: &mut Evaluator,
        crowd: &cavalcade::Crowd,
        instances: &[Instance],
        matrices: usize,
        out: &mut [T],
        mut write: impl FnMut(Frame<'_>, &[Instance], &mut [T]) -> cavalcade::Result<()>,
    ) -> Result<()> {
        // Each thread needs several jobs, however many there are.
        let chunk_matrices =
            MATRICES_PER_CHUNK.max(4 * MATRICES_PER_JOB * rayon::current_num_threads());
        let count = chunk_matrices.div_ceil(matrices.max(1)).min(instances.len());
        check_room(
            crowd.index_bound() * SCRATCH_BYTES_PER_INSTANCE
                + 2 * count * matrices * size_of::<Rows>(),
            1,
        )?;
        let parts = out.chunks_mut(out.len() / instances.len() * count);
        for (chunk, out) in instances.chunks(count).zip(parts) {
            write(self.frame(evaluator, crowd, View::of(chunk))?, chunk, out)?;
        }
        Ok(())
    }

    fn frame<'a>(
        &self,
        evaluator: &'a mut Evaluator,
        crowd: &'a cavalcade::Crowd,
        view: View<'_>,
    ) -> cavalcade::Result<Frame<'a>> {
        let (level, view) = (|_| self.detail, view.ahead(self.ahead));
        let view = if self.detail > 0 { view.detail(&level) } else { view };
        evaluator.plan(crowd, if self.model_space { view.model_space() } else { view })
    }
}

/// It is empty unless `out` is an array.
fn shape_of(out: Option<&Object<'_>>) -> Vec<usize> {
    let out = out.and_then(|out| out.cast::<PyUntypedArray>().ok());
    out.map_or(Vec::new(), |out| out.shape().to_vec())
}

/// With no instances there is no character to say how many bones or vertices each has. Any will do.
fn width_of(out: Option<&Object<'_>>, instances: &Instances) -> usize {
    shape_of(out).get(instances.shape.len()).copied().unwrap_or(0)
}
