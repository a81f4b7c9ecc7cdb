//! One instance's playback, given each order both in the crowd and in the naive model.

use std::collections::BTreeMap;

use cavalcade::{Character, Crowd, ErrorKind, EventKind, Gait, Instance, Play};
use glam::{DAffine2, DAffine3, DVec3};

use crate::armatures::{CLIPS, Kind};
use crate::checks::widen;
use crate::history::{Control, Cue};
use crate::model::{ClipFacts, Happening, Layer, Mode, Source, TICK, Voice, ticks};

/// Layer 1 overrides, and this one adds.
pub const ADDITIVE_LAYER: u8 = 2;
/// The model's ticks put a clip's time this far out, and a weight not at all.
const SECONDS: f64 = 1e-5;
/// Of a figure's move in one step, and of its turn in radians.
const TRAVEL: f64 = 0.01;

pub struct Playback {
    pub layers: BTreeMap<u8, Layer>,
}

impl Default for Playback {
    fn default() -> Self {
        Self { layers: [(0, Layer::default())].into() }
    }
}

impl Playback {
    pub fn obey(
        &mut self,
        kind: &Kind,
        crowd: &mut Crowd,
        who: Instance,
        number: u8,
        control: &Control,
    ) {
        let (id, facts) = (who.layer(number), &kind.clips[..]);
        let Some(layer) = self.layers.get_mut(&number) else {
            return assert_eq!(crowd.stop(id, 0.0).unwrap_err().kind(), ErrorKind::InvalidArgument);
        };
        match *control {
            Control::Blend { ref cues, fade } => {
                // Two clips of no length have the same pace, which is no gait.
                let gait = Gait::new(&kind.character, kind.character.clip_ids().take(CLIPS)).ok();
                let gait = gait.as_ref().filter(|_| number != ADDITIVE_LAYER);
                let cued = cues.iter().map(|cue| cued(&kind.character, facts, gait, number, cue));
                let (plays, voices): (Vec<_>, Vec<_>) = cued.unzip();
                let clips: usize =
                    voices.iter().map(|(voice, _)| 1 + usize::from(voice.is_gait())).sum();
                assert_eq!(crowd.blend(id, &plays, fade).is_ok(), clips <= 4);
                if clips <= 4 {
                    layer.request(voices, ticks(fade));
                }
            }
            Control::Stop { fade } => {
                crowd.stop(id, fade).unwrap();
                layer.request(Vec::new(), ticks(fade));
            }
            Control::Seek(position) => {
                crowd.seek(id, position).unwrap();
                layer.newest().iter_mut().for_each(|(voice, _)| voice.seek(facts, position));
            }
            Control::Speed(speed) => {
                crowd.set_speed(id, speed).unwrap();
                layer.set_speed(speed);
            }
            Control::Weights(weights) => {
                crowd.set_weights(id, &weights[..layer.newest().len()]).unwrap();
                layer.newest().iter_mut().zip(weights).for_each(|((_, share), new)| *share = new);
                layer.normalise();
            }
            Control::Pace { pace, seconds } => {
                let has_gait = layer.newest().iter().any(|(voice, _)| voice.is_gait());
                assert_eq!(crowd.set_pace(id, pace, seconds).is_ok(), has_gait);
                layer
                    .newest()
                    .iter_mut()
                    .for_each(|(voice, _)| voice.set_pace(pace, ticks(seconds)));
            }
        }
    }

    /// Takes the step that the crowd has just taken, and checks what came of it.
    pub fn advance(&mut self, kind: &Kind, crowd: &Crowd, who: Instance, seconds: f64) {
        let (mut travel, mut expected, mut happened) = (DAffine2::IDENTITY, Vec::new(), Vec::new());
        for (&number, layer) in &mut self.layers {
            for tick in 0..ticks(seconds) {
                let step = layer.tick(&kind.clips, seconds.signum(), &mut happened);
                travel = if number == 0 { travel * step } else { travel };
                let time = (f64::from(tick) + 0.5) * TICK * seconds.signum();
                expected.extend(happened.drain(..).map(|what| (number, what, time)));
            }
        }
        check_events(kind, crowd, who, expected);

        let (z, x) = travel.translation.into();
        let yaw = travel.matrix2.x_axis.to_angle();
        let travel =
            DAffine3::from_translation(DVec3::new(x, 0.0, z)) * DAffine3::from_rotation_y(yaw);
        let reported = widen(crowd.root_motion(who).unwrap());
        assert!(
            reported.abs_diff_eq(travel, TRAVEL),
            "the root motion is {reported}, not {travel}"
        );
    }

