//! Logging what the crowd refuses, without a line for each of ten thousand figures.

use std::collections::BTreeMap;
use std::fmt::Display;

use bevy::prelude::*;

/// The failures of one run of a system. Each cause is logged once, when this is dropped.
pub(crate) struct Failures {
    action: &'static str,
    /// For each cause, who met it first and how many others did.
    causes: BTreeMap<String, (Entity, usize)>,
}

impl Failures {
    /// `action` completes "the entity cannot…".
    pub fn to(action: &'static str) -> Self {
        Self { action, causes: BTreeMap::new() }
    }

    pub fn note(&mut self, entity: Entity, outcome: Result<(), impl Display>) {
        if let Err(cause) = outcome {
            let known = self.causes.entry(cause.to_string());
            known.and_modify(|(_, others)| *others += 1).or_insert((entity, 0));
        }
    }
}

impl Drop for Failures {
    fn drop(&mut self) {
        let action = self.action;
        for (cause, &(entity, others)) in &self.causes {
            match others {
                0 => error!("entity {entity} cannot {action}: {cause}"),
                _ => error!("entity {entity} and {others} more cannot {action}: {cause}"),
            }
        }
    }
}
