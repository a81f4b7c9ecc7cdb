//! What `_pictures.py` draws with. Neither class is public.

use std::path::PathBuf;

use cavalcade::draw::{Camera, Ground, Picture, Stage, Survey};
use cavalcade::{Axis, Evaluator, View};
use numpy::{PyReadonlyArray3, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::arrays::{ArrayLike, axis};
use crate::crowd::{Crowd, State, world_up};
use crate::error::{Result, invalid, warn};
use crate::output::{array, rows};
use crate::threads::interruptible;

/// Surveys every frame once, chooses a camera for each, and then draws them.
#[pyclass(module = "cavalcade._native")]
pub struct Studio {
    stage: Stage,
    evaluator: Evaluator,
    survey: Survey,
    size: [u32; 2],
    /// One that was given, in place of the survey's.
    fixed: Option<FixedCamera>,
    /// Unless it was given, the first crowd that has anyone in it decides.
    up: Option<Axis>,
    has_ground: bool,
    ground_color: Option<[u8; 3]>,
    has_limits: bool,
    has_lods: bool,
    /// What the survey chose.
    surveyed: Option<(Vec<Camera>, Ground)>,
}

/// In the crowd's axes.
struct FixedCamera {
    eye: [f32; 3],
    target: [f32; 3],
    field_of_view: f32,
    size: [u32; 2],
}

impl FixedCamera {
    /// Its floor is at 0 and is scaled to the view, so that nobody's coming or going changes it.
    fn on(&self, stage: &Stage) -> cavalcade::Result<(Camera, Ground)> {
        let [eye, target] = [self.eye, self.target].map(|it| stage.upright().transform_point(it));
        let ahead @ [x, y, z] = [0, 1, 2].map(|axis| target[axis] - eye[axis]);
        let camera = Camera::new(eye, ahead, self.field_of_view, self.size)?;
        let distance = x.hypot(y).hypot(z).max(3.0 * eye[1].abs());
        let square = (distance / 20.0).log2().round().exp2();
        Ok((camera, Ground::new(0.0, square, 5.0 * distance)?))
    }
}

#[pymethods]
impl Studio {
    #[new]
    fn new(
        size: [u32; 2],
        azimuth: f32,
        elevation: f32,
        zoom: f32,
        follow: bool,
        eye: Option<ArrayLike<'_>>,
        target: ArrayLike<'_>,
        field_of_view: f32,
        up: Option<&str>,
        ground: bool,
        ground_color: Option<[u8; 3]>,
        limits: bool,
        lods: bool,
    ) -> Result<Self> {
        let survey = Survey::new(size)?.with_angles(azimuth, elevation)?.with_zoom(zoom)?;
        let stage = if limits { Stage::new() } else { Stage::new().with_texture_bytes(usize::MAX) };
        let (eye, target) =
            (eye.map(|eye| eye.vector("eye")).transpose()?, target.vector("target")?);
        let fixed = eye.map(|eye| FixedCamera { eye, target, field_of_view, size });
        fixed.as_ref().map(|camera| camera.on(&stage)).transpose()?;
        Ok(Self {
            stage,
            evaluator: Evaluator::new(),
            survey: if follow { survey } else { survey.standing_still() },
            size,
            fixed,
            up: up.map(axis).transpose()?,
            has_ground: ground,
            ground_color,
            has_limits: limits,
            has_lods: lods,
            surveyed: None,
        })
    }

    fn survey_frame(&mut self, py: Python<'_>, crowd: &Crowd) -> Result<()> {
        self.fit(py, crowd)?;
        self.set(py, crowd, View::all())?;
        if self.fixed.is_none() {
            interruptible(py, || {
                self.survey.add(&self.stage);
                Ok(())
            })?;
        }
        Ok(())
    }

    fn choose_cameras(&mut self, py: Python<'_>, step: f64) -> Result<()> {
        if self.fixed.is_none() {
            self.surveyed = Some(self.survey.clone().finish(step)?);
        }
        Ok(warn(py, None, self.stage.warnings())?)
    }

    fn paint<'py>(
        &mut self,
        py: Python<'py>,
        crowd: &Crowd,
        frame: usize,
    ) -> Result<Bound<'py, PyAny>> {
        let picture = self.picture(py, crowd, frame)?;
        let [width, height] = picture.size().map(|side| side as usize);
        array(py, &[height, width, 3], picture.pixels().as_flattened().to_vec())
    }

    /// The depths, the handles and the camera's matrix of what was last painted.
    fn label<'py>(&self, py: Python<'py>, frame: usize) -> Result<[Bound<'py, PyAny>; 3]> {
        let (camera, ground) = self.scene(frame)?;
        let labels = interruptible(py, || self.stage.label(&camera, ground.as_ref()))?;
        let shape = [self.size[1] as usize, self.size[0] as usize];
        let handles = labels.instances().iter().map(|it| it.map_or(0, |it| it.to_bits()));
        Ok([
            array(py, &shape, labels.depths().to_vec())?,
            array(py, &shape, handles.collect())?,
            array(py, &[3, 4], rows(labels.pixel_from_world()).as_flattened().to_vec())?,
        ])
    }
}

