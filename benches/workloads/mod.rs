//! What is timed. A workload is a whole frame: advance by 1/60 s, plan, and write every palette.

mod baseline;
mod cast;

use std::hint::black_box;

use baseline::Baseline;
pub use cast::Cast;
use cavalcade::*;
use fastrand::Rng;

const STEP: f64 = 1.0 / 60.0;
type Rows = [[f32; 4]; 3];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Each instance loops one of the humanoid's four ways of moving, at a random phase.
    Palettes,
    TwoThreads,
    /// The baseline, on that same workload.
    Glam,
    /// Only filling the output.
    Fill,
    Blended,
    AllClips,
    /// This percentage is in the middle of a fade.
    Fading(usize),
    /// In each frame, 1% are respawned, mounted, dismounted or faded.
    Churn,
    Chunks,
    /// One in a hundred, scattered.
    Subset,
    WithoutFingers,
    /// Horses, riders and lances, all on the ground.
    Unmounted,
    /// The same, mounted in this many different ways.
    Shapes(usize),
    /// Advancing and no posing, with this percentage fading.
    Advance(usize),
    AdvanceWithRootMotion,
    /// Each instance's hand, or its bounds, and no posing.
    BoneQuery,
    Bounds,
    Rollback,
}

pub struct Workload {
    /// The palette matrices of the whole crowd.
    pub bones: usize,
    pub threads: usize,
    pub frame: Box<dyn FnMut() -> Result<()> + Send>,
}

struct Stage {
    crowd: Crowd,
    members: Vec<Instance>,
    random: Rng,
}

impl Stage {
    fn play(&mut self, character: &Character, clip: ClipId) -> Result<Play<'static>> {
        Ok(Play::new(clip).looping().start_at(self.random.f64() * character.clip_duration(clip)?))
    }

    fn spawn(&mut self, character: &Character, clips: &[ClipId]) -> Result<Instance> {
        let place =
            Affine::from_translation([self.random.f32() * 100.0, 0.0, self.random.f32() * 100.0]);
        let (member, clip) =
            (self.crowd.spawn(character, place)?, clips[self.random.usize(..clips.len())]);
        let play = self.play(character, clip)?;
        self.crowd.play(member, play).map(|()| member)
    }

    fn new(cast: &Cast, kind: Kind, count: usize) -> Result<Self> {
        let mut stage =
            Self { crowd: Crowd::new(), members: Vec::new(), random: Rng::with_seed(1) };
        let Cast { humanoid, loops, horse, lance, .. } = cast;
        let [all_clips, horse_clips, lance_clips] =
            [humanoid, horse, lance].map(|it| Vec::from_iter(it.clip_ids()));
        for number in 0..count {
            let member = match kind {
                Kind::AllClips => stage.spawn(humanoid, &all_clips)?,
                Kind::AdvanceWithRootMotion => {
                    stage.spawn(&cast.travelling.0, &[cast.travelling.1])?
                }
                _ => stage.spawn(humanoid, loops)?,
            };
            stage.members.push(member);
            let [first, second] =
                [0, 1].map(|next| stage.play(humanoid, loops[(number + next) % loops.len()]));
            match kind {
                Kind::Blended => {
                    stage.crowd.blend(member, &[(first?, 1.0), (second?, 1.0)], 0.0)?
                }
                Kind::Fading(percent) | Kind::Advance(percent)
                    if stage.random.usize(..100) < percent =>
                {
                    // Long enough to last through any benchmark.
                    stage.crowd.fade_to(member, second?, 1e7)?;
                }
                Kind::AdvanceWithRootMotion => stage.crowd.set_follows_root_motion(member, true)?,
                Kind::Unmounted | Kind::Shapes(_) => {
                    let (steed, weapon) =
                        (stage.spawn(horse, &horse_clips)?, stage.spawn(lance, &lance_clips)?);
                    let Kind::Shapes(shapes) = kind else { continue };
                    let shape = stage.random.usize(..shapes);
                    let seats = [horse.bone("Saddle")?].into_iter().chain(horse.bone_ids().take(4));
                    let grips = [cast.hand]
                        .into_iter()
                        .chain(humanoid.bone_ids().filter(|&it| it != cast.hand));
                    let (seats, grips) = (Vec::from_iter(seats), Vec::from_iter(grips));
                    stage.crowd.mount(member, steed, Mount::on(seats[shape % 5]))?;
                    stage.crowd.mount(weapon, member, Mount::on(grips[shape / 5]))?;
                }
                _ => {}
            }
        }
        stage.crowd.advance(STEP).map(|()| stage)
    }

    /// Members pair up by place, so that mounting never builds a tower.
    fn churn(&mut self, humanoid: &Character, loops: &[ClipId], hand: BoneId) -> Result<()> {
        for turn in 0..self.members.len() / 100 {
            let place = self.random.usize(..self.members.len());
            let (member, host, rider) =
                (self.members[place], self.members[place & !1], self.members[place | 1]);
            match turn % 3 {
                0 => {
                    self.crowd.despawn(member)?;
                    self.members[place] = self.spawn(humanoid, loops)?;
                }
                1 if self.crowd.host(rider)?.is_some() => self.crowd.dismount(rider)?,
                1 => self.crowd.mount(rider, host, Mount::on(hand))?,
                _ => {
                    let play = self.play(humanoid, loops[turn % loops.len()])?;
                    self.crowd.fade_to(member, play, 0.3)?;
                }
            }
        }
        Ok(())
    }
}

