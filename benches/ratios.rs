//! Each workload against the one that it is judged by, in short alternating turns.
//!
//! On a shared machine, speed drifts by more between two criterion benchmarks than most of these
//! pairs differ. Arguments choose the pairs whose line has one of them in it.

mod workloads;

use std::time::{Duration, Instant};

use workloads::{COMPARISONS, Cast, Workload, quartiles};

const ROUNDS: usize = 21;
const TURN: Duration = Duration::from_millis(40);

/// The median nanoseconds an element, over the frames of one turn.
fn turn(workload: &mut Workload) -> f64 {
    let (started, mut times) = (Instant::now(), Vec::new());
    while times.len() < 3 || started.elapsed() < TURN {
        times.push(workload.time(1).as_secs_f64() * 1e9 / workload.elements as f64);
    }
    quartiles(times)[1]
}

fn main() {
    let wanted = Vec::from_iter(std::env::args().skip(1).filter(|it| !it.starts_with('-')));
    let cast = Cast::load().unwrap();
    println!("{:52} {:>15}   ratio (quartiles)", "", "ns an element");
    for pair in COMPARISONS {
        let name = format!("{} over {}", pair[0], pair[1]);
        if !wanted.is_empty() && !wanted.iter().any(|it| name.contains(it)) {
            continue;
        }
        let mut sides = pair.map(|case| (case.pool(), Workload::new(&cast, case).unwrap()));
        let round = |_| sides.each_mut().map(|(pool, workload)| pool.install(|| turn(workload)));
        let rounds = Vec::from_iter((0..ROUNDS).map(round));
        let [first, second] =
            [0, 1].map(|side| quartiles(rounds.iter().map(|it| it[side]).collect())[1]);
        let [low, ratio, high] = quartiles(rounds.iter().map(|[a, b]| a / b).collect());
        println!("{name:52} {first:7.2} {second:7.2}   {ratio:.3} ({low:.3} to {high:.3})");
    }
}
