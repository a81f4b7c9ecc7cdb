//! The records of bones, and of all that a character knows about them.

use glam::{DQuat, DVec3};

use crate::character::{
    Alignment, Baked, BodyInfo, BoneChannels, BoneExtent, Channel, Channels, Extent, GivenCapsules,
    Pair, Property, parents_first, self_and_ancestors,
};
use crate::support::error::{ensure, error};
use crate::support::math::all_finite;
use crate::support::wire::character::{self as record, Column, Extension, Value};
use crate::support::wire::{check_index, check_numbers};
use crate::{Bone, Capsule, Result, Transform};

/// How far from 1 the squared length of a unit vector or rotation may be.
const UNIT_TOLERANCE: f64 = 1e-6;

pub(super) fn bones_to_records(character: &Baked) -> Vec<record::Bone<'_>> {
    let channels = &character.channels;
    let bones = character.bones.iter().enumerate().map(|(index, bone)| {
        let BoneExtent { own_shift, own_scale, scale, reach, furthest, .. } =
            character.extent.bones[index];
        record::Bone {
            name: &bone.name,
            parent: bone.parent,
            rest: bytemuck::cast(bone.rest),
            node: bone.node,
            display: bone.display,
            yields_name: bone.yields_name,
            role: bone.role.as_deref(),
            last_lod: character.last_lod[index],
            alignment: channels.alignments[index].own.into(),
            unkeyed: channels.of_bone[index].each().map(|(it, _)| channels.rest[it as usize]),
            extent: record::Extent { own_shift, own_scale, scale, reach, furthest },
        }
    });
    bones.collect()
}

