//! Calls whose cost should follow what they touch, and not the crowd's size or a group's square.

use std::hint::black_box;

use cavalcade::{
    Affine, Armature, Bone, Character, Crowd, Evaluator, Instance, Mount, Result, View,
};

use super::{Rows, Workload};

/// A character of one bone, unlike those of other numbers.
fn post(number: usize) -> Result<Character> {
    Armature::new(format!("post {number}"), [Bone::new("top")])?.bake()
}

/// So many instances, each of its own character.
fn strangers(count: usize) -> Result<(Crowd, Vec<Instance>)> {
    let mut crowd = Crowd::new();
    let members = (0..count).map(|number| crowd.spawn(&post(number)?, Affine::IDENTITY));
    let members = members.collect::<Result<_>>()?;
    Ok((crowd, members))
}

pub fn view_of_one(characters: usize) -> Result<Workload> {
    let (crowd, members) = strangers(characters)?;
    let (mut evaluator, mut output) = (Evaluator::new(), [Rows::default()]);
    Ok(Workload::of(1, move || {
        evaluator.plan(&crowd, View::of(&members[..1]))?.write_palettes(black_box(&mut output))
    }))
}

pub fn mount_among(characters: usize) -> Result<Workload> {
    let (mut crowd, members) = strangers(characters)?;
    let on_top = Mount::on(crowd.character(members[0])?.bone("top")?);
    let snapshot = crowd.clone();
    Ok(Workload::of(1, move || {
        black_box(&snapshot);
        crowd.mount(members[1], members[0], on_top)?;
        crowd.dismount(members[1])
    }))
}

pub fn mount_on_chain(depth: usize) -> Result<Workload> {
    let (post, mut crowd) = (post(0)?, Crowd::new());
    let on_top = Mount::on(post.bone("top")?);
    let chain = (0..=depth).map(|_| crowd.spawn(&post, Affine::IDENTITY));
    let chain = chain.collect::<Result<Vec<_>>>()?;
    for level in (0..depth).rev() {
        crowd.mount(chain[level + 1], chain[level], on_top)?;
    }
    Ok(Workload::of(depth, move || {
        crowd.dismount(chain[depth])?;
        crowd.mount(chain[depth], chain[depth - 1], on_top)
    }))
}

pub fn spawn_nested(riders: usize) -> Result<Workload> {
    use serde_json::{Value, json};

    let armature = |name: &str, displays: &[Value]| {
        let bone = json!({"name": "deck", "display_data": displays});
        json!({"name": name, "bone_data": [bone]})
    };
    let displays = vec![json!({"name": "rider", "displayType": 1}); riders];
    let file = json!({"armature_data": [armature("ship", &displays), armature("rider", &[])]});
    let no_files = |_: &_| Err(std::io::ErrorKind::NotFound.into());
    let asset = cavalcade::Loader::new().load_bytes("ship", file.to_string().as_bytes(), no_files);
    let ship = asset?.into_armature(Some("ship"))?.bake()?;
    Ok(Workload::of(riders, move || Crowd::new().spawn(&ship, Affine::IDENTITY).map(drop)))
}
