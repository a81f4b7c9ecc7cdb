//! Every workload that is timed, beside the one that it is judged against.

use std::fmt;

use super::{Act, Calls, Kind, Kit, Rays as From};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Case {
    pub kind: Kind,
    pub count: usize,
    pub threads: usize,
}

impl Case {
    pub fn pool(&self) -> rayon::ThreadPool {
        rayon::ThreadPoolBuilder::new().num_threads(self.threads).build().expect("threads start")
    }
}

impl fmt::Display for Case {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self { kind, count, threads: 1 } => write!(out, "{kind:?}/{count}"),
            Self { kind, count, threads } => write!(out, "{kind:?}/{threads} threads/{count}"),
        }
    }
}

const fn alone(kind: Kind, count: usize) -> Case {
    Case { kind, count, threads: 1 }
}

const fn kinds(kind: Kind, other: Kind, count: usize) -> [Case; 2] {
    [alone(kind, count), alone(other, count)]
}

const fn sizes(kind: Kind, count: usize, other: usize) -> [Case; 2] {
    [alone(kind, count), alone(kind, other)]
}

const fn one_thread_and_two(kind: Kind, count: usize) -> [Case; 2] {
    [alone(kind, count), Case { kind, count, threads: 2 }]
}

pub const COMPARISONS: &[[Case; 2]] = {
    use Kind::*;
    &[
        kinds(Street, Palettes, 1000),
        kinds(Street, Palettes, 10_000),
        kinds(Bodies(20), Street, 1000),
        kinds(Bodies(20), Street, 10_000),
        kinds(Faces(&Palettes), Palettes, 10_000),
        kinds(Faces(&Street), Street, 10_000),
        kinds(Gait, Palettes, 10_000),
        kinds(Travel, Palettes, 10_000),
        kinds(Walk { every_way: true }, Walk { every_way: false }, 10_000),
        kinds(Walk { every_way: false }, Palettes, 10_000),
        kinds(Layer, Palettes, 10_000),
        kinds(Look, Palettes, 10_000),
        kinds(Grounded(&Gait), Gait, 10_000),
        kinds(Grounded(&Travel), Travel, 10_000),
        one_thread_and_two(Grounded(&Travel), 10_000),
        kinds(Melee, Gait, 10_000),
        kinds(Far(Kit::Carry), Far(Kit::Nothing), 100_000),
        kinds(Far(Kit::Spear), Far(Kit::Nothing), 100_000),
        kinds(Queried, Palettes, 10_000),
        kinds(Acting(Act::Machine), Palettes, 10_000),
        kinds(Acting(Act::CuttingMachine), Palettes, 10_000),
        kinds(Acting(Act::Machine), Acting(Act::Polling), 10_000),
        kinds(Acting(Act::Grip), Acting(Act::Spear), 10_000),
        kinds(Acting(Act::LanceGrip), Acting(Act::Lance), 10_000),
        kinds(Acting(Act::AimedLayer), Layer, 10_000),
        kinds(Corpses, Advance(0), 100_000),
        kinds(Rays(From::None), Palettes, 10_000),
        kinds(Rays(From::Arrows), Palettes, 10_000),
        kinds(Rays(From::Shots), Palettes, 10_000),
        kinds(Rays(From::Lidar), Palettes, 10_000),
        kinds(Rays(From::Volley), Palettes, 10_000),
        one_thread_and_two(Rays(From::Shots), 10_000),
        kinds(Army, Shared(&Palettes), 200_000),
        one_thread_and_two(Army, 1_000_000),
        kinds(Palettes, Compact(&Palettes), 10_000),
        kinds(Palettes, Compact(&Palettes), 100_000),
        kinds(Gait, Compact(&Gait), 10_000),
        kinds(Gait, Compact(&Gait), 100_000),
        kinds(Blended, Palettes, 10_000),
        kinds(Fading(100), Palettes, 10_000),
        kinds(Fading(5), Palettes, 10_000),
        kinds(AllClips, Palettes, 10_000),
        kinds(Churn, Palettes, 10_000),
        kinds(Glam, Palettes, 1),
        kinds(Glam, Palettes, 1000),
        kinds(Palettes, Fill, 10_000),
        kinds(Palettes, Fill, 100_000),
        kinds(Shapes(1), Unmounted, 1000),
        kinds(Shapes(1), Unmounted, 10_000),
        kinds(Shapes(50), Shapes(1), 10_000),
        one_thread_and_two(Street, 10_000),
        one_thread_and_two(Street, 100_000),
        one_thread_and_two(Palettes, 100),
        one_thread_and_two(Palettes, 200),
        one_thread_and_two(Palettes, 1000),
        sizes(Handed(&Palettes), 1_000_000, 100_000),
        kinds(Handed(&Shapes(1)), Shapes(1), 1000),
        kinds(Uninit(&Shapes(1)), Shapes(1), 1000),
        kinds(Upload(&Shapes(1)), Shapes(1), 1000),
        kinds(Upload(&Palettes), Palettes, 100_000),
        kinds(Shared(&Palettes), Palettes, 1_000_000),
        kinds(Shared(&Gait), Gait, 1_000_000),
        kinds(Shared(&Fading(5)), Fading(5), 100_000),
        kinds(Shared(&Shapes(1)), Shapes(1), 100_000),
        kinds(Shared(&Street), Street, 100_000),
        one_thread_and_two(Shared(&Palettes), 1_000_000),
        one_thread_and_two(Shared(&Gait), 1_000_000),
        kinds(Subset, Palettes, 100_000),
        kinds(WithoutFingers, Palettes, 1000),
        kinds(Plan, Street, 10_000),
        kinds(Advance(0), Palettes, 100_000),
        kinds(Advance(5), Palettes, 100_000),
        kinds(Advance(100), Palettes, 100_000),
        kinds(AdvanceWithRootMotion, Palettes, 100_000),
        kinds(BoneQuery, Palettes, 1000),
        kinds(TightBounds, Palettes, 1000),
        kinds(Steering(Calls::Bulk), Steering(Calls::Single), 100_000),
        one_thread_and_two(Steering(Calls::Bulk), 100_000),
        kinds(Hands(Calls::Bulk), Hands(Calls::Single), 10_000),
        one_thread_and_two(Hands(Calls::Bulk), 10_000),
        kinds(Rollback, Palettes, 100_000),
        kinds(Save, Street, 100_000),
        kinds(Load, Street, 100_000),
        kinds(Checksum, Street, 100_000),
        one_thread_and_two(Checksum, 100_000),
        kinds(Import, LoadBaked, 1),
        sizes(ViewOfOne, 50_000, 1),
        sizes(MountAmong, 50_000, 2),
        sizes(SpawnNested, 30_000, 1000),
        sizes(MountOnChain, 1024, 64),
    ]
};
