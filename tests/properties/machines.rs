//! Random state machines, against a host that polls events and fades by itself in tiny steps.

use cavalcade::*;
use fastrand::Rng;

use crate::checks::crowds_are_alike;
use crate::goals::creature;

/// Every marker, end and fade below falls on a whole number of these.
const TICK: f64 = 0.05;

#[derive(Clone, Copy, PartialEq)]
enum When {
    End,
    Marker,
    Trigger,
    Above,
}

struct Rule {
    when: When,
    from: Option<usize>,
    to: usize,
    fade: f64,
}

/// What a host would do without a machine.
struct Polled<'a> {
    crowd: Crowd,
    layer: LayerId,
    plays: &'a [Play<'a>],
    rules: &'a [Rule],
    state: usize,
    is_triggered: bool,
    number: f32,
}

impl Polled<'_> {
    fn tick(&mut self) -> Result<()> {
        self.fire(&[])?;
        let before = self.crowd.plays(self.layer)?.next().and_then(|it| it.0.get_start()).unwrap();
        let after = before + TICK * self.plays[self.state].get_speed();
        self.crowd.advance(TICK)?;
        let reaches = |time: f64| before < time - 1e-6 && after > time - 1e-6;
        let reached =
            [(1.0, When::End), (0.7, When::Marker)].into_iter().filter(|it| reaches(it.0));
        self.fire(&Vec::from_iter(reached.map(|it| it.1)))
    }

    fn fire(&mut self, mut reached: &[When]) -> Result<()> {
        loop {
            let is_true = |it: &&Rule| match it.when {
                When::Trigger => self.is_triggered,
                _ if it.from.is_none() && it.to == self.state => false,
                When::Above => self.number > 0.5,
                when => reached.contains(&when),
            };
            let mut exits =
                self.rules.iter().filter(|it| it.from.is_none_or(|it| it == self.state));
            let Some(rule) = exits.find(is_true) else { return Ok(()) };
            self.is_triggered &= rule.when != When::Trigger;
            if rule.from.is_some() || rule.to != self.state {
                self.crowd.fade_to(self.layer, self.plays[rule.to], rule.fade)?;
                (self.state, reached) = (rule.to, &[]);
            }
        }
    }
}

pub fn a_machine_does_what_a_polling_host_would(seed: u64) -> Result<()> {
    let random = &mut Rng::with_seed(seed);
    let character = creature(random).character;
    let clips = [character.clip("one")?, character.clip("other")?];
    let plays = Vec::from_iter((0..random.usize(1..5)).map(|_| {
        let play = Play::new(clips[random.usize(..2)]).speed([1.0, 2.0][random.usize(..2)]);
        if random.bool() { play.looping() } else { play }
    }));
    let rules = Vec::from_iter((0..random.usize(1..7)).map(|_| Rule {
        when: [When::End, When::Marker, When::Trigger, When::Above][random.usize(..4)],
        from: (random.usize(..4) > 0).then(|| random.usize(..plays.len())),
        to: random.usize(..plays.len()),
        fade: [0.0, 0.2, 0.3][random.usize(..3)],
    }));
    let transitions = rules.iter().map(|rule| {
        let transition = match rule.when {
            When::End => Transition::at_end(),
            When::Marker => Transition::at_marker("marker"),
            When::Trigger => Transition::on_trigger("trigger"),
            When::Above => Transition::above("number", 0.5),
        };
        rule.from
            .iter()
            .map(usize::to_string)
            .fold(transition, Transition::from)
            .to(rule.to.to_string())
            .fade(rule.fade)
    });
    let states =
        plays.iter().enumerate().map(|(number, &play)| State::new(number.to_string(), play));
    let machine = match StateMachine::new(&character, states, transitions) {
        Err(error) if error.to_string().contains("no time") => return Ok(()),
        machine => machine?,
    };

    let mut crowd = Crowd::new();
    let layer = crowd.spawn(&character, Affine::IDENTITY)?.layer(random.u8(..2));
    crowd.set_follows_root_motion(layer.instance(), true)?;
    if layer.number() > 0 {
        crowd.set_layer(layer, Layer::overriding())?;
    }
    let mut host = Polled {
        crowd: crowd.clone(),
        layer,
        plays: &plays,
        rules: &rules,
        state: 0,
        is_triggered: false,
        number: 0.0,
    };
    host.crowd.play(layer, plays[0])?;
    crowd.play_machine(layer, &machine, 0.0)?;
    let has = |when| rules.iter().any(|it| it.when == when);
    for _ in 0..12 {
        if has(When::Trigger) && random.bool() {
            crowd.trigger(layer, "trigger")?;
            host.is_triggered = true;
        }
        if has(When::Above) {
            host.number = random.f32() * 0.7;
            crowd.set_parameter(layer, "number", host.number)?;
        }
        let (ticks, mut loaded) = (
            random.usize(1..60),
            Crowd::from_bytes(&crowd.to_bytes(), std::slice::from_ref(&character))?,
        );
        (0..ticks).try_for_each(|_| host.tick())?;
        crowd.advance(ticks as f64 * TICK)?;
        loaded.advance(ticks as f64 * TICK)?;
        crowds_are_alike(&crowd, &loaded, true);

        assert_eq!(crowd.state(layer)?, Some(host.state));
        let [got, want] = [&crowd, &host.crowd].map(|it| {
            let shown = it.playing(layer).unwrap().filter(|it| it.weight() > 1e-6);
            // A loop that is at its seam may be on either side of it.
            let numbers = shown
                .flat_map(|it| [it.clip().index() as f64, (it.time() + 1e-4).fract(), it.weight()]);
            Vec::from_iter(numbers.chain([it.placement_f64(layer.instance()).unwrap()[11] / 100.0]))
        });
        let is_close = got.iter().zip(&want).all(|(a, b)| (a - b).abs() < 1e-5);
        assert!(got.len() == want.len() && is_close, "{got:?} is not {want:?}");
    }
    Ok(())
}
