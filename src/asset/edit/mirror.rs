//! Mirroring a clip from left to right.
//!
//! Each bone takes its counterpart's change from rest, reflected. That is linear in a curve's
//! values, so keys, tangents and interpolation all stay as they are.

use std::collections::BTreeMap;

use glam::{DAffine3, DMat3, DQuat, DVec3};

use crate::asset::anatomy::{Anatomy, Name, SIDEWAYS_OFF_AXIS, Side, swap_sides};
use crate::asset::armature::Track;
use crate::support::error::{ensure, error};
use crate::support::math::{Basis, Invert, Trs, angle_between, snapped, swing};
use crate::{Armature, Clip, Curve, Result};

impl Armature {
    /// Adds a copy of `clip`, called `name`, that is mirrored from left to right. The copy's root
    /// motion and foot contacts are mirrored too, and the words for left and right are swapped in
    /// its markers' names. Morphs such as `eyeBlinkLeft` and `eyeBlinkRight` swap their curves.
    ///
    /// Bones are paired by name, however the names spell the side, as in `hand.L` or `LeftHand`. A
    /// bone that only one side has, such as a sword in one hand, keeps its own curves.
    ///
    /// ```
    /// let mut rider = cavalcade::load("data/rider.glb")?;
    /// rider.mirror("Walk", "Walk, other foot first")?;
    /// # assert_eq!(rider.clip("Walk, other foot first")?.duration(), 1.0);
    /// # Ok::<(), cavalcade::Error>(())
    /// ```
    ///
    /// # Errors
    /// - `UnknownName` if `clip` does not exist.
    /// - `InvalidArgument` if the clip is additive, `name` is already taken, or no two bones are
    ///   named as a left and right pair.
    pub fn mirror(&mut self, clip: &str, name: impl Into<String>) -> Result<()> {
        let clip = self.clip(clip)?;
        let name = name.into();
        clip.check_not_additive("mirror")?;
        self.check_clip_name_is_free(&name)?;
        let mirrored = Mirror::of(self)?.clip(clip, name);
        mirrored.check(&self.bones)?;
        self.clips.push(mirrored);
        Ok(())
    }

    pub(super) fn check_clip_name_is_free(&self, name: &str) -> Result<()> {
        let is_free = self.clips.iter().all(|clip| clip.name != name);
        ensure!(is_free, InvalidArgument, "{} has a clip \"{name}\" already", self.name);
        Ok(())
    }
}

struct Mirror<'a> {
    armature: &'a Armature,
    anatomy: Anatomy,
    /// Each bone's counterpart on the other side. A bone on the centre line is its own.
    counterparts: Vec<Option<usize>>,
    reflection: DMat3,
    /// For each bone, the rotation onto its counterpart's mirror image, if the rest pose is
    /// asymmetric.
    corrections: Vec<DQuat>,
}

impl<'a> Mirror<'a> {
    fn of(armature: &'a Armature) -> Result<Self> {
        let anatomy = Anatomy::of(armature);
        let at = |bone: usize| anatomy.rest[bone].translation;
        let names =
            armature.bones.iter().map(|it| Name::read(it.role.as_ref().unwrap_or(&it.name)));
        let names = Vec::from_iter(names);
        let counterparts = counterparts(armature, &names);

        // Measure where limbs leave the body, since their other ends may be posed.
        let is_in_middle = |bone: Option<usize>| bone.is_none_or(|it| counterparts[it] == Some(it));
        let lefts = (0..names.len()).filter(|&bone| names[bone].side == Some(Side::Left));
        let across = |bone| Some(at(bone) - at(counterparts[bone]?));
        let roots = lefts.clone().filter(|&bone| is_in_middle(armature.bones[bone].parent));
        let level = |sum: DVec3| sum.reject_from(anatomy.up.vector()).try_normalize();
        let normal =
            level(roots.filter_map(across).sum()).or_else(|| level(lefts.filter_map(across).sum()));
        let normal = snapped(
            normal.ok_or_else(|| {
                let name = &armature.name;
                error!(
                    InvalidArgument,
                    "{name} has no bones that are named as a left and a right one"
                )
            })?,
            SIDEWAYS_OFF_AXIS,
        );
        let reflected = |axis: DVec3| axis.reflect(normal);
        let reflection =
            DMat3::from_cols(reflected(DVec3::X), reflected(DVec3::Y), reflected(DVec3::Z));

        let corrections = corrections(armature, &anatomy.rest, &counterparts, reflection);
        Ok(Self { armature, anatomy, counterparts, reflection, corrections })
    }

    fn clip(&self, clip: &Clip, name: String) -> Clip {
        let mut mirrored = clip.clone().with_name(name);
        for (bone, counterpart) in self.counterparts.iter().enumerate() {
            let Some(counterpart) = *counterpart else { continue };
            let track = self.track(
                bone,
                counterpart,
                clip.tracks.get(&counterpart).cloned().unwrap_or_default(),
            );
            mirrored.tracks.insert(bone, track);
        }
        mirrored.tracks.retain(|_, track| *track != Track::default());

        let swapped = |foot: usize| self.counterparts[foot].unwrap_or(foot);
        mirrored.contacts =
            clip.contacts.iter().map(|(&foot, it)| (swapped(foot), it.clone())).collect();
        let channels = &self.armature.floats;
        let by_name = BTreeMap::from_iter(channels.iter().map(|it| it.name()).zip(0..));
        let floats = clip.floats.iter().map(|(&channel, curve)| {
            let counterpart = by_name.get(&*swap_sides(channels[channel].name()));
            (counterpart.copied().unwrap_or(channel), curve.clone())
        });
        mirrored.floats = floats.collect();
        for marker in &mut mirrored.markers {
            marker.name = swap_sides(&marker.name);
        }
        if let Some(motion) = &mut mirrored.motion {
            let hips = self.anatomy.rest[self.anatomy.hips].translation;
            *motion = motion.transformed(self.reflection, motion.up);
            motion.pivot += motion.up.ground(hips - self.reflection * hips);
        }
        mirrored
    }

