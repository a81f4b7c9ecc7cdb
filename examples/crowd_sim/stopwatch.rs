//! Timing the stages of a tick.

use std::time::{Duration, Instant};

#[derive(Default)]
pub struct Stopwatch {
    /// In the order that they first ran.
    stages: Vec<(&'static str, Duration)>,
}

impl Stopwatch {
    pub fn time<T>(&mut self, stage: &'static str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        let spent = start.elapsed();
        match self.stages.iter_mut().find(|(name, _)| *name == stage) {
            Some((_, total)) => *total += spent,
            None => self.stages.push((stage, spent)),
        }
        result
    }

    pub fn report(&self, ticks: u32) {
        let all: Duration = self.stages.iter().map(|&(_, total)| total).sum();
        println!("\n{:16}{:>10}{:>7}", "stage", "ms a tick", "share");
        for &(stage, total) in self.stages.iter().chain([&("all", all)]) {
            let milliseconds = total.as_secs_f64() * 1e3 / f64::from(ticks);
            println!("{stage:16}{milliseconds:10.3}{:6.0}%", 100.0 * total.div_duration_f64(all));
        }
    }
}
