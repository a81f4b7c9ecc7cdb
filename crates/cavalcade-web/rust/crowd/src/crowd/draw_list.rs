//! A frame as a renderer takes it, written straight into JavaScript's own arrays.

use bytemuck::cast_slice;
use cavalcade::{Frustum, InstanceData, View};
use common::arrays::{bits, vectors};
use common::error::{Result, invalid};
use wasm_bindgen::prelude::*;

use super::Crowd;

#[wasm_bindgen]
extern "C" {
    /// See `ts/draw-list.ts`. Each slice is a view that lasts only for the call, and is copied.
    pub type Writer;

    #[wasm_bindgen(method, catch)]
    fn reserve(
        this: &Writer,
        matrices: usize,
        instances: usize,
        weights: usize,
    ) -> Result<(), JsValue>;

    #[wasm_bindgen(method)]
    fn palettes(this: &Writer, first_matrix: usize, rows: &[f32]);

    #[wasm_bindgen(method)]
    fn instances(
        this: &Writer,
        handles: &[u64],
        placements: &[f32],
        palette_starts: &[u32],
        seen_by: &[u32],
        morph_weights: &[f32],
    );
}

/// Memory that is kept from frame to frame.
#[derive(Default)]
pub struct Scratch {
    data: Vec<InstanceData>,
    placements: Vec<[f32; 16]>,
    morph_weights: Vec<f32>,
}

#[wasm_bindgen]
impl Crowd {
    /// `cameras` has 16 numbers for each, and `lights` has six planes for each. It returns five numbers
    /// for each batch.
    pub fn draw_list(
        &mut self,
        writer: &Writer,
        instances: Option<Vec<u64>>,
        cameras: Option<Vec<f32>>,
        lights: &[f32],
        height: u32,
        margin: f32,
        ahead: f64,
        share: Option<f64>,
        share_from: Option<usize>,
        without_goals_from: Option<usize>,
        without_overrides_from: Option<usize>,
        without_layers_from: Option<usize>,
        without_morphs_from: Option<usize>,
    ) -> Result<Vec<usize>> {
        if cameras.is_none() && !lights.is_empty() {
            return Err(invalid("lights need a camera, which chooses the LODs"));
        }
        let frusta = cameras.map(|it| frusta(&it, lights, height, margin)).transpose()?;
        let listed = instances.map(|it| self.live(&it)).transpose()?;
        let mut view = listed.as_deref().map_or(View::all(), View::of).ahead(ahead).instanced();
        view = frusta.as_deref().into_iter().fold(view, View::cameras);
        view = share.into_iter().fold(view, View::share);
        view = share_from.into_iter().fold(view, View::share_from);
        view = without_goals_from.into_iter().fold(view, View::without_goals_from);
        view = without_overrides_from.into_iter().fold(view, View::without_overrides_from);
        view = without_layers_from.into_iter().fold(view, View::without_layers_from);
        view = without_morphs_from.into_iter().fold(view, View::without_morphs_from);
        let frame = self.evaluator.plan(&self.inner, view)?;

        writer.reserve(frame.output_len(), frame.instance_count(), frame.morph_weight_count())?;
        frame.write_palette_chunks(|start, chunk: &[[[f32; 4]; 3]]| {
            writer.palettes(start, cast_slice(chunk));
        })?;

        let Scratch { data, placements, morph_weights } = &mut self.scratch;
        data.resize(frame.instance_count(), InstanceData::default());
        frame.write_instances(data)?;
        morph_weights.resize(frame.morph_weight_count(), 0.0);
        frame.write_morph_weights(morph_weights)?;
        placements.clear();
        placements.extend(data.iter().map(|it| <[f32; 16]>::from(it.placement())));
        let starts = Vec::from_iter(data.iter().map(|it| it.palette_start() as u32));
        let fold = |mask: u64| mask as u32 | u32::from(mask >> 32 != 0) << 31;
        let seen_by = Vec::from_iter(frame.seen_by().map(fold));
        let handles = bits(frame.instances());
        writer.instances(&handles, placements.as_flattened(), &starts, &seen_by, morph_weights);

        let ranges = frame.batches().flat_map(|batch| {
            let (range, weights) = (batch.instances(), batch.morph_weights());
            [batch.lod(), range.start, range.end, weights.start, weights.end]
        });
        Ok(ranges.collect())
    }
}

fn frusta(cameras: &[f32], lights: &[f32], height: u32, margin: f32) -> Result<Vec<Frustum>> {
    let cameras = vectors::<16>("camera", cameras, cameras.len().div_ceil(16).max(1))?;
    let lights = vectors::<24>("lights", lights, lights.len().div_ceil(24))?;
    let cameras = cameras.into_iter().map(|it| Frustum::new(bytemuck::cast(it), height));
    let lights = lights.iter().map(|it| Frustum::of_planes(cast_slice(it)));
    cameras.chain(lights).map(|it| Ok(it?.with_margin(margin)?)).collect()
}
