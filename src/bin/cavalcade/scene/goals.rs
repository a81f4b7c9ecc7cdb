//! What an entry's figure stands on, looks at and holds.

use anyhow::{Context, Result, bail};
use cavalcade::{BoneId, Character, Crowd, Gaze, Instance, Legs, Limb, Reach};
use glam::{EulerRot, Quat};

use super::file::{Entry, Numbers, Pin};

#[derive(Default)]
pub struct Goals {
    legs: Option<Legs>,
    gaze: Option<(Gaze, [f32; 3])>,
    /// Its limbs that hold its own bones, its limbs that hold its carrier's, and its carrier's that hold its own.
    own_pins: Vec<ScenePin>,
    pins: Vec<ScenePin>,
    grips: Vec<ScenePin>,
}

struct ScenePin {
    limb: Limb,
    bone: BoneId,
    point: [f32; 3],
    rotation: Option<[f32; 4]>,
}

impl ScenePin {
    fn of(pin: &Pin, holder: &Character, held: &Character) -> Result<Self> {
        let rotation = pin.rotation.map(|degrees| {
            let [x, y, z] = degrees.narrow().map(f32::to_radians);
            Quat::from_euler(EulerRot::ZYX, z, y, x).into()
        });
        Ok(Self {
            limb: Limb::ending_in(holder, holder.bone(&pin.bone)?)?,
            bone: held.bone(&pin.to)?,
            point: pin.translation.map_or([0.0; 3], Numbers::narrow),
            rotation,
        })
    }

    fn give(&self, crowd: &mut Crowd, holder: Instance, held: Instance) -> Result<()> {
        let reach = Reach::pinned(held, self.bone, self.point);
        Ok(crowd.reach(
            holder,
            &self.limb,
            self.rotation.into_iter().fold(reach, Reach::rotation),
        )?)
    }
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
                Numbers::narrow(point),
            ))
        };
        let (mut own_pins, mut pins) = (Vec::new(), Vec::new());
        for pin in &entry.pin {
            match carrier.filter(|_| !pin.own) {
                Some(carrier) => pins.push(ScenePin::of(pin, character, carrier)?),
                None => own_pins.push(ScenePin::of(pin, character, character)?),
            }
        }
        let grip = |pin: &Pin| {
            let carrier = carrier.filter(|_| !pin.own);
            let place = "a `grip` belongs in the [[figure.mount]] that is held, and takes no `own`";
            ScenePin::of(pin, carrier.context(place)?, character)
        };
        Ok(Self {
            legs: legs.map(|legs| if travels { legs } else { legs.without_locks() }),
            gaze: entry.look_at.map(gaze).transpose()?,
            own_pins,
            pins,
            grips: entry.grip.iter().map(grip).collect::<Result<_>>()?,
        })
    }

    pub(super) fn plants_feet(&self) -> bool {
        self.legs.is_some()
    }

    /// Gives an instance all that does not involve its carrier.
    pub(super) fn give(&self, crowd: &mut Crowd, instance: Instance) -> Result<()> {
        if let Some(legs) = &self.legs {
            crowd.set_legs(instance, legs)?;
        }
        if let Some((gaze, point)) = &self.gaze {
            crowd.look_at(instance, gaze, *point, 0.0)?;
        }
        self.own_pins.iter().try_for_each(|it| it.give(crowd, instance, instance))
    }

    pub(super) fn pin(&self, crowd: &mut Crowd, rider: Instance, carrier: Instance) -> Result<()> {
        self.pins.iter().try_for_each(|it| it.give(crowd, rider, carrier))?;
        self.grips.iter().try_for_each(|it| it.give(crowd, carrier, rider))
    }
}
