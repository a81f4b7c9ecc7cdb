//! Printing, such that a name from a file is only ever text.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};

use anyhow::Result;

fn is_printable(c: char) -> bool {
    matches!(c, '"' | '\'' | '\\') || c.escape_debug().len() == 1
}

/// `text` with whatever could drive a terminal spelled out.
pub fn plain(text: &str) -> String {
    let show = |c: char| if is_printable(c) { c.into() } else { c.escape_debug().to_string() };
    text.chars().map(show).collect()
}

/// A line on standard error, which may be closed.
pub fn report(label: &str, message: impl Display) {
    let _ = writeln!(io::stderr(), "{label}: {}", plain(&message.to_string()));
}

/// Gives `write` standard output.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    write(&mut out)?;
    Ok(out.flush()?)
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    let json = serde_json::to_string(value)?;
    // JSON requires only the ASCII controls to be escaped.
    print(|out| {
        for c in json.chars() {
            if is_printable(c) {
                write!(out, "{c}")?;
            } else {
                c.encode_utf16(&mut [0; 2])
                    .iter()
                    .try_for_each(|unit| write!(out, "\\u{unit:04x}"))?;
            }
        }
        writeln!(out)
    })
}

/// Indented rows, in columns. The first column is aligned left, and the rest right.
pub fn table(out: &mut dyn Write, rows: impl Iterator<Item = Vec<String>>) -> io::Result<()> {
    let rows: Vec<Vec<_>> = rows.map(|row| row.iter().map(|cell| plain(cell)).collect()).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count().min(60)).max();
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).filter_map(width).collect();
    for row in &rows {
        write!(out, "  {:<1$}", row[0], widths[0])?;
        row.iter()
            .zip(&widths)
            .skip(1)
            .try_for_each(|(cell, width)| write!(out, "  {cell:>width$}"))?;
        writeln!(out)?;
    }
    Ok(())
}
