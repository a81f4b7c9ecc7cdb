//! Culling and posing the figures, once for all cameras and lights.

mod palettes;
mod views;

use bevy::camera::visibility::{RenderLayers, SetViewVisibility};
use bevy::light::NotShadowCaster;
use bevy::mesh::MeshTag;
use bevy::prelude::*;
use bevy::render::renderer::RenderDevice;
use cavalcade::{Evaluator, Instance, View};

pub use palettes::FigurePalettes;
use palettes::Style;
use views::{ViewList, Views};

use crate::ahead::Clock;
use crate::instance_map::InstanceMap;
use crate::parts::PartLods;
use crate::{FigureCrowd, FigureInstance, Tint, draw};

/// LOD `n` starts below this many pixels, divided by 2ⁿ.
const LOD_PIXELS: f32 = 512.0;

/// A frame that overflows the GPU's buffer is planned again, each time with twice the sharing time step.
const MAX_ATTEMPTS: i32 = 10;

/// Decides how soon figures get less detail as they grow smaller on screen.
///
/// Each figure has a [LOD](cavalcade::View::camera) by its size in pixels, for the camera that sees it
/// largest. That picks its meshes and bones, and from some size leaves out its IK and layers.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cavalcade::FarFigures;
/// let mut never = FarFigures::default();
/// never.size = 0.0;
/// App::new().insert_resource(never);
/// ```
#[derive(Resource, Reflect, Clone, Copy, Debug, PartialEq)]
#[reflect(Resource, Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct FarFigures {
    /// Figures that cover less than about this fraction of the viewport's height are far, and
    /// [share poses](cavalcade::View::share). The default is 0.05. With 0, no figure is far, and all
    /// keep their IK and layers.
    pub size: f32,
    /// The clip times of far figures are rounded to multiples of this many seconds. The default is
    /// 1/30. With 0, no figure is far.
    pub step: f64,
    /// Figures have the LODs of a viewport this many times as high. The default is 1, and 0.5 makes
    /// every LOD one coarser.
    pub detail: f32,
}

impl Default for FarFigures {
    fn default() -> Self {
        Self { size: 0.05, step: 1.0 / 30.0, detail: 1.0 }
    }
}

impl FarFigures {
    /// `height` is in pixels, times the detail. Each `attempt` after the first needs less of the GPU's memory.
    fn apply<'a>(&self, view: View<'a>, height: u32, attempt: i32) -> View<'a> {
        let can_share = self.size > 0.0 && self.step > 0.0 && self.step.is_finite();
        let first_far = (LOD_PIXELS / (self.size * height as f32)).log2().round() as usize;
        let coarse = view.share_from(0).share(2_f64.powi(attempt - 1) / 30.0).without_goals_from(0);
        match attempt {
            0 if can_share => view.share_from(first_far).share(self.step),
            0 => (view.share_from(usize::MAX).without_goals_from(usize::MAX))
                .without_overrides_from(usize::MAX)
                .without_layers_from(usize::MAX),
            1..4 => coarse,
            _ => coarse.without_overrides_from(0).without_layers_from(0).without_morphs_from(0),
        }
    }
}

/// Kept from frame to frame for its memory, and for the LODs that the evaluator remembers.
#[derive(Default)]
pub(crate) struct Scratch {
    evaluator: Evaluator,
    shown: Vec<Instance>,
    /// By the instance's index.
    styles: Vec<Style>,
    is_off_layer: InstanceMap<bool>,
}

type Figures<'w, 's> = Query<
    'w,
    's,
    (
        &'static FigureInstance,
        &'static InheritedVisibility,
        Option<&'static Tint>,
        Option<&'static MeshTag>,
    ),
>;

