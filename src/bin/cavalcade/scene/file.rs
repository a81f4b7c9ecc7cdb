//! The scene file, as written. Users store these, so what a key means changes only with the
//! version.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, bail};
use cavalcade::draw::Profile;
use cavalcade::{Axis, Ray};
use serde::Deserialize;
use toml::Spanned;

use super::shape::ShapeEntry;

/// The newest version of the format. A file that gives none is version 1.
const VERSION: u32 = 2;

const MAX_SLOPE_DEGREES: f64 = 80.0;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Document {
    pub version: Option<u32>,
    pub ground: Option<Spanned<GroundEntry>>,
    #[serde(default)]
    pub figure: Vec<Entry>,
    #[serde(default)]
    pub ray: Vec<RayEntry>,
}

/// A `[[figure]]` or a `[[figure.mount]]`.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    /// Its span gives the line for messages about the entry.
    pub file: Spanned<String>,
    pub armature: Option<String>,
    #[serde(default)]
    pub clips_from: Vec<String>,
    #[serde(default)]
    pub retarget: Vec<String>,
    /// By the body's bone, the bone of the clips that it follows.
    #[serde(default)]
    pub bone_map: BTreeMap<String, String>,
    #[serde(default)]
    pub hide: Vec<String>,
    pub shape: Option<ShapeEntry>,

    pub clip: Option<String>,
    #[serde(rename = "loop")]
    pub looping: Option<bool>,
    pub speed: Option<f64>,
    pub cut: Option<Numbers<2>>,
    pub root_motion: Option<String>,
    pub turn: Option<f64>,
    pub align: Option<bool>,
    pub up: Option<Up>,
    pub close_loop: Option<f64>,
    #[serde(default)]
    pub make_loop: bool,
    pub climb: Option<bool>,
    pub gait: Option<Vec<String>>,
    pub pace: Option<f64>,
    pub velocity: Option<Numbers<3>>,
    pub stride: Option<f32>,
    #[serde(default)]
    pub state: Vec<StateEntry>,
    #[serde(default)]
    pub layer: Vec<LayerEntry>,
    /// By the name of a morph or other float channel, the value that it is held at.
    #[serde(default)]
    pub floats: BTreeMap<String, f32>,
    #[serde(default)]
    pub capsule: Vec<CapsuleEntry>,

    #[serde(default)]
    pub plant_feet: bool,
    #[serde(default)]
    pub feet: Vec<String>,
    pub look_at: Option<Numbers<3>>,
    pub head: Option<String>,

    pub translation: Option<Numbers<3>>,
    pub rotation: Option<Numbers<3>>,
    pub scale: Option<Numbers<3>>,
    #[serde(default)]
    pub tilt: bool,
    pub count: Option<usize>,
    pub bone: Option<String>,
    pub inherit_scale: Option<bool>,
    #[serde(default)]
    pub upright: bool,
    #[serde(default)]
    pub pin: Vec<Pin>,
    #[serde(default)]
    pub grip: Vec<Pin>,
    #[serde(default)]
    pub mount: Vec<Entry>,
}

/// A `[[figure.layer]]`.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LayerEntry {
    pub clip: Option<String>,
    #[serde(default)]
    pub state: Vec<StateEntry>,
    pub mask: Option<String>,
    #[serde(default)]
    pub model_space: bool,
    pub weight: Option<f64>,
    #[serde(rename = "loop")]
    pub looping: Option<bool>,
    pub speed: Option<f64>,
}

/// A `[[figure.state]]` or a `[[figure.layer.state]]`.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StateEntry {
    pub name: String,
    pub clip: Option<String>,
    pub pace: Option<f64>,
    #[serde(default, rename = "loop")]
    pub looping: bool,
    pub speed: Option<f64>,
    #[serde(default)]
    pub next: Vec<String>,
    pub at: Option<String>,
    pub fade: Option<f64>,
}

/// A `[[figure.pin]]`, a `[[figure.mount.pin]]` or a `[[figure.mount.grip]]`.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    pub bone: String,
    pub to: String,
    #[serde(default)]
    pub own: bool,
    pub translation: Option<Numbers<3>>,
    pub rotation: Option<Numbers<3>>,
}

