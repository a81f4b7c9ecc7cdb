//! Words and lines, however they are spaced.

use crate::asset::import::text::{excerpt, number, whole};
use crate::support::error::error;
use crate::{Error, Result};

#[derive(Clone)]
pub(super) struct Cursor<'a> {
    rest: &'a str,
    line: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text, line: 1 }
    }

    /// The line of what was last read or refused.
    pub fn line(&self) -> usize {
        self.line
    }

    pub fn bytes_left(&self) -> usize {
        self.rest.len()
    }

    /// How many lines that are not blank are left.
    pub fn rows_left(&self) -> usize {
        self.rest.lines().filter(|line| !line.trim_start().is_empty()).count()
    }

    pub fn words_left(&self) -> usize {
        self.rest.split_ascii_whitespace().count()
    }

    /// Reads `keyword`, in any letter case, if it comes next.
    pub fn accept(&mut self, keyword: &str) -> bool {
        self.skip_space();
        let found = self.rest.split_at_checked(keyword.len());
        let found = found.filter(|(start, _)| start.eq_ignore_ascii_case(keyword));
        found.inspect(|&(_, rest)| self.rest = rest).is_some()
    }

    pub fn expect(&mut self, keyword: &str) -> Result<()> {
        if self.accept(keyword) { Ok(()) } else { Err(self.unexpected(keyword)) }
    }

    /// Reads a word, if `parse` makes of it the `wanted` thing.
    pub fn word<T>(&mut self, wanted: &str, parse: impl FnOnce(&str) -> Option<T>) -> Result<T> {
        self.skip_space();
        let value = parse(self.next_word()).ok_or_else(|| self.unexpected(wanted))?;
        self.rest = &self.rest[self.next_word().len()..];
        Ok(value)
    }

    pub fn number(&mut self) -> Result<f64> {
        self.word("a number like 1.5", number)
    }

    pub fn count(&mut self) -> Result<usize> {
        self.word("a count", |word| whole(number(word)?))
    }

    /// Reads to the end of the line or an opening brace, since names may have spaces.
    pub fn name(&mut self) -> &'a str {
        self.take(self.rest.find(['\n', '{'])).trim()
    }

    /// Reads the next line that is not blank, or what is left of this one.
    pub fn row(&mut self) -> Option<&'a str> {
        self.skip_space();
        Some(self.take(self.rest.find('\n'))).filter(|row| !row.is_empty())
    }

    pub fn unexpected(&self, wanted: &str) -> Error {
        match self.rest.split_whitespace().next() {
            None => error!(Malformed, "the file is truncated: {wanted} should come next"),
            Some(word) => error!(Malformed, "expected {wanted}, but found \"{}\"", excerpt(word)),
        }
    }

    fn next_word(&self) -> &'a str {
        let ends_word = |c: char| c.is_whitespace() || c == '}';
        self.rest.split(ends_word).next().unwrap_or_default()
    }

    fn skip_space(&mut self) {
        let space = self.take(self.rest.find(|c: char| !c.is_whitespace()));
        self.line += space.matches('\n').count();
    }

    fn take(&mut self, until: Option<usize>) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(until.unwrap_or(self.rest.len()));
        taken
    }
}
