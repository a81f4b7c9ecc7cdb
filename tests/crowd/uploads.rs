use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use cavalcade::*;

use crate::stage::*;

type Rows = [[f32; 4]; 3];
const UNWRITTEN: Rows = [[-7.0; 4]; 3];

/// 1,000 horses, riders and lances. `order` rearranges their numbers before they are spawned.
fn cavalry(order: impl FnOnce(&mut [usize])) -> Crowd {
    let (kinds, mut crowd) = ([30, 53, 6].map(body), Crowd::new());
    let mut numbers = Vec::from_iter(0..3000);
    order(&mut numbers);
    let mut members = Vec::from_iter(numbers.into_iter().map(|number| {
        (number, crowd.spawn(&kinds[number % 3], at(number as f32, 0.0, 0.0)).unwrap())
    }));
    members.sort();
    for pair in members.windows(2).filter(|pair| pair[0].0 % 3 < 2) {
        let seat = kinds[pair[0].0 % 3].bone("bone").unwrap();
        crowd.mount(pair[1].1, pair[0].1, Mount::on(seat)).unwrap();
    }
    crowd
}

fn written(frame: &Frame<'_>) -> Vec<Rows> {
    let mut output = vec![UNWRITTEN; frame.output_len()];
    frame.write_palettes(&mut output).unwrap();
    output
}

/// The runs that an upload opens, having checked that they get what a slice does.
fn runs_of(crowd: &Crowd, view: View<'_>) -> Vec<Range<usize>> {
    let mut evaluator = Evaluator::new();
    let frame = evaluator.plan(crowd, view).unwrap();
    let (output, mut runs) = (&Mutex::new(vec![UNWRITTEN; frame.output_len()]), Vec::new());
    frame
        .upload_palettes(|run| {
            runs.push(run.clone());
            move |at, piece: &[Rows]| {
                output.lock().unwrap()[run.clone()][at..][..piece.len()].copy_from_slice(piece);
            }
        })
        .unwrap();
    assert!(*output.lock().unwrap() == written(&frame));
    assert!(runs.windows(2).all(|pair| pair[0].end <= pair[1].start), "runs are in order");
    runs
}

#[test]
fn the_cavalry_uploads_in_a_few_runs_whatever_the_order_of_spawning() {
    let by_kind = cavalry(|numbers| numbers.sort_by_key(|number| number % 3));
    let shuffled = cavalry(|numbers| fastrand::Rng::with_seed(1).shuffle(numbers));
    for crowd in [cavalry(|_| ()), by_kind, shuffled] {
        for threads in [1, 7] {
            assert!(on_threads(threads, || runs_of(&crowd, View::all())).len() <= 32);
        }
    }
}

#[test]
fn the_cavalry_spawned_in_turn_is_a_few_dozen_chunks() {
    let crowd = cavalry(|_| ());
    for (threads, mut evaluator) in
        [1, 2, 16].into_iter().cycle().zip(Evaluator::at_every_simd_level())
    {
        let (frame, calls) = (evaluator.plan(&crowd, View::all()).unwrap(), AtomicUsize::new(0));
        on_threads(threads, || {
            frame
                .write_palette_chunks(|_, _: &[Rows]| _ = calls.fetch_add(1, Ordering::Relaxed))
                .unwrap();
        });
        assert!((1..=50).contains(&calls.into_inner()));
    }
}

#[test]
fn ten_thousand_in_slots_upload_in_a_few_runs_and_no_run_covers_one_who_is_left_out() {
    let (person, mut crowd) = (body(53), Crowd::new());
    let people =
        Vec::from_iter((0..10_000).map(|_| crowd.spawn(&person, Affine::IDENTITY).unwrap()));
    assert!(runs_of(&crowd, View::all().slots(64)).len() <= 32);

    let most = Vec::from_iter(people[..300].iter().copied().filter(|it| it.index() != 100));
    assert_eq!(runs_of(&crowd, View::of(&most[..120]).slots(53)).last().unwrap().end, 121 * 53);
    for len in [53, 64] {
        let runs = runs_of(&crowd, View::of(&most).slots(len));
        assert!(runs.iter().all(|run| run.end <= 100 * len || run.start >= 101 * len));
    }
    assert_eq!(runs_of(&crowd, View::of(&[])), []);

    let all_but_one = [&people[..100], &people[101..]].concat();
    assert!(runs_of(&crowd, View::of(&all_but_one).slots(64)).len() <= 33);
    let mut slots = PackedSlots::new();
    slots.update(&crowd);
    let every_other = Vec::from_iter(people.iter().copied().step_by(2));
    assert_eq!(runs_of(&crowd, View::of(&every_other).packed_slots(&slots)).len(), 5000);
    people[..9999].iter().try_for_each(|&person| crowd.despawn(person)).unwrap();
    let survivor = runs_of(&crowd, View::all().packed_slots(&slots));
    assert_eq!(survivor, [slots.palette_range(people[9999]).unwrap()]);
}

#[test]
fn chunks_hold_whole_palettes_and_nothing_else() {
    let (crowd, mut evaluator) = (crowd_of(5000).0, Evaluator::new());
    let frame = evaluator.plan(&crowd, View::all().slots(3)).unwrap();
    frame
        .write_palette_chunks(|start, chunk: &[Rows]| assert_eq!((start % 3, chunk.len()), (0, 2)))
        .unwrap();
}

#[test]
fn instances_upload_as_they_are_written() {
    let (crowd, mut evaluator) = (crowd_of(40_000).0, Evaluator::new());
    let frame = evaluator.plan(&crowd, View::all().share(0.1)).unwrap();
    let mut direct = vec![InstanceData::default(); 40_000];
    let (uploaded, runs) = (&Mutex::new(direct.clone()), AtomicUsize::new(0));
    frame.write_instances(&mut direct).unwrap();
    let open = |run: Range<usize>| {
        runs.fetch_add(1, Ordering::Relaxed);
        move |at: usize, piece: &[InstanceData]| {
            uploaded.lock().unwrap()[run.clone()][at..][..piece.len()].copy_from_slice(piece);
        }
    };
    on_threads(3, || frame.upload_instances(open)).unwrap();
    assert!(*uploaded.lock().unwrap() == direct && (2..=32).contains(&runs.into_inner()));
}

#[test]
#[allow(unsafe_code)]
fn uninitialised_memory_gets_what_a_slice_does() {
    let (crowd, mut evaluator) = (crowd_of(333).0, Evaluator::new());
    let frame = evaluator.plan(&crowd, View::all().slots(3)).unwrap();
    let mut output = vec![MaybeUninit::new(UNWRITTEN); frame.output_len()];
    let short = frame.write_palettes_uninit(&mut output[1..]).unwrap_err();
    assert!(matches!(short.kind(), ErrorKind::BufferTooShort { needed: 999, .. }));
    frame.write_palettes_uninit(&mut output).unwrap();
    // SAFETY: it began initialised, and only floats have been written.
    let output = Vec::from_iter(output.iter().map(|matrix| unsafe { matrix.assume_init() }));
    assert_eq!(output, written(&frame));
}
