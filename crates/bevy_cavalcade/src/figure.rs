//! The components that make an entity a figure.

use bevy::prelude::*;
use cavalcade::Instance;

use crate::CharacterAsset;
use crate::members::start_again;

/// An animated character in the crowd, placed by the entity's `Transform`.
///
/// Once the asset has loaded, the entity gets a [`FigureInstance`], and a child with a
/// [`FigurePart`](crate::FigurePart) for each mesh. The figure keeps its state, and gets new parts,
/// when its asset is reloaded or it is enabled after being `Disabled`. If you replace this
/// component, the figure starts again from its other components.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cavalcade::{Figure, Plays};
/// fn spawn(mut commands: Commands, assets: Res<AssetServer>) {
///     commands.spawn((
///         Figure(assets.load("horse.glb")),
///         Plays::clip("Idle").looping(),
///         Transform::from_xyz(2.0, 0.0, 0.0),
///     ));
/// }
/// # App::new().add_systems(Startup, spawn);
/// ```
#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[component(immutable, on_insert = start_again, on_remove = start_again)]
#[reflect(Component, Clone, Debug, PartialEq)]
#[require(Transform, Visibility)]
pub struct Figure(pub Handle<CharacterAsset>);

/// A [`Figure`]'s instance in the [`FigureCrowd`](crate::FigureCrowd).
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cavalcade::{FigureCrowd, FigureInstance};
/// fn find_heads(crowd: Res<FigureCrowd>, figures: Query<&FigureInstance>) -> Result {
///     for figure in &figures {
///         let head = crowd.character(figure.get())?.bone("Head")?;
///         info!("{:?}", crowd.bone(figure.get(), head)?.translation());
///     }
///     Ok(())
/// }
/// # App::new().add_systems(Update, find_heads);
/// ```
#[derive(Component, Debug)]
#[component(immutable)]
pub struct FigureInstance(pub(crate) Instance);

impl FigureInstance {
    /// The handle to pass to [`FigureCrowd`](crate::FigureCrowd)'s methods.
    pub fn get(&self) -> Instance {
        self.0
    }
}
