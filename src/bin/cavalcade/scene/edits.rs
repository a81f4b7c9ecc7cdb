//! The edits that an entry makes to its clips.

use std::ops::Range;

use anyhow::{Context, Result, bail};
use cavalcade::{Armature, Clip, LoopReport, RootMotion};

use super::file::{Entry, Numbers};

/// A loop that turns by so many degrees was probably meant to go straight.
const DRIFT: Range<f64> = 0.05..10.0;

#[derive(Clone, Debug, PartialEq)]
pub enum Edits {
    Clip(ClipEdits),
    Gait { clips: Vec<String>, hips: Option<String> },
}

#[derive(Clone, Debug, PartialEq)]
pub struct ClipEdits {
    clip: Option<String>,
    cut: Option<[f64; 2]>,
    root_motion: Option<String>,
    turn: Option<f64>,
    align: bool,
    climb: Option<bool>,
    make_loop: bool,
    close_loop: Option<f64>,
}

/// What the edits reported.
#[derive(Default)]
pub struct EditReport {
    /// By the name of each clip that was made a loop.
    pub loops: Vec<(String, LoopReport)>,
    /// By a clip's name, what would be wrong with it as a loop.
    pub faults: Vec<(String, String)>,
}

impl Edits {
    pub(super) fn of(entry: &Entry) -> Result<Option<Self>> {
        let Entry { clip, cut, root_motion, turn, align, climb, make_loop, close_loop, .. } =
            entry.clone();
        if let Some(clips) = entry.gait.clone() {
            let keys = [
                ("clip", clip.is_some()),
                ("cut", cut.is_some()),
                ("turn", turn.is_some()),
                ("align", align == Some(false)),
                ("climb", climb == Some(true)),
                ("close_loop", close_loop.is_some()),
                ("loop", entry.looping == Some(false)),
            ];
            if let Some((key, _)) = keys.into_iter().find(|&(_, is_given)| is_given) {
                bail!("`{key}` does not go with `gait`, which makes its own loops");
            }
            return Ok(Some(Self::Gait { clips, hips: root_motion }));
        }
        let keys = [
            ("pace", entry.pace.is_some()),
            ("velocity", entry.velocity.is_some()),
            ("stride", entry.stride.is_some()),
        ];
        if let Some((key, _)) = keys.into_iter().find(|&(_, is_given)| is_given) {
            bail!("`{key}` needs `gait`; `speed` plays one clip faster or slower");
        }
        let travels = root_motion.is_some() || make_loop;
        if !travels && (turn.is_some() || align.is_some() || climb == Some(true)) {
            bail!("`turn`, `align` and `climb` need `root_motion` or `make_loop`");
        }
        let any = cut.is_some() || travels || close_loop.is_some();
        let cut = cut.map(|Numbers(range)| range);
        let align = align.unwrap_or(false);
        let edits = ClipEdits { clip, cut, root_motion, turn, align, climb, make_loop, close_loop };
        Ok(any.then_some(Self::Clip(edits)))
    }

    pub(super) fn apply(&self, armature: &mut Armature) -> Result<EditReport> {
        match self {
            Self::Clip(edits) => edits.apply(armature),
            Self::Gait { clips, hips } => {
                if let Some(hips) = hips {
                    armature.set_hips(hips)?;
                }
                let reports =
                    armature.make_gait(&Vec::from_iter(clips.iter().map(String::as_str)))?;
                Ok(EditReport {
                    loops: clips.iter().cloned().zip(reports).collect(),
                    faults: Vec::new(),
                })
            }
        }
    }
}

impl ClipEdits {
    fn apply(&self, armature: &mut Armature) -> Result<EditReport> {
        let first = armature.clips().first().map(|clip| clip.name().to_owned());
        let clip = self.clip.clone().or(first).context("there is no clip to edit")?;
        let mut edit_report = EditReport::default();
        if let Some([start, end]) = self.cut {
            armature.cut(&clip, start..end)?;
        }
        if self.make_loop {
            let found = || armature.bones()[armature.hips()].name().to_owned();
            let hips = self.root_motion.clone().unwrap_or_else(found);
            let report = armature.make_loop_with(&clip, self.motion(&hips))?;
            edit_report.loops.push((clip.clone(), report));
        } else {
            // The other edits put a key at the start, which hides a late one.
            let mut faults = Vec::from_iter(late_start(armature.clip(&clip)?));
            if let Some(bone) = &self.root_motion {
                armature.extract_root_motion(&clip, self.motion(bone))?;
                faults.extend(drift(armature, &clip).filter(|_| self.turn.is_none()));
            }
            edit_report.faults = faults.into_iter().map(|fault| (clip.clone(), fault)).collect();
        }
        if let Some(window) = self.close_loop {
            armature.close_loop(&clip, window)?;
        }
        Ok(edit_report)
    }

    fn motion<'a>(&self, bone: &'a str) -> RootMotion<'a> {
        let motion = RootMotion::of(bone);
        let motion = self.turn.map_or(motion, |degrees| motion.turn(degrees.to_radians()));
        let motion = if self.align { motion.aligned() } else { motion };
        match self.climb {
            Some(true) => motion.climbing(),
            Some(false) => motion.level(),
            None => motion,
        }
    }
}

/// What to say of a loop that stands still until its first key.
pub(super) fn late_start(clip: &Clip) -> Option<String> {
    let name = clip.name();
    let first_key = clip.first_key();
    (first_key > 1e-3).then(|| {
        format!(
            "clip \"{name}\" has no key until {first_key:.3} s, so it stands still that long in \
             each loop; `make_loop = true` in a scene gives it its true period"
        )
    })
}

/// What to say of a loop whose root motion leads round a wide circle.
fn drift(armature: &Armature, clip: &str) -> Option<String> {
    let mut alone = armature.clone();
    alone.retain_clips(|it| it.name() == clip);
    let degrees = alone.clip_travels().ok()?.first()?.turn().to_degrees().abs();
    DRIFT.contains(&degrees).then(|| {
        format!(
            "clip \"{clip}\" turns by {degrees:.2}° in each loop, so its figure goes in a circle; \
             `make_loop = true` makes it go straight"
        )
    })
}
