//! A frame as a renderer takes it.

use cavalcade::{CompactMatrix, Frustum, InstanceData, View};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PySlice;

use super::{Crowd, Object, State};
use crate::arrays::{ArrayLike, tuple};
use crate::character::Character;
use crate::error::{Result, invalid};
use crate::instances::Instances;
use crate::memory::{BYTES_PER_INSTANCE, check_room};
use crate::output::{Rows, filled, handles};
use crate::threads::compute;

#[pymethods]
impl Crowd {
    /// Pose instances for instanced drawing, and return a `DrawList`.
    ///
    /// With a camera, groups that are out of view are left out, and each instance gets a LOD from 0
    /// to 6 by its size on screen. LOD 1 starts under 256 pixels, and each later one at half the
    /// size of the one before. The instances are sorted into one batch for each character and LOD.
    ///
    /// Args:
    ///     instances: The instances to draw. The default is all of them.
    ///     camera: The (4, 4) matrix from world space to clip space: the projection times the view.
    ///     height: The height of the picture in pixels. With `lods_from`, it is that camera's.
    ///     lods_from: Another camera, which chooses the LODs. For a shadow map, pass the light as
    ///         `camera`, and the main camera here.
    ///     margin: Whatever is within this distance of the view counts as in it.
    ///     compact: Whether the palettes are `float16`, which is good to a millimetre on a person.
    ///     ahead: As for `palettes`.
    ///     share: Clip times are rounded to multiples of this many seconds, and instances that then
    ///         have one pose share one palette. With a camera, the default depends on the LOD.
    ///     share_from: The first LOD at which poses are shared. With a camera, the default is 3.
    ///     without_goals_from: The first LOD with no IK goals. With a camera, the default is 4
    ///         for foot IK and look-ats, and 6 for reaches and pins.
    ///     without_overrides_from: The same for bone overrides, whose default is 5.
    ///     without_layers_from: The same for layers, whose default is 6.
    ///     without_morphs_from: The same for morphs, whose default is where they move a character by
    ///         less than a pixel.
    #[pyo3(signature = (
        instances=None, *, camera=None, height=1080, lods_from=None, margin=0.0, compact=false,
        ahead=0.0, share=None, share_from=None, without_goals_from=None,
        without_overrides_from=None, without_layers_from=None, without_morphs_from=None,
    ))]
    fn draw_list<'py>(
        &self,
        py: Python<'py>,
        instances: Option<&Object<'py>>,
        camera: Option<ArrayLike<'py>>,
        height: u32,
        lods_from: Option<ArrayLike<'py>>,
        margin: f32,
        compact: bool,
        ahead: f64,
        share: Option<f64>,
        share_from: Option<usize>,
        without_goals_from: Option<usize>,
        without_overrides_from: Option<usize>,
        without_layers_from: Option<usize>,
        without_morphs_from: Option<usize>,
    ) -> Result<Object<'py>> {
        let camera = camera.map(|it| frustum("camera", &it, height, margin)).transpose()?;
        let lods_from = lods_from.map(|it| frustum("lods_from", &it, height, 0.0)).transpose()?;
        self.with(py, |State { crowd, evaluator, .. }| {
            let listed =
                instances.map(|it| Instances::within(crowd, "instances", it)).transpose()?;
            check_room(crowd.index_bound(), BYTES_PER_INSTANCE)?;
            let mut view = listed.as_ref().map_or(View::all(), |all| View::of(&all.items));
            view = camera.iter().fold(view.ahead(ahead).instanced(), View::camera);
            view = lods_from.iter().fold(view, View::lods_from);
            view = share.into_iter().fold(view, View::share);
            view = share_from.into_iter().fold(view, View::share_from);
            view = without_goals_from.into_iter().fold(view, View::without_goals_from);
            view = without_overrides_from.into_iter().fold(view, View::without_overrides_from);
            view = without_layers_from.into_iter().fold(view, View::without_layers_from);
            view = without_morphs_from.into_iter().fold(view, View::without_morphs_from);
            let frame = compute(py, || evaluator.plan(crowd, view))?;

            let (matrices, count) = (frame.output_len(), frame.instance_count());
            let palettes = if compact {
                let fill = |out: &mut [CompactMatrix]| Ok(frame.write_palettes(out)?);
                filled(py, &[matrices, 3, 2], None, fill)?
                    .call_method1(intern!(py, "view"), ("f2",))?
            } else {
                filled(py, &[matrices, 3, 4], None, |out: &mut [Rows]| {
                    Ok(frame.write_palettes(out)?)
                })?
            };
            let floats = count * size_of::<InstanceData>() / size_of::<f32>();
            let data = filled(py, &[floats], None, |out| Ok(frame.write_instances(out)?))?;
            let shape = [frame.morph_weight_count()];
            let weights = filled(py, &shape, None, |out| Ok(frame.write_morph_weights(out)?))?;

            let types = py.import(intern!(py, "cavalcade._draw_list"))?;
            let data =
                data.call_method1(intern!(py, "view"), (types.getattr("INSTANCE_DATA")?,))?;
            let batches = frame.batches().map(|batch| {
                let (character, range) = (Character(batch.character().clone()), batch.instances());
                let weights = batch.morph_weights();
                let weights = PySlice::new(py, weights.start as isize, weights.end as isize, 1);
                types.call_method1(
                    intern!(py, "Batch"),
                    (character, batch.lod(), range.start, range.end, weights),
                )
            });
            let batches = batches.collect::<PyResult<Vec<_>>>()?;
            let instances = handles(py, &[count], frame.instances())?;
            Ok(types.call_method1(
                intern!(py, "DrawList"),
                (palettes, data, instances, batches, weights),
            )?)
        })
    }
}

fn frustum(name: &str, matrix: &ArrayLike<'_>, height: u32, margin: f32) -> Result<Frustum> {
    let wanted = "a matrix of shape (4, 4)";
    let given = matrix.read(name, || wanted.into())?;
    if given.shape != [4, 4] {
        return Err(invalid(format!(
            "{name} must be {wanted}, not of shape {}",
            tuple(&given.shape)
        )));
    }
    let column = |column: usize| std::array::from_fn(|row| given.items[4 * row + column] as f32);
    Ok(Frustum::new(std::array::from_fn(column), height)?.with_margin(margin)?)
}
