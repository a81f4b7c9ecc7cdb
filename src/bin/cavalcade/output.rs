//! Printing, such that a name from a file is only ever text.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};

use anyhow::Result;
use cavalcade::Remedy;
use unicode_width::UnicodeWidthStr;

/// The flag or the scene key for a remedy, if the command has one.
pub fn advice(remedy: Remedy) -> Option<&'static str> {
    use Remedy::*;
    Some(match remedy {
        RaiseByteLimit
        | RaiseBoneLimit
        | RaiseKeyLimit
        | RaiseResampledKeyLimit
        | RaiseWorkLimit
        | RaiseOverdrawLimit
        | RaiseTextureLimit => "--no-limits raises that limit",
        AllowOutsideFiles => "move it in, or use --outside-files",
        AddBvhPositions => "if they add to it, use --bvh-positions add",
        LoadAsCharacter => "give the file that it was baked from",
        Retarget => "use --retarget, or `retarget` in a scene, to fit clips to another rig",
        PairBones => "pair their bones with `bone_map` in a scene",
        AttachLimbs => "bake it from a scene that has `plant_feet = true`",
        NameFeet => "name its ankles with `feet` in a scene",
        NameHead => "name one with `head`",
        MakeLoop => "make it one with `make_loop = true`",
        MakeGait => "bake a scene that has them as its `gait`",
        CloseLoop => "to loop it all the same, use `cut` and `close_loop` in place of `make_loop`",
        _ => return None,
    })
}

/// An error with its chain of contexts, and its remedy worded for the command.
pub fn describe(error: &anyhow::Error) -> String {
    let causes = error.chain().map(|cause| match cause.downcast_ref::<cavalcade::Error>() {
        Some(cause) => cause.to_string_with(advice),
        None => cause.to_string(),
    });
    Vec::from_iter(causes).join(": ")
}

/// Anything but a control code, a control of direction, or a separator of lines.
fn is_printable(c: char) -> bool {
    let rearranges = matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{206f}');
    !c.is_control() && !rearranges
}

/// `text` with whatever could drive a terminal spelled out.
pub fn plain(text: &str) -> String {
    let show = |c: char| if is_printable(c) { c.into() } else { c.escape_default().to_string() };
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
    let width = |column: usize| rows.iter().map(|row| row[column].width().min(60)).max();
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).filter_map(width).collect();
    for row in &rows {
        let padding =
            |column: usize| " ".repeat(widths[column].saturating_sub(row[column].width()));
        write!(out, "  {}{}", row[0], padding(0))?;
        for (column, cell) in row.iter().enumerate().skip(1) {
            write!(out, "  {}{cell}", padding(column))?;
        }
        writeln!(out)?;
    }
    Ok(())
}
