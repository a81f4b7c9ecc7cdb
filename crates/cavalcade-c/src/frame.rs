//! Planning a frame, and writing it into the caller's memory.

use std::ptr;
use std::sync::{Arc, Mutex, PoisonError};

use bytemuck::{Pod, Zeroable, cast_slice_mut};
use cavalcade::{Crowd, Evaluator, Frame, Instance, View};
use self_cell::{MutBorrow, self_cell};

use crate::crowd::access::{handles, read};
use crate::crowd::{CavalcadeCrowd, CavalcadeInstance};
use crate::pointers::{array, create, free, give, object, outputs, room};
use crate::result::{self, CavalcadeResult, Failure, Result, guard};

/// The view is of everyone, by index, and not of its `instances`.
pub const CAVALCADE_VIEW_ALL: u32 = 1;
/// Leave out every placement and mount, so that each instance is in its own model space.
pub const CAVALCADE_VIEW_MODEL_SPACE: u32 = 2;

/// A matrix is 12 floats: three rows, each ending in a part of the translation. This is the faster.
pub const CAVALCADE_MATRIX_ROWS_3X4: u32 = 0;
/// A matrix is 16 floats: four columns, the last being the translation.
pub const CAVALCADE_MATRIX_COLUMNS_4X4: u32 = 1;

/// Whom to pose, when, and in how much detail. Start from cavalcade_view_all or cavalcade_view_of.
#[repr(C)]
pub struct CavalcadeView {
    /// Palettes are in this order. One that is listed twice is posed once.
    instances: *const CavalcadeInstance,
    count: usize,
    /// A level of detail at each cavalcade_instance_index. Those past its end have level 0.
    levels: *const u8,
    level_count: usize,
    /// Feet, gazes and reaches are left out from this level of detail on.
    without_goals_from: usize,
    /// Seconds to look ahead, to draw between two ticks.
    ahead: f64,
    /// If it is not 0, times are rounded to this many seconds, and all who then look alike share one
    /// palette, in model space. cavalcade_frame_write_instances says where they stand.
    share: f64,
    /// If it is not 0, each palette is at its instance's index times this, where it stays from frame
    /// to frame. The rest of the output is left as it is.
    slot_len: usize,
    /// CAVALCADE_VIEW ones.
    flags: u32,
}

/// A view of a crowd, planned and ready to be written. The crowd cannot change until it is freed.
pub struct CavalcadeFrame(pub Arc<Planned>);

/// The size of a frame.
#[repr(C)]
pub struct CavalcadeFrameInfo {
    /// How many instances are in the view.
    instance_count: usize,
    /// How many matrices the output must hold.
    output_len: usize,
}

/// Where a palette is in the output, in matrices.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct CavalcadeRange {
    start: usize,
    len: usize,
}

/// For a vertex buffer that steps by instance. A skinned vertex is at
/// placement * palettes[palette_start + joint] * position.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct CavalcadeInstanceData {
    /// Three rows. It is the identity unless the view shares poses.
    placement: [[f32; 4]; 3],
    palette_start: u32,
}

/// A view of everyone as they are now, in full detail and in the world.
#[unsafe(no_mangle)]
pub extern "C" fn cavalcade_view_all() -> CavalcadeView {
    CavalcadeView { flags: CAVALCADE_VIEW_ALL, ..cavalcade_view_of(ptr::null(), 0) }
}

/// The same, of these instances. A rider is posed on its mount whether or not that is listed.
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
        without_goals_from: usize::MAX,
        ahead: 0.0,
        share: 0.0,
        slot_len: 0,
        flags: 0,
    }
}

/// Works out who is posed and where each one's matrices go. Nothing is posed until the frame is
/// written. A crowd may have several frames at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_crowd_plan(
    crowd: *const CavalcadeCrowd,
    view: *const CavalcadeView,
    out: *mut *mut CavalcadeFrame,
) -> CavalcadeResult {
    create(out, || {
        let given = object(view, "view")?;
        let has = result::flags(given.flags, CAVALCADE_VIEW_ALL | CAVALCADE_VIEW_MODEL_SPACE)?;
        let listed = handles(given.instances, given.count, "instances")?;
        let levels = array(given.levels, given.level_count, "levels")?;
        let level = |it: Instance| levels.get(it.index()).map_or(0, |&level| level.into());

        let view = if has(CAVALCADE_VIEW_ALL) { View::all() } else { View::of(&listed) };
        let view = view.ahead(given.ahead).without_goals_from(given.without_goals_from);
        let view = if has(CAVALCADE_VIEW_MODEL_SPACE) { view.model_space() } else { view };
        let view = if levels.is_empty() { view } else { view.detail(&level) };
        let view = if given.share == 0.0 { view } else { view.share(given.share) };
        let view = if given.slot_len == 0 { view } else { view.slots(given.slot_len) };

        let planned = Planned::try_new(MutBorrow::new(Loan::of(crowd)?), |loan| {
            let Loan { crowd, evaluator, .. } = loan.borrow_mut();
            evaluator.plan(crowd, view)
        });
        Ok(CavalcadeFrame(Arc::new(planned?)))
    })
}

/// How large a frame's outputs are.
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
        })
    })
}

/// Where each instance's palette goes in the output.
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

/// Poses the frame, on all threads if it is large, straight into `palettes`, which is never read. `layout` is
/// a CAVALCADE_MATRIX, and `capacity` counts matrices.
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
        }?)
    })
}

/// Writes each instance's placement and the start of its palette, in the view's order.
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

/// Frees a frame, so that its crowd can change again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_frame_free(frame: *mut CavalcadeFrame) {
    free(frame);
}

unsafe fn planned<'a>(frame: *const CavalcadeFrame) -> Result<&'a Frame<'a>> {
    Ok(object(frame, "frame")?.0.borrow_dependent())
}

/// The caller's memory, with room for a frame.
pub enum Matrices<'a> {
    Rows(&'a mut [[[f32; 4]; 3]]),
    Columns(&'a mut [[[f32; 4]; 4]]),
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
            _ => Err(Failure::invalid(format!("{layout} is no CAVALCADE_MATRIX"))),
        }
    }
}

self_cell!(
    pub struct Planned {
        owner: MutBorrow<Loan>,
        #[covariant]
        dependent: Frame,
    }
);

/// What a frame borrows from its crowd.
pub struct Loan {
    crowd: Arc<Crowd>,
    evaluator: Evaluator,
    spares: Arc<Mutex<Vec<Evaluator>>>,
}

impl Loan {
    unsafe fn of(crowd: *const CavalcadeCrowd) -> Result<Self> {
        let (state, spares) = (read(crowd)?, object(crowd, "crowd")?.evaluators.clone());
        let spare = spares.lock().unwrap_or_else(PoisonError::into_inner).pop();
        Ok(Self { crowd: state, evaluator: spare.unwrap_or_default(), spares })
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let evaluator = std::mem::take(&mut self.evaluator);
        self.spares.lock().unwrap_or_else(PoisonError::into_inner).push(evaluator);
    }
}
