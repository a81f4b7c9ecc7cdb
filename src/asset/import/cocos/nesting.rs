//! Putting a file's armatures on each other's bones.

use std::collections::HashMap;
use std::sync::Arc;

use super::source::Source;
use crate::asset::import::context::Context;
use crate::support::error::{error, warning};
use crate::{Armature, Nested, Result};

/// A bone of an outer armature that shows another armature as a display.
struct Seat {
    host: usize,
    bone: usize,
    display: u32,
}

/// An armature that is collecting the armatures nested in it.
struct Host {
    armature: Armature,
    riders: Vec<Nested>,
    /// How many of its attachments are still to be filled.
    vacancies: usize,
    /// Levels of nesting below it.
    depth: usize,
    /// The bones that spawning it will make.
    bones: usize,
}

/// Nests `armatures` as their `sources` say, innermost first, so that each is whole when copied.
pub(super) fn nest(
    armatures: Vec<Armature>,
    sources: &[Source],
    context: &mut Context,
) -> Result<Vec<Armature>> {
    let seats = seats(sources, context);
    let host = |armature: Armature| Host {
        bones: armature.bones().len(),
        armature,
        riders: Vec::new(),
        vacancies: 0,
        depth: 0,
    };
    let mut hosts: Vec<_> = armatures.into_iter().map(host).collect();
    seats.iter().flatten().for_each(|seat| hosts[seat.host].vacancies += 1);

    let mut whole: Vec<_> = (0..hosts.len()).filter(|&index| hosts[index].vacancies == 0).collect();
    while let Some(rider) = whole.pop() {
        let Host { armature, riders, .. } = &mut hosts[rider];
        riders.sort_by_key(|nested| (nested.bone, nested.display));
        riders.drain(..).for_each(|nested| armature.nest(nested));
        if seats[rider].is_empty() {
            continue;
        }
        let Host { ref armature, depth, bones, .. } = hosts[rider];
        context.budget.depth.covers(depth + 1)?;
        let armature = Arc::new(armature.clone());
        for &Seat { host: index, bone, display } in &seats[rider] {
            context.budget.bones.spend(bones)?;
            let host = &mut hosts[index];
            host.riders.push(Nested { bone, display, armature: armature.clone() });
            (host.depth, host.bones) = (host.depth.max(depth + 1), host.bones + bones);
            host.vacancies -= 1;
            whole.extend((host.vacancies == 0).then_some(index));
        }
    }
    match hosts.iter().find(|host| host.vacancies > 0).map(|host| host.armature.name()) {
        None => Ok(hosts.into_iter().map(|host| host.armature).collect()),
        Some(name) => {
            Err(error!(InvalidHierarchy, "the armatures nested in \"{name}\" form a cycle"))
        }
    }
}

/// For each armature, the places where it is attached.
fn seats(sources: &[Source], context: &mut Context) -> Vec<Vec<Seat>> {
    let names = sources.iter().enumerate().rev();
    let indices: HashMap<_, _> =
        names.map(|(index, source)| (source.name.as_str(), index)).collect();
    let mut seats: Vec<_> = sources.iter().map(|_| Vec::new()).collect();
    for (host, source) in sources.iter().enumerate() {
        for (bone, displays) in source.bones.iter().map(|bone| &bone.nested).enumerate() {
            for &(display, ref name) in displays {
                match indices.get(name.as_str()) {
                    Some(&rider) => seats[rider].push(Seat { host, bone, display }),
                    None => context.warn(warning!(
                        Unsupported,
                        "nested armature \"{name}\" is not in this file; load it and mount it"
                    )),
                }
            }
        }
    }
    seats
}
