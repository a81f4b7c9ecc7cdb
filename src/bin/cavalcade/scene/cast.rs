//! Spawning a scene's figures into a crowd.

use anyhow::{Result, bail};
use cavalcade::draw::Profile;
use cavalcade::{
    Affine, Armature, Axis, Character, ClipId, Crowd, Evaluator, Instance, Mount, Play, Poses, View,
};
use fastrand::Rng;
use glam::Vec3;

use super::{Figure, Grounding, Model, Scene};

const MAX_INSTANCES: usize = 10_000_000;

/// A crowd, and what each of its instances is.
pub struct Cast<'a> {
    pub crowd: Crowd,
    /// Each copy of each figure, followed by what is mounted on it, depth first.
    pub actors: Vec<Actor<'a>>,
    pub grounding: Grounding,
    blend: bool,
    random: Rng,
}

pub struct Actor<'a> {
    pub instance: Instance,
    pub model: &'a Model,
    /// The model's, or one that is nested in it.
    pub character: &'a Character,
    /// The armature that the character was baked from, if it is known.
    pub armature: Option<&'a Armature>,
}

/// The size of a scene's crowd, worked out without spawning it all.
pub struct CrowdSize {
    pub instances: usize,
    /// In everyone's palettes.
    pub matrices: usize,
}

impl CrowdSize {
    pub fn of(scene: &Scene) -> Result<Self> {
        let mut all = Self { instances: 0, matrices: 0 };
        for figure in &scene.figures {
            let one = Cast::one(figure, None)?.crowd;
            let matrices = Evaluator::new().plan(&one, View::all())?.output_len();
            all.instances = all.instances.saturating_add(figure.count.saturating_mul(one.len()));
            all.matrices = all.matrices.saturating_add(figure.count.saturating_mul(matrices));
        }
        if all.instances > MAX_INSTANCES {
            bail!("the crowd would have more than {MAX_INSTANCES} instances");
        }
        Ok(all)
    }
}

impl<'a> Cast<'a> {
    /// One copy of `figure`, at the start of its clip.
    pub fn one(figure: &'a Figure, ground: Option<Profile>) -> Result<Self> {
        let mut cast = Self::empty(false, ground);
        cast.spawn_unmounted(figure, figure.transform, 0)?;
        cast.grounding.place_on_ground(&mut cast.crowd)?;
        Ok(cast)
    }

    /// Every copy of every figure. Those after the first spread over the ground at seeded random
    /// phases. With `blend`, everyone blends two clips.
    pub fn all(scene: &'a Scene, blend: bool) -> Result<Self> {
        let mut cast = Self::empty(blend, scene.ground.clone());
        let instances = CrowdSize::of(scene)?.instances;
        cast.crowd.reserve(instances);
        cast.actors.reserve_exact(instances);
        for figure in &scene.figures {
            let first = Self::one(figure, None)?;
            let formation = Formation::new(figure, &first)?;
            for copy in 0..figure.count {
                let shift =
                    Affine::from_translation(formation.place(copy, &mut cast.random).into());
                cast.spawn_unmounted(figure, shift * figure.transform, copy)?;
            }
        }
        cast.grounding.place_on_ground(&mut cast.crowd)?;
        Ok(cast)
    }

    fn empty(blend: bool, profile: Option<Profile>) -> Self {
        let grounding = Grounding { profile, ..Grounding::default() };
        Self {
            crowd: Crowd::new(),
            actors: Vec::new(),
            grounding,
            blend,
            random: Rng::with_seed(1),
        }
    }

    /// Spawns a figure that is not mounted.
    fn spawn_unmounted(
        &mut self,
        figure: &'a Figure,
        placement: Affine,
        copy: usize,
    ) -> Result<()> {
        let place = self.spawn(figure, placement, copy)?;
        self.grounding.plants_feet |= figure.goals.plants_feet();
        if let Some(profile) = &self.grounding.profile {
            let (instance, [_, y, z]) = (self.actors[place].instance, placement.translation());
            self.grounding.figures.push((instance, y));
            if figure.tilts {
                self.crowd.tilt_to(instance, profile.at(z).1, 0.0)?;
            }
        }
        Ok(())
    }

