//! Logging what the crowd refuses, without a line for each of ten thousand figures, or for each frame.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use bevy::prelude::*;

/// A system forgets what it has logged after this many causes.
const MAX_LOGGED: usize = 1024;

/// The causes that one system has logged.
pub(crate) type Logged = BTreeSet<String>;

/// The failures of one run of a system. Each cause is logged once, when this is dropped.
pub(crate) struct Failures<'a> {
    action: &'static str,
    /// For each cause, who met it first and how many others did.
    causes: BTreeMap<String, (Entity, usize)>,
    logged: Option<&'a mut Logged>,
}

impl<'a> Failures<'a> {
    /// `action` completes "the entity cannot…".
    pub fn to(action: &'static str) -> Self {
        Self { action, causes: BTreeMap::new(), logged: None }
    }

    /// For a component that may change in every frame, and fail in the same way each time.
    pub fn unless_in(mut self, logged: &'a mut Logged) -> Self {
        if logged.len() > MAX_LOGGED {
            logged.clear();
        }
        self.logged = Some(logged);
        self
    }

    pub fn note(&mut self, entity: Entity, outcome: Result<(), impl Display>) {
        if let Err(cause) = outcome {
            let known = self.causes.entry(cause.to_string());
            known.and_modify(|(_, others)| *others += 1).or_insert((entity, 0));
        }
    }
}

impl Drop for Failures<'_> {
    fn drop(&mut self) {
        let action = self.action;
        for (cause, &(entity, others)) in &self.causes {
            match others {
                _ if self.logged.as_mut().is_some_and(|it| !it.insert(cause.clone())) => {}
                0 => error!("entity {entity} cannot {action}: {cause}"),
                _ => error!("entity {entity} and {others} more cannot {action}: {cause}"),
            }
        }
    }
}