/// A `[[figure.capsule]]`.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CapsuleEntry {
    pub bone: String,
    pub from: Option<Numbers<3>>,
    pub to: Option<Numbers<3>>,
    pub radius: f32,
}

/// A `[[ray]]`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RayEntry {
    origin: Numbers<3>,
    direction: Numbers<3>,
    radius: Option<f32>,
    max_distance: Option<f32>,
}

impl RayEntry {
    pub fn ray(&self) -> Ray {
        let ray = Ray::new(self.origin.narrow(), self.direction.narrow());
        ray.radius(self.radius.unwrap_or(0.0))
            .max_distance(self.max_distance.unwrap_or(f32::INFINITY))
    }
}

/// An up axis, as a scene or an option names it.
#[derive(Clone, Copy, Debug, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Up {
    #[serde(alias = "X")]
    X,
    #[serde(alias = "Y")]
    Y,
    #[serde(alias = "Z")]
    Z,
}

impl From<Up> for Axis {
    fn from(up: Up) -> Self {
        match up {
            Up::X => Self::X,
            Up::Y => Self::Y,
            Up::Z => Self::Z,
        }
    }
}

/// Exactly `N` numbers. A plain array would let extra ones pass unnoticed.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "Vec<f64>")]
pub struct Numbers<const N: usize>(pub [f64; N]);

impl<const N: usize> Numbers<N> {
    pub fn narrow(self) -> [f32; N] {
        self.0.map(|it| it as f32)
    }
}

impl<const N: usize> TryFrom<Vec<f64>> for Numbers<N> {
    type Error = String;

    fn try_from(numbers: Vec<f64>) -> Result<Self, String> {
        let numbers =
            numbers.try_into().map_err(|all| format!("expected {N} numbers, found {all:?}"));
        numbers.map(Self)
    }
}

/// A scene's text, and its name for messages.
pub struct Text {
    name: String,
    text: String,
}

impl Text {
    pub fn decode(name: String, bytes: &[u8]) -> Result<Self> {
        let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
        if malformed {
            bail!("{name}: the text is not valid Unicode; save it as UTF-8");
        }
        Ok(Self { name, text: text.replace("\r\n", "\n").replace('\r', "\n") })
    }

    /// `name:line`, for a byte of the text.
    pub fn place(&self, offset: usize) -> String {
        let line = 1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        format!("{}:{line}", self.name)
    }

    pub fn document(&self) -> Result<Document> {
        #[derive(Deserialize)]
        struct Header {
            version: Option<u32>,
        }

        // First, so that a newer file is refused as that, and not for a key that it has.
        let version = self.parse::<Header>()?.version.unwrap_or(1);
        let name = &self.name;
        if !(1..=VERSION).contains(&version) {
            bail!(
                "{name}: it is a version {version} scene; this program reads up to version {VERSION}"
            );
        }
        let document = self.parse::<Document>()?;
        if document.figure.is_empty() {
            bail!("{name}: the scene has no figures; add a [[figure]] with a `file`");
        }
        Ok(document)
    }

    fn parse<T: serde::de::DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text).map_err(|error| {
            let place = error.span().map_or(self.name.clone(), |span| self.place(span.start));
            anyhow!("{place}: {}", error.message())
        })
    }
}

/// A `[ground]`.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GroundEntry {
    steps: Option<Numbers<2>>,
    slope: Option<f64>,
}

impl GroundEntry {
    pub fn profile(self) -> Result<Profile> {
        match (self.steps, self.slope.unwrap_or(0.0)) {
            (Some(_), _) if self.slope.is_some() => {
                bail!("the ground has `steps` or a `slope`, not both")
            }
            (Some(Numbers([rise, run])), _) => {
                let [rise, run] = [rise as f32, run as f32];
                let Ok(steps) = Profile::new(&[[run, 0.0], [run, rise]]) else {
                    bail!(
                        "`steps` is a rise of {rise} and a run of {run}; both must be finite, and the run above 0"
                    );
                };
                Ok(steps.level_before_origin())
            }
            (None, degrees) if degrees.abs() <= MAX_SLOPE_DEGREES => {
                Ok(Profile::new(&[[1.0, degrees.to_radians().tan() as f32]])?)
            }
            (None, degrees) => {
                bail!("the `slope` is {degrees}°; it must be within {MAX_SLOPE_DEGREES}° of level")
            }
        }
    }
}
