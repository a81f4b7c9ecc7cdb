//! The values of each frame: a line of them, unless an editor has wrapped or joined the lines.

use super::cursor::Cursor;
use crate::Result;
use crate::error::{ensure, error};
use crate::import::context::Context;
use crate::import::text::{excerpt, number};

pub(super) struct Rows {
    /// As the header has it.
    frames: usize,
    width: usize,
    read: usize,
    /// Lines have stopped meaning frames.
    flows: bool,
    values: Vec<f64>,
}

impl Rows {
    pub fn new(frames: usize, width: usize) -> Self {
        Self { frames, width, read: 0, flows: false, values: Vec::with_capacity(width) }
    }

    /// How many frames have been read.
    pub fn count(&self) -> usize {
        self.read
    }

    /// The next frame's values, if there is one.
    pub fn next(&mut self, cursor: &mut Cursor, context: &mut Context) -> Result<Option<&[f64]>> {
        let Self { frames, width, read, .. } = *self;
        if read == frames {
            return Ok(None);
        }
        if !self.flows {
            let start = cursor.clone();
            let Some(line) = cursor.row() else { return self.end_early(context).map(|()| None) };
            let count = self.parse_line(line)?;
            if count != width {
                // Only if every value is there can the lines be to blame, and not the values.
                self.flows = Some(start.words_left()) == (frames - read).checked_mul(width);
                ensure!(
                    self.flows,
                    Malformed,
                    "frame {read} has {count} values, but the hierarchy declares {width} channels"
                );
                if read > 0 {
                    let line = cursor.line();
                    context.warn(format_args!("from line {line} on, frames are not one to a line"));
                }
                *cursor = start;
            }
        }
        if self.flows {
            self.values.clear();
            for _ in 0..width {
                self.values.push(cursor.number()?);
            }
        }
        self.read += 1;
        Ok(Some(&self.values))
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
        context.warn(format_args!("the file says Frames: {frames}, but has {read}"));
        Ok(())
    }
}