impl Workload {
    pub fn new(cast: &Cast, kind: Kind, count: usize) -> Result<Self> {
        let (mut stage, mut evaluator) = (Stage::new(cast, kind, count)?, Evaluator::new());
        let bones = evaluator.plan(&stage.crowd, View::all())?.output_len();
        let (humanoid, loops, hand) = (cast.humanoid.clone(), cast.loops.clone(), cast.hand);
        let frame: Box<dyn FnMut() -> Result<()> + Send> = match kind {
            Kind::Glam => Box::new(glam_loop(cast, &stage)?),
            Kind::Fill => {
                let mut output = vec![Rows::default(); bones];
                Box::new(move || {
                    black_box(&mut output).fill([[black_box(1.0); 4]; 3]);
                    Ok(())
                })
            }
            Kind::Advance(_) | Kind::AdvanceWithRootMotion => {
                Box::new(move || stage.crowd.advance(STEP))
            }
            Kind::BoneQuery => Box::new(move || {
                stage
                    .members
                    .iter()
                    .try_for_each(|&it| black_box(stage.crowd.bone(it, hand)).map(drop))
            }),
            Kind::Bounds => Box::new(move || {
                stage
                    .members
                    .iter()
                    .try_for_each(|&it| black_box(stage.crowd.bounds(it, 0.2)).map(drop))
            }),
            Kind::Rollback => {
                let snapshot = stage.crowd.clone();
                Box::new(move || {
                    black_box(&mut stage.crowd).clone_from(&snapshot);
                    Ok(())
                })
            }
            Kind::Chunks => Box::new(move || {
                stage.crowd.advance(STEP)?;
                let frame = evaluator.plan(&stage.crowd, View::all())?;
                frame.write_palette_chunks(|_, chunk: &[Rows]| _ = black_box(chunk));
                Ok(())
            }),
            Kind::Subset => {
                stage.random.shuffle(&mut stage.members);
                let (mut output, mut start) = (vec![Rows::default(); bones / 100], 0);
                Box::new(move || {
                    // A different hundredth each time, so that its state is not already in cache.
                    start = (start + count / 100) % count;
                    let view = View::of(&stage.members[start..][..count / 100]);
                    evaluator.plan(&stage.crowd, view)?.write_palettes(black_box(&mut output))
                })
            }
            _ => {
                let mut output = vec![Rows::default(); bones];
                Box::new(move || {
                    if kind == Kind::Churn {
                        stage.churn(&humanoid, &loops, hand)?;
                    }
                    stage.crowd.advance(STEP)?;
                    let view = if kind == Kind::WithoutFingers {
                        View::all().detail(&|_| 1)
                    } else {
                        View::all()
                    };
                    evaluator.plan(&stage.crowd, view)?.write_palettes(black_box(&mut output))
                })
            }
        };
        Ok(Self { bones, threads: if kind == Kind::TwoThreads { 2 } else { 1 }, frame })
    }

