//! `ufbx` reads an ASCII file as far as it goes. One that was cut short would lose its hierarchy or
//! its keys in silence.

use crate::Result;
use crate::support::error::ensure;

/// Before this version, each object listed its own children.
const FIRST_WITH_CONNECTIONS: u32 = 6000;

pub(super) fn check_is_whole(text: &str, version: u32) -> Result<()> {
    let mut depth = 0_i64;
    let mut is_in_string = false;
    let mut has_connections = version < FIRST_WITH_CONNECTIONS;
    for line in text.lines() {
        has_connections |= line.trim_start().starts_with("Connections") && line.contains('{');
        for byte in line.bytes() {
            match byte {
                b'"' => is_in_string = !is_in_string,
                _ if is_in_string => {}
                b';' => break,
                b'{' => depth += 1,
                b'}' => depth -= 1,
                _ => {}
            }
        }
    }
    ensure!(depth <= 0, Malformed, "the file is truncated: it ends inside braces");
    ensure!(has_connections, Malformed, "the file is truncated: it has no Connections");
    Ok(())
}
