//! A group of visible instances that are posed in the same way: exactly, or with shared poses.

use std::fmt;

use anyhow::Result;
use cavalcade::{Crowd, Evaluator, Frame, Instance, InstanceData, View};

#[derive(Default)]
pub struct Tier {
    pub members: Vec<Instance>,
    /// If this is set, poses are shared, with clip times rounded to this many seconds. Foot IK and
    /// look-at are then skipped, because they would prevent sharing.
    step: Option<f64>,
    evaluator: Evaluator,
    // What a renderer would upload.
    palettes: Vec<[[f32; 4]; 3]>,
    instances: Vec<InstanceData>,
}

impl Tier {
    pub fn sharing(step: f64) -> Self {
        Self { step: Some(step), ..Self::default() }
    }

    /// `levels` holds each instance's LOD, by instance index.
    pub fn pose(&mut self, crowd: &Crowd, levels: &[usize]) -> Result<()> {
        let frame = plan(&mut self.evaluator, crowd, &self.members, levels, self.step)?;
        self.palettes.resize(frame.output_len(), Default::default());
        self.instances.resize(frame.instance_count(), Default::default());
        frame.write_palettes(&mut self.palettes)?;
        Ok(frame.write_instances(&mut self.instances)?)
    }

    /// The same frame again, for drawing on the CPU.
    pub fn frame<'a>(&'a mut self, crowd: &'a Crowd, levels: &[usize]) -> Result<Frame<'a>> {
        plan(&mut self.evaluator, crowd, &self.members, levels, self.step)
    }
}

fn plan<'a>(
    evaluator: &'a mut Evaluator,
    crowd: &'a Crowd,
    members: &[Instance],
    levels: &[usize],
    step: Option<f64>,
) -> Result<Frame<'a>> {
    let level = |instance: Instance| levels[instance.index()];
    let view = View::of(members).detail(&level);
    Ok(evaluator.plan(crowd, step.map_or(view, |step| view.share(step).without_goals_from(0)))?)
}

impl fmt::Display for Tier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} instances in {} matrices", self.members.len(), self.palettes.len())
    }
}