    /// The pool to run its frames in.
    pub fn pool(&self) -> rayon::ThreadPool {
        rayon::ThreadPoolBuilder::new().num_threads(self.threads).build().expect("threads start")
    }
}

/// The baseline on the stage's instances, once it has shown that it computes the same palettes.
fn glam_loop(cast: &Cast, stage: &Stage) -> Result<impl FnMut() -> Result<()> + use<>> {
    let mut baseline = Baseline::new(&cast.armature, &cast.humanoid, &cast.loops)?;
    let mut instances = Vec::new();
    for &member in &stage.members {
        let playing = stage.crowd.playing(member)?.next().expect("everyone plays a clip");
        let clip = cast.loops.iter().position(|&it| it == playing.clip()).expect("it is a loop");
        let (placement, time) = (stage.crowd.placement(member)?.into(), playing.time() as f32);
        instances.push(baseline::Instance { placement, clip, time });
    }
    let mut ours = vec![Rows::default(); instances.len() * cast.humanoid.palette_len()];
    let mut output = ours.clone();
    Evaluator::new().plan(&stage.crowd, View::all())?.write_palettes(&mut ours)?;
    baseline.frame(&mut instances, 0.0, &mut output);
    let [ours, theirs] = [&ours, &output].map(|it| bytemuck::cast_slice::<Rows, f32>(it));
    assert!(ours.iter().zip(theirs).all(|(a, b)| (a - b).abs() < 1e-3), "the baseline differs");
    Ok(move || {
        baseline.frame(&mut instances, STEP as f32, black_box(&mut output));
        Ok(())
    })
}

/// A workload and its size, and the one that it is judged against.
pub const COMPARISONS: &[[(Kind, usize); 2]] = {
    use Kind::*;
    &[
        [(Glam, 1), (Palettes, 1)],
        [(Glam, 1000), (Palettes, 1000)],
        [(Palettes, 10_000), (Fill, 10_000)],
        [(Palettes, 100_000), (Fill, 100_000)],
        [(Blended, 10_000), (Palettes, 10_000)],
        [(Fading(100), 10_000), (Palettes, 10_000)],
        [(Fading(5), 10_000), (Palettes, 10_000)],
        [(AllClips, 1000), (Palettes, 1000)],
        [(AllClips, 10_000), (Palettes, 10_000)],
        [(Shapes(1), 1000), (Unmounted, 1000)],
        [(Shapes(1), 10_000), (Unmounted, 10_000)],
        [(Shapes(50), 10_000), (Shapes(1), 10_000)],
        [(Churn, 10_000), (Palettes, 10_000)],
        [(Palettes, 100), (TwoThreads, 100)],
        [(Palettes, 200), (TwoThreads, 200)],
        [(Palettes, 1000), (TwoThreads, 1000)],
        [(Palettes, 3000), (TwoThreads, 3000)],
        [(Palettes, 100_000), (TwoThreads, 100_000)],
        [(Chunks, 1_000_000), (Chunks, 100_000)],
        [(Subset, 100_000), (Palettes, 100_000)],
        [(WithoutFingers, 1000), (Palettes, 1000)],
        [(Advance(0), 100_000), (Palettes, 100_000)],
        [(Advance(5), 100_000), (Palettes, 100_000)],
        [(Advance(100), 100_000), (Palettes, 100_000)],
        [(AdvanceWithRootMotion, 100_000), (Palettes, 100_000)],
        [(BoneQuery, 1000), (Palettes, 1000)],
        [(Bounds, 1000), (Palettes, 1000)],
        [(Rollback, 100_000), (Palettes, 100_000)],
    ]
};
