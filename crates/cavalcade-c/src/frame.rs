//! Planning a frame, and writing it into the caller's memory.

use std::ptr;
use std::sync::{Arc, Mutex, PoisonError};

use bytemuck::{Pod, Zeroable, cast_slice_mut};
use cavalcade::{CompactMatrix, Crowd, Evaluator, Frame, Frustum, Instance, View};
use self_cell::{MutBorrow, self_cell};

use crate::crowd::access::{handles, read};
use crate::crowd::{CavalcadeCrowd, CavalcadeInstance};
use crate::pointers::{array, create, free, give, object, optional, outputs, room};
use crate::result::{self, CavalcadeResult, Failure, Result, guard};

/// Poses every instance of the crowd, in index order, in place of the view's `instances`.
pub const CAVALCADE_VIEW_ALL: u32 = 1;
/// Ignores placements and mounts, so that each instance is posed in its own model space.
pub const CAVALCADE_VIEW_MODEL_SPACE: u32 = 2;
/// Leaves placements out of the palettes, and has cavalcade_frame_write_instances give them. A
/// rider has the placement of its lowest mount. A view with a camera or `share` needs no such flag.
pub const CAVALCADE_VIEW_INSTANCED: u32 = 4;

/// As one of a view's first LODs for something, this selects the default.
pub const CAVALCADE_LOD_DEFAULT: u32 = 0x7fff_ffff;

/// Each matrix is 12 floats: three rows, each ending in one component of the translation.
pub const CAVALCADE_MATRIX_ROWS_3X4: u32 = 0;
/// Each matrix is 16 floats: four columns, of which the last is the translation.
pub const CAVALCADE_MATRIX_COLUMNS_4X4: u32 = 1;
/// Each matrix is three rows of four IEEE half floats, in the space of 6 floats. This is the fastest
/// layout, and is good to a millimetre on a person. The view must not be in world space.
pub const CAVALCADE_MATRIX_COMPACT_3X4: u32 = 2;

/// A perspective or orthographic camera, with any convention for depth.
#[repr(C)]
pub struct CavalcadeCamera {
    /// The four columns of the matrix from world space to clip space: the projection times the view.
    clip_from_world: [[f32; 4]; 4],
    /// The height of the picture in pixels.
    height: u32,
    /// Whatever is within this distance of the view counts as in it.
    margin: f32,
}

/// Selects which instances to pose, at what time, and at which LOD. Initialise it with
/// cavalcade_view_all or cavalcade_view_of.
#[repr(C)]
pub struct CavalcadeView {
    /// The instances to pose, in the order of their palettes. An instance that is listed twice is
    /// posed once.
    instances: *const CavalcadeInstance,
    count: usize,
    /// Each instance's LOD, indexed by cavalcade_instance_index. An instance whose index is past
    /// the end of the array uses LOD 0. A LOD past a character's last means its last.
    levels: *const u8,
    level_count: usize,
    /// If this is not NULL, groups that are out of view are left out, and the instances are sorted
    /// into the batches of cavalcade_frame_batches. Palettes are then in model space. Unless there
    /// are `levels`, each instance gets a LOD from 0 to 6 by its size on screen. LOD 1 starts under
    /// 256 pixels, and each later one at half the size of the one before.
    camera: *const CavalcadeCamera,
    /// If this is not NULL, it chooses the LODs in place of `camera`. For a shadow map, give the
    /// light as `camera` and the main camera here, and free the main frame first.
    lods_from: *const CavalcadeCamera,
    /// Foot IK, look-at and two-bone IK are skipped at this LOD and all coarser ones. The default
    /// is never, or with a camera 4, and then 6 for two-bone IK. SIZE_MAX means never.
    without_goals_from: usize,
    /// The same for bone overrides. With a camera, the default is 5.
    without_overrides_from: usize,
    /// The same for the layers above the base. With a camera, the default is 6.
    without_layers_from: usize,
    /// The same for morph weights. With a camera, the default is where they move a character by less
    /// than a pixel.
    without_morphs_from: usize,
    /// Poses are shared only at this LOD and coarser ones. With a camera the default is 3, and
    /// `share` may be 0 for a time step that suits each LOD.
    share_from: usize,
    /// Poses the crowd this many seconds ahead without changing it, to draw between two ticks. The
    /// default is 0. An instance that cavalcade_crowd_walk_to drives continues at the velocity and
    /// turn rate of its last tick, for at most one tick. A negative time interpolates between its
    /// last two positions.
    ahead: f64,
    /// A value other than 0, the default, turns on pose sharing. Clip times are rounded to
    /// multiples of this many seconds, and blend weights to eighths. Instances that then have the
    /// same pose share one palette, in model space. cavalcade_frame_write_instances gives their
    /// placements.
    share: f64,
    /// With the default of 0, palettes are packed one after another. Otherwise each palette starts
    /// at cavalcade_instance_index * slot_len matrices, and so keeps its place from frame to frame.
    /// The rest of the output is left unchanged. Slots cannot be combined with `share`.
    slot_len: usize,
    /// A combination of CAVALCADE_VIEW_* values, or 0.
    flags: u32,
}

