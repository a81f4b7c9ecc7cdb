//! Armatures from files.

use std::io;
use std::path::PathBuf;

use cavalcade::{Asset, BvhPositions, Limits, Loader};
use pyo3::prelude::*;

use crate::armature::Armature;
use crate::error::{Result, invalid, warn};
use crate::threads::interruptible;

/// Load a skeleton with its clips and meshes from a glTF, FBX, BVH, OGRE or Cocos file.
///
/// Anything that the loader leaves out or assumes is issued as an `AssetWarning`, and is also kept
/// in the armature's `warnings`. To load a baked character, use `Character.from_bytes`.
///
/// Args:
///     path: The file. Side files, such as buffers and textures, are read from its folder.
///     meshes: Whether to load meshes and their images too.
///     armature: The name of the armature to load, for a Cocos file that has several.
///     bvh_end_sites: Whether to make a bone for each End Site of a BVH file.
///     bvh_positions: Whether a BVH joint's position channels "replace" its offset or "add" to it.
///         The default, "detect", decides from the data.
///     outside_files: Whether side files may be outside the file's folder.
///     limits: False lifts the limits on size and work, for a large file that you trust. The
///         default limits include 2 GiB of data, 65,536 bones and 2**27 keys.
#[pyfunction]
#[pyo3(signature = (
    path, *, meshes=true, armature=None, bvh_end_sites=false, bvh_positions="detect",
    outside_files=false, limits=true,
))]
pub fn load(
    py: Python<'_>,
    path: PathBuf,
    meshes: bool,
    armature: Option<&str>,
    bvh_end_sites: bool,
    bvh_positions: &str,
    outside_files: bool,
    limits: bool,
) -> Result<Armature> {
    let bvh_positions = match bvh_positions {
        "detect" => BvhPositions::Detect,
        "replace" => BvhPositions::Replace,
        "add" => BvhPositions::Add,
        other => {
            let wanted = "bvh_positions must be \"detect\", \"replace\" or \"add\"";
            return Err(invalid(format!("{wanted}, not {other:?}")));
        }
    };
    let loader = Loader::new()
        .with_meshes(meshes)
        .with_bvh_end_sites(bvh_end_sites)
        .with_bvh_positions(bvh_positions)
        .with_outside_files(outside_files)
        .with_limits(if limits { Limits::default() } else { Limits::lifted() });
    // A missing file is then Python's own `FileNotFoundError`.
    py.import("os")?.call_method1("stat", (path.as_os_str(),))?;
    take(py, &path.to_string_lossy(), interruptible(py, || loader.load(&path))?, armature)
}

/// Load one of the package's sample armatures. They are in metres, have y up, and face +z.
///
/// Args:
///     name: "pedestrian", "horse", "rider", "pikeman" or "lance".
#[pyfunction]
pub fn sample(py: Python<'_>, name: &str) -> Result<Armature> {
    let file: &[u8] = match name {
        "pedestrian" => include_bytes!("../../../data/pedestrian.glb"),
        "horse" => include_bytes!("../../../data/horse.glb"),
        "rider" => include_bytes!("../../../data/rider.glb"),
        "pikeman" => include_bytes!("../../../data/pikeman.glb"),
        "lance" => include_bytes!("../../../data/lance.glb"),
        _ => {
            let wanted =
                "name must be \"pedestrian\", \"horse\", \"rider\", \"pikeman\" or \"lance\"";
            return Err(invalid(format!("{wanted}, not {name:?}")));
        }
    };
    let no_side_files = |_: &str| Err(io::ErrorKind::NotFound.into());
    take(py, name, Loader::new().with_meshes(true).load_bytes(name, file, no_side_files)?, None)
}

fn take(py: Python<'_>, source: &str, asset: Asset, name: Option<&str>) -> Result<Armature> {
    warn(py, Some(source), asset.warnings())?;
    Ok(Armature { metres_per_unit: asset.metres_per_unit(), inner: asset.into_armature(name)? })
}
