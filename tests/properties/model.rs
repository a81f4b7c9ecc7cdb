//! Playback as the manual describes it, done naively: in tiny fixed ticks, with no closed form.
//! It shares nothing with the crowd but its numbers for clips.

use glam::{DAffine2, DVec2};

/// In seconds. Every step, fade and ramp of a history is a whole number of these.
pub const TICK: f64 = 1.0 / 2048.0;
const MOST_CLIPS: usize = 4;

#[derive(Clone, Debug)]
pub struct ClipFacts {
    pub duration: f64,
    pub markers: Vec<f64>,
    /// Its way over the ground: z, x and yaw at evenly spaced times, from all zero.
    pub path: Vec<[f64; 3]>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Once,
    Loop,
    PingPong,
}

#[derive(Clone, Debug)]
pub enum Source {
    Rest,
    Clip(usize, Mode),
    Gait { clips: Vec<usize>, pace: f64, goal: f64, ticks_to_goal: u32 },
}

#[derive(Clone, Debug)]
pub struct Voice {
    pub source: Source,
    pub speed: f64,
    /// The last speed that it had while its layer was not paused.
    unpaused_speed: f64,
    /// Seconds in a clip, counting on through the way back in ping-pong. Cycles in a gait.
    position: f64,
    has_moved: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Happening {
    Marker,
    Looped,
    Finished,
}

#[derive(Clone, Debug)]
pub struct Layer {
    leaving: Vec<(Voice, f64)>,
    current: Vec<(Voice, f64)>,
    waiting: Option<(Vec<(Voice, f64)>, u32)>,
    ticks_to_fade: u32,
}

pub fn ticks(seconds: f64) -> u32 {
    (seconds.abs() / TICK) as u32
}

impl ClipFacts {
    fn at(&self, phase: f64) -> [f64; 3] {
        let place = phase * (self.path.len() - 1) as f64;
        let key = (place as usize).min(self.path.len() - 2);
        let (from, to) = (self.path[key], self.path[key + 1]);
        std::array::from_fn(|i| from[i] + (to[i] - from[i]) * (place - key as f64))
    }

    fn distance(&self) -> f64 {
        self.at(1.0)[0].hypot(self.at(1.0)[1])
    }

    /// A single pose counts as a second.
    fn cycle(&self) -> f64 {
        if self.duration > 0.0 { self.duration } else { 1.0 }
    }
}

/// A gait's two clips with their weights, and its cycles a second.
fn stride(facts: &[ClipFacts], clips: &[usize], pace: f64) -> ([(usize, f64); 2], f64) {
    let pace_of = |clip: usize| facts[clip].distance() / facts[clip].cycle();
    let by_pace = |a: &usize, b: &usize| pace_of(*a).total_cmp(&pace_of(*b));
    let slower = clips.iter().copied().filter(|&clip| pace_of(clip) <= pace).max_by(by_pace);
    let faster = clips.iter().copied().filter(|&clip| pace_of(clip) > pace).min_by(by_pace);
    let (Some(slow), Some(fast)) = (slower, faster) else {
        let only = slower.or(faster).unwrap();
        return ([(only, 1.0), (only, 0.0)], pace / facts[only].distance());
    };
    let mixed = |of: fn(&ClipFacts) -> f64, weight: f64| {
        of(&facts[slow]) * (1.0 - weight) + of(&facts[fast]) * weight
    };
    // The ground that a cycle covers too much of is linear in the weight.
    let surplus =
        |weight| mixed(ClipFacts::distance, weight) - pace * mixed(ClipFacts::cycle, weight);
    let weight = surplus(0.0) / (surplus(0.0) - surplus(1.0));
    ([(slow, 1.0 - weight), (fast, weight)], 1.0 / mixed(ClipFacts::cycle, weight))
}

impl Voice {
    pub fn new(facts: &[ClipFacts], source: Source, speed: f64, start: f64) -> Self {
        let mut voice =
            Self { source, speed, unpaused_speed: speed, position: 0.0, has_moved: false };
        voice.seek(facts, start);
        voice
    }

    pub fn rest() -> Self {
        Self::new(&[], Source::Rest, 0.0, 0.0)
    }

    pub fn seek(&mut self, facts: &[ClipFacts], position: f64) {
        let (length, repeats) = self.length(facts);
        self.position =
            if repeats { position.rem_euclid(length) } else { position.clamp(0.0, length) };
        self.has_moved = false;
    }

    pub fn is_gait(&self) -> bool {
        matches!(self.source, Source::Gait { .. })
    }

    pub fn set_pace(&mut self, to: f64, ticks: u32) {
        if let Source::Gait { pace, goal, ticks_to_goal, .. } = &mut self.source {
            *goal = to;
            *ticks_to_goal = ticks;
            *pace = if ticks == 0 { to } else { *pace };
        }
    }

