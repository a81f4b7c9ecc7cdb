//! The horse's shape, and its tack.

use crate::mesh::{Colour, Mesh};
use crate::rider::{GOLD, LEATHER, LIVERY};
use crate::skeleton::Skeleton;

const COAT: Colour = 0x9a5a32;
const POINTS: Colour = 0x3a2a22;
const HAIR: Colour = 0x2a211d;
const SOCK: Colour = 0xe9e2d4;
const HORN: Colour = 0x4a4340;

pub fn mesh(skeleton: &Skeleton) -> Mesh<'_> {
    let mut mesh = Mesh::new(skeleton);
    trunk(&mut mesh);
    head(&mut mesh);
    hair(&mut mesh);
    mesh.both_sides(legs);
    tack(&mut mesh);
    mesh
}

#[rustfmt::skip]
fn trunk(mesh: &mut Mesh) {
    mesh.tube(10, &[
        ([0.0, 1.30, -0.88], [0.11, 0.13], COAT, &["Croup"]),
        ([0.0, 1.30, -0.77], [0.23, 0.24], COAT, &["Croup"]),
        ([0.0, 1.30, -0.54], [0.29, 0.29], COAT, &["Croup"]),
        ([0.0, 1.27, -0.26], [0.28, 0.28], COAT, &["Croup", "Hips"]),
        ([0.0, 1.21,  0.04], [0.30, 0.32], COAT, &["Hips"]),
        ([0.0, 1.23,  0.36], [0.27, 0.35], COAT, &["Hips", "Chest"]),
        ([0.0, 1.25,  0.62], [0.24, 0.32], COAT, &["Chest"]),
        ([0.0, 1.23,  0.80], [0.13, 0.17], COAT, &["Chest"]),
    ]);
    mesh.tube(8, &[
        ([0.0, 1.27, 0.50], [0.200, 0.30], COAT, &["Chest"]),
        ([0.0, 1.47, 0.70], [0.160, 0.27], COAT, &["Chest", "Neck1"]),
        ([0.0, 1.70, 0.89], [0.115, 0.19], COAT, &["Neck1", "Neck2"]),
        ([0.0, 1.86, 1.05], [0.090, 0.14], COAT, &["Neck2"]),
        ([0.0, 1.92, 1.18], [0.080, 0.11], COAT, &["Head"]),
    ]);
}

#[rustfmt::skip]
fn head(mesh: &mut Mesh) {
    mesh.tube(8, &[
        ([0.0, 1.98, 1.12], [0.060, 0.060], COAT,   &["Head"]),
        ([0.0, 1.89, 1.20], [0.105, 0.135], COAT,   &["Head"]),
        ([0.0, 1.79, 1.28], [0.100, 0.135], COAT,   &["Head"]),
        ([0.0, 1.66, 1.42], [0.065, 0.082], COAT,   &["Head"]),
        ([0.0, 1.58, 1.49], [0.068, 0.080], POINTS, &["Head"]),
        ([0.0, 1.54, 1.52], [0.045, 0.050], POINTS, &["Head"]),
    ]);
    // The blaze.
    mesh.tube(4, &[
        ([0.0, 1.965, 1.305], [0.010, 0.008], SOCK, &["Head"]),
        ([0.0, 1.875, 1.372], [0.040, 0.016], SOCK, &["Head"]),
        ([0.0, 1.700, 1.485], [0.018, 0.012], SOCK, &["Head"]),
    ]);
    mesh.both_sides(|mesh| {
        mesh.tube(4, &[
            ([0.060, 1.98, 1.15], [0.025, 0.025], COAT,   &["Ear.L"]),
            ([0.072, 2.07, 1.16], [0.032, 0.028], COAT,   &["Ear.L"]),
            ([0.078, 2.16, 1.18], [0.004, 0.004], POINTS, &["Ear.L"]),
        ]);
        // The eye.
        mesh.tube(4, &[
            ([0.088, 1.895, 1.275], [0.016, 0.016], HAIR, &["Head"]),
            ([0.086, 1.868, 1.302], [0.016, 0.016], HAIR, &["Head"]),
        ]);
    });
}

#[rustfmt::skip]
fn hair(mesh: &mut Mesh) {
    mesh.tube(4, &[
        ([0.0, 1.58, 0.42], [0.020, 0.020], HAIR, &["Chest"]),
        ([0.0, 1.70, 0.55], [0.055, 0.090], HAIR, &["Mane1"]),
        ([0.0, 1.79, 0.69], [0.055, 0.070], HAIR, &["Mane1", "Neck1"]),
        ([0.0, 1.91, 0.82], [0.055, 0.100], HAIR, &["Mane2"]),
        ([0.0, 1.99, 0.98], [0.050, 0.075], HAIR, &["Mane2", "Neck2"]),
        ([0.0, 2.04, 1.14], [0.040, 0.050], HAIR, &["Head"]),
        ([0.0, 1.99, 1.29], [0.025, 0.010], HAIR, &["Head"]),
    ]);
    mesh.tube(6, &[
        ([0.0, 1.48, -0.78], [0.040, 0.040], HAIR, &["Croup"]),
        ([0.0, 1.47, -0.92], [0.050, 0.055], HAIR, &["Tail1"]),
        ([0.0, 1.34, -1.03], [0.075, 0.085], HAIR, &["Tail1", "Tail2"]),
        ([0.0, 1.04, -1.09], [0.085, 0.110], HAIR, &["Tail2", "Tail3"]),
        ([0.0, 0.80, -1.09], [0.055, 0.075], HAIR, &["Tail3"]),
        ([0.0, 0.60, -1.06], [0.008, 0.010], HAIR, &["Tail3"]),
    ]);
}

