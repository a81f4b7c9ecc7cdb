//! What an entry's figure stands on, looks at and holds.

use anyhow::{Context, Result, bail};
use cavalcade::{BoneId, Character, Crowd, Gaze, Instance, Legs, Limb, Reach};

use super::file::{Entry, Numbers, Pin};

#[derive(Default)]
pub struct Goals {
    legs: Option<Legs>,
    gaze: Option<(Gaze, [f32; 3])>,
    /// Each pinned limb, with a bone of the carrier and a point in that bone's space.
    pins: Vec<(Limb, BoneId, [f32; 3])>,
}

impl Goals {
    /// Feet lock only if the figure `travels`, since otherwise its walk is played on the spot.
    pub(super) fn of(
        entry: &Entry,
        character: &Character,
        carrier: Option<&Character>,
        travels: bool,
    ) -> Result<Self> {
        if entry.plant_feet && carrier.is_some() {
            bail!("a mount's feet are not on the ground, so it takes no `plant_feet`; use a `pin`");
        }
        if entry.head.is_some() && entry.look_at.is_none() {
            bail!("`head` needs `look_at`");
        }
        let legs = entry.plant_feet.then(|| Legs::new(character)).transpose()?;
        let gaze = |point| {
            let named =
                entry.head.as_ref().map(|head| Gaze::ending_in(character, character.bone(head)?));
            Ok::<_, cavalcade::Error>((
                named.unwrap_or_else(|| Gaze::new(character))?,
                narrow(point),
            ))
        };
        let pin = |Pin { bone, to, translation }: &Pin| {
            let carrier = carrier
                .context("a `pin` belongs in a [[figure.mount]], as [[figure.mount.pin]]")?;
            let limb = Limb::ending_in(character, character.bone(bone)?)?;
            Ok((limb, carrier.bone(to)?, translation.map_or([0.0; 3], narrow)))
        };
        Ok(Self {
            legs: legs.map(|legs| if travels { legs } else { legs.without_locks() }),
            gaze: entry.look_at.map(gaze).transpose()?,
            pins: entry.pin.iter().map(pin).collect::<Result<_>>()?,
        })
    }

    pub(super) fn plants_feet(&self) -> bool {
        self.legs.is_some()
    }

    /// Gives an instance all but its pins.
    pub(super) fn give(&self, crowd: &mut Crowd, instance: Instance) -> Result<()> {
        if let Some(legs) = &self.legs {
            crowd.set_legs(instance, legs)?;
        }
        if let Some((gaze, point)) = &self.gaze {
            crowd.look_at(instance, gaze, *point, 0.0)?;
        }
        Ok(())
    }

    pub(super) fn pin(&self, crowd: &mut Crowd, rider: Instance, carrier: Instance) -> Result<()> {
        for &(limb, bone, point) in &self.pins {
            crowd.reach(rider, &limb, Reach::pinned(carrier, bone, point))?;
        }
        Ok(())
    }
}

fn narrow(Numbers(point): Numbers<3>) -> [f32; 3] {
    point.map(|x| x as f32)
}
