//! The library's reports on edits, as text and as JSON.

use std::io::{self, Write};

use cavalcade::{LoopReport, RetargetReport};
use serde::Serialize;

use crate::output::plain;
use crate::scene::Source;

/// What matched what, for the clips of one file.
#[derive(Serialize)]
pub struct Retargeted<'a> {
    file: String,
    scale: f64,
    pairs: Vec<(&'a str, &'a str)>,
    left_out: Vec<&'a str>,
    #[serde(skip)]
    report: &'a RetargetReport,
}

impl<'a> Retargeted<'a> {
    pub fn new((source, report): &'a (Source, RetargetReport)) -> Self {
        let (pairs, left_out) = (report.pairs().collect(), report.left_out().collect());
        Self { file: source.to_string(), scale: report.scale(), pairs, left_out, report }
    }

    pub fn write(&self, out: &mut dyn Write, depth: usize) -> io::Result<()> {
        let text = format!("{}: {}", plain(&self.file), self.report);
        text.lines().try_for_each(|line| writeln!(out, "{}{}", "  ".repeat(depth), plain(line)))
    }
}

/// What was found in making a clip a loop.
#[derive(Serialize)]
pub struct Loop<'a> {
    clip: &'a str,
    kept: [f64; 2],
    added_frame: bool,
    drift: f64,
    flattened: f64,
    rise: f64,
    speed: f64,
    in_place: bool,
    turn: f64,
    #[serde(skip)]
    report: &'a LoopReport,
}

impl<'a> Loop<'a> {
    pub fn new((clip, report): &'a (String, LoopReport)) -> Self {
        Self {
            clip,
            kept: [report.kept().start, report.kept().end],
            added_frame: report.added_frame(),
            drift: report.drift().to_degrees(),
            flattened: report.flattened(),
            rise: report.rise(),
            speed: report.travel().speed(),
            in_place: report.travel().is_in_place(),
            turn: report.travel().turn().to_degrees(),
            report,
        }
    }

    pub fn write(&self, out: &mut dyn Write, depth: usize) -> io::Result<()> {
        writeln!(out, "{}{}: {}", "  ".repeat(depth), plain(self.clip), self.report)
    }
}
