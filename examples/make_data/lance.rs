//! A 3.2 m lance with a pennant. It points along +Y, and is held at its origin.

use crate::mesh::{Colour, Mesh};
use crate::motion::{Loop, wave};
use crate::pose::{Pose, pitch, yaw};
use crate::rider::{GOLD, LIVERY, STEEL};
use crate::skeleton::Skeleton;

const ASH: Colour = 0xcfae7c;

pub fn glb() -> Vec<u8> {
    let skeleton = Skeleton::new(&[
        ("Grip", "", [0.0, 0.0, 0.0]),
        ("Tip", "Grip", [0.0, 2.45, 0.0]),
        ("Pennant1", "Grip", [0.0, 2.0, 0.0]),
        ("Pennant2", "Pennant1", [0.0, 2.0, -0.22]),
        ("Pennant3", "Pennant2", [0.0, 2.0, -0.44]),
        ("Pennant4", "Pennant3", [0.0, 2.0, -0.66]),
    ]);
    let flutter = Loop { name: "Flutter", seconds: 0.6, spans: 18, travel: 0.0, pose: flutter };
    crate::glb::encode("lance", &mesh(&skeleton), &[flutter])
}

#[rustfmt::skip]
fn mesh(skeleton: &Skeleton) -> Mesh<'_> {
    let mut mesh = Mesh::new(skeleton);
    mesh.tube(5, &[
        ([0.0, -0.75, 0.0], [0.020, 0.020], ASH, &["Grip"]),
        ([0.0,  0.20, 0.0], [0.030, 0.030], ASH, &["Grip"]),
        ([0.0,  2.20, 0.0], [0.018, 0.018], ASH, &["Grip"]),
    ]);
    // The hand guard, and the point.
    mesh.tube(6, &[
        ([0.0, 0.08, 0.0], [0.085, 0.085], STEEL, &["Grip"]),
        ([0.0, 0.22, 0.0], [0.030, 0.030], STEEL, &["Grip"]),
    ]);
    mesh.tube(4, &[
        ([0.0, 2.18, 0.0], [0.018, 0.018], STEEL, &["Tip"]),
        ([0.0, 2.26, 0.0], [0.024, 0.045], STEEL, &["Tip"]),
        ([0.0, 2.45, 0.0], [0.002, 0.002], STEEL, &["Tip"]),
    ]);
    mesh.tube(4, &[
        ([0.0, 2.0,  0.00], [0.006, 0.160], LIVERY, &["Grip"]),
        ([0.0, 2.0, -0.22], [0.006, 0.130], LIVERY, &["Pennant1", "Pennant2"]),
        ([0.0, 2.0, -0.43], [0.006, 0.095], LIVERY, &["Pennant2", "Pennant3"]),
        ([0.0, 2.0, -0.45], [0.006, 0.092], GOLD,   &["Pennant2", "Pennant3"]),
        ([0.0, 2.0, -0.66], [0.006, 0.055], GOLD,   &["Pennant3", "Pennant4"]),
        ([0.0, 2.0, -0.90], [0.002, 0.004], GOLD,   &["Pennant4"]),
    ]);
    mesh
}

/// A ripple runs down the pennant, and grows as it goes. The cloth sags a little at each joint.
fn flutter(pose: &mut Pose, phase: f64) {
    for joint in 1..=4 {
        let along = f64::from(joint) / 4.0;
        let ripple = (6.0 + 34.0 * along) * wave(2.0 * phase, 0.9 * along);
        let sag = -7.0 + 5.0 * wave(phase, 0.7 * along);
        pose.turn(&format!("Pennant{joint}"), yaw(ripple) * pitch(sag));
    }
}