/// A planned view of a crowd, ready to be posed and written. The crowd cannot be changed until the
/// frame is freed.
pub struct CavalcadeFrame(pub Arc<Planned>);

/// The sizes of a frame's outputs.
#[repr(C)]
pub struct CavalcadeFrameInfo {
    /// The number of instances in the view, after any culling.
    instance_count: usize,
    /// The number of matrices that the palette buffer must hold.
    output_len: usize,
    /// The number of floats that cavalcade_frame_write_morph_weights writes.
    morph_weight_count: usize,
}

/// The position and length of one palette in the palette buffer, counted in matrices.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct CavalcadeRange {
    start: usize,
    len: usize,
}

/// Per-instance vertex data for an instanced draw. One joint moves a vertex to placement *
/// palettes[palette_start + joint] * position.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct CavalcadeInstanceData {
    /// The three rows of a 3x4 matrix. It is the identity unless the view is instanced, has a
    /// camera or shares poses.
    placement: [[f32; 4]; 3],
    palette_start: u32,
}

/// Consecutive instances of a frame that have one character and one LOD. With one of the character's
/// meshes, a batch makes one instanced draw.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct CavalcadeBatch {
    /// The character's fingerprint.
    character: u64,
    /// The LOD for cavalcade_character_mesh_lod.
    lod: usize,
    /// The position of its first instance in what cavalcade_frame_write_instances writes.
    first_instance: usize,
    instance_count: usize,
    /// Its part of what cavalcade_frame_write_morph_weights writes, in which each of its instances in
    /// turn has the character's `morph_weight_count`. The count is 0 if their morphs are left out.
    first_morph_weight: usize,
    morph_weight_count: usize,
}

/// Returns a view of every instance at the crowd's current time, at LOD 0 and in world space.
#[unsafe(no_mangle)]
pub extern "C" fn cavalcade_view_all() -> CavalcadeView {
    CavalcadeView { flags: CAVALCADE_VIEW_ALL, ..cavalcade_view_of(ptr::null(), 0) }
}

/// Like cavalcade_view_all, for the given instances only. The view points to `instances`, and does
/// not copy them. A rider is posed on its mount whether or not the mount is listed.
#[unsafe(no_mangle)]
pub extern "C" fn cavalcade_view_of(
    instances: *const CavalcadeInstance,
    count: usize,
) -> CavalcadeView {
    CavalcadeView {
        instances,
        count,
        levels: ptr::null(),
        level_count: 0,
        camera: ptr::null(),
        lods_from: ptr::null(),
        without_goals_from: CAVALCADE_LOD_DEFAULT as usize,
        without_overrides_from: CAVALCADE_LOD_DEFAULT as usize,
        without_layers_from: CAVALCADE_LOD_DEFAULT as usize,
        without_morphs_from: CAVALCADE_LOD_DEFAULT as usize,
        share_from: CAVALCADE_LOD_DEFAULT as usize,
        ahead: 0.0,
        share: 0.0,
        slot_len: 0,
        flags: 0,
    }
}

