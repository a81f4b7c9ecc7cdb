//! The values of each frame: a line of them, unless an editor has wrapped or joined the lines.

use super::cursor::Cursor;
use crate::Result;
use crate::asset::import::context::Context;
use crate::asset::import::text::{excerpt, number};
use crate::support::cancel;
use crate::support::error::{ensure, error, warning};

pub(super) struct Rows {
    /// As the header has it.
    frames: usize,
    width: usize,
    read: usize,
    /// Lines have stopped meaning frames.
    is_free_form: bool,
    values: Vec<f64>,
}

impl Rows {
    /// `None` if there are no frames.
    pub fn new(cursor: &Cursor, frames: usize, width: usize) -> Option<Self> {
        let mut rows =
            Self { frames, width, read: 0, is_free_form: false, values: Vec::with_capacity(width) };
        (width > 0 && (frames > 0 || rows.spare_row(&mut cursor.clone()))).then_some(rows)
    }

    /// How many frames there can be, whatever the header says.
    pub fn capacity(&self, cursor: &Cursor) -> usize {
        // A value and its space take two bytes.
        self.frames.max(cursor.rows_left()).min(cursor.bytes_left() / (2 * self.width))
    }

    /// How many frames have been read.
    pub fn count(&self) -> usize {
        self.read
    }

    /// The next frame's values, if there is one.
    pub fn next(&mut self, cursor: &mut Cursor, context: &mut Context) -> Result<Option<&[f64]>> {
        let Self { frames, width, read, .. } = *self;
        cancel::checkpoint()?;
        if read >= frames {
            if self.spare_row(cursor) {
                self.read += 1;
                return Ok(Some(&self.values));
            }
            self.warn_of_wrong_count(context);
            return Ok(None);
        }
        if !self.is_free_form {
            let start = cursor.clone();
            let Some(line) = cursor.row() else { return self.end_early(context).map(|()| None) };
            let count = self.parse_line(line)?;
            if count != width {
                // Only if every value is there can the lines be to blame, and not the values.
                self.is_free_form = Some(start.words_left()) == (frames - read).checked_mul(width);
                ensure!(
                    self.is_free_form,
                    Malformed,
                    "frame {read} has {count} values, but the hierarchy declares {width} channels"
                );
                if read > 0 {
                    let line = cursor.line();
                    context.warn(warning!(
                        Ambiguous,
                        "from line {line} on, frames are not one to a line"
                    ));
                }
                *cursor = start;
            }
        }
        if self.is_free_form {
            self.values.clear();
            for _ in 0..width {
                self.values.push(cursor.number()?);
            }
        }
        self.read += 1;
        Ok(Some(&self.values))
    }

    /// Reads the next line if it is a whole frame. A header can be older than the rows below it.
    fn spare_row(&mut self, cursor: &mut Cursor) -> bool {
        let mut ahead = cursor.clone();
        let is_frame = ahead.row().is_some_and(|line| self.parse_line(line) == Ok(self.width));
        if is_frame {
            *cursor = ahead;
        }
        is_frame
    }

    fn warn_of_wrong_count(&self, context: &mut Context) {
        let Self { frames, read, .. } = *self;
        if read != frames {
            context.warn(warning!(Malformed, "the file says Frames: {frames}, but has {read}"));
        }
    }

    /// Returns how many values the line has.
    fn parse_line(&mut self, line: &str) -> Result<usize> {
        let frame = self.read;
        self.values.clear();
        let mut words = line.split_ascii_whitespace();
        for word in words.by_ref().take(self.width) {
            self.values.push(number(word).ok_or_else(|| {
                error!(Malformed, "frame {frame} has \"{}\", not a number like 1.5", excerpt(word))
            })?);
        }
        Ok(self.values.len() + words.count())
    }

    /// Some exporters count one frame too many. A file that lacks more has been cut short.
    fn end_early(&self, context: &mut Context) -> Result<()> {
        let Self { frames, read, .. } = *self;
        ensure!(
            read > 0 && read + 1 == frames,
            Malformed,
            "the file is truncated: it has {read} of its {frames} frames"
        );
        self.warn_of_wrong_count(context);
        Ok(())
    }
}
