/// Corrections for [`Armature::retarget_with`](crate::Armature::retarget_with).
///
/// ```
/// use cavalcade::Retarget;
///
/// let horse = cavalcade::load("data/horse.glb")?;
/// let mut rider = cavalcade::load("data/rider.glb")?;
/// let nod = Retarget::only([("Hips", "Hips"), ("Neck1", "Neck"), ("Head", "Head")]).prefix("horse");
/// rider.retarget_with(&horse, &nod)?;
/// assert!(rider.clip("horse|Gallop").is_ok());
/// # Ok::<(), cavalcade::Error>(())
/// ```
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
    /// No corrections.
    pub fn new() -> Self {
        Self::default()
    }

    /// A whole map, of source bones and the target bones that follow them. Nothing else is matched.
    pub fn only(pairs: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> Self {
        let pairs = pairs.into_iter().map(|(source, target)| [source.into(), target.into()]);
        Self { pairs: pairs.collect(), has_whole_map: true, ..Self::default() }
    }

    /// Has the bone `target` follow the bone `source`, whatever it was matched with.
    pub fn pair(mut self, source: impl Into<String>, target: impl Into<String>) -> Self {
        self.pairs.push([source.into(), target.into()]);
        self
    }

    /// Leaves the bone `target` at rest within its parent, whatever it was matched with.
    pub fn skip(mut self, target: impl Into<String>) -> Self {
        self.skipped.push(target.into());
        self
    }

    /// Says that the source stands upright, with flat feet and a level head, at `time` in `clip`.
    /// That pose then stands in for a rest pose that misleads.
    pub fn reference(self, clip: impl Into<String>, time: f64) -> Self {
        Self { reference: Some((clip.into(), time)), ..self }
    }

    /// Names each new clip `prefix|clip`.
    pub fn prefix(self, prefix: impl Into<String>) -> Self {
        Self { prefix: Some(prefix.into()), ..self }
    }
}
