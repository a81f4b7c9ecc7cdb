//! Retargeting a library of clips, and takes of growing length. Throughput counts seconds of motion.

use std::path::Path;

use cavalcade::{Armature, Clip, Curve, Interpolation, load};
use criterion::{BatchSize, BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};

/// Frames a second of a take, as in motion capture.
const RATE: u32 = 120;

/// A source and a body: from the corpus if there is one, and otherwise the sample rider twice.
fn cast() -> cavalcade::Result<[Armature; 2]> {
    let Some(corpus) = std::env::var_os("CAVALCADE_CORPUS") else {
        return Ok([load("data/rider.glb")?, load("data/rider.glb")?]);
    };
    let corpus = Path::new(&corpus);
    Ok([
        load(corpus.join("gltf/AnimationLibrary_Godot_Standard.gltf"))?,
        load(corpus.join("rigs/human-male.glb"))?,
    ])
}

/// The source with one clip: the keys of its walk, over and over, one to a frame.
fn take(source: &Armature, seconds: u32) -> cavalcade::Result<Armature> {
    let walk = source.clip("Walk_Loop").or_else(|_| source.clip("Walk"))?;
    let times: std::sync::Arc<[f64]> =
        (0..=seconds * RATE).map(|frame| f64::from(frame) / f64::from(RATE)).collect();
    let mut clip = Clip::new("Take", seconds.into());
    for (bone, curve) in
        (0..source.bones().len()).filter_map(|bone| Some((bone, walk.rotation(bone)?)))
    {
        let keys = Vec::from_iter(curve.values().iter().copied().cycle().take(times.len()));
        clip = clip.with_rotation(bone, Curve::new(Interpolation::Linear, times.clone(), keys));
    }
    // A new armature has no file, and so no limit on work.
    let mut take = Armature::new("take", source.bones().to_vec())?;
    take.add_clip(clip)?;
    Ok(take)
}

fn retarget(criterion: &mut Criterion) {
    let [library, body] = cast().unwrap();
    let takes = [10, 100, 1000]
        .map(|seconds| (BenchmarkId::new("take", seconds), take(&library, seconds).unwrap()));
    let mut group = criterion.benchmark_group("retarget");
    group.sample_size(10);
    for (name, source) in
        [(BenchmarkId::from_parameter("library"), library)].into_iter().chain(takes)
    {
        let seconds: f64 = source.clips().iter().map(Clip::duration).sum();
        group.throughput(Throughput::Elements(seconds as u64));
        group.bench_function(name, |bencher| {
            bencher.iter_batched_ref(
                || body.clone(),
                |body| body.retarget(&source).unwrap(),
                BatchSize::PerIteration,
            );
        });
    }
    group.finish();
}

criterion_group!(benches, retarget);
criterion_main!(benches);