/// The bones, and their order when parents come first.
pub(super) fn bones_from_records(records: &[record::Bone<'_>]) -> Result<(Vec<Bone>, Vec<usize>)> {
    ensure!(!records.is_empty(), Malformed, "it has no bones");
    let bones = records.iter().map(|record| {
        let &record::Bone { name, parent, node, display, yields_name, role, .. } = record;
        let rest: Transform = bytemuck::cast(record.rest);
        let is_unit =
            (DQuat::from_array(record.alignment).length_squared() - 1.0).abs() < UNIT_TOLERANCE;
        ensure!(
            rest.is_valid() && is_unit && all_finite(record.unkeyed.as_flattened()),
            Malformed,
            "bone \"{name}\" has a number that is not finite, or a quaternion that is no rotation"
        );
        let (name, role) = (name.into(), role.map(Into::into));
        Ok(Bone { name, parent, rest, node, display, yields_name, role })
    });
    let bones: Vec<_> = bones.collect::<Result<_>>()?;
    let order = parents_first(&bones)?;
    Ok((bones, order))
}

pub(super) fn last_lods(character: &record::Character<'_>) -> Result<Vec<usize>> {
    let levels = character.bones.iter().map(|bone| {
        let above = bone.parent.map(|parent| character.bones[parent].last_lod);
        ensure!(
            bone.last_lod <= above.unwrap_or(character.detail_levels - 1),
            Malformed,
            "bone \"{}\" is kept at a level of detail that its parent is not",
            bone.name
        );
        Ok(bone.last_lod)
    });
    levels.collect()
}

pub(super) fn columns(channels: &Channels) -> Vec<Column> {
    let columns = channels.keyed.iter().zip(0..).map(|(channel, number)| {
        let value = match channel.property {
            Property::Translation => Value::Translation,
            Property::Rotation if channels.pair_of(number).narrow => Value::ShortRotation,
            Property::Rotation => Value::Rotation,
            Property::Scale => Value::Scale,
        };
        Column { bone: channel.bone, value }
    });
    columns.collect()
}

/// `order` has the bones with parents first.
pub(super) fn channels(character: &record::Character<'_>, order: &[usize]) -> Result<Channels> {
    let bones = &character.bones;
    let alignment_of = |bone: usize| DQuat::from_array(bones[bone].alignment);
    let alignments = (0..bones.len()).map(|bone| Alignment {
        own: alignment_of(bone),
        parent: bones[bone].parent.map_or(DQuat::IDENTITY, alignment_of),
    });
    let unnumbered = BoneChannels { translation: u32::MAX, rotation: u32::MAX, scale: u32::MAX };
    let mut channels = Channels {
        keyed: Vec::new(),
        pairs: Vec::new(),
        of_bone: vec![unnumbered; bones.len()],
        rest: Vec::new(),
        alignments: alignments.collect(),
    };

    let (pairs, []) = character.columns.as_chunks::<2>() else {
        return Err(error!(Malformed, "its frames have an odd number of columns"));
    };
    for pair in pairs {
        let [narrow, other] = pair.map(|column| column.value == Value::ShortRotation);
        ensure!(narrow == other, Malformed, "only one of a pair of rotations is in 16 bits");
        channels.pairs.push(Pair { first_chunk: channels.frame_chunks() as u32, narrow });
    }

    for &Column { bone, value } in &character.columns {
        check_index("bone", bone as usize, bones.len())?;
        let property = match value {
            Value::Translation => Property::Translation,
            Value::Rotation | Value::ShortRotation => Property::Rotation,
            Value::Scale => Property::Scale,
        };
        channels.keyed.push(Channel { bone, property });
        number(&mut channels, bones, bone as usize, property);
    }
    for &bone in order {
        for (so_far, property) in channels.of_bone[bone].each() {
            if so_far == u32::MAX {
                number(&mut channels, bones, bone, property);
            }
        }
    }
    Ok(channels)
}

fn number(channels: &mut Channels, bones: &[record::Bone<'_>], bone: usize, property: Property) {
    *channels.of_bone[bone].number_mut(property) = channels.rest.len() as u32;
    channels.rest.push(bones[bone].unkeyed[property as usize]);
}

pub(super) fn bounds_to_record(character: &Baked) -> record::Bounds {
    let Extent { radius, magnitude, hub, reach_beside_hub, .. } = character.extent;
    record::Bounds { mesh_margin: character.mesh_margin, radius, magnitude, hub, reach_beside_hub }
}

pub(super) fn extent(character: &record::Character<'_>, bones: &[Bone]) -> Result<Extent> {
    let record::Bounds { mesh_margin, radius, magnitude, hub, reach_beside_hub } = character.bounds;
    let of_bones = character.bones.iter().flat_map(|record::Bone { extent: it, .. }| {
        [it.own_shift, it.own_scale, it.scale, it.reach, it.furthest]
    });
    let numbers = of_bones.chain([mesh_margin.into(), radius, magnitude]).chain(reach_beside_hub);
    check_numbers("its bounds", numbers.clone())?;
    ensure!(numbers.into_iter().all(|x| x >= 0.0), Malformed, "one of its bounds is negative");

    let mut extents = Vec::from_iter(character.bones.iter().map(|bone| {
        let record::Extent { own_shift, own_scale, scale, reach, furthest } = bone.extent;
        BoneExtent { own_shift, own_scale, scale, reach, furthest, on_trunk: false }
    }));
    if let Some(hub) = hub {
        for bone in self_and_ancestors(bones, check_index("bone", hub, bones.len())?) {
            extents[bone].on_trunk = true;
        }
    }
    Ok(Extent { bones: extents, radius, magnitude, hub, reach_beside_hub })
}

pub(super) fn capsules_to_record(given: &GivenCapsules) -> Option<Extension<'static>> {
    let numbers = |it: &Capsule| {
        let [[a, b, c], [d, e, f]] = it.ends();
        [a, b, c, d, e, f, it.radius()]
    };
    let bones =
        given.iter().map(|(&bone, capsules)| (bone, capsules.iter().map(numbers).collect()));
    (!given.is_empty()).then(|| Extension::Capsules(bones.collect()))
}

pub(super) fn capsules_from_records(
    extensions: &[Extension<'_>],
    bones: usize,
) -> Result<GivenCapsules> {
    let mut given = GivenCapsules::new();
    for extension in extensions {
        let Extension::Capsules(records) = extension else { continue };
        for (bone, numbers) in records {
            check_index("bone", *bone as usize, bones)?;
            let capsules = numbers
                .iter()
                .map(|&[a, b, c, d, e, f, it]| Capsule::new([a, b, c], [d, e, f], it));
            capsules.clone().try_for_each(|it| it.check())?;
            given.insert(*bone, capsules.collect());
        }
    }
    Ok(given)
}

pub(super) fn body_info_to_record(body_info: &BodyInfo) -> record::BodyInfo {
    let &BodyInfo { up, forward, hips, head, leg_length, ref limbs, ref feet } = body_info;
    record::BodyInfo {
        up: up.into(),
        forward: forward.into(),
        hips,
        head,
        leg_length,
        limbs: limbs.clone(),
        feet: feet.iter().map(|&(ankle, (toes, point))| (ankle, toes, point.into())).collect(),
    }
}

pub(super) fn body_info_from_record(record: &record::BodyInfo, bones: usize) -> Result<BodyInfo> {
    let &record::BodyInfo { up, forward, hips, head, leg_length, ref limbs, ref feet } = record;
    let of_feet = feet.iter().flat_map(|&(ankle, toes, _)| [ankle, toes]);
    for bone in of_feet.chain(limbs.iter().flatten().copied()).chain(head).chain([hips]) {
        check_index("bone", bone, bones)?;
    }
    let toes = feet.iter().flat_map(|&(_, _, point)| point);
    check_numbers("its feet and leg length", toes.chain([leg_length]))?;
    let is_unit = (DVec3::from(forward).length_squared() - 1.0).abs() < UNIT_TOLERANCE;
    ensure!(is_unit && leg_length >= 0.0, Malformed, "it faces no way, or its legs are negative");
    Ok(BodyInfo {
        up: up.into(),
        forward: forward.into(),
        hips,
        head,
        leg_length,
        limbs: limbs.clone(),
        feet: feet.iter().map(|&(ankle, toes, point)| (ankle, (toes, point.into()))).collect(),
    })
}
