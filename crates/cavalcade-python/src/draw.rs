//! What `_pictures.py` draws with. Neither class is public.

use std::path::PathBuf;

use cavalcade::draw::{Camera, Ground, Picture, Stage, Survey};
use cavalcade::{Axis, Evaluator, View};
use pyo3::prelude::*;

use crate::arrays::{ArrayLike, axis};
use crate::crowd::{Crowd, State, world_up};
use crate::error::{Result, invalid, warn};
use crate::output::array;
use crate::threads::interruptible;

/// Surveys every frame once, chooses a camera for each, and then draws them.
#[pyclass(module = "cavalcade._native")]
pub struct Studio {
    stage: Stage,
    evaluator: Evaluator,
    survey: Survey,
    /// One that was given, in place of the survey's.
    fixed: Option<FixedCamera>,
    /// Unless it was given, the first crowd that has anyone in it decides.
    up: Option<Axis>,
    has_ground: bool,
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
        let square = 10_f32.powf((distance / 10.0).log10().round());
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
            fixed,
            up: up.map(axis).transpose()?,
            has_ground: ground,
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

    fn picture(&mut self, py: Python<'_>, crowd: &Crowd, frame: usize) -> Result<Picture> {
        self.fit(py, crowd)?;
        let (camera, ground) = match (&self.fixed, &self.surveyed) {
            (Some(fixed), _) => fixed.on(&self.stage)?,
            (None, Some((cameras, ground))) if frame < cameras.len() => {
                (cameras[frame], ground.clone())
            }
            _ => return Err(invalid(format!("frame {frame} has no camera"))),
        };
        let frustum = self.stage.frustum(&camera)?;
        let view = View::all().camera(&frustum);
        self.set(py, crowd, if self.has_lods { view } else { view.detail(&|_| 0) })?;
        interruptible(py, || self.stage.paint(&camera, self.has_ground.then_some(&ground)))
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

    /// The first of `frames` is enough, unless instances have colours, which may change.
    fn use_colors_of(
        &mut self,
        py: Python<'_>,
        studio: &mut Studio,
        frames: Vec<(PyRef<'_, Crowd>, usize)>,
    ) -> Result<()> {
        let mut pictures = Vec::new();
        for (crowd, frame) in &frames {
            if pictures.is_empty() || !crowd.with(py, |it| Ok(it.colors.is_unused()))? {
                pictures.push(studio.picture(py, crowd, *frame)?);
            }
        }
        let size = pictures.first().ok_or_else(|| invalid("frames is empty"))?.size();
        let pixel = |at: usize| pictures[at % pictures.len()].pixels()[at];
        let mixed = Picture::new(size, (0..pictures[0].pixels().len()).map(pixel).collect())?;
        let film = self.take()?;
        self.0 = Some(interruptible(py, || film.with_colors_of(&mixed))?);
        Ok(())
    }

    fn add(
        &mut self,
        py: Python<'_>,
        studio: &mut Studio,
        crowd: &Crowd,
        frame: usize,
        seconds: f64,
    ) -> Result<()> {
        let (film, picture) = (self.take()?, studio.picture(py, crowd, frame)?);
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