/// Plans a frame, which decides which instances are posed and where each palette goes. Nothing is
/// posed until the frame is written. A crowd may have several frames at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_plan(
    crowd: *const CavalcadeCrowd,
    view: *const CavalcadeView,
    out: *mut *mut CavalcadeFrame,
) -> CavalcadeResult {
    create(out, || {
        let given = object(view, "view")?;
        let has = result::flags(
            given.flags,
            CAVALCADE_VIEW_ALL | CAVALCADE_VIEW_MODEL_SPACE | CAVALCADE_VIEW_INSTANCED,
        )?;
        let listed = handles(given.instances, given.count, "instances")?;
        let levels = array(given.levels, given.level_count, "levels")?;
        let level = |it: Instance| levels.get(it.index()).map_or(0, |&level| level.into());

        let view = if has(CAVALCADE_VIEW_ALL) { View::all() } else { View::of(&listed) };
        let (camera, lods_from) =
            (frustum(given.camera, "camera")?, frustum(given.lods_from, "lods_from")?);
        let view = camera.iter().fold(view.ahead(given.ahead), View::camera);
        let view = lods_from.iter().fold(view, View::lods_from);
        let chosen =
            |lod: usize| Some(lod).into_iter().filter(|&it| it != CAVALCADE_LOD_DEFAULT as usize);
        let view = chosen(given.without_goals_from).fold(view, View::without_goals_from);
        let view = chosen(given.without_overrides_from).fold(view, View::without_overrides_from);
        let view = chosen(given.without_layers_from).fold(view, View::without_layers_from);
        let view = chosen(given.without_morphs_from).fold(view, View::without_morphs_from);
        let view = chosen(given.share_from).fold(view, View::share_from);
        let view = if has(CAVALCADE_VIEW_INSTANCED) { view.instanced() } else { view };
        let view = if has(CAVALCADE_VIEW_MODEL_SPACE) { view.model_space() } else { view };
        let view = if levels.is_empty() { view } else { view.detail(&level) };
        let view = if given.share == 0.0 { view } else { view.share(given.share) };
        let view = if given.slot_len == 0 { view } else { view.slots(given.slot_len) };

        let planned = Planned::try_new(MutBorrow::new(FrameResources::of(crowd)?), |loan| {
            let FrameResources { crowd, evaluator, .. } = loan.borrow_mut();
            evaluator.plan(crowd, view)
        });
        Ok(CavalcadeFrame(Arc::new(planned?)))
    })
}

/// Gets the sizes of a frame's outputs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_frame_info(
    frame: *const CavalcadeFrame,
    out: *mut CavalcadeFrameInfo,
) -> CavalcadeResult {
    give(out, || {
        let frame = planned(frame)?;
        Ok(CavalcadeFrameInfo {
            instance_count: frame.instance_count(),
            output_len: frame.output_len(),
            morph_weight_count: frame.morph_weight_count(),
        })
    })
}

/// Gets the range of each instance's palette in the palette buffer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_frame_palette_range(
    frame: *const CavalcadeFrame,
    instances: *const CavalcadeInstance,
    count: usize,
    out: *mut CavalcadeRange,
) -> CavalcadeResult {
    guard(|| {
        let (frame, all) = (planned(frame)?, handles(instances, count, "instances")?);
        let range =
            |entry| frame.palette_range(all[entry]).map_err(|it| Failure::from(it).in_entry(entry));
        (0..count).try_for_each(|entry| range(entry).map(drop))?;
        for (entry, out) in outputs(out, count, "out")?.iter_mut().enumerate() {
            let range = range(entry)?;
            *out = CavalcadeRange { start: range.start, len: range.len() };
        }
        Ok(())
    })
}

/// Poses the frame, and writes the skinning palettes directly to `palettes`, which is never read. A
/// large frame uses all of the library's threads. `layout` is a CAVALCADE_MATRIX_* value, and
/// `capacity` is counted in matrices.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_frame_write_palettes(
    frame: *const CavalcadeFrame,
    layout: u32,
    palettes: *mut f32,
    capacity: usize,
) -> CavalcadeResult {
    guard(|| {
        let frame = planned(frame)?;
        Ok(match Matrices::new(frame, layout, palettes, capacity)? {
            Matrices::Rows(out) => frame.write_palettes(out),
            Matrices::Columns(out) => frame.write_palettes(out),
            Matrices::Compact(out) => frame.write_palettes(out),
        }?)
    })
}

/// Writes each instance's placement and the start of its palette. Without a camera, they are in
/// the view's order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_frame_write_instances(
    frame: *const CavalcadeFrame,
    out: *mut CavalcadeInstanceData,
    capacity: usize,
) -> CavalcadeResult {
    guard(|| {
        let frame = planned(frame)?;
        let out = room(out, capacity, frame.instance_count(), "out")?;
        Ok(frame.write_instances(cast_slice_mut(out))?)
    })
}

/// Writes the morph weights of each instance that has any, in the order of
/// cavalcade_frame_write_instances. Each CavalcadeBatch says where its own are.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_frame_write_morph_weights(
    frame: *const CavalcadeFrame,
    out: *mut f32,
    capacity: usize,
) -> CavalcadeResult {
    guard(|| {
        let frame = planned(frame)?;
        Ok(frame.write_morph_weights(room(out, capacity, frame.morph_weight_count(), "out")?)?)
    })
}

