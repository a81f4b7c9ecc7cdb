//! The colours that instances have in pictures. They are no part of the library's crowd.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use cavalcade::Instance;
use pyo3::prelude::*;

use super::{Crowd, Object, State};
use crate::arrays::ArrayLike;
use crate::error::{Result, invalid, unknown_name};
use crate::instances::Instances;

/// By an instance's index, its handle and its colour. A later instance there has another handle.
type Column = Vec<Option<(u64, [f32; 4])>>;

/// A column for each mesh that has been named, and under `None` one for all other meshes.
pub type Columns = BTreeMap<Option<String>, Column>;

/// Copies of a crowd share their colours until one is changed.
#[derive(Clone, Default)]
pub struct Colors(pub Arc<Columns>);

impl Colors {
    pub fn is_unused(&self) -> bool {
        self.0.is_empty()
    }

    pub fn of(&self, instance: Instance, mesh: &str) -> [f32; 4] {
        let columns =
            self.0.iter().rev().filter(|(name, _)| name.as_deref().is_none_or(|it| it == mesh));
        let mut entries = columns.filter_map(|(_, column)| *column.get(instance.index())?);
        entries.find(|entry| entry.0 == instance.to_bits()).map_or([0.0; 4], |entry| entry.1)
    }

    fn set(&mut self, instances: &[Instance], colors: &[[f32; 4]], mesh: Option<String>) {
        let columns = Arc::make_mut(&mut self.0);
        for column in columns.values_mut().filter(|_| mesh.is_none()) {
            for instance in instances {
                column.get_mut(instance.index()).map(Option::take);
            }
        }
        let column = columns.entry(mesh).or_default();
        for (instance, &color) in instances.iter().zip(colors) {
            column.resize(column.len().max(instance.index() + 1), None);
            column[instance.index()] = Some((instance.to_bits(), color));
        }
    }
}

#[pymethods]
impl Crowd {
    /// Colour instances in the pictures of `draw` and `write_gif`.
    ///
    /// Colours are kept by `copy` and by pickling, but are not in `to_bytes` or the checksum.
    ///
    /// Args:
    ///     instances: The instances to colour. Their riders keep their own colours.
    ///     colors: sRGB numbers from 0 to 1, of shape (n, 3), or (n, 4) as a Matplotlib colour map
    ///         gives them. The fourth is how much of the mesh's own colour is replaced, and is 1 by
    ///         default. None gives the meshes their own colours again.
    ///     mesh: The name of the one mesh to colour, such as "Shirt". By default all are coloured,
    ///         in place of any colours that single meshes had.
    #[pyo3(signature = (instances, colors, *, mesh=None))]
    fn set_color(
        &self,
        instances: &Object<'_>,
        colors: Option<ArrayLike<'_>>,
        mesh: Option<String>,
    ) -> Result<()> {
        self.with(instances.py(), |State { crowd, colors: all_colors, .. }| {
            let all = Instances::within(crowd, "instances", instances)?;
            let colors = match colors {
                None => vec![[0.0; 4]; all.items.len()],
                Some(given) if given.shape("colors", 0)?.last() == Some(&4) => {
                    given.vectors("colors", &all.shape)?
                }
                Some(given) => {
                    let opaque = |[red, green, blue]: [f32; 3]| [red, green, blue, 1.0];
                    given.vectors("colors", &all.shape)?.into_iter().map(opaque).collect()
                }
            };
            if let Some(number) = colors.as_flattened().iter().find(|it| !(0.0..=1.0).contains(*it))
            {
                return Err(invalid(format!("colors must be from 0 to 1, but one has {number}")));
            }
            mesh.iter().try_for_each(|mesh| check_mesh(crowd, &all.items, mesh))?;
            all_colors.set(&all.items, &colors, mesh);
            Ok(())
        })
    }

    fn __setstate__(&self, py: Python<'_>, colors: Columns) -> Result<()> {
        self.with(py, |state| {
            state.colors = Colors(colors.into());
            Ok(())
        })
    }
}

fn check_mesh(crowd: &cavalcade::Crowd, instances: &[Instance], mesh: &str) -> Result<()> {
    let mut seen = HashSet::new();
    for &instance in instances {
        let character = crowd.character(instance)?;
        let names = character.meshes().iter().map(|it| it.name());
        if seen.insert(character.fingerprint()) && !names.clone().any(|it| it == mesh) {
            let (owner, names) = (character.name(), Vec::from_iter(names));
            return Err(unknown_name(format!(
                "mesh is {mesh:?}, but {owner:?} has only {names:?}"
            )));
        }
    }
    Ok(())
}
