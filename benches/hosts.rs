//! A street of 10,000 driven from other languages, against Rust, in short alternating turns.
//!
//! Each argument is the command of another host, such as each binding's `benches/street`.
//! A host is given a baked character, a saved crowd and
//! the name of the head. For each number that it reads, it runs so many frames, and prints the
//! seconds that they took, the height of its last matrix, the crowd's checksum and its count of events.
//! Those must agree with Rust's.

#[allow(dead_code, unused_imports, reason = "the other benchmarks use the rest")]
mod workloads;

use std::error::Error;
use std::io::{BufRead, BufReader, Lines, Write, stdin};
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::time::Instant;
use std::{env, fs};

use cavalcade::{Affine, Character, Crowd, Evaluator, Override, Transform, View};
use workloads::{Cast, Kind, Stage, quartiles};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const FRAMES_A_TURN: usize = 10;
/// Where a process's memory happens to lie changes its speed, so each host is started many times.
const STARTS: usize = 15;
const TURNS_A_START: usize = 15;

fn main() -> Result<()> {
    let arguments = Vec::from_iter(env::args().skip(1));
    if let [flag, baked, saved, head] = arguments.as_slice()
        && flag == "--host"
    {
        return host(&fs::read(baked)?, &fs::read(saved)?, head);
    }
    let others = Vec::from_iter(arguments.iter().filter(|it| !it.starts_with('-')));
    // `cargo test` only checks that they agree.
    let is_timed = arguments.iter().any(|it| it == "--bench");
    let (starts, turns) = if is_timed { (STARTS, TURNS_A_START) } else { (1, 1) };

    let Stage { crowd, body, .. } = Stage::new(&Cast::load()?, Kind::Street, 10_000)?;
    let folder = tempfile::tempdir()?;
    let [baked, saved] = ["body.baked", "street.crowd"].map(|name| folder.path().join(name));
    fs::write(&baked, body.character.to_bytes())?;
    fs::write(&saved, crowd.to_bytes())?;
    let head = body.character.bones()[body.head.index()].name();

    let mut commands = vec![Command::new(env::current_exe()?)];
    commands[0].arg("--host");
    for other in &others {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("{other} \"$@\""), "sh"]);
        commands.push(shell);
    }
    for command in &mut commands {
        command.args([&baked, &saved]).arg(head).stdin(Stdio::piped()).stdout(Stdio::piped());
    }

    let mut rounds = Vec::new();
    for _ in 0..starts {
        let mut hosts = commands.iter_mut().map(Host::start).collect::<Result<Vec<_>>>()?;
        // The first turn waits for them to start, and grows their buffers.
        round(&mut hosts)?;
        for _ in 0..turns {
            rounds.push(round(&mut hosts)?);
        }
    }
    let rust = quartiles(rounds.iter().map(|times| times[0]).collect())[1];
    println!("Rust: {:.2} ms a frame", 1e3 * rust / FRAMES_A_TURN as f64);
    for (place, other) in (1..).zip(others) {
        let [low, ratio, high] = quartiles(rounds.iter().map(|it| it[place] / it[0]).collect());
        println!("{other}: {ratio:.3} times as long ({low:.3} to {high:.3})");
    }
    Ok(())
}

/// The seconds of each host's turn.
fn round(hosts: &mut [Host]) -> Result<Vec<f64>> {
    let turns = hosts.iter_mut().map(Host::turn).collect::<Result<Vec<_>>>()?;
    // Poses agree only to rounding, if a host was built for fewer instruction sets.
    let agrees =
        |it: &Turn| it.state == turns[0].state && (it.height - turns[0].height).abs() < 1e-5;
    assert!(turns.iter().all(agrees), "they differ: {turns:?}");
    Ok(turns.iter().map(|turn| turn.seconds).collect())
}

#[derive(Debug)]
struct Turn {
    seconds: f64,
    height: f64,
    state: String,
}

/// Its process ends when this is dropped, which closes its input.
struct Host {
    input: ChildStdin,
    output: Lines<BufReader<ChildStdout>>,
}

impl Host {
    fn start(command: &mut Command) -> Result<Self> {
        let child = command.spawn()?;
        let (input, output) = child.stdin.zip(child.stdout).ok_or("a host has no pipes")?;
        Ok(Self { input, output: BufReader::new(output).lines() })
    }

    fn turn(&mut self) -> Result<Turn> {
        writeln!(self.input, "{FRAMES_A_TURN}")?;
        let line = self.output.next().ok_or("a host has stopped")??;
        let [seconds, height, state] = Vec::from_iter(line.splitn(3, ' '))[..] else {
            return Err(format!("a host gave {line:?}").into());
        };
        Ok(Turn { seconds: seconds.parse()?, height: height.parse()?, state: state.into() })
    }
}

/// Rust's side. Its numbers are ones that every language works out alike.
fn host(baked: &[u8], saved: &[u8], head: &str) -> Result<()> {
    let body = Character::from_bytes(baked)?;
    let (head, palette_len) = (body.bone(head)?, body.palette_len());
    let (mut crowd, mut evaluator) = (Crowd::from_bytes(saved, &[body])?, Evaluator::new());
    let people = Vec::from_iter(crowd.instances());
    let glancers = Vec::from_iter(people.iter().copied().step_by(3));
    let mut places = vec![Affine::IDENTITY; people.len()];
    let mut paces = vec![0.0; people.len()];
    let mut glances = vec![Override::offset(Transform::IDENTITY); glancers.len()];
    let mut palettes = vec![[[0.0_f32; 4]; 3]; people.len() * palette_len];

    let (mut tick, mut events) = (0, 0);
    for line in stdin().lines() {
        let (frames, start) = (line?.parse()?, Instant::now());
        for _ in 0..frames {
            tick += 1;
            for (number, (place, pace)) in places.iter_mut().zip(&mut paces).enumerate() {
                *place = Affine::from_translation([number as f32, 0.0, tick as f32 / 64.0]);
                *pace = 0.3 + ((number * 37 + tick) % 400) as f64 / 100.0;
            }
            let turn = [0.0, (tick % 64) as f32 / 256.0, 0.0, 1.0];
            glances.fill(Override::offset(Transform::IDENTITY.with_rotation(turn)));

            crowd.set_placement_bulk(&people, &places)?;
            crowd.set_pace_bulk(&people, &paces, 0.2)?;
            crowd.set_override_bulk(&glancers, head, &glances)?;
            crowd.advance(1.0 / 60.0)?;
            events += crowd.events().count();
            evaluator.plan(&crowd, View::all())?.write_palettes(&mut palettes)?;
        }
        let seconds = start.elapsed().as_secs_f64();
        let last_height = palettes[palettes.len() - 1][1][3];
        println!("{seconds} {last_height} {} {events}", crowd.checksum());
    }
    Ok(())
}
