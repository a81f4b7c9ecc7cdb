//! A frame in shares, for the host's own threads.

use std::sync::{Arc, Mutex, PoisonError};

use cavalcade::Job;
use self_cell::self_cell;

use crate::character::nth;
use crate::frame::{CavalcadeFrame, Matrices, Planned};
use crate::pointers::{create, free, give, object};
use crate::result::{CavalcadeResult, Failure, Result, guard};

/// A frame's palettes in disjoint shares. Its crowd cannot change until this is freed.
pub struct CavalcadeJobs(Divided);

/// Each is taken by the thread that runs it.
type Waiting<'a> = Vec<Mutex<Option<Job<'a>>>>;

self_cell!(
    struct Divided {
        owner: Arc<Planned>,
        #[not_covariant]
        dependent: Waiting,
    }
);

/// Divides cavalcade_frame_write_palettes into at most `most` jobs of about equal cost, and runs none.
/// They keep `palettes`, which must be left alone until they have run or are freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_frame_palette_jobs(
    frame: *const CavalcadeFrame,
    layout: u32,
    palettes: *mut f32,
    capacity: usize,
    most: usize,
    out: *mut *mut CavalcadeJobs,
) -> CavalcadeResult {
    create(out, || {
        let divided = Divided::try_new(object(frame, "frame")?.0.clone(), |planned| -> Result<_> {
            let frame = planned.borrow_dependent();
            let waiting = |job| Mutex::new(Some(job));
            Ok(match Matrices::new(frame, layout, palettes, capacity)? {
                Matrices::Rows(out) => frame.palette_jobs(out, most)?.map(waiting).collect(),
                Matrices::Columns(out) => frame.palette_jobs(out, most)?.map(waiting).collect(),
            })
        });
        divided.map(CavalcadeJobs)
    })
}

/// How many jobs there are.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_jobs_len(
    jobs: *const CavalcadeJobs,
    out: *mut usize,
) -> CavalcadeResult {
    give(out, || Ok(object(jobs, "jobs")?.0.with_dependent(|_, jobs| jobs.len())))
}

/// Runs the job at an index on the calling thread. Run each once, in any order and on any threads.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_jobs_run(
    jobs: *const CavalcadeJobs,
    index: usize,
) -> CavalcadeResult {
    guard(|| {
        object(jobs, "jobs")?.0.with_dependent(|_, jobs| {
            let job = nth(jobs.iter(), index, "jobs")?
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .take();
            job.map(Job::run).ok_or_else(|| Failure::invalid(format!("job {index} has been run")))
        })
    })
}

/// Frees jobs, none of which may be running.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_jobs_free(jobs: *mut CavalcadeJobs) {
    free(jobs);
}
