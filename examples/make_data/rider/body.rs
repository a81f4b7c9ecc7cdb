//! The knight's shape, armour and shield.

use super::{GOLD, LEATHER, LINEN, LIVERY, STEEL};
use crate::mesh::{Colour, Mesh};
use crate::skeleton::Skeleton;

const MAIL: Colour = 0x79828e;
const SLIT: Colour = 0x16181c;

pub fn mesh(skeleton: &Skeleton) -> Mesh<'_> {
    let mut mesh = Mesh::new(skeleton);
    surcoat(&mut mesh);
    helmet(&mut mesh);
    mesh.both_sides(leg);
    mesh.both_sides(arm);
    mesh
}

#[rustfmt::skip]
fn surcoat(mesh: &mut Mesh) {
    mesh.tube(8, &[
        ([0.0, 0.86, 0.00], [0.205, 0.145], LINEN, &["Pelvis"]),
        ([0.0, 1.06, 0.00], [0.160, 0.120], LINEN, &["Hips", "Spine"]),
        ([0.0, 1.28, 0.01], [0.195, 0.145], LINEN, &["Spine", "Chest"]),
        ([0.0, 1.44, 0.00], [0.215, 0.125], LINEN, &["Chest"]),
        ([0.0, 1.51, 0.00], [0.090, 0.080], MAIL,  &["Chest"]),
        ([0.0, 1.59, 0.00], [0.070, 0.070], MAIL,  &["Neck"]),
    ]);
    // The belt.
    mesh.tube(8, &[
        ([0.0, 1.02, 0.0], [0.180, 0.136], LEATHER, &["Hips"]),
        ([0.0, 1.08, 0.0], [0.174, 0.134], LEATHER, &["Hips", "Spine"]),
    ]);
    // A stripe down the chest and the back.
    mesh.tube(4, &[
        ([0.0, 1.08, 0.00], [0.09, 0.140], LIVERY, &["Hips", "Spine"]),
        ([0.0, 1.28, 0.01], [0.11, 0.168], LIVERY, &["Spine", "Chest"]),
        ([0.0, 1.45, 0.00], [0.12, 0.145], LIVERY, &["Chest"]),
    ]);
}

#[rustfmt::skip]
fn helmet(mesh: &mut Mesh) {
    mesh.tube(8, &[
        ([0.0, 1.550, 0.01], [0.105, 0.125], STEEL, &["Head"]),
        ([0.0, 1.690, 0.01], [0.112, 0.130], STEEL, &["Head"]),
        ([0.0, 1.770, 0.01], [0.098, 0.112], STEEL, &["Head"]),
        ([0.0, 1.830, 0.01], [0.030, 0.035], STEEL, &["Head"]),
    ]);
    mesh.tube(8, &[
        ([0.0, 1.672, 0.04], [0.106, 0.106], SLIT, &["Head"]),
        ([0.0, 1.700, 0.04], [0.106, 0.106], SLIT, &["Head"]),
    ]);
    mesh.tube(5, &[
        ([0.0, 1.81,  0.01], [0.015, 0.015], GOLD,   &["Head"]),
        ([0.0, 1.91, -0.03], [0.035, 0.045], LIVERY, &["Plume1"]),
        ([0.0, 1.94, -0.14], [0.045, 0.060], LIVERY, &["Plume1", "Plume2"]),
        ([0.0, 1.84, -0.30], [0.006, 0.008], LIVERY, &["Plume2"]),
    ]);
}

