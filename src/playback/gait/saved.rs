//! A gait's clock as a record.

use smallvec::SmallVec;

use super::clock::{GaitState, Pace};
use super::{Gait, GaitClock, IntervalHint};
use crate::playback::{MAX_SPEED, check_duration, check_pace, check_range, check_speed};
use crate::support::error::error;
use crate::support::store::{Index, Table, fingerprint_key};
use crate::support::wire::crowd as record;
use crate::{Character, Result};

impl GaitClock {
    pub(in crate::playback) fn to_record(self, gaits: &Table<Gait>) -> record::GaitClock {
        let clips = gaits[self.gait()].clips();
        let [now, before] = [self.now, self.before].map(|state| {
            let GaitState { phase, speed, pace, firing, fresh, .. } = state;
            let (Pace { now: pace, goal, remaining }, firing) = (pace, clips[usize::from(firing)]);
            record::GaitMoment { phase, speed, pace, goal, remaining, firing, is_fresh: fresh }
        });
        record::GaitClock { clips: clips.into(), now, before }
    }

    /// Its gait joins `gaits` if it is new.
    pub(in crate::playback) fn from_record(
        record: &record::GaitClock,
        character: &Character,
        gaits: &mut Table<Gait>,
    ) -> Result<Self> {
        let mut key = SmallVec::<[u32; 16]>::from_slice(&fingerprint_key(character.fingerprint()));
        key.extend_from_slice(&record.clips);
        let place = match gaits.find(&key) {
            Some(place) => place,
            None => {
                let clips = record.clips.iter().map(|&clip| character.0.clip_id(clip));
                let gait = Gait::new(character, clips)?;
                gaits.intern(gait.key(), &gait)
            }
        };
        let state = |record| GaitState::from_record(record, place, &gaits[place]);
        Ok(Self { now: state(record.now)?, before: state(record.before)? })
    }
}

impl GaitState {
    fn from_record(record: record::GaitMoment, place: Index, gait: &Gait) -> Result<Self> {
        let record::GaitMoment { phase, speed, pace, goal, remaining, firing, is_fresh } = record;
        check_range("phase", phase, 0.0, 1.0_f64.next_down())?;
        check_speed(speed)?;
        // On its way, a pace can round to more than either end.
        check_range("pace", pace, 0.0, 2.0 * MAX_SPEED)?;
        check_pace(goal)?;
        check_duration("time to change pace", remaining)?;
        let member = gait.clips().iter().position(|&clip| clip == firing);
        let member = member.ok_or_else(|| error!(Malformed, "a gait lacks clip {firing}"))?;
        Ok(Self {
            phase,
            speed,
            pace: Pace { now: pace, goal, remaining },
            gait: place,
            firing: member as u16,
            fresh: is_fresh,
            hint: IntervalHint::default(),
        })
    }
}
