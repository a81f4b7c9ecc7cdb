//! Which bones move a point on the left of the body. Layers of clothing and skin that overlap use
//! the same function, so that one does not come through another.

use glam::DVec3;

use super::arms::{self, ELBOW, FINGER_JOINTS, KNUCKLES, WRIST};
use crate::motion::ramp;
use crate::surface::Shares;

pub fn head(_: DVec3) -> Shares {
    vec![("Head", 1.0)]
}

pub fn neck(point: DVec3) -> Shares {
    vec![("Chest", 1.0), ("Neck", ramp(point.y, 1.44, 1.49)), ("Head", ramp(point.y, 1.48, 1.55))]
}

/// The trunk and the leg.
pub fn body(DVec3 { x, y, z }: DVec3) -> Shares {
    // The hip folds along a line that is high in the groin and low under the buttock.
    let thigh = ramp(y - 0.25 * z, 0.97, 0.78);
    vec![
        ("Pelvis", 1.0),
        ("Spine", ramp(y, 0.96, 1.10)),
        ("Chest", ramp(y, 1.10, 1.29)),
        ("UpperArm.L", 0.5 * ramp(x, 0.11, 0.20) * ramp(y, 1.20, 1.36)),
        ("Thigh.L", thigh),
        ("Shin.L", ramp(y, 0.55, 0.42)),
        ("Foot.L", 0.5 * ramp(y, 0.14, 0.06)),
    ]
}

pub fn foot(point: DVec3) -> Shares {
    vec![("Foot.L", 1.0), ("Toe.L", ramp(point.z, 0.08, 0.135))]
}

pub fn arm(point: DVec3) -> Shares {
    let DVec3 { x, y, .. } = arms::hanging(point);
    vec![
        ("Chest", 1.0),
        // The shoulder's blend slants down into the armpit, as the armhole does.
        ("UpperArm.L", ramp(y - 0.9 * x, 0.07, -0.095)),
        ("Forearm.L", ramp(y, ELBOW + 0.05, ELBOW - 0.05)),
        ("Hand.L", ramp(y, WRIST + 0.03, WRIST - 0.025)),
        ("Fingers.L", ramp(y, KNUCKLES + 0.015, KNUCKLES - 0.015)),
        ("Fingertips.L", ramp(y, FINGER_JOINTS + 0.012, FINGER_JOINTS - 0.012)),
    ]
}

pub fn thumb(point: DVec3) -> Shares {
    vec![("Hand.L", 1.0), ("Thumb.L", ramp(arms::hanging(point).z, 0.02, 0.05))]
}
