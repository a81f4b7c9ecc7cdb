//! Every workload under criterion. Throughput counts the crowd's palette matrices, or a group's
//! members.

mod workloads;

use std::time::Duration;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use workloads::{COMPARISONS, Cast, Workload};

fn crowd(criterion: &mut Criterion) {
    let (cast, mut done) = (Cast::load().unwrap(), Vec::new());
    let mut group = criterion.benchmark_group("crowd");
    group.sample_size(20).warm_up_time(Duration::from_secs(1));
    for &case in COMPARISONS.as_flattened() {
        if done.contains(&case) {
            continue;
        }
        done.push(case);
        let mut workload = Workload::new(&cast, case).unwrap();
        let pool = case.pool();
        group.throughput(Throughput::Elements(workload.elements as u64));
        group.bench_function(case.to_string(), |bencher| {
            bencher.iter_custom(|frames| pool.install(|| workload.time(frames)));
        });
    }
    group.finish();
}

criterion_group!(benches, crowd);
criterion_main!(benches);
