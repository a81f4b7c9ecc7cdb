//! A whole crowd in motion.

use std::collections::{HashMap, HashSet};

use serde_json::json;

use super::buffer::MAX_BYTES;
use super::document::{Document, Figure};
use super::take::Take;
use crate::support::error::{ensure, error};
use crate::{Axis, Crowd, Instance, Result};

/// Records frames of a crowd, and writes them as a binary glTF with one animation.
///
/// Each figure gets its own skeleton and skins, and shares its character's meshes. Its root node has
/// its name and its placement, and a scale of 0 in frames that it is not in. Poses are as bone queries
/// give them, with all layers and IK. That takes about 0.5 KB for each person in each frame, so it suits
/// hundreds of people.
///
/// ```
/// use cavalcade::{Affine, Axis, Crowd, Loader, Play, Recording};
///
/// let horse = Loader::new().with_meshes(true).load("data/horse.glb")?.into_armature(None)?.bake()?;
/// let mut crowd = Crowd::new();
/// let steed = crowd.spawn(&horse, Affine::IDENTITY)?;
/// crowd.play(steed, Play::new(horse.clip("Gallop")?).looping())?;
///
/// let mut recording = Recording::new(Axis::Y);
/// for frame in 0..25 {
///     recording.add(&crowd, f64::from(frame) / 25.0, |it| Some(format!("horse {}", it.index())))?;
///     crowd.advance(1.0 / 25.0)?;
/// }
/// assert!(recording.to_glb()?.starts_with(b"glTF"));
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[doc(alias("export", "glTF", "Blender"))]
#[derive(Clone, Debug)]
pub struct Recording {
    up: Axis,
    origin: [f64; 3],
    times: Vec<f32>,
    figures: Vec<(Figure, Take)>,
    /// Each name has one figure for every character that has been recorded under it.
    by_name: HashMap<String, Vec<usize>>,
    bytes: usize,
}

impl Recording {
    /// Starts an empty recording of a world in which `up` points up. The file has y up.
    pub fn new(up: Axis) -> Self {
        let (times, figures, by_name) = Default::default();
        Self { up, origin: [0.0; 3], times, figures, by_name, bytes: 0 }
    }

    /// Adds a frame at `time` seconds. `name` gives each instance's name, or `None` to leave it out.
    /// A name that comes back, even with another handle, is the same figure.
    ///
    /// # Errors
    /// - `InvalidArgument` if `time` is negative, or as an `f32` is not after the last; if two instances
    ///   have one name; or if the crowd's origin has changed.
    /// - `LimitExceeded` if the file could then be over 4 GiB.
    pub fn add(
        &mut self,
        crowd: &Crowd,
        time: f64,
        mut name: impl FnMut(Instance) -> Option<String>,
    ) -> Result<()> {
        let (time, last) = (time as f32, self.times.last());
        ensure!(
            time.is_finite() && time >= 0.0 && last.is_none_or(|&last| time > last),
            InvalidArgument,
            "a frame cannot be at {time} s; times start at 0 or later, and must rise"
        );
        ensure!(
            last.is_none() || crowd.origin() == self.origin,
            InvalidArgument,
            "the crowd's origin has changed"
        );
        let named = Vec::from_iter(crowd.instances().filter_map(|it| Some((it, name(it)?))));
        let mut seen = HashSet::new();
        for (_, name) in &named {
            ensure!(seen.insert(name), InvalidArgument, "two instances are called \"{name}\"");
        }
        ensure!(
            self.bytes <= MAX_BYTES,
            LimitExceeded,
            "at {time} s, the recording is over glTF's limit of 4 GiB; record fewer frames or figures"
        );

        for (instance, name) in named {
            let character = crowd.character(instance)?;
            let known = self.by_name.entry(name.clone()).or_default();
            let figure =
                known.iter().copied().find(|&it| self.figures[it].0.character == *character);
            let figure = figure.unwrap_or_else(|| {
                known.push(self.figures.len());
                self.figures.push((Figure::new(&name, character), Take::default()));
                self.figures.len() - 1
            });
            let take = &mut self.figures[figure].1;
            self.bytes -= take.bytes();
            take.add(self.times.len(), crowd, instance, self.up.turn_to(Axis::Y))?;
            self.bytes += take.bytes();
        }
        self.times.push(time);
        self.origin = crowd.origin();
        Ok(())
    }

    /// Colours the meshes of one name, in a figure that has been recorded. `color` is sRGB red, green and
    /// blue, and then how much of the base colour they replace. A texture still multiplies the result.
    ///
    /// # Errors
    /// `UnknownName` if there is no such figure. `InvalidArgument` if a number is not from 0 to 1.
    pub fn set_color(&mut self, figure: &str, mesh: &str, color: [f32; 4]) -> Result<()> {
        let is_valid = color.iter().all(|it| (0.0..=1.0).contains(it));
        ensure!(
            is_valid,
            InvalidArgument,
            "the colour is {color:?}; each number must be from 0 to 1"
        );
        let missing = || error!(UnknownName, "no figure called \"{figure}\" has been recorded");
        for &number in self.by_name.get(figure).ok_or_else(missing)? {
            self.figures[number].0.colors.insert(mesh.into(), color);
        }
        Ok(())
    }

    /// Writes the file. Positions are measured from the crowd's [origin](Crowd::with_origin), which is in
    /// `asset.extras.origin` as a map has it: the file's x, its −z, and its height y.
    ///
    /// # Errors
    /// `InvalidArgument` if nobody has been recorded, and otherwise those of
    /// [`Character::to_glb`](crate::Character::to_glb).
    pub fn to_glb(&self) -> Result<Vec<u8>> {
        ensure!(!self.figures.is_empty(), InvalidArgument, "the recording has no figure");
        let mut document = Document::default();
        let nodes = self.figures.iter().map(|(figure, take)| document.add_figure(figure, take));
        let nodes = nodes.collect::<Result<Vec<_>>>()?;
        let takes = nodes.iter().zip(self.figures.iter().map(|it| &it.1));
        document.add_animation("crowd", json!({}), &self.times, takes);
        let [x, y, z] =
            self.up.turn_to(Axis::Y).widen().transform_point3(self.origin.into()).into();
        document.finish(json!({"origin": [x, 0.0 - z, y]}))
    }
}