    /// The curves of `bone`, from those of its counterpart.
    fn track(&self, bone: usize, counterpart: usize, track: Track) -> Track {
        let bones = &self.armature.bones;
        let rest = &self.anatomy.rest;
        let space =
            |bone: usize| bones[bone].parent.map_or(DAffine3::IDENTITY, |it| rest[it]).matrix3;
        let above = bones[bone].parent.map_or(DQuat::IDENTITY, |it| self.corrections[it]);
        let across = space(bone).inverse_or_nan()
            * DMat3::from_quat(above.conjugate())
            * self.reflection
            * space(counterpart);
        // Under a scale of zero nothing is seen, and nothing can be worked out.
        let across = if across.is_finite() { across } else { DMat3::IDENTITY };
        let (own, theirs) = (Trs::from(bones[bone].rest), Trs::from(bones[counterpart].rest));

        let correction =
            Basis::of(space(bone)).inverse().carry(above.conjugate() * self.corrections[bone]);
        let is_asymmetric = angle_between(correction, DQuat::IDENTITY) > 1e-5;
        let rotation = track
            .rotation
            .or_else(|| is_asymmetric.then(|| Curve::constant(bones[counterpart].rest.rotation())));
        let turn = |key, _| {
            let change =
                Basis::of(across).carry(DQuat::from_array(key) * theirs.rotation.conjugate());
            (change * correction * own.rotation).to_array()
        };
        let shift = |key: [f64; 3], is_tangent| {
            let origin = if is_tangent {
                DVec3::ZERO
            } else {
                own.translation - across * theirs.translation
            };
            (origin + across * DVec3::from(key)).into()
        };
        // The counterpart's axes may be in another order.
        let axes =
            DMat3::from_quat(own.rotation.conjugate()) * across * DMat3::from_quat(theirs.rotation);
        let rescale = |key: [f64; 3], _| {
            std::array::from_fn(|axis| {
                let from = axes.row(axis).abs().max_position();
                let ratio = own.scale[axis] / theirs.scale[from];
                key[from] * if ratio.is_finite() { ratio } else { 1.0 }
            })
        };
        Track {
            translation: track.translation.map(|curve| curve.mapped(shift)),
            rotation: rotation.map(|curve| curve.mapped(turn)),
            scale: track.scale.map(|curve| curve.mapped(rescale)),
        }
    }
}

/// For each bone on a side, the rotation that points it at its children as its counterpart's mirror
/// image does.
fn corrections(
    armature: &Armature,
    rest: &[DAffine3],
    counterparts: &[Option<usize>],
    reflection: DMat3,
) -> Vec<DQuat> {
    let bones = &armature.bones;
    let at = |bone: usize| rest[bone].translation;
    let mut reaches = vec![[DVec3::ZERO; 2]; bones.len()];
    for (bone, counterpart) in counterparts.iter().enumerate() {
        let parents = counterpart.and_then(|it| bones[bone].parent.zip(bones[it].parent));
        if let Some((counterpart, (parent, counterparts_parent))) = counterpart.zip(parents) {
            reaches[parent][0] += at(bone) - at(parent);
            reaches[parent][1] += reflection * (at(counterpart) - at(counterparts_parent));
        }
    }
    let mut corrections = vec![DQuat::IDENTITY; bones.len()];
    for &bone in armature.parents_first.iter().filter(|&&bone| counterparts[bone] != Some(bone)) {
        let above = bones[bone].parent.map_or(DQuat::IDENTITY, |it| corrections[it]);
        let [own, image] = reaches[bone];
        corrections[bone] = swing(above * own, image) * above;
    }
    corrections
}

/// Each bone's counterpart, which is a child of its parent's counterpart.
fn counterparts(armature: &Armature, names: &[Name]) -> Vec<Option<usize>> {
    let bones = &armature.bones;
    let spellings = |name: &Name| [name.clone(), name.clone().without_numbers()];
    let mut siblings = [BTreeMap::new(), BTreeMap::new()];
    let mut ranks = vec![[0; 2]; bones.len()];
    for (bone, name) in names.iter().enumerate() {
        for (pass, name) in spellings(name).into_iter().enumerate() {
            let namesakes: &mut Vec<_> =
                siblings[pass].entry((bones[bone].parent, name)).or_default();
            ranks[bone][pass] = namesakes.len();
            namesakes.push(bone);
        }
    }

    let mut counterparts = vec![None; bones.len()];
    for &bone in &armature.parents_first {
        let parent = bones[bone].parent;
        let other_parent = parent.and_then(|parent| counterparts[parent]);
        if parent.is_some() && other_parent.is_none() {
            continue;
        }
        let opposite = Name { side: names[bone].side.map(Side::opposite), ..names[bone].clone() };
        let named = spellings(&opposite).into_iter().enumerate().find_map(|(pass, name)| {
            siblings[pass].get(&(other_parent, name))?.get(ranks[bone][pass]).copied()
        });
        counterparts[bone] =
            named.or((other_parent == parent && names[bone].side.is_none()).then_some(bone));
    }
    counterparts
}
