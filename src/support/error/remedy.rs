/// The call or setting that gets past an [`Error`](crate::Error) or a [`Warning`](crate::Warning).
///
/// Their `Display` text gives it as Rust. A tool or a binding has other names for the same thing,
/// and words it for itself.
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
    /// Raise the loader's limit on bytes.
    RaiseByteLimit,
    /// Raise the loader's limit on bones.
    RaiseBoneLimit,
    /// Raise the loader's limit on keys.
    RaiseKeyLimit,
    /// Raise the loader's limit on resampled keys.
    RaiseResampledKeyLimit,
    /// Raise the loader's limit on nesting and links.
    RaiseDepthLimit,
    /// Raise the loader's limit on work.
    RaiseWorkLimit,
    /// Raise the renderer's limit on overdraw.
    RaiseOverdrawLimit,
    /// Raise the renderer's limit on decoded textures.
    RaiseTextureLimit,
    /// Let the asset name files outside its own folder.
    AllowOutsideFiles,
    /// Say that a BVH file's positions add to its offsets.
    AddBvhPositions,
    /// Load the file as a baked character.
    LoadAsCharacter,
    /// Load the file as a saved crowd.
    LoadAsCrowd,
    /// Load the saved crowd by the names of its characters, and not by their fingerprints.
    LoadByName,
    /// Retarget the clips, which were made for another rig.
    Retarget,
    /// Say which bone is to follow which in retargeting.
    PairBones,
    /// Name the bones that the figure stands on.
    NameFeet,
    /// Make loose feet and limbs children of the body, before baking.
    AttachLimbs,
    /// Name the bone that is to look.
    NameHead,
    /// Give a velocity to a clip that is animated in place.
    SetVelocity,
    /// Make the clip a loop with root motion.
    MakeLoop,
    /// Make the clips into a gait before baking.
    MakeGait,
    /// Cut the clip and close its loop, without searching for a cycle.
    CloseLoop,
    /// Reach for a point in the world, in place of a pin.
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
