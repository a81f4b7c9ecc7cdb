//! What foot IK keeps of one instance, as a record.

use super::state::{FootIkState, read_lane, write_lane};
use crate::pose::ik::{BatchOffsets, FootOffset, ValueAndRate, can_pitch};
use crate::support::wire::crowd as record;

impl FootIkState {
    /// The record of a lane with `feet` feet, unless it has been reset.
    pub fn to_record(
        &self,
        offsets: &BatchOffsets,
        lane: usize,
        feet: usize,
    ) -> Option<record::FootIkState> {
        let foot = |number: usize| {
            let (foot, offset) = (&self.feet[number], &offsets.feet[number][lane]);
            let (lock, lock_point, lock_progress) = foot.lock.of_lane(lane);
            record::Foot {
                lock,
                lock_point,
                lock_progress,
                level_shift: read_lane(&foot.shift, lane),
                position: read_lane(&foot.position, lane),
                has_ground: foot.has_ground[lane] > 0.0,
                height: read_lane(&foot.height, lane),
                press: foot.press[lane],
                slope: read_lane(&foot.slope, lane),
                shift: offset.shift.to_record(),
                tilt: offset.tilt,
            }
        };
        let body = &self.body;
        (body.is_settled[lane] > 0.0).then(|| record::FootIkState {
            origin: body.origin.each_ref().map(|part| read_lane(part, lane)),
            hips_height: read_lane(&body.hips, lane),
            hips_shift: offsets.hips[lane].to_record(),
            pitch: can_pitch(feet).then(|| (read_lane(&body.slope, lane), offsets.pitches[lane])),
            feet: (0..feet).map(foot).collect(),
        })
    }

    /// Sets a lane that has room for the record's feet. Whatever the numbers, they can only spoil a pose.
    pub fn restore(
        &mut self,
        offsets: &mut BatchOffsets,
        lane: usize,
        record: &record::FootIkState,
        rates_before: &[[f32; 3]],
    ) {
        let body = &mut self.body;
        body.is_settled[lane] = 1.0;
        for (part, numbers) in body.origin.iter_mut().zip(record.origin) {
            write_lane(part, lane, numbers);
        }
        write_lane(&mut body.hips, lane, record.hips_height);
        offsets.hips[lane] = ValueAndRate::from_record(record.hips_shift, rates_before.first());
        offsets.hips[lane].value[3] = 1.0;
        if let Some((slope, pitch)) = record.pitch {
            write_lane(&mut body.slope, lane, slope);
            offsets.pitches[lane] = pitch;
        }
        for (number, record) in record.feet.iter().enumerate() {
            let foot = &mut self.feet[number];
            foot.lock.restore(lane, record);
            write_lane(&mut foot.shift, lane, record.level_shift);
            write_lane(&mut foot.position, lane, record.position);
            foot.has_ground[lane] = record.has_ground.into();
            write_lane(&mut foot.height, lane, record.height);
            foot.press[lane] = record.press;
            write_lane(&mut foot.slope, lane, record.slope);
            offsets.feet[number][lane] = FootOffset {
                shift: ValueAndRate::from_record(record.shift, rates_before.get(1 + number)),
                tilt: record.tilt,
            };
        }
    }
}

impl ValueAndRate {
    fn to_record(self) -> [[f32; 3]; 2] {
        [self.value, self.rate].map(|[x, y, z, _]| [x, y, z])
    }

    /// Format version 1 has one rate for both directions.
    fn from_record([value, rate]: [[f32; 3]; 2], rate_before: Option<&[f32; 3]>) -> Self {
        let numbers = [value, rate, *rate_before.unwrap_or(&rate)];
        let [value, rate, rate_before] = numbers.map(|[x, y, z]| [x, y, z, 0.0]);
        Self { value, rate, rate_before }
    }
}

impl BatchOffsets {
    /// The first `count` of a lane's, from its hips.
    pub fn rates_before(&self, lane: usize, count: usize) -> Vec<[f32; 3]> {
        let shift = |n| if n == 0 { self.hips[lane] } else { self.feet[n - 1][lane].shift };
        (0..count).map(|n| shift(n).rate_before).map(|[x, y, z, _]| [x, y, z]).collect()
    }
}