    /// How far its position goes, and whether it then starts again.
    fn length(&self, facts: &[ClipFacts]) -> (f64, bool) {
        match self.source {
            Source::Rest => (0.0, false),
            Source::Gait { .. } => (1.0, true),
            Source::Clip(clip, mode) => {
                let length = facts[clip].duration * if mode == Mode::PingPong { 2.0 } else { 1.0 };
                (length, mode != Mode::Once && length > 0.0)
            }
        }
    }

    fn phase_at(&self, facts: &[ClipFacts], position: f64) -> f64 {
        match self.source {
            Source::Clip(clip, _) => 1.0 - (1.0 - position / facts[clip].cycle()).abs(),
            Source::Gait { .. } | Source::Rest => position,
        }
    }

    /// Its clips with their weights, and how fast its position moves.
    fn blend(&self, facts: &[ClipFacts]) -> (Vec<(usize, f64)>, f64) {
        match &self.source {
            Source::Rest => (Vec::new(), 0.0),
            Source::Clip(clip, _) => (vec![(*clip, 1.0)], self.speed),
            Source::Gait { clips, pace, .. } => {
                let (clips, rate) = stride(facts, clips, *pace);
                (clips.into(), rate * self.speed)
            }
        }
    }

    /// Where its markers are, as positions. Each of a gait's clips has them at the same phases.
    fn markers(&self, facts: &[ClipFacts]) -> Vec<f64> {
        match &self.source {
            Source::Rest => Vec::new(),
            Source::Clip(clip, mode) => {
                let ClipFacts { markers, duration, .. } = &facts[*clip];
                let back = markers
                    .iter()
                    .filter(|_| *mode == Mode::PingPong)
                    .map(|time| 2.0 * duration - time);
                markers.iter().copied().chain(back).collect()
            }
            Source::Gait { clips, .. } => {
                facts[clips[0]].markers.iter().map(|time| time / facts[clips[0]].cycle()).collect()
            }
        }
    }

    /// Runs for one tick, and gives its move as z, x and yaw.
    fn tick(
        &mut self,
        facts: &[ClipFacts],
        direction: f64,
        happened: &mut Vec<Happening>,
    ) -> [f64; 3] {
        self.ease(direction, 0.0);
        let (clips, rate) = self.blend(facts);
        self.ease(direction, 0.5);
        if rate == 0.0 {
            return [0.0; 3];
        }
        let ((length, repeats), from) = (self.length(facts), self.position);
        let (end, start) = if rate * direction > 0.0 { (length, 0.0) } else { (0.0, length) };
        let unbounded = from + rate * direction * TICK;
        // Hundreds of ticks add up to a little less than the one step that they stand for.
        let unbounded = if !repeats && (unbounded - end).abs() < 1e-12 { end } else { unbounded };
        let to = unbounded.clamp(0.0, length);
        let mut stretches = vec![(from, to)];
        if repeats && to != unbounded {
            stretches.push((start, start + unbounded - end));
            happened.extend((self.has_moved || from != end).then_some(Happening::Looped));
        }
        let plays_once = matches!(self.source, Source::Clip(_, Mode::Once));
        if plays_once && to == end && (from != end || !self.has_moved) {
            happened.push(Happening::Finished);
        }
        self.has_moved = true;

        let mut travel = [0.0; 3];
        for (from, to) in stretches {
            let passed = |marker: &&f64| (from < **marker) != (to < **marker);
            happened.extend(self.markers(facts).iter().filter(passed).map(|_| Happening::Marker));
            let [before, after]: [[f64; 3]; 2] = [from, to].map(|position| {
                let phase = self.phase_at(facts, position);
                let sum = |i: usize| {
                    clips.iter().map(|&(clip, weight)| facts[clip].at(phase)[i] * weight).sum()
                };
                [sum(0), sum(1), sum(2)]
            });
            let shift = DVec2::from_angle(-before[2])
                .rotate(DVec2::new(after[0] - before[0], after[1] - before[1]));
            travel = [travel[0] + shift.x, travel[1] + shift.y, travel[2] + after[2] - before[2]];
            self.position = to;
        }
        travel
    }

