//! Looking things up by name, with help for a near miss.

use crate::Result;
use crate::support::error::error;

const MAX_SUGGESTED: usize = 3;
const MAX_LISTED: usize = 8;

/// The position of the first of `names` that is `wanted`, where each is a `noun` of `owner`.
pub(crate) fn find<'a>(
    owner: &str,
    noun: &str,
    wanted: &str,
    names: impl Iterator<Item = &'a str> + Clone,
) -> Result<usize> {
    names.clone().position(|name| name == wanted).ok_or_else(|| {
        error!(UnknownName, "{owner} has no {noun} \"{wanted}\"; {}", hint(wanted, names.collect()))
    })
}

fn hint(wanted: &str, names: Vec<&str>) -> String {
    let quoted = |names: &[&str]| Vec::from_iter(names.iter().map(|name| format!("\"{name}\"")));
    let mut near = Vec::from_iter(names.iter().filter_map(|&it| Some((distance(wanted, it)?, it))));
    near.sort_by_key(|&(distance, _)| distance);
    let near: Vec<_> = near.iter().take(MAX_SUGGESTED).map(|&(_, name)| name).collect();
    match names.len() {
        _ if !near.is_empty() => format!("did you mean {}?", quoted(&near).join(" or ")),
        0 => "it has none".into(),
        1..=MAX_LISTED => format!("it has {}", quoted(&names).join(", ")),
        count => {
            let listed = quoted(&names[..MAX_LISTED]).join(", ");
            format!("it has {listed} and {} more", count - MAX_LISTED)
        }
    }
}

/// How far `name` is from `wanted`, if it is near: a typo away, or the same with an affix.
fn distance(wanted: &str, name: &str) -> Option<usize> {
    let (wanted, name) = (wanted.to_lowercase(), name.to_lowercase());
    if !wanted.is_empty() && name.contains(&wanted) {
        return Some(name.len() - wanted.len());
    }
    // Exporters put the rig's name in front: `Armature|Walk`, `mixamorig:Hips`.
    let stem = name.rsplit(['|', ':']).next().unwrap_or(&name);
    let allowed = (wanted.len() / 3).clamp(1, 4);
    (stem.len().abs_diff(wanted.len()) <= allowed)
        .then(|| strsim::osa_distance(&wanted, stem))
        .filter(|&edits| edits <= allowed)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn message(wanted: &str, names: &[&str]) -> String {
        find("horse", "clip", wanted, names.iter().copied()).unwrap_err().to_string()
    }

    #[test]
    fn a_miss_suggests_the_near_names_or_lists_what_there_is() {
        let clips = ["Rig|Idle", "Rig|Gallop"];
        assert!(message("gallop", &clips).ends_with(r#"did you mean "Rig|Gallop"?"#));
        assert!(message("Galolp", &clips).ends_with(r#"did you mean "Rig|Gallop"?"#));
        assert!(message("swim", &clips).ends_with(r#"it has "Rig|Idle", "Rig|Gallop""#));
        assert_eq!(message("swim", &[]), r#"horse has no clip "swim"; it has none"#);
    }

    #[test]
    fn control_characters_are_escaped() {
        let error = find("\u{1b}[2J\u{202e}", "clip", "a", [].into_iter()).unwrap_err();
        assert!(error.to_string().starts_with(r"\u{1b}[2J\u{202e} has"));
    }
}