type Parts<'w, 's> = Query<
    'w,
    's,
    (
        (Entity, &'static Visibility, Option<&'static RenderLayers>, Has<NotShadowCaster>),
        (&'static mut PartLods, &'static mut Mesh3d, &'static mut ViewVisibility),
    ),
>;

pub(crate) fn pose(
    (crowd, clock, far): (Res<FigureCrowd>, Clock, Res<FarFigures>),
    (figures, parts, mut views): (Figures, Parts, Views),
    layered: Query<(), (With<PartLods>, With<RenderLayers>)>,
    device: Option<Res<RenderDevice>>,
    mut palettes: ResMut<FigurePalettes>,
    mut scratch: Local<Scratch>,
) {
    palettes.start_frame();
    let margin = clock.edits.as_ref().map_or(0.0, |edits| edits.max_lag());
    let Some((mut lists, height)) = views.gather(far.detail, margin) else { return };

    let Scratch { evaluator, shown, styles, is_off_layer } = &mut *scratch;
    is_off_layer.clear();
    if !layered.is_empty() || lists.iter().any(|it| *it.layers != RenderLayers::default()) {
        match_layers(&parts, &mut lists, is_off_layer);
    }
    let frusta = Vec::from_iter(lists.iter().map(|it| it.frustum));
    shown.clear();
    styles.resize(crowd.index_bound(), Style::default());
    for (&FigureInstance(instance), visibility, tint, tag) in &figures {
        if visibility.get() && crowd.contains(instance) && is_off_layer.get(instance) != Some(&true)
        {
            shown.push(instance);
            let tint = tint.map_or(LinearRgba::WHITE, |it| it.color).to_f32_array();
            styles[instance.index()] = Style { tag: tag.map_or(0, |it| it.0), tint };
        }
    }

    let room = device.and_then(|device| draw::max_frame_bytes(&device)).unwrap_or(u64::MAX);
    let view = View::of(shown).cameras(&frusta).ahead(clock.ahead());
    let lag = |instance| clock.edits.as_ref()?.lag(instance);
    for attempt in 0..MAX_ATTEMPTS {
        let frame = evaluator.plan(&crowd, far.apply(view, height, attempt));
        match frame.and_then(|frame| palettes.fill(&frame, (styles, lag), room)) {
            Ok(true) => return list_parts(&palettes, parts, lists),
            Ok(false) => {
                warn_once!("more figures share poses than was asked, to fit the GPU's buffer")
            }
            Err(cause) => return error_once!("figures cannot be posed: {cause}"),
        }
    }
    error_once!("no figure is drawn while the GPU's buffer has no room for even their placements");
}

/// Drops the views whose layers no part is on, and finds the figures that no view's layers reach.
fn match_layers(parts: &Parts, lists: &mut Vec<ViewList>, is_off_layer: &mut InstanceMap<bool>) {
    let viewed = lists.iter().fold(RenderLayers::none(), |all, it| all.union(it.layers));
    let mut used = RenderLayers::none();
    for ((_, _, layers, _), (lods, ..)) in parts {
        let layers = layers.unwrap_or_default();
        used = used.union(layers);
        match is_off_layer.get_mut(lods.instance) {
            Some(so_far) => *so_far &= !viewed.intersects(layers),
            None => is_off_layer.push(lods.instance, !viewed.intersects(layers)),
        }
    }
    lists.retain(|it| it.layers.intersects(&used));
}

/// Does for the parts what Bevy's own culling does for other meshes, and gives each its LOD's mesh.
fn list_parts(palettes: &FigurePalettes, mut parts: Parts, mut lists: Vec<ViewList>) {
    for ((part, visibility, layers, casts_no_shadow), (mut lods, mut mesh, mut seen)) in &mut parts
    {
        let Some(posed) = palettes.posed(lods.instance) else { continue };
        if visibility == Visibility::Hidden || posed.lod >= lods.meshes.len() {
            continue;
        }
        if lods.shown != posed.lod {
            lods.shown = posed.lod;
            mesh.set_if_neq(Mesh3d(lods.meshes[posed.lod].clone()));
        }
        for (number, list) in lists.iter_mut().enumerate() {
            if posed.seen_by >> number.min(63) & 1 == 1
                && !(list.is_shadow && casts_no_shadow)
                && list.layers.intersects(layers.unwrap_or_default())
            {
                list.entities.push(part);
                seen.set_visible();
            }
        }
    }
    // Bevy compares each list with the last frame's. They are a few sorted runs, which this sort merges.
    lists.iter_mut().for_each(|list| list.entities.sort());
}