#[rustfmt::skip]
fn legs(mesh: &mut Mesh) {
    mesh.tube(6, &[
        ([0.12, 1.44, 0.50], [0.050, 0.090], COAT,   &["Chest"]),
        ([0.17, 1.18, 0.54], [0.115, 0.190], COAT,   &["Shoulder.L"]),
        ([0.16, 0.93, 0.49], [0.092, 0.118], COAT,   &["UpperArm.L", "Forearm.L"]),
        ([0.16, 0.76, 0.48], [0.070, 0.082], COAT,   &["Forearm.L"]),
        ([0.16, 0.58, 0.48], [0.048, 0.050], POINTS, &["Forearm.L"]),
        ([0.16, 0.51, 0.48], [0.058, 0.060], POINTS, &["Forearm.L", "ForeCannon.L"]),
        ([0.16, 0.42, 0.48], [0.040, 0.040], POINTS, &["ForeCannon.L"]),
        ([0.16, 0.25, 0.47], [0.038, 0.040], SOCK,   &["ForeCannon.L"]),
        ([0.16, 0.17, 0.47], [0.055, 0.056], SOCK,   &["ForeCannon.L", "ForeHoof.L"]),
        ([0.16, 0.07, 0.50], [0.052, 0.052], SOCK,   &["ForeHoof.L"]),
    ]);
    mesh.tube(6, &[
        ([0.12, 1.50, -0.58], [0.070, 0.130], COAT,   &["Croup"]),
        ([0.17, 1.26, -0.58], [0.155, 0.270], COAT,   &["Croup", "Thigh.L"]),
        ([0.18, 0.99, -0.56], [0.120, 0.200], COAT,   &["Thigh.L", "Gaskin.L"]),
        ([0.17, 0.80, -0.60], [0.075, 0.110], COAT,   &["Gaskin.L"]),
        ([0.17, 0.65, -0.68], [0.050, 0.062], POINTS, &["Gaskin.L"]),
        ([0.17, 0.57, -0.73], [0.058, 0.078], POINTS, &["Gaskin.L", "HindCannon.L"]),
        ([0.17, 0.45, -0.71], [0.042, 0.045], POINTS, &["HindCannon.L"]),
        ([0.17, 0.25, -0.70], [0.040, 0.042], SOCK,   &["HindCannon.L"]),
        ([0.17, 0.17, -0.69], [0.055, 0.056], SOCK,   &["HindCannon.L", "HindHoof.L"]),
        ([0.17, 0.07, -0.66], [0.052, 0.052], SOCK,   &["HindHoof.L"]),
    ]);
    for (x, z, hoof) in [(0.16, 0.505, "ForeHoof.L"), (0.17, -0.655, "HindHoof.L")] {
        mesh.tube(6, &[
            ([x, 0.08, z], [0.058, 0.060], HORN, &[hoof]),
            ([x, 0.00, z], [0.072, 0.078], HORN, &[hoof]),
        ]);
    }
}

#[rustfmt::skip]
fn tack(mesh: &mut Mesh) {
    // The saddle cloth, over a larger one that shows as its border.
    mesh.drape(8, 0.66, &[
        ([0.0, 1.24, -0.38], [0.335, 0.345], GOLD, &["Croup", "Hips"]),
        ([0.0, 1.22,  0.04], [0.320, 0.335], GOLD, &["Hips"]),
        ([0.0, 1.24,  0.38], [0.305, 0.360], GOLD, &["Hips"]),
    ]);
    mesh.drape(8, 0.60, &[
        ([0.0, 1.24, -0.33], [0.352, 0.360], LIVERY, &["Croup", "Hips"]),
        ([0.0, 1.22,  0.04], [0.336, 0.350], LIVERY, &["Hips"]),
        ([0.0, 1.24,  0.33], [0.324, 0.372], LIVERY, &["Hips"]),
    ]);
    // The saddle, from cantle to pommel.
    mesh.tube(6, &[
        ([0.0, 1.65, -0.20], [0.17, 0.11], LEATHER, &["Saddle"]),
        ([0.0, 1.55, -0.10], [0.22, 0.08], LEATHER, &["Saddle"]),
        ([0.0, 1.54,  0.18], [0.20, 0.08], LEATHER, &["Saddle"]),
        ([0.0, 1.65,  0.29], [0.10, 0.09], LEATHER, &["Saddle"]),
    ]);
    // The stirrups and their leathers.
    mesh.both_sides(|mesh| {
        mesh.tube(4, &[
            ([0.20, 1.56, 0.12], [0.018, 0.008], LEATHER, &["Saddle"]),
            ([0.34, 1.32, 0.20], [0.018, 0.008], LEATHER, &["Saddle"]),
            ([0.35, 0.93, 0.30], [0.018, 0.008], LEATHER, &["Saddle"]),
        ]);
        mesh.tube(4, &[
            ([0.33, 0.935, 0.31], [0.035, 0.014], GOLD, &["Saddle"]),
            ([0.52, 0.935, 0.28], [0.035, 0.014], GOLD, &["Saddle"]),
        ]);
    });
    // The noseband and reins.
    mesh.tube(8, &[
        ([0.0, 1.675, 1.405], [0.076, 0.096], LIVERY, &["Head"]),
        ([0.0, 1.645, 1.433], [0.073, 0.090], LIVERY, &["Head"]),
    ]);
    mesh.both_sides(|mesh| {
        mesh.tube(3, &[
            ([0.07, 1.62, 1.40], [0.012, 0.014], LEATHER, &["Head"]),
            ([0.17, 1.62, 0.85], [0.012, 0.014], LEATHER, &["Head", "Saddle"]),
            ([0.04, 1.70, 0.22], [0.012, 0.014], LEATHER, &["Saddle"]),
        ]);
    });
}
