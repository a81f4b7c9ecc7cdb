//! What is timed. Most workloads are a whole frame: the host's calls, `advance` by 1/60 s, the
//! plan, and writing every palette.

mod acting;
mod baseline;
mod battle;
mod cases;
mod cast;
mod control;
mod costs;
mod faces;
mod goals;
mod output;
mod saving;
mod stage;

use std::hint::black_box;
use std::time::{Duration, Instant};

pub use acting::{Act, Rays};
use baseline::Baseline;
pub use battle::Kit;
pub use cases::{COMPARISONS, Case};
pub use cast::Cast;
use cavalcade::{Evaluator, Result, View};
pub use control::Calls;
pub use stage::Stage;

const STEP: f64 = 1.0 / 60.0;
type Rows = [[f32; 4]; 3];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Everyone is on a gait, and gets a new place and pace each frame. A fifth gesture on a layer,
    /// a third turn their heads, and the host reads the events.
    Street,
    /// The street, with this many body shapes mixed at random.
    Bodies(usize),
    /// Another workload, in which every clip animates 52 morphs.
    Faces(&'static Kind),
    /// Everyone is on a gait, at a steady pace.
    Gait,
    /// The same, following its root motion.
    Travel,
    /// Everyone is moved by `walk_to` at a walking speed, forwards or in any direction.
    Walk {
        every_way: bool,
    },
    /// Each instance loops one of the humanoid's ways of moving, at a random phase.
    Palettes,
    /// The same, under a gesture on the upper body.
    Layer,
    /// The same, with every head turned anew each frame.
    Look,
    /// Another workload, with both feet planted on a slope and a gaze. The time leaves out answering
    /// the probes, which is the host's own work.
    Grounded(&'static Kind),
    /// A gait, a layer, planted feet, a reach, and one hand queried.
    Melee,
    /// A gait, bounding spheres and shared poses.
    Far(Kit),
    /// Walkers with a layer and a lance, seen by a camera with its default settings.
    Army,
    /// One clip, and one hand queried.
    Queried,
    Acting(Act),
    Corpses,
    Rays(Rays),
    Blended,
    AllClips,
    /// This percentage is in the middle of a fade.
    Fading(usize),
    /// In each frame, 1% are respawned, mounted, dismounted or faded.
    Churn,
    /// The baseline, on the workload of `Palettes`.
    Glam,
    /// Only filling the output.
    Fill,
    /// The frame of another workload, with poses shared to 1/30 s, and each instance's data written.
    Shared(&'static Kind),
    /// The same, unshared, and with compact palettes.
    Compact(&'static Kind),
    /// The same, with full matrices and no instance data, and written into uninitialised memory.
    Uninit(&'static Kind),
    /// The same, uploaded in runs to memory that stands for a GPU's.
    Upload(&'static Kind),
    /// The same, handed over in chunks that nobody copies.
    Handed(&'static Kind),
    /// One in a hundred, scattered.
    Subset,
    WithoutFingers,
    /// Horses, riders and lances, all on the ground.
    Unmounted,
    /// The same, mounted in this many different ways.
    Shapes(usize),
    /// Only planning the street, which is the part of its frame that never leaves one thread.
    Plan,
    /// Advancing and no posing, with this percentage fading.
    Advance(usize),
    AdvanceWithRootMotion,
    /// Each instance's hand, or its bounds, and no posing.
    BoneQuery,
    TightBounds,
    /// Only giving everyone a place, a pace and a glance.
    Steering(Calls),
    /// Only finding everyone's hand.
    Hands(Calls),
    Rollback,
    /// Only saving the street, loading it, or taking its checksum.
    Save,
    Load,
    Checksum,
    /// Reading the humanoid from its own file and baking it, or reading its bake.
    Import,
    LoadBaked,
    /// Posing one instance, among so many of different characters.
    ViewOfOne,
    /// Mounting and dismounting there, while a snapshot is kept.
    MountAmong,
    /// Spawning a character with so many riders nested in it.
    SpawnNested,
    /// Dismounting and mounting the top of a chain so deep.
    MountOnChain,
}

pub struct Workload {
    /// What its time is divided by: the crowd's palette matrices, or the size of a group.
    pub elements: usize,
    /// It returns how much of its time is not to be counted.
    frame: Box<dyn FnMut() -> Result<Duration> + Send>,
}

impl Workload {
    pub fn new(cast: &Cast, Case { kind, count, .. }: Case) -> Result<Self> {
        match kind {
            Kind::ViewOfOne => costs::view_of_one(count),
            Kind::MountAmong => costs::mount_among(count),
            Kind::SpawnNested => costs::spawn_nested(count),
            Kind::MountOnChain => costs::mount_on_chain(count),
            Kind::Plan => Self::staged(cast, kind, Stage::new(cast, Kind::Street, count)?),
            Kind::Bodies(shapes) => {
                let bodies = cast.shaped(shapes)?;
                let stage = Stage::of_bodies(cast, bodies, Kind::Street, count)?;
                Self::staged(cast, Kind::Street, stage)
            }
            Kind::Faces(&of) => {
                faces::frame(Stage::of_bodies(cast, vec![cast.with_morphs(of, 52)?], of, count)?)
            }
            Kind::Save | Kind::Load | Kind::Checksum => {
                saving::street(Stage::new(cast, Kind::Street, count)?, kind)
            }
            Kind::Import => Ok(saving::import(cast)),
            Kind::LoadBaked => saving::load_baked(cast),
            Kind::Steering(calls) => {
                Ok(control::steering(Stage::new(cast, Kind::Gait, count)?, calls))
            }
            Kind::Hands(calls) => {
                Ok(control::hands(Stage::new(cast, Kind::Palettes, count)?, calls))
            }
            Kind::Grounded(&of) => goals::grounded(Stage::new(cast, of, count)?),
            Kind::Melee => battle::melee(Stage::new(cast, Kind::Travel, count)?),
            Kind::Far(kit) => battle::far(cast, Stage::new(cast, Kind::Gait, count)?, kit),
            Kind::Acting(act @ Act::AimedLayer) => {
                acting::frame(cast, Stage::new(cast, Kind::Layer, count)?, act)
            }
            Kind::Acting(act) => acting::frame(cast, Stage::new(cast, kind, count)?, act),
            Kind::Corpses => acting::corpses(Stage::new(cast, Kind::Travel, count)?),
            Kind::Rays(from) => acting::rays(Stage::new(cast, kind, count)?, from),
            Kind::Army => battle::army(Stage::new(cast, kind, count)?),
            Kind::Queried => battle::queried(Stage::new(cast, Kind::Palettes, count)?),
            Kind::Shared(&of) => output::shared(Stage::new(cast, of, count)?),
            Kind::Compact(&of) => output::compact(Stage::new(cast, of, count)?),
            Kind::Uninit(&of) => output::uninit(Stage::new(cast, of, count)?),
            Kind::Upload(&of) => output::uploaded(Stage::new(cast, of, count)?),
            Kind::Handed(&of) => output::handed(Stage::new(cast, of, count)?),
            _ => Self::staged(cast, kind, Stage::new(cast, kind, count)?),
        }
    }

    /// How long so many frames take.
    pub fn time(&mut self, frames: u64) -> Duration {
        let start = Instant::now();
        let aside: Duration = (0..frames).map(|_| (self.frame)().unwrap()).sum();
        start.elapsed() - aside
    }

    fn of(elements: usize, mut frame: impl FnMut() -> Result<()> + Send + 'static) -> Self {
        Self { elements, frame: Box::new(move || frame().map(|()| Duration::ZERO)) }
    }

    fn staged(cast: &Cast, kind: Kind, mut stage: Stage) -> Result<Self> {
        let mut evaluator = Evaluator::new();
        let bones = evaluator.plan(&stage.crowd, View::all())?.output_len();
        Ok(match kind {
            Kind::Glam => Self::of(bones, glam_loop(cast, &stage)?),
            Kind::Fill => {
                let mut output = vec![Rows::default(); bones];
                Self::of(bones, move || {
                    black_box(&mut output).fill([[black_box(1.0); 4]; 3]);
                    Ok(())
                })
            }
            Kind::Plan => {
                stage.control()?;
                Self::of(bones, move || evaluator.plan(&stage.crowd, View::all()).map(drop))
            }
            Kind::Advance(_) | Kind::AdvanceWithRootMotion => {
                Self::of(bones, move || stage.crowd.advance(STEP))
            }
            Kind::BoneQuery => Self::of(bones, move || {
                let hand_of = |&person| black_box(stage.crowd.bone(person, stage.body.hand));
                stage.people.iter().try_for_each(|person| hand_of(person).map(drop))
            }),
            Kind::TightBounds => Self::of(bones, move || {
                let bounds_of = |&person| black_box(stage.crowd.tight_bounds(person, 0.2));
                stage.people.iter().try_for_each(|person| bounds_of(person).map(drop))
            }),
            Kind::Rollback => {
                let snapshot = stage.crowd.clone();
                Self::of(bones, move || {
                    black_box(&mut stage.crowd).clone_from(&snapshot);
                    Ok(())
                })
            }
            Kind::Subset => {
                stage.random.shuffle(&mut stage.people);
                let (mut output, mut start) = (vec![Rows::default(); bones / 100], 0);
                Self::of(bones, move || {
                    // A different hundredth each time, so that its state is not already in cache.
                    let seen = stage.people.len() / 100;
                    start = (start + seen) % stage.people.len();
                    let view = View::of(&stage.people[start..][..seen]);
                    evaluator.plan(&stage.crowd, view)?.write_palettes(black_box(&mut output))
                })
            }
            _ => {
                let mut output = vec![Rows::default(); bones];
                Self::of(bones, move || {
                    stage.control()?;
                    stage.crowd.advance(STEP)?;
                    if kind == Kind::Street {
                        black_box(stage.crowd.events().count());
                    }
                    let view = match kind {
                        Kind::WithoutFingers => View::all().detail(&|_| 1),
                        _ => View::all(),
                    };
                    evaluator.plan(&stage.crowd, view)?.write_palettes(black_box(&mut output))
                })
            }
        })
    }
}

/// The baseline on the stage's instances, once it has shown that it computes the same palettes.
fn glam_loop(cast: &Cast, stage: &Stage) -> Result<impl FnMut() -> Result<()> + use<>> {
    let Stage { crowd, body, people, .. } = stage;
    let mut baseline = Baseline::new(&cast.armature, &body.character, &body.loops)?;
    let mut instances = Vec::new();
    for &person in people {
        let playing = crowd.playing(person)?.next().expect("everyone plays a clip");
        let clip = body.loops.iter().position(|&it| it == playing.clip()).expect("it is a loop");
        let (placement, time) = (crowd.placement(person)?.into(), playing.time() as f32);
        instances.push(baseline::Instance { placement, clip, time });
    }
    let mut ours = vec![Rows::default(); instances.len() * body.character.palette_len()];
    let mut output = ours.clone();
    Evaluator::new().plan(crowd, View::all())?.write_palettes(&mut ours)?;
    baseline.frame(&mut instances, 0.0, &mut output);
    let [ours, theirs] = [&ours, &output].map(|it| bytemuck::cast_slice::<Rows, f32>(it));
    assert!(ours.iter().zip(theirs).all(|(a, b)| (a - b).abs() < 1e-3), "the baseline differs");
    Ok(move || {
        baseline.frame(&mut instances, STEP as f32, black_box(&mut output));
        Ok(())
    })
}

/// The lower quartile, the median and the upper quartile.
#[allow(dead_code, reason = "criterion has its own statistics")]
pub fn quartiles(mut values: Vec<f64>) -> [f64; 3] {
    values.sort_by(f64::total_cmp);
    [1, 2, 3].map(|quarter| values[values.len() * quarter / 4])
}
