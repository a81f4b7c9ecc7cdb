//! Printing, such that a name from a file is only ever text.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};

use anyhow::Result;
use unicode_width::UnicodeWidthStr;

/// The library's messages name its own settings. These are the command's words for them.
const SETTINGS: [(&str, &str); 16] = [
    ("`Character::from_bytes` loads it", "give the file that it was baked from"),
    ("`Loader::with_bvh_positions`", "--bvh-positions add"),
    ("`Loader::with_outside_files`", "--outside-files"),
    ("`Limits::with_file_bytes`", "--no-limits"),
    ("`Limits::with_bones`", "--no-limits"),
    ("`Limits::with_keys`", "--no-limits"),
    ("`Limits::with_resampled_keys`", "--no-limits"),
    ("`Limits::with_work_per_byte`", "--no-limits"),
    ("`Stage::with_overdraw`", "--no-limits"),
    ("`Stage::with_texture_bytes`", "--no-limits"),
    ("`RootMotion::climbing`", "`climb = true`"),
    ("`Armature::set_feet`", "`feet` in a scene"),
    ("`Gaze::ending_in`", "`head`"),
    ("`Retarget::pair`", "`bone_map` in a scene"),
    (", or give it a velocity with `Armature::set_velocity`", ""),
    ("; `Limits::with_depth` raises that limit", ""),
];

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
    let reword = |message: String, &(setting, flag)| message.replace::<&str>(setting, flag);
    let message = SETTINGS.iter().fold(message.to_string(), reword);
    let _ = writeln!(io::stderr(), "{label}: {}", plain(&message));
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
