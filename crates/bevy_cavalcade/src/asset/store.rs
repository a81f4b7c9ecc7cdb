//! Where a character's files come from, and where the assets that it comes with are put.

use bevy::asset::io::Reader;
use bevy::asset::{AssetPath, AssetServerMode, LoadContext};
use bevy::prelude::*;

pub(super) trait Store {
    async fn read(&mut self, path: &AssetPath<'static>) -> Result<Vec<u8>, String>;

    fn put<A: Asset>(&mut self, label: String, asset: A) -> Handle<A>;
}

impl Store for LoadContext<'_> {
    async fn read(&mut self, path: &AssetPath<'static>) -> Result<Vec<u8>, String> {
        self.read_asset_bytes(path).await.map_err(|cause| cause.to_string())
    }

    fn put<A: Asset>(&mut self, label: String, asset: A) -> Handle<A> {
        self.add_labeled_asset(label, asset)
    }
}

impl Store for &AssetServer {
    async fn read(&mut self, path: &AssetPath<'static>) -> Result<Vec<u8>, String> {
        let read = async {
            let source = self.get_source(path.source())?;
            let reader = match self.mode() {
                AssetServerMode::Unprocessed => source.reader(),
                AssetServerMode::Processed => source.processed_reader()?,
            };
            let mut bytes = Vec::new();
            reader.read(path.path()).await?.read_to_end(&mut bytes).await?;
            Ok::<_, Box<dyn std::error::Error + Send + Sync>>(bytes)
        };
        read.await.map_err(|cause| cause.to_string())
    }

    fn put<A: Asset>(&mut self, _: String, asset: A) -> Handle<A> {
        self.add(asset)
    }
}