#[rustfmt::skip]
fn leg(mesh: &mut Mesh) {
    mesh.tube(6, &[
        ([0.09, 0.96, 0.000], [0.095, 0.100], LINEN, &["Pelvis", "Thigh.L"]),
        ([0.10, 0.71, 0.012], [0.105, 0.110], LINEN, &["Thigh.L"]),
    ]);
    mesh.tube(6, &[
        ([0.10, 0.74, 0.012], [0.085, 0.088], MAIL,  &["Thigh.L"]),
        ([0.10, 0.57, 0.022], [0.066, 0.068], MAIL,  &["Thigh.L"]),
        ([0.10, 0.51, 0.030], [0.072, 0.078], STEEL, &["Thigh.L", "Shin.L"]),
        ([0.10, 0.36, 0.010], [0.066, 0.070], STEEL, &["Shin.L"]),
        ([0.10, 0.09, 0.000], [0.046, 0.048], STEEL, &["Shin.L", "Foot.L"]),
    ]);
    mesh.tube(6, &[
        ([0.10, 0.00, 0.06], [0.062, 0.130], LEATHER, &["Foot.L"]),
        ([0.10, 0.04, 0.06], [0.060, 0.125], LEATHER, &["Foot.L"]),
        ([0.10, 0.11, 0.01], [0.052, 0.058], LEATHER, &["Foot.L"]),
    ]);
}

#[rustfmt::skip]
fn arm(mesh: &mut Mesh) {
    // The shoulder plate.
    mesh.tube(6, &[
        ([0.210, 1.52, 0.0], [0.045, 0.050], STEEL, &["Chest"]),
        ([0.235, 1.46, 0.0], [0.090, 0.092], STEEL, &["Chest", "UpperArm.L"]),
        ([0.245, 1.35, 0.0], [0.080, 0.082], STEEL, &["UpperArm.L"]),
    ]);
    mesh.tube(6, &[
        ([0.24, 1.40, 0.0], [0.060, 0.062], MAIL, &["UpperArm.L"]),
        ([0.25, 1.13, 0.0], [0.052, 0.054], MAIL, &["UpperArm.L"]),
    ]);
    mesh.tube(6, &[
        ([0.25, 1.15, -0.06], [0.030, 0.030], STEEL, &["Forearm.L"]),
        ([0.25, 1.15,  0.00], [0.062, 0.062], STEEL, &["Forearm.L"]),
        ([0.25, 1.15,  0.26], [0.042, 0.042], STEEL, &["Forearm.L"]),
    ]);
    // The glove, whose fingers curl round the hand's origin.
    mesh.tube(4, &[
        ([0.255, 1.15, 0.250], [0.045, 0.050], LEATHER, &["Forearm.L", "Hand.L"]),
        ([0.280, 1.15, 0.345], [0.028, 0.058], LEATHER, &["Hand.L"]),
        ([0.240, 1.15, 0.372], [0.020, 0.054], LEATHER, &["Fingers.L"]),
        ([0.205, 1.15, 0.380], [0.014, 0.044], LEATHER, &["Fingertips.L"]),
    ]);
    mesh.tube(4, &[
        ([0.235, 1.175, 0.27], [0.022, 0.022], LEATHER, &["Hand.L"]),
        ([0.215, 1.195, 0.34], [0.014, 0.014], LEATHER, &["Thumb.L"]),
    ]);
}

#[rustfmt::skip]
pub fn shield(mesh: &mut Mesh) {
    let arm = &["Forearm.L"];
    mesh.tube(4, &[
        ([0.325, 1.40, 0.14], [0.030, 0.230], LIVERY, arm),
        ([0.325, 1.14, 0.14], [0.030, 0.225], LIVERY, arm),
        ([0.325, 0.94, 0.14], [0.025, 0.150], LIVERY, arm),
        ([0.325, 0.78, 0.14], [0.008, 0.008], LIVERY, arm),
    ]);
    // Its cross.
    mesh.tube(4, &[
        ([0.352, 1.39, 0.14], [0.014, 0.045], GOLD, arm),
        ([0.345, 0.86, 0.14], [0.014, 0.040], GOLD, arm),
    ]);
    mesh.tube(4, &[
        ([0.332, 1.22, -0.08], [0.012, 0.042], GOLD, arm),
        ([0.356, 1.22,  0.14], [0.012, 0.042], GOLD, arm),
        ([0.332, 1.22,  0.36], [0.012, 0.042], GOLD, arm),
    ]);
}
