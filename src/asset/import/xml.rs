//! XML elements and their attributes, in any letter case, with errors that name their line.

use roxmltree::{Document, Node};

use super::text::{excerpt, flag, number};
use crate::support::error::{ensure, error};
use crate::{Error, Result};

/// The parser compares each attribute of an element with every other, and likewise namespaces.
/// No skeleton comes near this many of either.
const MAX_NAMES: usize = 256;

#[derive(Clone, Copy)]
pub(super) struct Element<'a> {
    node: Node<'a, 'a>,
    /// The blank lines before the document, which XML does not allow and editors leave.
    skipped_lines: usize,
}

/// Parses `text` and passes its root to `read`. A DTD is refused, so no entity can expand.
pub(super) fn parse<T>(text: &str, read: impl FnOnce(Element) -> Result<T>) -> Result<T> {
    let attributes = |tag: &str| tag.bytes().filter(|byte| b"\"'".contains(byte)).count() / 2;
    let few = text.split('<').all(|tag| attributes(tag) <= MAX_NAMES)
        && text.matches("xmlns").count() <= MAX_NAMES;
    ensure!(few, LimitExceeded, "an element has over {MAX_NAMES} attributes or namespaces");

    let (blank, text) = text.split_at(text.len() - text.trim_start().len());
    let skipped_lines = blank.matches('\n').count();
    let document = Document::parse(text).map_err(|cause| match cause {
        roxmltree::Error::DtdDetected => {
            error!(Unsupported, "DTDs are not read; remove <!DOCTYPE>")
        }
        roxmltree::Error::UnexpectedEndOfStream | roxmltree::Error::UnclosedRootNode => {
            error!(Malformed, "the XML is truncated")
        }
        _ => {
            error!(Malformed, "bad XML: {cause}").at_line(skipped_lines + cause.pos().row as usize)
        }
    })?;
    read(Element { node: document.root_element(), skipped_lines })
}

impl<'a> Element<'a> {
    pub fn children(self, name: &'static str) -> impl Iterator<Item = Self> {
        let named = move |node: &Node| node.tag_name().name().eq_ignore_ascii_case(name);
        self.node.children().filter(named).map(move |node| Self { node, ..self })
    }

    pub fn child(self, name: &'static str) -> Option<Self> {
        self.children(name).next()
    }

    /// The `item`s in this element's `list`.
    pub fn items(self, list: &'static str, item: &'static str) -> impl Iterator<Item = Self> {
        self.children(list).flat_map(move |list| list.children(item))
    }

    pub fn optional_text(self, name: &str) -> Option<&'a str> {
        let mut attributes = self.node.attributes();
        attributes.find(|other| other.name().eq_ignore_ascii_case(name)).map(|found| found.value())
    }

    pub fn text(self, name: &str) -> Result<&'a str> {
        self.optional_text(name)
            .ok_or_else(|| self.locate_error(error!(Malformed, "\"{name}\" is missing")))
    }

    pub fn number(self, name: &str) -> Result<f64> {
        let text = self.text(name)?;
        number(text.trim()).ok_or_else(|| {
            self.locate_error(error!(
                Malformed,
                "\"{name}\" is \"{}\", not a number like 1.5",
                excerpt(text)
            ))
        })
    }

    pub fn number_or(self, name: &str, default: f64) -> Result<f64> {
        self.optional_text(name).map_or(Ok(default), |_| self.number(name))
    }

    pub fn flag_or(self, name: &str, default: bool) -> Result<bool> {
        let Some(text) = self.optional_text(name) else { return Ok(default) };
        flag(text).ok_or_else(|| {
            self.locate_error(error!(
                Malformed,
                "\"{name}\" is \"{}\", not true or false",
                excerpt(text)
            ))
        })
    }

    /// Names this element, and its line, as the place of `error`.
    pub fn locate_error(self, error: Error) -> Error {
        let line = self.node.document().text_pos_at(self.node.range().start).row as usize;
        let tag = self.node.tag_name().name();
        error.about(format_args!("<{tag}>")).at_line(self.skipped_lines + line)
    }
}
