use serde::Deserialize;

use crate::Result;
use crate::error::error;

/// Parses JSON. `serde_json` bounds its own recursion.
pub(super) fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T> {
    serde_json::from_str(text).map_err(|cause| {
        let (line, column, message) = (cause.line(), cause.column(), cause.to_string());
        let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
        let problem = if cause.is_eof() { "the JSON is truncated" } else { "bad JSON" };
        error!(Malformed, "{problem} at column {column}: {message}").at_line(line)
    })
}
