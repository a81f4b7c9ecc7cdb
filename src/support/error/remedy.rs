//! The remedies that errors and warnings suggest.

/// A call or setting that would avoid an [`Error`](crate::Error) or a [`Warning`](crate::Warning).
///
/// The `Display` text of an error or a warning names the remedy by its Rust API. A tool or a
/// language binding has other names for the same things, and can supply its own wording through
/// [`Error::to_string_with`](crate::Error::to_string_with).
///
/// ```
/// use cavalcade::{Limits, Loader, Remedy};
///
/// let loader = Loader::new().with_limits(Limits::default().with_bones(3));
/// let error = loader.load("data/horse.glb").unwrap_err();
/// assert_eq!(error.remedy(), Some(Remedy::RaiseBoneLimit));
///
/// let for_artists = |remedy| (remedy == Remedy::RaiseBoneLimit).then_some("merge some bones");
/// assert!(error.to_string_with(for_artists).ends_with("more than 3 bones; merge some bones"));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Remedy {
    /// Raise the loader's limit on bytes, with `Limits::with_file_bytes`.
    RaiseByteLimit,
    /// Raise the loader's limit on bones, with `Limits::with_bones`.
    RaiseBoneLimit,
    /// Raise the loader's limit on keys, with `Limits::with_keys`.
    RaiseKeyLimit,
    /// Raise the loader's limit on resampled keys, with `Limits::with_resampled_keys`.
    RaiseResampledKeyLimit,
    /// Raise the loader's limit on the depth of nesting and links, with `Limits::with_depth`.
    RaiseDepthLimit,
    /// Raise the loader's limit on work, with `Limits::with_work_per_byte`.
    RaiseWorkLimit,
    /// Raise the renderer's limit on overdraw, with `Stage::with_overdraw`.
    RaiseOverdrawLimit,
    /// Raise the renderer's limit on decoded textures, with `Stage::with_texture_bytes`.
    RaiseTextureLimit,
    /// Let the asset refer to files outside its own folder, with `Loader::with_outside_files`.
    AllowOutsideFiles,
    /// Add a BVH file's positions to its offsets, with `Loader::with_bvh_positions`.
    AddBvhPositions,
    /// Bake the file with a build that reads its format, such as the command.
    BakeElsewhere,
    /// Load the file as a baked character, with `Character::from_bytes`.
    LoadAsCharacter,
    /// Load the file as a saved crowd, with `Crowd::from_bytes`.
    LoadAsCrowd,
    /// Load the saved crowd by the names of its characters, with `Crowd::from_bytes_by_name`.
    LoadByName,
    /// Retarget the clips, which were made for another rig, with `Armature::retarget`.
    Retarget,
    /// Say which target bone follows which source bone, with `Retarget::pair`.
    PairBones,
    /// Name the bones that the figure stands on, with `Armature::set_feet`.
    NameFeet,
    /// Reparent loose feet and limbs to the body before baking, with `Armature::attach_limbs`.
    AttachLimbs,
    /// Name the bone that a look-at aims, with `Gaze::ending_in`.
    NameHead,
    /// Give a velocity to a clip that is animated in place, with `Armature::set_velocity`.
    SetVelocity,
    /// Make the clip a loop with root motion, with `Armature::make_loop`.
    MakeLoop,
    /// Prepare the clips for a gait before baking, with `Armature::make_gait`.
    MakeGait,
    /// Loop the clip without a search for a cycle, with `Armature::cut` and `Armature::close_loop`.
    CloseLoop,
    /// Use a point in the world as the IK goal, with `Reach::to`, in place of a pin to a bone.
    ReachToPoint,
}

impl Remedy {
    pub(super) fn in_rust(self) -> Option<&'static str> {
        Some(match self {
            Self::RaiseByteLimit => "`Limits::with_file_bytes` raises that limit",
            Self::RaiseBoneLimit => "`Limits::with_bones` raises that limit",
            Self::RaiseKeyLimit => "`Limits::with_keys` raises that limit",
            Self::RaiseResampledKeyLimit => "`Limits::with_resampled_keys` raises that limit",
            Self::RaiseDepthLimit => "`Limits::with_depth` raises that limit",
            Self::RaiseWorkLimit => "`Limits::with_work_per_byte` raises that limit",
            Self::RaiseOverdrawLimit => "`Stage::with_overdraw` raises that limit",
            Self::RaiseTextureLimit => "`Stage::with_texture_bytes` raises that limit",
            Self::AllowOutsideFiles => "move it in, or use `Loader::with_outside_files`",
            Self::AddBvhPositions => "if they add to it, use `Loader::with_bvh_positions`",
            Self::BakeElsewhere => return None,
            Self::LoadAsCharacter => "`Character::from_bytes` loads it",
            Self::LoadAsCrowd => "`Crowd::from_bytes` loads it",
            Self::LoadByName => "`Crowd::from_bytes_by_name` loads it all the same",
            Self::Retarget => "retarget the clips with `Armature::retarget`",
            Self::PairBones => "pair their bones with `Retarget::pair`",
            Self::NameFeet => "name its ankles with `Armature::set_feet`",
            Self::AttachLimbs => "call `Armature::attach_limbs` before baking",
            Self::NameHead => "name one with `Gaze::ending_in`",
            Self::SetVelocity => "`Armature::set_velocity` gives a clip a velocity",
            Self::MakeLoop => "make it one with `Armature::make_loop`",
            Self::MakeGait => "before baking, give them root motion with `Armature::make_gait`",
            Self::CloseLoop => {
                "to loop it all the same, use `Armature::cut` and `Armature::close_loop`"
            }
            Self::ReachToPoint => "use `Reach::to`",
        })
    }
}