/// Lists the frame's instances, in the order of cavalcade_frame_write_instances. Use it to write your
/// own data for each, such as a team's colour, in the same order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_frame_instances(
    frame: *const CavalcadeFrame,
    out: *mut CavalcadeInstance,
    capacity: usize,
) -> CavalcadeResult {
    guard(|| {
        let frame = planned(frame)?;
        let out = room(out, capacity, frame.instance_count(), "out")?;
        out.iter_mut().zip(frame.instances()).for_each(|(out, it)| *out = it.to_bits());
        Ok(())
    })
}

/// Lists the frame's batches, and sets `count` to their number. With a camera there is at most one
/// for each LOD of each character, and one more where its morphs are left out. Otherwise a batch ends
/// wherever the character or the LOD changes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_frame_batches(
    frame: *const CavalcadeFrame,
    out: *mut CavalcadeBatch,
    capacity: usize,
    count: *mut usize,
) -> CavalcadeResult {
    give(count, || {
        let frame = planned(frame)?;
        let out = room(out, capacity, frame.batches().count(), "out")?;
        for (out, batch) in out.iter_mut().zip(frame.batches()) {
            *out = CavalcadeBatch {
                character: batch.character().fingerprint(),
                lod: batch.lod(),
                first_instance: batch.instances().start,
                instance_count: batch.instances().len(),
                first_morph_weight: batch.morph_weights().start,
                morph_weight_count: batch.morph_weights().len(),
            };
        }
        Ok(out.len())
    })
}

/// Frees a frame. Its crowd can be changed again once all of the crowd's frames and jobs are freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_frame_free(frame: *mut CavalcadeFrame) {
    free(frame);
}

unsafe fn frustum(camera: *const CavalcadeCamera, name: &str) -> Result<Option<Frustum>> {
    let make =
        |it: &CavalcadeCamera| Frustum::new(it.clip_from_world, it.height)?.with_margin(it.margin);
    Ok(optional(camera, name)?.map(make).transpose()?)
}

unsafe fn planned<'a>(frame: *const CavalcadeFrame) -> Result<&'a Frame<'a>> {
    Ok(object(frame, "frame")?.0.borrow_dependent())
}

/// The caller's memory, with room for a frame.
pub enum Matrices<'a> {
    Rows(&'a mut [[[f32; 4]; 3]]),
    Columns(&'a mut [[[f32; 4]; 4]]),
    Compact(&'a mut [CompactMatrix]),
}

impl Matrices<'_> {
    pub unsafe fn new(
        frame: &Frame<'_>,
        layout: u32,
        out: *mut f32,
        capacity: usize,
    ) -> Result<Self> {
        let needed = frame.output_len();
        match layout {
            CAVALCADE_MATRIX_ROWS_3X4 => {
                room(out.cast(), capacity, needed, "palettes").map(Self::Rows)
            }
            CAVALCADE_MATRIX_COLUMNS_4X4 => {
                room(out.cast(), capacity, needed, "palettes").map(Self::Columns)
            }
            CAVALCADE_MATRIX_COMPACT_3X4 => {
                room(out.cast(), capacity, needed, "palettes").map(Self::Compact)
            }
            _ => Err(Failure::invalid(format!("{layout} is no CAVALCADE_MATRIX"))),
        }
    }
}

self_cell!(
    pub struct Planned {
        owner: MutBorrow<FrameResources>,
        #[covariant]
        dependent: Frame,
    }
);

/// What a frame borrows from its crowd.
pub struct FrameResources {
    crowd: Arc<Crowd>,
    evaluator: Evaluator,
    spares: Arc<Mutex<Vec<Evaluator>>>,
}

impl FrameResources {
    unsafe fn of(crowd: *const CavalcadeCrowd) -> Result<Self> {
        let (state, spares) = (read(crowd)?, object(crowd, "crowd")?.evaluators.clone());
        let spare = spares.lock().unwrap_or_else(PoisonError::into_inner).pop();
        Ok(Self { crowd: state, evaluator: spare.unwrap_or_default(), spares })
    }
}

impl Drop for FrameResources {
    fn drop(&mut self) {
        let evaluator = std::mem::take(&mut self.evaluator);
        self.spares.lock().unwrap_or_else(PoisonError::into_inner).push(evaluator);
    }
}