    /// Moves a gait's pace through the half of a tick that starts at `half`.
    fn ease(&mut self, direction: f64, half: f64) {
        if let Source::Gait { pace, goal, ticks_to_goal: ticks @ 1.., .. } = &mut self.source
            && direction > 0.0
        {
            *pace += (*goal - *pace) * 0.5 / (f64::from(*ticks) - half);
            *ticks -= u32::from(half > 0.0);
        }
    }
}

impl Default for Layer {
    fn default() -> Self {
        Self {
            leaving: Vec::new(),
            current: vec![(Voice::rest(), 1.0)],
            waiting: None,
            ticks_to_fade: 0,
        }
    }
}

impl Layer {
    pub fn request(&mut self, mut voices: Vec<(Voice, f64)>, fade: u32) {
        if voices.is_empty() {
            voices.push((Voice::rest(), 1.0));
        }
        if fade == 0 {
            self.leaving.clear();
            self.current.clear();
        }
        self.waiting = Some((voices, fade));
        self.normalise();
        self.ticks_to_fade = self.ticks_to_fade.min(fade);
        self.admit();
    }

    pub fn newest(&mut self) -> &mut [(Voice, f64)] {
        self.waiting.as_mut().map_or(&mut self.current, |(voices, _)| voices)
    }

    pub fn set_speed(&mut self, speed: f64) {
        let speeds = self.newest().iter().map(|(voice, _)| voice.unpaused_speed);
        let fastest = speeds.rev().max_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap();
        for (voice, _) in self.newest() {
            voice.speed =
                if fastest == 0.0 { speed } else { speed * (voice.unpaused_speed / fastest) };
            if speed != 0.0 {
                voice.unpaused_speed = voice.speed;
            }
        }
    }

    pub fn normalise(&mut self) {
        let total: f64 = self.newest().iter().map(|(_, share)| share).sum();
        self.newest().iter_mut().filter(|_| total > 0.0).for_each(|(_, share)| *share /= total);
    }

    fn admit(&mut self) {
        let Some((voices, fade)) = self.waiting.take() else { return };
        let weight = self.current_weight(1.0);
        let seen = if weight > 1e-12 { &self.current[..] } else { &[] };
        let all = self.leaving.iter().chain(seen).chain(&voices);
        let clips: usize = all.map(|(voice, _)| 1 + usize::from(voice.is_gait())).sum();
        if clips > MOST_CLIPS && !self.leaving.is_empty() {
            self.waiting = Some((voices, fade));
            return;
        }
        let mut leaving = Vec::from_iter(seen.iter().filter(|(_, share)| *share > 0.0).cloned());
        if leaving.is_empty() && !seen.is_empty() {
            leaving.push((Voice::rest(), 1.0));
        }
        self.leaving.extend(leaving.into_iter().map(|(voice, share)| (voice, share * weight)));
        self.current = voices;
        self.ticks_to_fade = fade;
    }

    fn current_weight(&self, left: f64) -> f64 {
        (1.0 - self.leaving.iter().map(|(_, weight)| weight * left).sum::<f64>()).max(0.0)
    }

    /// Runs for one tick, forwards or backwards, and gives the root motion over z and x.
    pub fn tick(
        &mut self,
        facts: &[ClipFacts],
        direction: f64,
        happened: &mut Vec<Happening>,
    ) -> DAffine2 {
        let fades = direction > 0.0 && self.ticks_to_fade > 0;
        let lost = if fades { 1.0 / f64::from(self.ticks_to_fade) } else { 0.0 };
        let half_way = 1.0 - lost / 2.0;
        let current = self.current_weight(half_way);
        let leaving = self.leaving.iter_mut().map(|(voice, weight)| (voice, *weight * half_way));
        let mut mean = [0.0; 3];
        for (voice, weight) in
            leaving.chain(self.current.iter_mut().map(|(it, share)| (it, *share * current)))
        {
            let travel = voice.tick(facts, direction, happened);
            mean = std::array::from_fn(|i| mean[i] + travel[i] * weight);
        }
        if fades {
            self.leaving.iter_mut().for_each(|(_, weight)| *weight *= 1.0 - lost);
            self.ticks_to_fade -= 1;
            if self.ticks_to_fade == 0 {
                self.leaving.clear();
                self.admit();
            }
        }
        DAffine2::from_angle_translation(mean[2], DVec2::new(mean[0], mean[1]))
    }

    /// Each clip in the pose, with its time and weight, oldest first.
    pub fn playing(&self, facts: &[ClipFacts]) -> Vec<(usize, f64, f64)> {
        let current =
            self.current.iter().map(|(voice, share)| (voice, share * self.current_weight(1.0)));
        let voices = self.leaving.iter().map(|(voice, weight)| (voice, *weight)).chain(current);
        let samples = voices.flat_map(|(voice, weight)| {
            let phase = voice.phase_at(facts, voice.position);
            let sample = move |(clip, share): (usize, f64)| {
                (clip, phase * facts[clip].duration, weight * share)
            };
            voice.blend(facts).0.into_iter().map(sample)
        });
        samples.collect()
    }
}