    /// Every layer has the model's clips, times and weights.
    pub fn check(&self, kind: &Kind, crowd: &Crowd, who: Instance) {
        let is_seen = |&(_, _, weight): &(usize, f64, f64)| weight > 1e-9;
        for (&number, layer) in &self.layers {
            let playing = crowd.playing(who.layer(number)).unwrap();
            let got = playing.map(|it| (it.clip().index(), it.time(), it.weight()));
            let got = Vec::from_iter(got.filter(is_seen));
            let want = Vec::from_iter(layer.playing(&kind.clips).into_iter().filter(is_seen));
            let same = |(a, b): (&(usize, f64, f64), &(usize, f64, f64))| {
                a.0 == b.0 && (a.1 - b.1).abs() < SECONDS && (a.2 - b.2).abs() < 1e-9
            };
            let all_same = got.len() == want.len() && got.iter().zip(&want).all(same);
            assert!(all_same, "layer {number} plays {got:?}, not {want:?}");
        }
    }
}

fn check_events(kind: &Kind, crowd: &Crowd, who: Instance, mut want: Vec<(u8, Happening, f64)>) {
    let flagged = Vec::from_iter(crowd.events().filter(|event| event.instance() == who));
    assert_eq!(flagged, Vec::from_iter(crowd.events_of(who).unwrap()));
    let what = |kind| match kind {
        EventKind::Looped => Happening::Looped,
        EventKind::Finished => Happening::Finished,
        _ => Happening::Marker,
    };
    let mut got = Vec::from_iter(flagged.iter().map(|it| (it.layer(), what(it.kind()), it.time())));
    // A clip of no length has its marker at another phase than the rest of a gait, and the model
    // does not say which of a gait's clips fires. `gaits.rs` tests that.
    let markers_agree = kind.clips.iter().all(|clip| clip.duration > 0.0);
    for events in [&mut got, &mut want] {
        events.retain(|event| markers_agree || event.1 != Happening::Marker);
        events.sort_by(|a, b| a.partial_cmp(b).unwrap());
    }
    let same = |(a, b): (&(u8, Happening, f64), &(u8, Happening, f64))| {
        (a.0, a.1) == (b.0, b.1) && (a.2 - b.2).abs() < TICK
    };
    assert!(got.len() == want.len() && got.iter().zip(&want).all(same), "{got:?} are not {want:?}");
}

/// A cue as the crowd takes it, and as the model does.
fn cued<'a>(
    character: &Character,
    facts: &[ClipFacts],
    gait: Option<&'a Gait>,
    layer: u8,
    &Cue { clip, mode, pace, speed, start, weight }: &Cue,
) -> ((Play<'a>, f64), (Voice, f64)) {
    let clip = if layer == ADDITIVE_LAYER { CLIPS } else { clip % CLIPS };
    let once = Play::new(character.clip_ids().nth(clip).unwrap());
    let (play, source) = match (gait.zip(pace), mode) {
        (Some((gait, pace)), _) => {
            let source =
                Source::Gait { clips: (0..CLIPS).collect(), pace, goal: pace, ticks_to_goal: 0 };
            (Play::gait(gait, pace), source)
        }
        (None, Mode::Once) => (once, Source::Clip(clip, mode)),
        (None, Mode::Loop) => (once.looping(), Source::Clip(clip, mode)),
        (None, Mode::PingPong) => (once.ping_pong(), Source::Clip(clip, mode)),
    };
    ((play.speed(speed).start_at(start), weight), (Voice::new(facts, source, speed, start), weight))
}
