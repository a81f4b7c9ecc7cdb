//! Whole frames that end in something other than a slice of everyone's palettes.

use std::hint::black_box;

use cavalcade::{CompactMatrix, Evaluator, Frame, InstanceData, Result, View};

use super::stage::Stage;
use super::{Rows, STEP, Workload};

/// `write` is made for a frame with so many matrices and instances, when nothing is shared.
fn frames<W: FnMut(&Frame<'_>) -> Result<()> + Send + 'static>(
    mut stage: Stage,
    view: View<'static>,
    write: impl FnOnce(usize, usize) -> W,
) -> Result<Workload> {
    let matrices = Evaluator::new().plan(&stage.crowd, View::all())?.output_len();
    let (mut evaluator, mut write) = (Evaluator::new(), write(matrices, stage.crowd.len()));
    Ok(Workload::of(matrices, move || {
        stage.control()?;
        stage.crowd.advance(STEP)?;
        write(&evaluator.plan(&stage.crowd, view)?)
    }))
}

pub fn shared(stage: Stage) -> Result<Workload> {
    frames(stage, View::all().share(1.0 / 30.0), |_, count| {
        let (mut palettes, mut instances) = (Vec::new(), vec![InstanceData::default(); count]);
        move |frame: &Frame<'_>| {
            palettes.resize(frame.output_len(), Rows::default());
            frame.write_palettes(black_box(&mut palettes))?;
            frame.write_instances(black_box(&mut instances))
        }
    })
}

pub fn compact(stage: Stage) -> Result<Workload> {
    frames(stage, View::all().instanced(), |matrices, count| {
        let mut palettes = vec![CompactMatrix::default(); matrices];
        let mut instances = vec![InstanceData::default(); count];
        move |frame: &Frame<'_>| {
            frame.write_palettes(black_box(&mut palettes))?;
            frame.write_instances(black_box(&mut instances))
        }
    })
}

pub fn uninit(stage: Stage) -> Result<Workload> {
    frames(stage, View::all(), |matrices, _| {
        let mut memory = Box::<[Rows]>::new_uninit_slice(matrices);
        move |frame: &Frame<'_>| frame.write_palettes_uninit(black_box(&mut memory))
    })
}

pub fn uploaded(stage: Stage) -> Result<Workload> {
    frames(stage, View::all(), |matrices, _| {
        let mut memory = vec![Rows::default(); matrices];
        move |frame: &Frame<'_>| {
            let mut unopened = black_box(&mut memory[..]);
            frame.upload_palettes(|run| {
                let mapped = unopened.split_off_mut(..run.len()).unwrap();
                |at, piece: &[Rows]| mapped[at..][..piece.len()].copy_from_slice(piece)
            })
        }
    })
}

pub fn handed(stage: Stage) -> Result<Workload> {
    frames(stage, View::all(), |_, _| {
        |frame: &Frame<'_>| frame.write_palette_chunks(|_, chunk: &[Rows]| _ = black_box(chunk))
    })
}
