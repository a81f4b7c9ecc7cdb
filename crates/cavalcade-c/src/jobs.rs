//! Dividing a frame into jobs for the host's own threads.

use std::sync::{Arc, Mutex, PoisonError};

use cavalcade::Job;
use self_cell::self_cell;

use crate::character::nth;
use crate::frame::{CavalcadeFrame, Matrices, Planned};
use crate::pointers::{create, free, give, object};
use crate::result::{CavalcadeResult, Failure, Result, guard};

/// Jobs that each write a separate part of a frame's palettes. The frame's crowd cannot be changed
/// until the jobs are freed.
pub struct CavalcadeJobs(JobSet);

/// The thread that runs a job takes it out of its slot.
type PendingJobs<'a> = Vec<Mutex<Option<Job<'a>>>>;

self_cell!(
    struct JobSet {
        owner: Arc<Planned>,
        #[not_covariant]
        dependent: PendingJobs,
    }
);

/// Divides the work of cavalcade_frame_write_palettes into jobs of about equal cost, without
/// running them. `most` is the maximum number of jobs, and must be at least 1. The jobs keep the
/// `palettes` pointer, so do not use that buffer until they have all run or have been freed.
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
        let job_set = JobSet::try_new(object(frame, "frame")?.0.clone(), |planned| -> Result<_> {
            let frame = planned.borrow_dependent();
            let pending = |job| Mutex::new(Some(job));
            Ok(match Matrices::new(frame, layout, palettes, capacity)? {
                Matrices::Rows(out) => frame.palette_jobs(out, most)?.map(pending).collect(),
                Matrices::Columns(out) => frame.palette_jobs(out, most)?.map(pending).collect(),
                Matrices::Compact(out) => frame.palette_jobs(out, most)?.map(pending).collect(),
            })
        });
        job_set.map(CavalcadeJobs)
    })
}

/// Gets the number of jobs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_jobs_len(
    jobs: *const CavalcadeJobs,
    out: *mut usize,
) -> CavalcadeResult {
    give(out, || Ok(object(jobs, "jobs")?.0.with_dependent(|_, jobs| jobs.len())))
}

/// Runs the job at `index` on the calling thread. Run each job once, in any order and on any
/// thread.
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

/// Frees a set of jobs. None of them may be running.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cavalcade_jobs_free(jobs: *mut CavalcadeJobs) {
    free(jobs);
}