    /// Returns its place among the actors.
    fn spawn(&mut self, figure: &'a Figure, placement: Affine, copy: usize) -> Result<usize> {
        let model = &*figure.model;
        let place = self.actors.len();
        let instance = self.crowd.spawn(&model.character, placement)?;
        let (character, armature) = (&model.character, model.armature.as_ref());
        self.add_actor(Actor { instance, model, character, armature })?;
        self.crowd.set_follows_root_motion(instance, figure.follows_root_motion)?;
        figure.goals.give(&mut self.crowd, instance)?;
        figure.gait.iter().try_for_each(|it| self.crowd.set_stride(instance, it.stride))?;
        if let Some(machine) = &figure.machine {
            machine.give(
                &mut self.crowd,
                instance.into(),
                (copy > 0).then_some(&mut self.random),
            )?;
        } else if let Some(gait) = &figure.gait {
            let phase = if copy > 0 { self.random.f64() } else { 0.0 };
            self.crowd.play(instance, gait.play().speed(figure.speed).start_at(phase))?;
        } else if let Some(&clip) = figure.clips.get(copy % figure.clips.len().max(1)) {
            let mut plays = vec![(self.play(figure, clip, copy > 0)?, 1.0)];
            if self.blend {
                let next = figure.clips[(copy + 1) % figure.clips.len()];
                plays.push((self.play(figure, next, true)?, 1.0));
            }
            self.crowd.blend(instance, &plays, 0.0)?;
        }
        for layer in &figure.layers {
            layer.give(&mut self.crowd, instance, (copy > 0).then_some(&mut self.random))?;
        }
        for &(channel, value) in &figure.floats {
            self.crowd.set_float(instance, channel, value)?;
        }
        for mounted in &figure.mounts {
            let offset = mounted.figure.transform;
            let rider = self.spawn(&mounted.figure, Affine::IDENTITY, copy)?;
            let mount = Mount::on(mounted.bone).offset(offset).inherit_scale(mounted.inherit_scale);
            let mount = if mounted.upright { mount.upright() } else { mount };
            self.crowd.mount(self.actors[rider].instance, instance, mount)?;
            mounted.figure.goals.pin(&mut self.crowd, self.actors[rider].instance, instance)?;
        }
        Ok(place)
    }

    fn play(&mut self, figure: &Figure, clip: ClipId, random_phase: bool) -> Result<Play<'static>> {
        let play = Play::new(clip).speed(figure.speed);
        let play = if figure.looping { play.looping() } else { play };
        let duration = figure.model.character.clip_duration(clip)?;
        Ok(if random_phase { play.start_at(self.random.f64() * duration) } else { play })
    }

    /// Lists a new instance, and the nested armatures that were spawned with it.
    fn add_actor(&mut self, actor: Actor<'a>) -> Result<()> {
        let Actor { instance, model, character, armature, .. } = actor;
        self.actors.push(actor);
        let mut nested = Vec::from_iter(character.nested().enumerate());
        // That is the order of the riders.
        nested.sort_by_key(|&(_, (bone, _))| bone);
        let riders = Vec::from_iter(self.crowd.riders(instance)?);
        for (instance, (place, (_, character))) in riders.into_iter().zip(nested) {
            let armature = armature.map(|it| it.nested()[place].armature());
            self.add_actor(Actor { instance, model, character, armature })?;
        }
        Ok(())
    }
}

/// A loose, roughly square formation, with the first copy in the middle of the front rank.
struct Formation {
    across: Vec3,
    back: Vec3,
    per_rank: usize,
}

impl Formation {
    fn new(figure: &Figure, first: &Cast<'_>) -> Result<Self> {
        let (mut low, mut high) = (Vec3::INFINITY, Vec3::NEG_INFINITY);
        let mut poses = Poses::new();
        Evaluator::new().plan(&first.crowd, View::all())?.write_poses(&mut poses);
        for actor in &first.actors {
            for at in poses.bones(actor.instance)?.map(|bone| Vec3::from(bone.translation())) {
                (low, high) = (low.min(at), high.max(at));
            }
        }
        let (across, back) = match figure.up {
            _ if figure.model.is_flat => (Vec3::X, Vec3::Y),
            Axis::X => (Vec3::Y, Vec3::NEG_Z),
            Axis::Z => (Vec3::X, Vec3::Y),
            _ => (Vec3::X, Vec3::NEG_Z),
        };
        // Bones end inside the skin, and the ranks are not straight.
        let room = Some((high - low).length() * 0.35).filter(|&room| room > 0.0).unwrap_or(2.0);
        let [across, back] = [across, back].map(|axis| axis * (high - low + room));
        let per_rank =
            (figure.count as f32 * back.length() / across.length()).sqrt().ceil() as usize;
        Ok(Self { across, back, per_rank: per_rank.max(1) })
    }

    fn place(&self, copy: usize, random: &mut Rng) -> Vec3 {
        let (rank, file) = (copy / self.per_rank, copy % self.per_rank);
        let side = file.div_ceil(2) as f32 * if file % 2 == 1 { 1.0 } else { -1.0 };
        let mut jitter = || if copy == 0 { 0.0 } else { (random.f32() - 0.5) * 0.25 };
        self.across * (side + jitter()) + self.back * (rank as f32 + jitter())
    }
}
