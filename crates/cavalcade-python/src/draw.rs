//! What `_pictures.py` draws with. Neither class is public.

use std::path::PathBuf;

use cavalcade::draw::{Camera, Ground, Picture, Stage, Survey};
use cavalcade::{Evaluator, View};
use numpy::{PyReadonlyArray3, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::arrays::{ArrayLike, axis};
use crate::crowd::{Crowd, State};
use crate::error::{Result, invalid, warn};
use crate::output::array;
use crate::threads::compute;

/// Watches each frame once, chooses their cameras, and then paints them.
#[pyclass(module = "cavalcade._native")]
pub struct Studio {
    stage: Stage,
    evaluator: Evaluator,
    survey: Survey,
    /// One that was given, in place of the survey's.
    camera: Option<Camera>,
    has_ground: bool,
    /// What the survey chose.
    shot: Option<(Vec<Camera>, Ground)>,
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
        up: &str,
        ground: bool,
    ) -> Result<Self> {
        let stage = Stage::new().with_up(axis(up)?);
        let survey = Survey::new(size)?.with_angles(azimuth, elevation)?.with_zoom(zoom)?;
        let camera = match eye {
            Some(eye) => {
                let (eye, target) = (eye.vector("eye")?, target.vector("target")?);
                let ahead = [0, 1, 2].map(|axis| target[axis] - eye[axis]);
                let [eye, ahead] = [eye, ahead].map(|it| stage.upright().transform_point(it));
                Some(Camera::new(eye, ahead, field_of_view, size)?)
            }
            None => None,
        };
        Ok(Self {
            stage,
            evaluator: Evaluator::new(),
            survey: if follow { survey } else { survey.standing_still() },
            camera,
            has_ground: ground,
            shot: None,
        })
    }

    fn rehearse(&mut self, py: Python<'_>, crowd: &Crowd) -> Result<()> {
        self.set(py, crowd)?;
        py.detach(|| self.survey.add(&self.stage));
        Ok(())
    }

    fn choose_cameras(&mut self, py: Python<'_>, step: f64) -> Result<()> {
        self.shot = Some(self.survey.clone().finish(step)?);
        Ok(warn(py, self.stage.warnings())?)
    }

    fn paint<'py>(
        &mut self,
        py: Python<'py>,
        crowd: &Crowd,
        frame: usize,
    ) -> Result<Bound<'py, PyAny>> {
        self.set(py, crowd)?;
        let shot =
            self.shot.as_ref().and_then(|(cameras, ground)| Some((*cameras.get(frame)?, ground)));
        let (chosen, ground) =
            shot.ok_or_else(|| invalid(format!("frame {frame} has no camera")))?;
        let (camera, ground) = (self.camera.unwrap_or(chosen), self.has_ground.then_some(ground));
        let picture = compute(py, || self.stage.paint(&camera, ground))?;
        let [width, height] = picture.size().map(|side| side as usize);
        array(py, &[height, width, 3], picture.pixels().as_flattened().to_vec())
    }
}

impl Studio {
    fn set(&mut self, py: Python<'_>, crowd: &Crowd) -> Result<()> {
        crowd.with(py, |State { crowd, .. }| {
            let overdraw = Stage::DEFAULT_OVERDRAW * crowd.len().max(1);
            self.stage = std::mem::take(&mut self.stage).with_overdraw(overdraw);
            compute(py, || self.stage.set(&[self.evaluator.plan(crowd, View::all())?]))
        })
    }
}

/// A GIF in the making. There is none once it is finished.
#[pyclass(module = "cavalcade._native")]
pub struct Film(Option<cavalcade::draw::Film>);

#[pymethods]
impl Film {
    #[new]
    fn new(path: PathBuf) -> Result<Self> {
        Ok(Self(Some(cavalcade::draw::Film::create(path)?.storing_changes())))
    }

    fn use_colors_of(&mut self, py: Python<'_>, pixels: PyReadonlyArray3<'_, u8>) -> Result<()> {
        let (film, picture) = (self.take()?, picture(&pixels)?);
        self.0 = Some(compute(py, || film.with_colors_of(&picture))?);
        Ok(())
    }

    fn add(
        &mut self,
        py: Python<'_>,
        pixels: PyReadonlyArray3<'_, u8>,
        seconds: f64,
    ) -> Result<()> {
        let (film, picture) = (self.take()?, picture(&pixels)?);
        let film = self.0.insert(film);
        compute(py, || film.add(&picture, seconds))
    }

    fn finish(&mut self, py: Python<'_>) -> Result<()> {
        let film = self.take()?;
        compute(py, || film.finish())
    }
}

impl Film {
    fn take(&mut self) -> Result<cavalcade::draw::Film> {
        self.0.take().ok_or_else(|| invalid("the film is finished"))
    }
}

fn picture(pixels: &PyReadonlyArray3<'_, u8>) -> Result<Picture> {
    let size = [pixels.shape()[1] as u32, pixels.shape()[0] as u32];
    Ok(Picture::new(size, pixels.as_slice().map_err(PyErr::from)?.as_chunks().0.to_vec())?)
}