impl Studio {
    fn fit(&mut self, py: Python<'_>, crowd: &Crowd) -> Result<()> {
        crowd.with(py, |State { crowd, .. }| {
            if self.up.is_none() && !crowd.is_empty() {
                self.up = Some(world_up(crowd)?);
            }
            let overdraw = if self.has_limits {
                Stage::DEFAULT_OVERDRAW * crowd.len().max(1)
            } else {
                usize::MAX
            };
            let stage = std::mem::take(&mut self.stage);
            self.stage = stage.with_up(self.up.unwrap_or_default()).with_overdraw(overdraw);
            Ok(())
        })
    }

    fn set(&mut self, py: Python<'_>, crowd: &Crowd, view: View<'_>) -> Result<()> {
        crowd.with(py, |State { crowd, colors, .. }| {
            interruptible(py, || {
                self.stage.set(&[self.evaluator.plan(crowd, view)?])?;
                if colors.is_unused() {
                    return Ok(());
                }
                self.stage.recolor(0, |instance, mesh| colors.of(instance, mesh))
            })
        })
    }

    fn scene(&self, frame: usize) -> Result<(Camera, Option<Ground>)> {
        let (camera, ground) = match (&self.fixed, &self.surveyed) {
            (Some(fixed), _) => fixed.on(&self.stage)?,
            (None, Some((cameras, ground))) if frame < cameras.len() => {
                (cameras[frame], ground.clone())
            }
            _ => return Err(invalid(format!("frame {frame} has no camera"))),
        };
        let ground = self.ground_color.into_iter().fold(ground, Ground::with_color);
        Ok((camera, self.has_ground.then_some(ground)))
    }

    fn picture(&mut self, py: Python<'_>, crowd: &Crowd, frame: usize) -> Result<Picture> {
        self.fit(py, crowd)?;
        let (camera, ground) = self.scene(frame)?;
        let frustum = self.stage.frustum(&camera)?;
        let view = View::all().camera(&frustum);
        self.set(py, crowd, if self.has_lods { view } else { view.detail(&|_| 0) })?;
        interruptible(py, || self.stage.paint(&camera, ground.as_ref()))
    }
}

/// A GIF that is being written. It cannot be used after `finish`.
#[pyclass(module = "cavalcade._native")]
pub struct Film(Option<cavalcade::draw::Film>);

#[pymethods]
impl Film {
    #[new]
    fn new(path: PathBuf) -> Result<Self> {
        Ok(Self(Some(cavalcade::draw::Film::create(path)?.storing_changes())))
    }

    fn use_colors_of(&mut self, py: Python<'_>, pixels: PyReadonlyArray3<'_, u8>) -> Result<()> {
        let (picture, film) = (picture_of(&pixels)?, self.take()?);
        self.0 = Some(interruptible(py, || film.with_colors_of(&picture))?);
        Ok(())
    }

    fn add(
        &mut self,
        py: Python<'_>,
        pixels: PyReadonlyArray3<'_, u8>,
        seconds: f64,
    ) -> Result<()> {
        let (picture, film) = (picture_of(&pixels)?, self.take()?);
        let film = self.0.insert(film);
        interruptible(py, || film.add(&picture, seconds))
    }

    fn finish(&mut self, py: Python<'_>) -> Result<()> {
        let film = self.take()?;
        Ok(py.detach(|| film.finish())?)
    }
}

impl Film {
    fn take(&mut self) -> Result<cavalcade::draw::Film> {
        self.0.take().ok_or_else(|| invalid("the film is finished"))
    }
}

fn picture_of(pixels: &PyReadonlyArray3<'_, u8>) -> Result<Picture> {
    let (size, bytes) =
        ([1, 0].map(|axis| pixels.shape()[axis] as u32), pixels.as_slice().map_err(PyErr::from)?);
    Ok(Picture::new(size, bytes.as_chunks().0.to_vec())?)
}
