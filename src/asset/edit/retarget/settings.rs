/// Settings that correct the automatic bone matching of
/// [`Armature::retarget_with`](crate::Armature::retarget_with).
///
/// ```
/// use cavalcade::Retarget;
///
/// let horse = cavalcade::load("data/horse.glb")?;
/// let mut rider = cavalcade::load("data/rider.glb")?;
/// let pairs = [("Hips", "Hips"), ("Neck1", "Neck"), ("Head", "Head")];
/// let nod = Retarget::only(pairs).prefix("horse");
/// rider.retarget_with(&horse, &nod)?;
/// assert!(rider.clip("horse|Gallop").is_ok());
/// # Ok::<(), cavalcade::Error>(())
/// ```
#[doc(alias = "bone map")]
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Retarget {
    /// Source bone, then target bone.
    pub(super) pairs: Vec<[String; 2]>,
    pub(super) has_whole_map: bool,
    pub(super) skipped: Vec<String>,
    pub(super) reference: Option<(String, f64)>,
    pub(super) prefix: Option<String>,
}

impl Retarget {
    /// Returns settings with no corrections, so that all bones are matched automatically.
    pub fn new() -> Self {
        Self::default()
    }

    /// Returns settings with a complete bone map, as `(source, target)` pairs of names. No other
    /// bones are matched.
    pub fn only(pairs: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> Self {
        let pairs = pairs.into_iter().map(|(source, target)| [source.into(), target.into()]);
        Self { pairs: pairs.collect(), has_whole_map: true, ..Self::default() }
    }

    /// Makes the bone `target` follow the bone `source`, in place of any automatic match.
    pub fn pair(mut self, source: impl Into<String>, target: impl Into<String>) -> Self {
        self.pairs.push([source.into(), target.into()]);
        self
    }

    /// Leaves the bone `target` in its rest pose relative to its parent, in place of any automatic
    /// match.
    pub fn skip(mut self, target: impl Into<String>) -> Self {
        self.skipped.push(target.into());
        self
    }

    /// Sets the source's reference pose to the pose at `time` seconds in its clip `clip`. In that
    /// pose the source should stand upright, with flat feet and a level head. Use this when the
    /// source's rest pose is misleading.
    #[doc(alias("retarget pose", "T-pose"))]
    pub fn reference(self, clip: impl Into<String>, time: f64) -> Self {
        Self { reference: Some((clip.into(), time)), ..self }
    }

    /// Names each new clip `prefix|clip`, where `clip` is its name in the source.
    pub fn prefix(self, prefix: impl Into<String>) -> Self {
        Self { prefix: Some(prefix.into()), ..self }
    }
}
