use crate::asset::work::Work;
use crate::support::error::{ensure, error};
use crate::{Error, Result};

/// The bytes and the work that a bake may still use.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    total: usize,
    pub left: usize,
    /// For frames beyond twice a clip's own. Each costs a whole pose, to bound the time as well.
    left_for_refining: usize,
    pub work: Work,
}

impl Budget {
    pub fn new(total: usize, work: Work) -> Self {
        Self { total, left: total, left_for_refining: total / 32, work }
    }

    pub fn exceeded(&self, frames: usize, bytes: usize) -> Error {
        let total = self.total;
        error!(
            LimitExceeded,
            "{frames} frames of {bytes} bytes go over the budget of {total} bytes"
        )
    }

    /// Pays for the last of a clip's `frames` so far.
    pub fn spend(&mut self, frames: usize, bytes: usize) -> Result<()> {
        self.left = self.left.checked_sub(bytes).ok_or_else(|| self.exceeded(frames, bytes))?;
        Ok(())
    }

    pub fn spend_on_refining(&mut self, time: f64, bytes: usize) -> Result<()> {
        ensure!(
            bytes <= self.left_for_refining,
            LimitExceeded,
            "its curves are too wild to follow near {time} s within the memory budget; \
             raise the tolerance or the budget"
        );
        self.left_for_refining -= bytes;
        Ok(())
    }
}
