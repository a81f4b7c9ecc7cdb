// Cavalcade poses whole crowds of skeletal characters every frame, using SIMD and threads.
//
// Results. A call that can fail returns a CavalcadeResult, and cavalcade_error_message gives the
// cause. A call that fails changes nothing and writes no output, even if some of its entries were
// valid. A call that gets or creates something writes it to `out`.
//
// Pointers. NULL is an error, except for an array of 0 elements, an argument that is documented as
// optional or as accepting NULL, and the argument of a function that frees. Any other pointer must
// point to its declared type, with as many elements as its count. No output may overlap another
// argument. Strings are NUL-terminated UTF-8. The library keeps no pointer after a call returns,
// unless the call's comment says so.
//
// Arrays. Most calls on a crowd take `instances` and their `count`. Each array argument after those
// has one element per instance.
//
// Objects. Free each object once, in any order. A crowd keeps its own references to the characters,
// gaits and other objects that it uses, and a frame keeps one to its crowd. Initialise a settings
// struct with the function that its comment names, because later releases may add fields.
//
// Threads. Any number of threads may use a const object at once. A call that would race with
// another call on the same crowd fails with CAVALCADE_RESULT_IN_USE. A callback must not throw an
// exception or call longjmp.
//
// Conventions. Matrices act on column vectors, and quaternions are x, y, z, w. Angles are in
// radians and times are in seconds. Each asset keeps its own axes and units. A placement is an
// instance's model-to-world transform. A rider is an instance that is attached to a bone, the
// socket, of another instance, its mount.

#ifndef CAVALCADE_H
#define CAVALCADE_H

// cbindgen generates this file. See "Developing" in README.md.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Loads meshes and their images as well as the skeleton and clips.
#define CAVALCADE_LOAD_MESHES 1

// Lifts the loader's limits on size and work, for a large file that you trust. The default limits
// include 2 GiB of data, 65,536 bones and 2^27 keys.
#define CAVALCADE_LOAD_NO_LIMITS 2

// Allows side files, such as buffers and textures, outside the folder of the file being loaded.
#define CAVALCADE_LOAD_OUTSIDE_FILES 4

// The file uses a feature that Cavalcade does not support. The feature was left out or
// approximated.
#define CAVALCADE_WARNING_UNSUPPORTED 0

// The file can be read in more than one way. The message says which reading was chosen.
#define CAVALCADE_WARNING_AMBIGUOUS 1

// Part of the file breaks its format's rules, but the rest could be read.
#define CAVALCADE_WARNING_MALFORMED 2

// An image could not be found or read, so the meshes that use it have a plain colour.
#define CAVALCADE_WARNING_MISSING_TEXTURE 3

// The maximum number of events that can be read from one step. With more, reading them fails with
// CAVALCADE_RESULT_LIMIT_EXCEEDED. A long step has an event for every loop that it covers.
#define CAVALCADE_MOST_EVENTS 4194304

// Playback reached a marker.
#define CAVALCADE_EVENT_MARKER 1

// A looping clip wrapped around.
#define CAVALCADE_EVENT_LOOPED 2

// A clip that plays once reached its end.
#define CAVALCADE_EVENT_FINISHED 3

// The layer's state machine entered a state.
#define CAVALCADE_EVENT_ENTERED 4

// It left a state.
#define CAVALCADE_EVENT_LEFT 5

// Makes the layer additive: its clips add to the pose beneath. Prepare the clips with
// cavalcade_armature_make_additive.
#define CAVALCADE_LAYER_ADDITIVE 1

// Blends an overriding layer's rotations in model space, so that the masked bones turn as they do
// in the layer's clip, whatever the pose beneath does to their parents.
#define CAVALCADE_LAYER_MODEL_SPACE 2

// Replaces the bone's translation, rotation and scale.
#define CAVALCADE_OVERRIDE_POSE 0

// Replaces only the bone's rotation.
#define CAVALCADE_OVERRIDE_ROTATION 1

// Adds to the bone's animation. The translation is added in the parent's space, the rotation is
// applied in the bone's own space, and the scale multiplies.
#define CAVALCADE_OVERRIDE_OFFSET 2

// The transition fires when a clip that plays once ends, or a loop or gait completes a cycle.
#define CAVALCADE_WHEN_END 0

// It fires when playback reaches the marker called `name`.
#define CAVALCADE_WHEN_MARKER 1

// It fires once the trigger called `name` is set, and uses the trigger up.
#define CAVALCADE_WHEN_TRIGGER 2

// It fires whenever the number called `name` is more than `threshold`.
#define CAVALCADE_WHEN_ABOVE 3

// It fires whenever the number called `name` is less than `threshold`.
#define CAVALCADE_WHEN_BELOW 4

// Starts the new state at the phase of the old.
#define CAVALCADE_TRANSITION_IN_PHASE 1

// Lets a transition from any state start its own target again.
#define CAVALCADE_TRANSITION_RESTARTING 2

// Cancels the socket's own axes and scale, so that the rider has its mount's orientation and size
// when the mount is in its rest pose.
#define CAVALCADE_MOUNT_UPRIGHT 1

// Keeps the rider where it is in the world as it mounts. It cannot be combined with
// CAVALCADE_MOUNT_UPRIGHT.
#define CAVALCADE_MOUNT_IN_PLACE 2

// Inherits the socket's position and rotation, but not its scale.
#define CAVALCADE_MOUNT_NO_SCALE 4

// Loops the clip. A gait always loops.
#define CAVALCADE_PLAY_LOOP 1

// Plays the clip forwards and backwards repeatedly. It cannot be combined with
// CAVALCADE_PLAY_LOOP, or used for a gait.
#define CAVALCADE_PLAY_PING_PONG 2

// Starts at the phase of the layer's heaviest clip or gait, so that a walker stays in step.
#define CAVALCADE_PLAY_IN_PHASE 4

// Starts at a phase that comes from each instance's seed, so that a crowd does not move as one.
#define CAVALCADE_PLAY_RANDOM_PHASE 8

// Poses every instance of the crowd, in index order, in place of the view's `instances`.
#define CAVALCADE_VIEW_ALL 1

// Ignores placements and mounts, so that each instance is posed in its own model space.
#define CAVALCADE_VIEW_MODEL_SPACE 2

// Leaves placements out of the palettes, and has cavalcade_frame_write_instances give them. A
// rider has the placement of its lowest mount. A view with a camera or `share` needs no such flag.
#define CAVALCADE_VIEW_INSTANCED 4

// As one of a view's first LODs for something, this selects the default.
#define CAVALCADE_LOD_DEFAULT 2147483647

// Each matrix is 12 floats: three rows, each ending in one component of the translation.
#define CAVALCADE_MATRIX_ROWS_3X4 0

// Each matrix is 16 floats: four columns, of which the last is the translation.
#define CAVALCADE_MATRIX_COLUMNS_4X4 1

// Each matrix is three rows of four IEEE half floats, in the space of 6 floats. This is the fastest
// layout, and is good to a millimetre on a person. The view must not be in world space.
#define CAVALCADE_MATRIX_COMPACT_3X4 2

// The x axis.
#define CAVALCADE_AXIS_X 0

// The y axis, which is up in glTF.
#define CAVALCADE_AXIS_Y 1

// The z axis.
#define CAVALCADE_AXIS_Z 2

// Treats any change of height as root motion, as on stairs. By default only a clear rise is root
// motion, and a small drift in height is flattened.
#define CAVALCADE_LOOP_CLIMBING 1

// Flattens even a clear rise. It cannot be combined with CAVALCADE_LOOP_CLIMBING.
#define CAVALCADE_LOOP_LEVEL 2

// Turns the clip to start facing the same way as the rest pose, even if it was authored as a loop.
#define CAVALCADE_LOOP_ALIGNED 4

// Makes the root motion straight and constant in speed, even if the clip turns by more than 10
// degrees.
#define CAVALCADE_LOOP_STEADY 8

// Uses the `turn` field of CavalcadeLoopOptions.
#define CAVALCADE_LOOP_TURN 16

// Uses the `up` field of CavalcadeLoopOptions.
#define CAVALCADE_LOOP_UP 32

// The texture repeats outside the range 0 to 1.
#define CAVALCADE_WRAP_REPEAT 0

// Texture coordinates are clamped to the edge.
#define CAVALCADE_WRAP_CLAMP 1

// The texture repeats outside the range 0 to 1, mirrored each time.
#define CAVALCADE_WRAP_MIRROR 2

// The mesh's alpha is ignored.
#define CAVALCADE_ALPHA_OPAQUE 0

// The mesh is cut out wherever its alpha is below its `alpha_cutoff`.
#define CAVALCADE_ALPHA_MASK 1

// The mesh's alpha is its opacity.
#define CAVALCADE_ALPHA_BLEND 2

// Turns off foot locking, so that feet slide with the placement, as on a moving floor.
#define CAVALCADE_LEGS_NO_LOCKS 1

// The version of the binary interface. It increases whenever a struct gains a field, or another
// change would break programs that are already compiled.
#define CAVALCADE_ABI_VERSION 2

// The outcome of a call. Later releases may add failure codes.
enum CavalcadeResult
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // The call succeeded.
    CAVALCADE_RESULT_OK = 0,
    // A required pointer is NULL.
    CAVALCADE_RESULT_NULL_POINTER = 1,
    // An argument is out of range, or is not valid in the instance's current state.
    CAVALCADE_RESULT_INVALID_ARGUMENT = 2,
    // An output array is too short. The message says how many elements it needs.
    CAVALCADE_RESULT_BUFFER_TOO_SHORT = 3,
    // The instance has been despawned, or this crowd never issued the handle.
    CAVALCADE_RESULT_STALE_INSTANCE = 4,
    // A clip, bone, gait, mask, gaze, limb or set of legs belongs to another character. Or a saved
    // crowd needs a character that was not given.
    CAVALCADE_RESULT_WRONG_CHARACTER = 5,
    // No clip, bone or marker has the given name. The message lists near matches.
    CAVALCADE_RESULT_UNKNOWN_NAME = 6,
    // Mounting would make an instance ride itself, directly or through other instances.
    CAVALCADE_RESULT_MOUNT_CYCLE = 7,
    // A clip cannot be made into a loop, because no part of it repeats.
    CAVALCADE_RESULT_NO_CYCLE = 8,
    // A file could not be read.
    CAVALCADE_RESULT_IO = 9,
    // A file or a buffer is truncated, is damaged, or breaks its format's rules.
    CAVALCADE_RESULT_MALFORMED = 10,
    // A file's format or version is not supported.
    CAVALCADE_RESULT_UNSUPPORTED = 11,
    // A file refers to a URL, or to a side file outside its own folder.
    CAVALCADE_RESULT_FORBIDDEN = 12,
    // A size or a count exceeds a limit.
    CAVALCADE_RESULT_LIMIT_EXCEEDED = 13,
    // The crowd has a frame or jobs that have not been freed, or another call on the crowd has not
    // returned.
    CAVALCADE_RESULT_IN_USE = 14,
    // Cavalcade has a bug. If the call was changing a crowd, that crowd can now only be freed.
    CAVALCADE_RESULT_PANIC = 15,
    // There is not enough memory to spawn the instances.
    CAVALCADE_RESULT_OUT_OF_MEMORY = 16,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum CavalcadeResult CavalcadeResult;
#else
typedef int32_t CavalcadeResult;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// An editable skeleton with its clips and meshes. Bake it to get a CavalcadeCharacter. Only one
// thread may edit an armature at a time.
typedef struct CavalcadeArmature CavalcadeArmature;

// A baked, immutable armature, which any number of crowds and instances can share. Names and
// arrays obtained from a character stay valid until the character is freed.
typedef struct CavalcadeCharacter CavalcadeCharacter;

// A set of character instances, with their placements, playback state and mounts.
typedef struct CavalcadeCrowd CavalcadeCrowd;

// A planned view of a crowd, ready to be posed and written. The crowd cannot be changed until the
// frame is freed.
typedef struct CavalcadeFrame CavalcadeFrame;

// A blend space of loops, such as an idle, a walk, a run and strafes. The loops share one phase,
// and are blended by their velocities over the ground.
typedef struct CavalcadeGait CavalcadeGait;

// A look-at chain: the bones that turn a head towards a point.
typedef struct CavalcadeGaze CavalcadeGaze;

// Jobs that each write a separate part of a frame's palettes. The frame's crowd cannot be changed
// until the jobs are freed.
typedef struct CavalcadeJobs CavalcadeJobs;

// The foot IK setup of one character.
typedef struct CavalcadeLegs CavalcadeLegs;

// A two-bone IK chain: an arm or a leg that can reach for a point.
typedef struct CavalcadeLimb CavalcadeLimb;

// A bone mask, which scales a layer's weight for each bone.
typedef struct CavalcadeMask CavalcadeMask;

// A flat state machine, which any number of instances of one character can share.
typedef struct CavalcadeStateMachine CavalcadeStateMachine;

// Something that the loader left out or assumed.
typedef struct CavalcadeWarning {
    // A CAVALCADE_WARNING_* value. Later releases may add more.
    uint32_t kind;
    // The text is safe to print, and stays valid until the armature is freed.
    const char *message;
} CavalcadeWarning;

// A point or a direction.
typedef struct CavalcadeVec3 {
    float x;
    float y;
    float z;
} CavalcadeVec3;

// A hit shape: all points within `radius` of the segment from `start` to `end`.
typedef struct CavalcadeCapsule {
    struct CavalcadeVec3 start;
    struct CavalcadeVec3 end;
    float radius;
} CavalcadeCapsule;

// The names of the bones that one LOD (level of detail) drops, together with their descendants.
// Each LOD also drops the bones of the LODs before it.
typedef struct CavalcadeDetailLevel {
    const char *const *bones;
    size_t count;
} CavalcadeDetailLevel;

// A buffer that the library allocated. Free it with cavalcade_bytes_free.
typedef struct CavalcadeBytes {
    uint8_t *data;
    size_t size;
} CavalcadeBytes;

// A character's name, fingerprint and sizes.
typedef struct CavalcadeCharacterInfo {
    const char *name;
    // A hash of the character's entire contents. A saved crowd identifies its characters by this.
    uint64_t fingerprint;
    size_t bone_count;
    size_t clip_count;
    size_t mesh_count;
    // The number of matrices in one instance's skinning palette.
    size_t palette_len;
    // The number of LODs, including LOD 0, the full skeleton.
    size_t detail_levels;
    // How far the meshes can extend beyond the bones, in the character's units.
    // cavalcade_crowd_tight_bounds already allows for this.
    float mesh_margin;
    // The number of morphs and other float channels.
    size_t float_count;
    // The number of morph weights that one instance has in a frame.
    size_t morph_weight_count;
} CavalcadeCharacterInfo;

// A handle to a clip of one character. Two handles name the same clip if both fields are equal.
typedef struct CavalcadeClip {
    // The character's fingerprint.
    uint64_t character;
    uint32_t index;
} CavalcadeClip;

// A handle to a bone of one character. Two handles name the same bone if both fields are equal.
typedef struct CavalcadeBone {
    // The character's fingerprint.
    uint64_t character;
    uint32_t index;
} CavalcadeBone;

// A handle to a marker name in one character, shared by all clips that use the name. Two handles
// name the same marker if both fields are equal.
typedef struct CavalcadeMarker {
    // The character's fingerprint.
    uint64_t character;
    uint32_t index;
} CavalcadeMarker;

// A handle to a morph or other float channel of one character. Two handles name the same channel if
// both fields are equal.
typedef struct CavalcadeFloat {
    // The character's fingerprint.
    uint64_t character;
    uint32_t index;
} CavalcadeFloat;

// A float channel's handle, its name, and its value in the rest pose. Morphs come first.
typedef struct CavalcadeFloatInfo {
    struct CavalcadeFloat channel;
    const char *name;
    float default_value;
    bool is_morph;
} CavalcadeFloatInfo;

// A clip's handle, its name, and its duration in seconds.
typedef struct CavalcadeClipInfo {
    struct CavalcadeClip clip;
    const char *name;
    double duration;
} CavalcadeClipInfo;

// A bone's handle, name and parent.
typedef struct CavalcadeBoneInfo {
    struct CavalcadeBone bone;
    const char *name;
    // The index of the parent bone, or -1 for a root.
    int32_t parent;
} CavalcadeBoneInfo;

// A handle to one instance in a crowd. It is never 0, and also works in copies of the crowd, in
// any process. Once the instance is despawned, the handle stays stale for ever. Unrelated crowds
// issue the same numbers, so a handle from the wrong crowd cannot be detected.
typedef uint64_t CavalcadeInstance;

// An affine transform, stored as the four columns of a 3x4 matrix. It may scale, mirror and shear.
typedef struct CavalcadeAffine {
    struct CavalcadeVec3 x_axis;
    struct CavalcadeVec3 y_axis;
    struct CavalcadeVec3 z_axis;
    struct CavalcadeVec3 translation;
} CavalcadeAffine;

// An animation event from the last cavalcade_crowd_advance.
typedef struct CavalcadeEvent {
    CavalcadeInstance instance;
    struct CavalcadeClip clip;
    // The marker that was reached. It is zero unless `kind` is CAVALCADE_EVENT_MARKER.
    struct CavalcadeMarker marker;
    // When the event happened, in seconds from the start of the step.
    double time;
    // The clip's weight in its layer. Both clips of a cross-fade fire events.
    double weight;
    // `weight`, reduced by the layer's own weight and mask and by the layers above it.
    double visible_weight;
    // A CAVALCADE_EVENT_* value. Later releases may add more.
    uint32_t kind;
    uint8_t layer;
    // The index of the state that was entered or left, or else -1.
    int16_t state;
} CavalcadeEvent;

// A two-bone IK goal. Initialise it with cavalcade_reach_to.
typedef struct CavalcadeReach {
    struct CavalcadeVec3 point;
    // The pole vector: a direction for the elbow or knee, in the instance's model space. With the
    // default of zero, the joint points as it does in the animation.
    struct CavalcadeVec3 pole;
    // The strength of the IK, from 0 to 1. The default is 1.
    double weight;
    // Soft IK, as a fraction of the limb's length from 0 to 1. Over this last part of its range
    // the limb lags behind the goal, so that it does not snap straight. The default is 0.
    double soft;
    // A quaternion as x, y, z, w that the limb's tip turns to, in the same space as `point`. With
    // the default of zero, the tip keeps its animated rotation.
    float rotation[4];
    // The seconds over which the limb's weight eases to `weight`. The default is 0.
    double fade;
} CavalcadeReach;

// A ground query for foot IK. Set `height` and `normal` to describe the ground under `position`,
// or leave the probe unchanged if there is no ground.
typedef struct CavalcadeProbe {
    // Input: the point to query, in world space.
    struct CavalcadeVec3 position;
    // Input: the cavalcade_instance_index of the instance whose foot this is.
    uint32_t instance_index;
    // Output: the ground's normal, of any length. A normal that does not point upwards means that
    // there is no ground.
    struct CavalcadeVec3 normal;
    // Output: the ground's coordinate along the world's up axis.
    float height;
} CavalcadeProbe;

// A callback that fills in ground probes, and must not reorder them. There are three probes per
// foot. The callback runs once, on the calling thread, unless there are no probes.
typedef void (*CavalcadeFindGround)(void *user, struct CavalcadeProbe *probes, size_t count);

// A change to one bone's local transform. Initialise it with cavalcade_override_identity.
typedef struct CavalcadeOverride {
    struct CavalcadeVec3 translation;
    // A quaternion as x, y, z, w. It need not be normalised, but must not be zero.
    float rotation[4];
    struct CavalcadeVec3 scale;
    // The strength of the override, from 0 to 1.
    double weight;
} CavalcadeOverride;

// A transition of a state machine. Initialise it with cavalcade_transition.
typedef struct CavalcadeTransition {
    // The state that it leaves, or NULL for any.
    const char *from;
    // The state that it enters. With NULL, it picks one of `choices` from the instance's seed.
    const char *to;
    const char *const *choices;
    // Optional: how likely each of `choices` is, in proportion to the others.
    const double *weights;
    size_t choice_count;
    // The marker, trigger or number that `when` refers to.
    const char *name;
    // The seconds of its cross-fade. The default is 0.2.
    double fade;
    float threshold;
    // A CAVALCADE_WHEN_* value.
    uint32_t when;
    // A combination of CAVALCADE_TRANSITION_* values, or 0.
    uint32_t flags;
} CavalcadeTransition;

// A clip or a gait to play, with its settings. Initialise it with cavalcade_play_clip or
// cavalcade_play_gait.
typedef struct CavalcadePlay {
    // The clip to play if `gait` is NULL.
    struct CavalcadeClip clip;
    const struct CavalcadeGait *gait;
    // A gait's speed over the ground, in the character's units per second.
    double pace;
    // The playback rate. The default is 1. At a negative rate, a clip that plays once starts from
    // its end.
    double speed;
    // If this is not 0, playback starts this far in: seconds for a clip, and cycles for a gait.
    double start;
    // If this is not 0, the clip fades out over this many seconds at its end. Only a clip that
    // plays once on a layer above the base can fade out.
    double fade_out;
    // The relative weight in a blend. The default is 1.
    double weight;
    // A combination of CAVALCADE_PLAY_* values, or 0.
    uint32_t flags;
} CavalcadePlay;

// A state of a state machine.
typedef struct CavalcadeState {
    const char *name;
    // What the layer plays meanwhile. With NULL it plays nothing, and the state is at its end at once.
    const struct CavalcadePlay *play;
} CavalcadeState;

// A bounding sphere in world space.
typedef struct CavalcadeSphere {
    struct CavalcadeVec3 center;
    float radius;
} CavalcadeSphere;

// A bone's pose in its parent's space.
typedef struct CavalcadeTransform {
    struct CavalcadeVec3 translation;
    // A quaternion as x, y, z, w.
    float rotation[4];
    struct CavalcadeVec3 scale;
} CavalcadeTransform;

// A bone's transform and velocities in world space.
typedef struct CavalcadeBoneState {
    struct CavalcadeAffine transform;
    struct CavalcadeVec3 velocity;
    // An axis, whose length is in radians per second.
    struct CavalcadeVec3 angular_velocity;
} CavalcadeBoneState;

// A ray, or a sphere that is swept along one, in world space. Initialise it with cavalcade_ray.
typedef struct CavalcadeRay {
    struct CavalcadeVec3 origin;
    // It may have any length but zero.
    struct CavalcadeVec3 direction;
    // In world units. The default is infinity.
    float max_distance;
    // That of the sphere. The default is 0.
    float radius;
    // The ray passes through this instance, its mounts and all that they carry. The default is 0,
    // for none.
    CavalcadeInstance ignored;
} CavalcadeRay;

// The first thing that a ray hits.
typedef struct CavalcadeHit {
    // It is 0 for a miss.
    CavalcadeInstance instance;
    struct CavalcadeBone bone;
    // In world units. It is 0 for a ray that starts inside, and infinity for a miss.
    float distance;
} CavalcadeHit;

// The name of a source bone, and that of the target bone that should follow it.
typedef struct CavalcadeBonePair {
    const char *source;
    const char *target;
} CavalcadeBonePair;

// Options for cavalcade_armature_retarget_with. A zeroed struct gives the defaults.
typedef struct CavalcadeRetargetOptions {
    // If this is not NULL, each new clip is named "prefix|clip".
    const char *prefix;
    // Corrections to the matching of bones.
    const struct CavalcadeBonePair *pairs;
    size_t pair_count;
    // The names of target bones to leave in their rest pose.
    const char *const *skip;
    size_t skip_count;
    // If the source's rest pose is not upright, a clip in which it is at `reference_time` seconds.
    const char *reference;
    double reference_time;
} CavalcadeRetargetOptions;

// A perspective or orthographic camera, with any convention for depth.
typedef struct CavalcadeCamera {
    // The four columns of the matrix from world space to clip space: the projection times the view.
    float clip_from_world[4][4];
    // The height of the picture in pixels.
    uint32_t height;
    // Whatever is within this distance of the view counts as in it.
    float margin;
} CavalcadeCamera;

// Selects which instances to pose, at what time, and at which LOD. Initialise it with
// cavalcade_view_all or cavalcade_view_of.
typedef struct CavalcadeView {
    // The instances to pose, in the order of their palettes. An instance that is listed twice is
    // posed once.
    const CavalcadeInstance *instances;
    size_t count;
    // Each instance's LOD, indexed by cavalcade_instance_index. An instance whose index is past
    // the end of the array uses LOD 0. A LOD past a character's last means its last.
    const uint8_t *levels;
    size_t level_count;
    // If this is not NULL, groups that are out of view are left out, and the instances are sorted
    // into the batches of cavalcade_frame_batches. Palettes are then in model space. Unless there
    // are `levels`, each instance gets a LOD from 0 to 6 by its size on screen. LOD 1 starts under
    // 256 pixels, and each later one at half the size of the one before.
    const struct CavalcadeCamera *camera;
    // If this is not NULL, it chooses the LODs in place of `camera`. For a shadow map, give the
    // light as `camera` and the main camera here, and free the main frame first.
    const struct CavalcadeCamera *lods_from;
    // Foot IK, look-at and two-bone IK are skipped at this LOD and all coarser ones. The default
    // is never, or with a camera 4, and then 6 for two-bone IK. SIZE_MAX means never.
    size_t without_goals_from;
    // The same for bone overrides. With a camera, the default is 5.
    size_t without_overrides_from;
    // The same for the layers above the base. With a camera, the default is 6.
    size_t without_layers_from;
    // The same for morph weights. With a camera, the default is where they move a character by less
    // than a pixel.
    size_t without_morphs_from;
    // Poses are shared only at this LOD and coarser ones. With a camera the default is 3, and
    // `share` may be 0 for a time step that suits each LOD.
    size_t share_from;
    // Poses the crowd this many seconds ahead without changing it, to draw between two ticks. The
    // default is 0. An instance that cavalcade_crowd_walk_to drives continues at the velocity and
    // turn rate of its last tick, for at most one tick. A negative time interpolates between its
    // last two positions.
    double ahead;
    // A value other than 0, the default, turns on pose sharing. Clip times are rounded to
    // multiples of this many seconds, and blend weights to eighths. Instances that then have the
    // same pose share one palette, in model space. cavalcade_frame_write_instances gives their
    // placements.
    double share;
    // With the default of 0, palettes are packed one after another. Otherwise each palette starts
    // at cavalcade_instance_index * slot_len matrices, and so keeps its place from frame to frame.
    // The rest of the output is left unchanged. Slots cannot be combined with `share`.
    size_t slot_len;
    // A combination of CAVALCADE_VIEW_* values, or 0.
    uint32_t flags;
} CavalcadeView;

// The sizes of a frame's outputs.
typedef struct CavalcadeFrameInfo {
    // The number of instances in the view, after any culling.
    size_t instance_count;
    // The number of matrices that the palette buffer must hold.
    size_t output_len;
    // The number of floats that cavalcade_frame_write_morph_weights writes.
    size_t morph_weight_count;
} CavalcadeFrameInfo;

// The position and length of one palette in the palette buffer, counted in matrices.
typedef struct CavalcadeRange {
    size_t start;
    size_t len;
} CavalcadeRange;

// Per-instance vertex data for an instanced draw. One joint moves a vertex to placement *
// palettes[palette_start + joint] * position.
typedef struct CavalcadeInstanceData {
    // The three rows of a 3x4 matrix. It is the identity unless the view is instanced, has a
    // camera or shares poses.
    float placement[3][4];
    uint32_t palette_start;
} CavalcadeInstanceData;

// Consecutive instances of a frame that have one character and one LOD. With one of the character's
// meshes, a batch makes one instanced draw.
typedef struct CavalcadeBatch {
    // The character's fingerprint.
    uint64_t character;
    // The LOD for cavalcade_character_mesh_lod.
    size_t lod;
    // The position of its first instance in what cavalcade_frame_write_instances writes.
    size_t first_instance;
    size_t instance_count;
    // Its part of what cavalcade_frame_write_morph_weights writes, in which each of its instances in
    // turn has the character's `morph_weight_count`. The count is 0 if their morphs are left out.
    size_t first_morph_weight;
    size_t morph_weight_count;
} CavalcadeBatch;

// Options for cavalcade_armature_make_loop_with. A zeroed struct gives the defaults.
typedef struct CavalcadeLoopOptions {
    // The name of the bone that root motion is extracted from, or NULL to detect the hips.
    const char *hips;
    // A combination of CAVALCADE_LOOP_* values, or 0.
    uint32_t flags;
    // With CAVALCADE_LOOP_UP, the CAVALCADE_AXIS_* value to use in place of the armature's up
    // axis.
    uint32_t up;
    // With CAVALCADE_LOOP_TURN, the exact angle to turn in each cycle, in radians.
    double turn;
} CavalcadeLoopOptions;

// What cavalcade_armature_make_loop_with measured and changed.
typedef struct CavalcadeLoopReport {
    // The start and end of the part that was kept, in seconds of the original clip.
    double kept[2];
    // Whether a last frame that repeats the first was missing, and was added.
    bool added_frame;
    // Whether the clip was animated in place, so that its velocity was measured from its feet.
    bool is_in_place;
    // The loop's velocity, in the armature's units per second.
    struct CavalcadeVec3 velocity;
    // The angle that the loop turns to the left in each cycle, in radians.
    double turn;
    // The height that the loop gains in each cycle, in the armature's units.
    double rise;
    // The turn that was treated as unintended drift and removed, in radians.
    double drift;
    // The height that the hips gained per cycle and that was removed, in the armature's units.
    double flattened;
} CavalcadeLoopReport;

// The triangles of one material. In skinned and rigid meshes alike, a vertex is transformed only
// by the weighted sum of its palette matrices, which cavalcade_character_mesh_influences lists.
typedef struct CavalcadeMesh {
    const char *name;
    // Whether the mesh is visible in its source file.
    bool is_visible;
    size_t vertex_count;
    // Three floats per vertex.
    const float *positions;
    // Three floats per vertex, or NULL for flat shading.
    const float *normals;
    // Two floats per vertex, with the origin at the texture's top left, or NULL.
    const float *tex_coords;
    // Four floats of linear RGBA per vertex, or NULL.
    const float *colors;
    size_t index_count;
    // Three vertex indices per triangle, anticlockwise when seen from the front.
    const uint32_t *indices;
    // A linear RGBA factor that multiplies the texture and the vertex colours.
    float base_color[4];
    // The encoded image file of the base colour texture, usually a PNG or a JPEG, or NULL.
    const uint8_t *texture;
    size_t texture_size;
    // The CAVALCADE_WRAP_* values for u and v.
    uint32_t texture_wrap[2];
    // A CAVALCADE_ALPHA_* value.
    uint32_t alpha_mode;
    float alpha_cutoff;
    size_t morph_target_count;
} CavalcadeMesh;

// A vertex's four strongest joint influences. `joints` are indices into the instance's skinning
// palette, and `weights` sum to 1.
typedef struct CavalcadeInfluences {
    uint32_t joints[4];
    float weights[4];
} CavalcadeInfluences;

// Offsets for some vertices of a mesh, which a weight scales before skinning. The mesh's positions and
// normals have the target at its default weight already, so add (weight - default_weight) * offset.
typedef struct CavalcadeMorphTarget {
    // The name of the float channel that it follows.
    const char *name;
    // Which of an instance's morph weights is this target's.
    size_t weight_index;
    float default_weight;
    // The number of vertices that it moves, and their indices in the mesh.
    size_t vertex_count;
    const uint32_t *vertices;
    // Three floats for each of those vertices.
    const float *position_offsets;
    // Three floats for each of those vertices, or NULL.
    const float *normal_offsets;
} CavalcadeMorphTarget;

// Factors for the length and the girth of one bone.
typedef struct CavalcadeBoneShape {
    const char *bone;
    double length;
    double girth;
} CavalcadeBoneShape;

// Factors for a body's proportions, of which 1 changes nothing. Initialise it with
// cavalcade_body_shape, cavalcade_body_shape_child or cavalcade_body_shape_random.
typedef struct CavalcadeBodyShape {
    // Scales the whole body evenly.
    double height;
    // Scales the length of the legs. Feet and all other bones keep their size.
    double legs;
    double arms;
    double head;
    // Scales the thickness of the trunk and limbs.
    double girth;
    // Further factors for named bones, which work on any armature.
    const struct CavalcadeBoneShape *bones;
    size_t bone_count;
} CavalcadeBodyShape;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Loads the first armature of a glTF, FBX, BVH, OGRE or Cocos file. `flags` is a combination of
// CAVALCADE_LOAD_* values, or 0.
CavalcadeResult cavalcade_armature_load(const char *path,
                                        uint32_t flags,
                                        struct CavalcadeArmature **out);

// Like cavalcade_armature_load, for a file in memory that needs no side files, such as a .glb.
// `name` identifies the file in messages.
CavalcadeResult cavalcade_armature_load_bytes(const char *name,
                                              const uint8_t *data,
                                              size_t size,
                                              uint32_t flags,
                                              struct CavalcadeArmature **out);

// Gets the loader's warnings as one string with a line for each, or "" if there are none. The
// string stays valid until the armature is freed.
CavalcadeResult cavalcade_armature_warnings(const struct CavalcadeArmature *armature,
                                            const char **out);

// Gets the number of warnings from loading the armature.
CavalcadeResult cavalcade_armature_warning_count(const struct CavalcadeArmature *armature,
                                                 size_t *out);

// Gets the kind and the message of the warning at `index`.
CavalcadeResult cavalcade_armature_warning(const struct CavalcadeArmature *armature,
                                           size_t index,
                                           struct CavalcadeWarning *out);

// Converts a clip to its difference from a reference pose, for use on an additive layer. The
// reference pose is the clip named `reference` at `time` seconds, or the rest pose if `reference`
// is NULL.
CavalcadeResult cavalcade_armature_make_additive(struct CavalcadeArmature *armature,
                                                 const char *clip,
                                                 const char *reference,
                                                 double time);

// Renames an armature. `cavalcade_crowd_from_bytes_by_name` finds characters by this name.
CavalcadeResult cavalcade_armature_set_name(struct CavalcadeArmature *armature, const char *name);

// Adds a marker to a clip. The marker fires an animation event each time that playback reaches
// `time` seconds.
CavalcadeResult cavalcade_armature_add_marker(struct CavalcadeArmature *armature,
                                              const char *clip,
                                              const char *marker,
                                              double time);

// Adds a float channel of your own, which clips can animate and cavalcade_crowd_floats can read.
CavalcadeResult cavalcade_armature_add_float_channel(struct CavalcadeArmature *armature,
                                                     const char *name,
                                                     float default_value);

// Gives a clip a curve for a morph or other float channel, in place of any that it had. The `count`
// keys are joined by straight lines. Two keys at one time make a step.
CavalcadeResult cavalcade_armature_set_float_curve(struct CavalcadeArmature *armature,
                                                   const char *clip,
                                                   const char *channel,
                                                   const double *times,
                                                   const float *values,
                                                   size_t count);

// Makes a copy of an armature that can be edited independently, such as by
// cavalcade_armature_reshape.
CavalcadeResult cavalcade_armature_clone(const struct CavalcadeArmature *armature,
                                         struct CavalcadeArmature **out);

// Adds a marker at each time that a foot lands in a clip. Each marker's name is "footstep", a
// space and the name of the foot's bone, such as "footstep Foot.L".
CavalcadeResult cavalcade_armature_mark_footsteps(struct CavalcadeArmature *armature,
                                                  const char *clip);

// Gives a bone these hit shapes in later bakes, in the bone's own space, in place of those that
// would be fitted to it. With a `count` of 0, rays pass through the bone. Baking checks them.
CavalcadeResult cavalcade_armature_set_capsules(struct CavalcadeArmature *armature,
                                                const char *bone,
                                                const struct CavalcadeCapsule *capsules,
                                                size_t count);

// Bakes the armature into a character that crowds can spawn. LOD 0 is the full skeleton, and
// `detail` describes LODs 1 to `detail_count`. A dropped bone follows its parent in its rest pose.
CavalcadeResult cavalcade_armature_bake(const struct CavalcadeArmature *armature,
                                        const struct CavalcadeDetailLevel *detail,
                                        size_t detail_count,
                                        struct CavalcadeCharacter **out);

// Bakes the armature with up to six LODs of both the skeleton and the meshes, for the sizes on
// screen at which a view's camera chooses them.
CavalcadeResult cavalcade_armature_bake_with_lods(const struct CavalcadeArmature *armature,
                                                  struct CavalcadeCharacter **out);

// Frees an armature.
void cavalcade_armature_free(struct CavalcadeArmature *armature);

// Reparents each foot or limb that is not below the body part that it belongs to, as in many rigs
// made for IK. Foot IK needs a connected hierarchy. The clips look the same afterwards.
CavalcadeResult cavalcade_armature_attach_limbs(struct CavalcadeArmature *armature);

// Frees a buffer. Its fields must be as the library set them, or both zero.
void cavalcade_bytes_free(struct CavalcadeBytes bytes);

// Loads a baked character from a file that holds the output of the `cavalcade bake` command or of
// cavalcade_character_to_bytes.
CavalcadeResult cavalcade_character_load(const char *path, struct CavalcadeCharacter **out);

// Like cavalcade_character_load, from memory.
CavalcadeResult cavalcade_character_from_bytes(const uint8_t *data,
                                               size_t size,
                                               struct CavalcadeCharacter **out);

// Serialises a character. Every later release can read the bytes, from C, Python or Rust.
CavalcadeResult cavalcade_character_to_bytes(const struct CavalcadeCharacter *character,
                                             struct CavalcadeBytes *out);

// Gets a character's name, fingerprint and sizes.
CavalcadeResult cavalcade_character_info(const struct CavalcadeCharacter *character,
                                         struct CavalcadeCharacterInfo *out);

// Finds a clip by name.
CavalcadeResult cavalcade_character_clip(const struct CavalcadeCharacter *character,
                                         const char *name,
                                         struct CavalcadeClip *out);

// Finds a bone by name.
CavalcadeResult cavalcade_character_bone(const struct CavalcadeCharacter *character,
                                         const char *name,
                                         struct CavalcadeBone *out);

// Finds a marker by name. Compare the result with the `marker` of a CavalcadeEvent.
CavalcadeResult cavalcade_character_marker(const struct CavalcadeCharacter *character,
                                           const char *name,
                                           struct CavalcadeMarker *out);

// Finds a morph or other float channel by name.
CavalcadeResult cavalcade_character_float(const struct CavalcadeCharacter *character,
                                          const char *name,
                                          struct CavalcadeFloat *out);

// Describes the float channel at `index`, which must be less than the character's `float_count`.
CavalcadeResult cavalcade_character_float_info(const struct CavalcadeCharacter *character,
                                               size_t index,
                                               struct CavalcadeFloatInfo *out);

// Gets the name of a marker.
CavalcadeResult cavalcade_character_marker_name(const struct CavalcadeCharacter *character,
                                                struct CavalcadeMarker marker,
                                                const char **out);

// Describes the clip at `index`, which must be less than the character's `clip_count`.
CavalcadeResult cavalcade_character_clip_info(const struct CavalcadeCharacter *character,
                                              size_t index,
                                              struct CavalcadeClipInfo *out);

// Describes the bone at `index`, which must be less than the character's `bone_count`.
CavalcadeResult cavalcade_character_bone_info(const struct CavalcadeCharacter *character,
                                              size_t index,
                                              struct CavalcadeBoneInfo *out);

// Frees a character.
void cavalcade_character_free(struct CavalcadeCharacter *character);

// Sets the number of threads that advance and pose large crowds, from 1 to 1024. The default is
// one per core. With 1, all work stays on the calling thread. This call succeeds only once, and
// only before any large crowd has been used.
CavalcadeResult cavalcade_set_thread_count(uint32_t count);

// Returns a small index for an instance, for use in your own arrays. No other live instance of the
// crowd has the same index. It is less than the largest number of instances that the crowd has
// held at once.
uint32_t cavalcade_instance_index(CavalcadeInstance instance);

// Creates an empty crowd.
CavalcadeResult cavalcade_crowd_new(struct CavalcadeCrowd **out);

// Creates an empty crowd whose world is measured from a point on your map, such as one in UTM
// coordinates. `origin` is three numbers. Subtract them from your positions before you make those
// floats, which hold a millimetre only within 8 km.
CavalcadeResult cavalcade_crowd_new_with_origin(const double *origin, struct CavalcadeCrowd **out);

// Gets the three numbers of a crowd's origin, which is saved with it.
CavalcadeResult cavalcade_crowd_origin(const struct CavalcadeCrowd *crowd, double *out);

// Frees a crowd.
void cavalcade_crowd_free(struct CavalcadeCrowd *crowd);

// Makes `crowd` a copy of `source`, reusing the memory of `crowd`. Use it to take a snapshot, and
// to roll back to one.
CavalcadeResult cavalcade_crowd_clone_from(struct CavalcadeCrowd *crowd,
                                           const struct CavalcadeCrowd *source);

// Spawns an instance of `character` in its rest pose at each of `placements`, and writes the
// handles to `out`.
CavalcadeResult cavalcade_crowd_spawn(struct CavalcadeCrowd *crowd,
                                      const struct CavalcadeCharacter *character,
                                      const struct CavalcadeAffine *placements,
                                      size_t count,
                                      CavalcadeInstance *out);

// Removes instances. Their riders are dismounted, and stay where they are in the world.
CavalcadeResult cavalcade_crowd_despawn(struct CavalcadeCrowd *crowd,
                                        const CavalcadeInstance *instances,
                                        size_t count);

// Switches instances to another character, such as a new bake of the same asset. Clips and bones
// are matched by name, and the instances' events are dropped. For more than one instance,
// the call works on a copy of the crowd, and so takes as long as copying the crowd.
CavalcadeResult cavalcade_crowd_set_character(struct CavalcadeCrowd *crowd,
                                              const CavalcadeInstance *instances,
                                              size_t count,
                                              const struct CavalcadeCharacter *character);

// Advances every clock and cross-fade by `seconds`, without posing anything. A negative step runs
// the clocks backwards, and leaves cross-fades where they are.
CavalcadeResult cavalcade_crowd_advance(struct CavalcadeCrowd *crowd, double seconds);

// Gets the number of live instances.
CavalcadeResult cavalcade_crowd_len(const struct CavalcadeCrowd *crowd, size_t *out);

// Writes every instance's handle to `instances`, in index order, and their number to `out`.
CavalcadeResult cavalcade_crowd_instances(const struct CavalcadeCrowd *crowd,
                                          CavalcadeInstance *instances,
                                          size_t capacity,
                                          size_t *out);

// Tests whether a handle names a live instance.
CavalcadeResult cavalcade_crowd_contains(const struct CavalcadeCrowd *crowd,
                                         CavalcadeInstance instance,
                                         bool *out);

// Gets the fingerprint of an instance's character, which tells you which meshes to draw it with.
CavalcadeResult cavalcade_crowd_character_fingerprint(const struct CavalcadeCrowd *crowd,
                                                      CavalcadeInstance instance,
                                                      uint64_t *out);

// Gets a hash of the crowd's entire state. Crowds that have received the same calls have the same
// checksum on every platform.
CavalcadeResult cavalcade_crowd_checksum(const struct CavalcadeCrowd *crowd, uint64_t *out);

// Serialises the crowd's entire state, in a format that every later release can read. The
// characters are not included: only their fingerprints, their names, and the names of their bones,
// clips and nested characters are.
CavalcadeResult cavalcade_crowd_to_bytes(const struct CavalcadeCrowd *crowd,
                                         struct CavalcadeBytes *out);

// Loads a saved crowd. `characters` must include every character that the crowd uses, in any
// order, and they are matched by fingerprint. The loaded crowd has the same handles and events as
// the original, and continues bit for bit as the original would.
CavalcadeResult cavalcade_crowd_from_bytes(const uint8_t *data,
                                           size_t size,
                                           const struct CavalcadeCharacter *const *characters,
                                           size_t character_count,
                                           struct CavalcadeCrowd **out);

// Like cavalcade_crowd_from_bytes, but also accepts characters that have changed since the crowd
// was saved. Each saved character is matched by fingerprint if possible, and otherwise by name.
// Its instances then move to the match as in cavalcade_crowd_set_character.
//
// The call fails with CAVALCADE_RESULT_WRONG_CHARACTER if no given character has the name, or if
// the name is ambiguous because several unmatched characters have it. It fails with
// CAVALCADE_RESULT_UNKNOWN_NAME if a clip or a bone that is in use no longer exists. A crowd saved
// in format version 1 holds no names, so load it with its original characters and save it again.
CavalcadeResult cavalcade_crowd_from_bytes_by_name(const uint8_t *data,
                                                   size_t size,
                                                   const struct CavalcadeCharacter *const *characters,
                                                   size_t character_count,
                                                   struct CavalcadeCrowd **out);

// Gets the number of events from the last cavalcade_crowd_advance.
CavalcadeResult cavalcade_crowd_event_count(const struct CavalcadeCrowd *crowd, size_t *out);

// Writes the events of the last cavalcade_crowd_advance to `events`, and their number to `out`. If
// you reuse the array, you need cavalcade_crowd_event_count only after
// CAVALCADE_RESULT_BUFFER_TOO_SHORT.
//
// Events stay readable until the next advance, even if playback is changed meanwhile. Only
// despawning an instance or setting its character drops that instance's events.
CavalcadeResult cavalcade_crowd_events(const struct CavalcadeCrowd *crowd,
                                       struct CavalcadeEvent *events,
                                       size_t capacity,
                                       size_t *out);

// Holds morphs or other float channels at given values, whatever the instances play. `values` has
// `channel_count` numbers for the first instance, then as many for the second, and so on.
CavalcadeResult cavalcade_crowd_set_floats(struct CavalcadeCrowd *crowd,
                                           const CavalcadeInstance *instances,
                                           size_t count,
                                           const struct CavalcadeFloat *channels,
                                           size_t channel_count,
                                           const float *values);

// Gives a channel that cavalcade_crowd_set_floats holds back to the instances' clips.
CavalcadeResult cavalcade_crowd_clear_float(struct CavalcadeCrowd *crowd,
                                            const CavalcadeInstance *instances,
                                            size_t count,
                                            struct CavalcadeFloat channel);

// Gets the values of float channels after all fades and layers: `channel_count` numbers for the first
// instance, then as many for the second, and so on. They have the same bits on every platform.
CavalcadeResult cavalcade_crowd_floats(const struct CavalcadeCrowd *crowd,
                                       const CavalcadeInstance *instances,
                                       size_t count,
                                       const struct CavalcadeFloat *channels,
                                       size_t channel_count,
                                       float *out);

// Returns an IK goal at `point`, with weight 1, no pole vector and no softness.
struct CavalcadeReach cavalcade_reach_to(struct CavalcadeVec3 point);

// Turns on foot IK for the instances. From now on, cavalcade_crowd_plant_feet puts their feet on
// the ground whenever they are not mounted.
CavalcadeResult cavalcade_crowd_set_legs(struct CavalcadeCrowd *crowd,
                                         const CavalcadeInstance *instances,
                                         size_t count,
                                         const struct CavalcadeLegs *legs);

// Turns off foot IK for the instances, so that their feet follow the animation again.
CavalcadeResult cavalcade_crowd_remove_legs(struct CavalcadeCrowd *crowd,
                                            const CavalcadeInstance *instances,
                                            size_t count);

// Runs foot IK for every instance that has legs, on the ground that `find_ground` reports. Call it
// once per tick, after setting placements and advancing. Foot IK does not move placements, so keep
// each one roughly on the ground yourself. `user` is optional, and is only passed to
// `find_ground`.
CavalcadeResult cavalcade_crowd_plant_feet(struct CavalcadeCrowd *crowd,
                                           CavalcadeFindGround find_ground,
                                           void *user);

// Like cavalcade_crowd_plant_feet, with level ground at the height of each instance's placement.
CavalcadeResult cavalcade_crowd_plant_feet_level(struct CavalcadeCrowd *crowd);

// Turns each instance's head towards its element of `points`, in world space. The look-at eases in
// over `seconds`. Call this again to move the points. An instance may have three gazes at once.
CavalcadeResult cavalcade_crowd_look_at(struct CavalcadeCrowd *crowd,
                                        const CavalcadeInstance *instances,
                                        size_t count,
                                        const struct CavalcadeGaze *gaze,
                                        const struct CavalcadeVec3 *points,
                                        double seconds);

// Eases a look-at out over `seconds`.
CavalcadeResult cavalcade_crowd_look_away(struct CavalcadeCrowd *crowd,
                                          const CavalcadeInstance *instances,
                                          size_t count,
                                          const struct CavalcadeGaze *gaze,
                                          double seconds);

// Sets a two-bone IK goal for one limb of each instance. The goals' points are in world space.
// `pinned` is an optional bone of the instances' mounts. If it is given, the points are in that
// bone's space, and follow it. An instance may have goals for eight limbs at once.
CavalcadeResult cavalcade_crowd_reach(struct CavalcadeCrowd *crowd,
                                      const CavalcadeInstance *instances,
                                      size_t count,
                                      const struct CavalcadeLimb *limb,
                                      const struct CavalcadeReach *reaches,
                                      const struct CavalcadeBone *pinned);

// As cavalcade_crowd_reach, for goals in the space of `bone` of each element of `hosts`. That is the
// instance itself, a prop that it carries, or its mount. A limb that carries the bone is solved
// first, so two hands hold one spear in the same frame.
CavalcadeResult cavalcade_crowd_grip(struct CavalcadeCrowd *crowd,
                                     const CavalcadeInstance *instances,
                                     size_t count,
                                     const struct CavalcadeLimb *limb,
                                     const struct CavalcadeReach *reaches,
                                     const CavalcadeInstance *hosts,
                                     struct CavalcadeBone bone);

// Removes a limb's IK goal immediately, so that the limb follows the animation again.
CavalcadeResult cavalcade_crowd_let_go(struct CavalcadeCrowd *crowd,
                                       const CavalcadeInstance *instances,
                                       size_t count,
                                       const struct CavalcadeLimb *limb);

// Fades a limb's IK goal out over `seconds`, and then removes it.
CavalcadeResult cavalcade_crowd_let_go_over(struct CavalcadeCrowd *crowd,
                                            const CavalcadeInstance *instances,
                                            size_t count,
                                            const struct CavalcadeLimb *limb,
                                            double seconds);

// Returns an override with weight 1, no translation, no rotation and a scale of 1.
struct CavalcadeOverride cavalcade_override_identity(void);

// Adds an empty layer to each instance, or changes the weight and mask of an existing layer.
// `layer` is from 1 to 255, and higher layers are applied over lower ones. `weights` is optional,
// and holds values from 0 to 1. The default weight is 1. `mask` is optional, and applies to all of
// the instances. `flags` is a combination of CAVALCADE_LAYER_* values, or 0.
CavalcadeResult cavalcade_crowd_set_layer(struct CavalcadeCrowd *crowd,
                                          const CavalcadeInstance *instances,
                                          size_t count,
                                          uint8_t layer,
                                          const double *weights,
                                          const struct CavalcadeMask *mask,
                                          uint32_t flags);

// Removes a layer immediately from those of the instances that have it. To avoid a pop, first fade
// the layer out with cavalcade_crowd_stop.
CavalcadeResult cavalcade_crowd_remove_layer(struct CavalcadeCrowd *crowd,
                                             const CavalcadeInstance *instances,
                                             size_t count,
                                             uint8_t layer);

// Overrides one bone of each instance, after all layers are applied. The bone's children and
// riders follow it. `kind` is a CAVALCADE_OVERRIDE_* value.
CavalcadeResult cavalcade_crowd_set_override(struct CavalcadeCrowd *crowd,
                                             const CavalcadeInstance *instances,
                                             size_t count,
                                             struct CavalcadeBone bone,
                                             uint32_t kind,
                                             const struct CavalcadeOverride *overrides);

// Removes a bone's override from those of the instances that have one.
CavalcadeResult cavalcade_crowd_remove_override(struct CavalcadeCrowd *crowd,
                                                const CavalcadeInstance *instances,
                                                size_t count,
                                                struct CavalcadeBone bone);

// Returns a transition between two states. `name` may be NULL for CAVALCADE_WHEN_END.
struct CavalcadeTransition cavalcade_transition(const char *from,
                                                const char *to,
                                                uint32_t when,
                                                const char *name);

// Creates a state machine that starts in the first of `states`. Of several transitions that are
// true at once, the first wins. It fails if transitions can form a cycle that takes no time.
CavalcadeResult cavalcade_state_machine_new(const struct CavalcadeCharacter *character,
                                            const struct CavalcadeState *states,
                                            size_t state_count,
                                            const struct CavalcadeTransition *transitions,
                                            size_t transition_count,
                                            struct CavalcadeStateMachine **out);

// Frees a state machine.
void cavalcade_state_machine_free(struct CavalcadeStateMachine *machine);

// Cross-fades a layer to the first state of a machine over `fade` seconds. The machine then runs in
// cavalcade_crowd_advance, until the layer is told to play something else or to stop.
CavalcadeResult cavalcade_crowd_play_machine(struct CavalcadeCrowd *crowd,
                                             const CavalcadeInstance *instances,
                                             size_t count,
                                             uint8_t layer,
                                             const struct CavalcadeStateMachine *machine,
                                             double fade);

// Sets a trigger of each instance's machine. It stays set until a transition uses it up.
CavalcadeResult cavalcade_crowd_trigger(struct CavalcadeCrowd *crowd,
                                        const CavalcadeInstance *instances,
                                        size_t count,
                                        uint8_t layer,
                                        const char *name);

// Sets a number of each instance's machine, or a trigger, which a value of 0 clears.
CavalcadeResult cavalcade_crowd_set_parameter(struct CavalcadeCrowd *crowd,
                                              const CavalcadeInstance *instances,
                                              size_t count,
                                              uint8_t layer,
                                              const char *name,
                                              const float *values);

// Gets the index of the state that each instance's layer is in, or -1 if it has no machine.
CavalcadeResult cavalcade_crowd_state(const struct CavalcadeCrowd *crowd,
                                      const CavalcadeInstance *instances,
                                      size_t count,
                                      uint8_t layer,
                                      int32_t *out);

// Sets each instance's placement, which is its model-to-world transform. Its riders move with it.
// A mounted instance cannot be placed.
CavalcadeResult cavalcade_crowd_set_placement(struct CavalcadeCrowd *crowd,
                                              const CavalcadeInstance *instances,
                                              size_t count,
                                              const struct CavalcadeAffine *placements);

// Sets whether cavalcade_crowd_advance applies root motion to the instances' placements. The
// default is false.
CavalcadeResult cavalcade_crowd_set_follows_root_motion(struct CavalcadeCrowd *crowd,
                                                        const CavalcadeInstance *instances,
                                                        size_t count,
                                                        bool follow);

// Attaches each instance, with its own riders, to a socket: the bone `bone` of the matching
// element of `hosts`. `offsets` is optional, and holds the riders' transforms in the socket's
// space. `flags` is a combination of CAVALCADE_MOUNT_* values, or 0.
CavalcadeResult cavalcade_crowd_mount(struct CavalcadeCrowd *crowd,
                                      const CavalcadeInstance *instances,
                                      size_t count,
                                      const CavalcadeInstance *hosts,
                                      struct CavalcadeBone bone,
                                      const struct CavalcadeAffine *offsets,
                                      uint32_t flags);

// Detaches instances from their mounts. They stay where they are in the world.
CavalcadeResult cavalcade_crowd_dismount(struct CavalcadeCrowd *crowd,
                                         const CavalcadeInstance *instances,
                                         size_t count);

// Dismounts instances, and stands them upright along the world axis `up`, which is a
// CAVALCADE_AXIS_* value.
CavalcadeResult cavalcade_crowd_dismount_upright(struct CavalcadeCrowd *crowd,
                                                 const CavalcadeInstance *instances,
                                                 size_t count,
                                                 uint32_t up);

// Gets the mount that each instance rides, or 0 for an instance that is not mounted.
CavalcadeResult cavalcade_crowd_host(const struct CavalcadeCrowd *crowd,
                                     const CavalcadeInstance *instances,
                                     size_t count,
                                     CavalcadeInstance *out);

// Gets each instance's model-to-world transform.
CavalcadeResult cavalcade_crowd_placement(const struct CavalcadeCrowd *crowd,
                                          const CavalcadeInstance *instances,
                                          size_t count,
                                          struct CavalcadeAffine *out);

// Gets each instance's root motion over the last step, in the instance's own space.
CavalcadeResult cavalcade_crowd_root_motion(const struct CavalcadeCrowd *crowd,
                                            const CavalcadeInstance *instances,
                                            size_t count,
                                            struct CavalcadeAffine *out);

// Turns each instance about its origin until its up axis is along its element of `normals`, such
// as that of the ground under a body that falls. It keeps its heading, and eases there over
// `seconds`. Setting its placement ends a tilt that is in progress.
CavalcadeResult cavalcade_crowd_tilt_to(struct CavalcadeCrowd *crowd,
                                        const CavalcadeInstance *instances,
                                        size_t count,
                                        const struct CavalcadeVec3 *normals,
                                        double seconds);

// Gets the world transform of one bone of each instance, without posing the whole skeleton. Unlike
// a palette, the result is bit-identical on every platform, so a deterministic simulation can use
// it.
CavalcadeResult cavalcade_crowd_bone(const struct CavalcadeCrowd *crowd,
                                     const CavalcadeInstance *instances,
                                     size_t count,
                                     struct CavalcadeBone bone,
                                     struct CavalcadeAffine *out);

// As cavalcade_crowd_bone, for several bones. `out` takes `count` times `bone_count` transforms:
// all those of the first instance, then all those of the second, and so on.
CavalcadeResult cavalcade_crowd_bones(const struct CavalcadeCrowd *crowd,
                                      const CavalcadeInstance *instances,
                                      size_t count,
                                      const struct CavalcadeBone *bones,
                                      size_t bone_count,
                                      struct CavalcadeAffine *out);

// Gets a bounding sphere for each instance and its riders, which holds throughout whatever they
// are playing. The sphere contains their bones and the meshes that their characters were baked
// with. `margin` is extra radius in world units, and can usually be 0. Use it for meshes that the
// characters do not have, or for movement in a view that looks ahead.
CavalcadeResult cavalcade_crowd_tight_bounds(const struct CavalcadeCrowd *crowd,
                                             const CavalcadeInstance *instances,
                                             size_t count,
                                             float margin,
                                             struct CavalcadeSphere *out);

// Returns settings that play a clip from its start. With no flags, the clip plays once and holds
// its last pose.
struct CavalcadePlay cavalcade_play_clip(struct CavalcadeClip clip, uint32_t flags);

// Returns settings that loop a gait at `pace`, in the character's units per second.
struct CavalcadePlay cavalcade_play_gait(const struct CavalcadeGait *gait, double pace);

// Cross-fades each instance to its element of `plays` over `fade` seconds, which may be 0. Layer 0
// is the base layer. Add any other layer with cavalcade_crowd_set_layer first.
CavalcadeResult cavalcade_crowd_play(struct CavalcadeCrowd *crowd,
                                     const CavalcadeInstance *instances,
                                     size_t count,
                                     uint8_t layer,
                                     const struct CavalcadePlay *plays,
                                     double fade);

// Like cavalcade_crowd_play, but cross-fades to a weighted blend of up to four clips, each on its
// own clock. A gait counts as two clips. `plays` holds `per_instance` elements for the first
// instance, then as many for the second, and so on.
CavalcadeResult cavalcade_crowd_blend(struct CavalcadeCrowd *crowd,
                                      const CavalcadeInstance *instances,
                                      size_t count,
                                      uint8_t layer,
                                      const struct CavalcadePlay *plays,
                                      size_t per_instance,
                                      double fade);

// Fades a layer out over `fade` seconds. The base layer fades to the rest pose, and any other
// layer to the pose beneath it.
CavalcadeResult cavalcade_crowd_stop(struct CavalcadeCrowd *crowd,
                                     const CavalcadeInstance *instances,
                                     size_t count,
                                     uint8_t layer,
                                     double fade);

// Changes the weights of the layer's latest blend, without changing its clocks. `weights` has the
// same layout as the `plays` of cavalcade_crowd_blend.
CavalcadeResult cavalcade_crowd_set_weights(struct CavalcadeCrowd *crowd,
                                            const CavalcadeInstance *instances,
                                            size_t count,
                                            uint8_t layer,
                                            const double *weights,
                                            size_t per_instance);

// Changes the playback rate of what the layer was last told to play. Zero pauses, and a negative
// rate reverses. In a blend, the fastest clip gets the rate and the others keep their ratios to
// it, even across a pause.
CavalcadeResult cavalcade_crowd_set_speed(struct CavalcadeCrowd *crowd,
                                          const CavalcadeInstance *instances,
                                          size_t count,
                                          uint8_t layer,
                                          const double *speeds);

// Jumps to a time in what the layer was last told to play: seconds for a clip, and cycles for a
// gait. Seeking fires no events.
CavalcadeResult cavalcade_crowd_seek(struct CavalcadeCrowd *crowd,
                                     const CavalcadeInstance *instances,
                                     size_t count,
                                     uint8_t layer,
                                     const double *times);

// Changes the pace of the base layer's gait, linearly over `seconds`. A pace is a speed over the
// ground, in the character's units per second.
CavalcadeResult cavalcade_crowd_set_pace(struct CavalcadeCrowd *crowd,
                                         const CavalcadeInstance *instances,
                                         size_t count,
                                         const double *paces,
                                         double seconds);

// Gets every bone's local transform, after all layers, overrides and IK. Each instance must have
// `bone_count` bones, and `out` takes those of each instance in turn.
CavalcadeResult cavalcade_crowd_local_pose(const struct CavalcadeCrowd *crowd,
                                           const CavalcadeInstance *instances,
                                           size_t count,
                                           size_t bone_count,
                                           struct CavalcadeTransform *out);

// As cavalcade_crowd_local_pose, for what a physics engine needs to start a ragdoll.
CavalcadeResult cavalcade_crowd_bone_states(const struct CavalcadeCrowd *crowd,
                                            const CavalcadeInstance *instances,
                                            size_t count,
                                            size_t bone_count,
                                            struct CavalcadeBoneState *out);

// Lays a whole pose in world space, such as a ragdoll's, over each instance's animation. `bones` has
// `bone_count` transforms for each instance in turn. Each of `weights` is from 0 to 1, and 0 ends the
// ragdoll. The pose then moves with the placement, so call this after placing and advancing.
CavalcadeResult cavalcade_crowd_set_ragdoll(struct CavalcadeCrowd *crowd,
                                            const CavalcadeInstance *instances,
                                            size_t count,
                                            const struct CavalcadeAffine *bones,
                                            size_t bone_count,
                                            const double *weights);

// Returns a ray that goes on for ever.
struct CavalcadeRay cavalcade_ray(struct CavalcadeVec3 origin, struct CavalcadeVec3 direction);

// Finds what each ray hits, in the crowd as it will be `ahead` seconds from now. Hits are
// bit-identical on every platform. Each call finds every instance's bounds, so cast a tick's rays
// together.
CavalcadeResult cavalcade_crowd_raycast(const struct CavalcadeCrowd *crowd,
                                        const struct CavalcadeRay *rays,
                                        size_t count,
                                        double ahead,
                                        struct CavalcadeHit *out);

// Gets the number of a character's hit shapes.
CavalcadeResult cavalcade_character_capsule_count(const struct CavalcadeCharacter *character,
                                                  size_t *out);

// Writes a character's hit shapes, each in the space of its element of `bones`. Both arrays have
// room for `capacity`.
CavalcadeResult cavalcade_character_capsules(const struct CavalcadeCharacter *character,
                                             struct CavalcadeCapsule *capsules,
                                             struct CavalcadeBone *bones,
                                             size_t capacity);

// Gets the hit shapes of each instance in world space, such as for a physics engine. Each instance
// must have `per_instance` of them, and `out` takes `count` times as many.
CavalcadeResult cavalcade_crowd_capsules(const struct CavalcadeCrowd *crowd,
                                         const CavalcadeInstance *instances,
                                         size_t count,
                                         size_t per_instance,
                                         struct CavalcadeCapsule *out);

// Moves instances to the positions that a simulation gives for the end of a tick of `seconds`,
// turns them, and sets their gaits' velocities. Then advance the crowd by the same time. Each
// instance must be unmounted, and one that plays no gait is only placed. `headings` is optional, and
// holds the world-space directions to face. With no heading, or a zero one, an instance faces its
// direction of travel, except in a short step sideways or back.
//
// An instance's first position gives it no velocity, and nor does a teleport.
CavalcadeResult cavalcade_crowd_walk_to(struct CavalcadeCrowd *crowd,
                                        const CavalcadeInstance *instances,
                                        size_t count,
                                        const struct CavalcadeVec3 *positions,
                                        const struct CavalcadeVec3 *headings,
                                        double seconds);

// cavalcade_crowd_walk_to, for a simulation that knows each instance's velocity in the world. That
// is used only where positions cannot give one, so a newcomer enters walking and facing its way.
CavalcadeResult cavalcade_crowd_walk_to_with_velocities(struct CavalcadeCrowd *crowd,
                                                        const CavalcadeInstance *instances,
                                                        size_t count,
                                                        const struct CavalcadeVec3 *positions,
                                                        const struct CavalcadeVec3 *velocities,
                                                        const struct CavalcadeVec3 *headings,
                                                        double seconds);

// Gets whether each instance's last position was one that it could not have walked to. If that is
// true of many on every tick, the positions have another unit or up axis than the placements.
CavalcadeResult cavalcade_crowd_teleported(const struct CavalcadeCrowd *crowd,
                                           const CavalcadeInstance *instances,
                                           size_t count,
                                           bool *out);

// Changes the velocity of the base layer's gait, linearly over `seconds`. A velocity is in the
// instance's model space, and may be in any direction over the ground.
CavalcadeResult cavalcade_crowd_set_velocity(struct CavalcadeCrowd *crowd,
                                             const CavalcadeInstance *instances,
                                             size_t count,
                                             const struct CavalcadeVec3 *velocities,
                                             double seconds);

// Has each instance's gaits take steps that are a factor times their usual length, at the same
// velocity. A factor is from 1/8 to 4, and the default is 1.
CavalcadeResult cavalcade_crowd_set_stride(struct CavalcadeCrowd *crowd,
                                           const CavalcadeInstance *instances,
                                           size_t count,
                                           const float *factors);

// Sets how fast cavalcade_crowd_walk_to may turn each instance, in radians per second.
CavalcadeResult cavalcade_crowd_set_turn_rate(struct CavalcadeCrowd *crowd,
                                              const CavalcadeInstance *instances,
                                              size_t count,
                                              const float *rates);

// Sets the seed of each instance's random choices, such as CAVALCADE_PLAY_RANDOM_PHASE. The default
// comes from its handle.
CavalcadeResult cavalcade_crowd_set_seed(struct CavalcadeCrowd *crowd,
                                         const CavalcadeInstance *instances,
                                         size_t count,
                                         const uint64_t *seeds);

// Retargets every clip of `source` to `armature`, and adds the results to `armature`. `prefix` is
// optional. If it is given, each new clip is named "prefix|clip".
CavalcadeResult cavalcade_armature_retarget(struct CavalcadeArmature *armature,
                                            const struct CavalcadeArmature *source,
                                            const char *prefix);

// As cavalcade_armature_retarget, with corrections. `options` is optional.
CavalcadeResult cavalcade_armature_retarget_with(struct CavalcadeArmature *armature,
                                                 const struct CavalcadeArmature *source,
                                                 const struct CavalcadeRetargetOptions *options);

// Sets the up axis, a CAVALCADE_AXIS_* value, if it was detected wrongly.
CavalcadeResult cavalcade_armature_set_up_axis(struct CavalcadeArmature *armature, uint32_t up);

// Names the bone that carries the body, if it was detected wrongly.
CavalcadeResult cavalcade_armature_set_hips(struct CavalcadeArmature *armature, const char *bone);

// Names the bones that the figure stands on, if they were detected wrongly.
CavalcadeResult cavalcade_armature_set_feet(struct CavalcadeArmature *armature,
                                            const char *const *bones,
                                            size_t count);

// Gives constant root motion, in units per second, to a clip that is animated in place.
CavalcadeResult cavalcade_armature_set_velocity(struct CavalcadeArmature *armature,
                                                const char *clip,
                                                struct CavalcadeVec3 velocity);

// Trims a clip to the range from `start` to `end` seconds.
CavalcadeResult cavalcade_armature_cut(struct CavalcadeArmature *armature,
                                       const char *clip,
                                       double start,
                                       double end);

// Makes a clip end in its first pose, by easing in the difference over its last `seconds`.
CavalcadeResult cavalcade_armature_close_loop(struct CavalcadeArmature *armature,
                                              const char *clip,
                                              double seconds);

// Adds a copy of a clip with left and right swapped, under the name `name`.
CavalcadeResult cavalcade_armature_mirror(struct CavalcadeArmature *armature,
                                          const char *clip,
                                          const char *name);

// Removes the bones that no mesh needs. Those named in `keep` stay, with their ancestors.
CavalcadeResult cavalcade_armature_prune(struct CavalcadeArmature *armature,
                                         const char *const *keep,
                                         size_t count);

// Removes every clip except those named.
CavalcadeResult cavalcade_armature_retain_clips(struct CavalcadeArmature *armature,
                                                const char *const *clips,
                                                size_t count);

// Removes every mesh except those named, for example to keep one of several weapons.
CavalcadeResult cavalcade_armature_retain_meshes(struct CavalcadeArmature *armature,
                                                 const char *const *meshes,
                                                 size_t count);

// Returns a view of every instance at the crowd's current time, at LOD 0 and in world space.
struct CavalcadeView cavalcade_view_all(void);

// Like cavalcade_view_all, for the given instances only. The view points to `instances`, and does
// not copy them. A rider is posed on its mount whether or not the mount is listed.
struct CavalcadeView cavalcade_view_of(const CavalcadeInstance *instances, size_t count);

// Plans a frame, which decides which instances are posed and where each palette goes. Nothing is
// posed until the frame is written. A crowd may have several frames at once.
CavalcadeResult cavalcade_crowd_plan(const struct CavalcadeCrowd *crowd,
                                     const struct CavalcadeView *view,
                                     struct CavalcadeFrame **out);

// Gets the sizes of a frame's outputs.
CavalcadeResult cavalcade_frame_info(const struct CavalcadeFrame *frame,
                                     struct CavalcadeFrameInfo *out);

// Gets the range of each instance's palette in the palette buffer.
CavalcadeResult cavalcade_frame_palette_range(const struct CavalcadeFrame *frame,
                                              const CavalcadeInstance *instances,
                                              size_t count,
                                              struct CavalcadeRange *out);

// Poses the frame, and writes the skinning palettes directly to `palettes`, which is never read. A
// large frame uses all of the library's threads. `layout` is a CAVALCADE_MATRIX_* value, and
// `capacity` is counted in matrices.
CavalcadeResult cavalcade_frame_write_palettes(const struct CavalcadeFrame *frame,
                                               uint32_t layout,
                                               float *palettes,
                                               size_t capacity);

// Writes each instance's placement and the start of its palette. Without a camera, they are in
// the view's order.
CavalcadeResult cavalcade_frame_write_instances(const struct CavalcadeFrame *frame,
                                                struct CavalcadeInstanceData *out,
                                                size_t capacity);

// Writes the morph weights of each instance that has any, in the order of
// cavalcade_frame_write_instances. Each CavalcadeBatch says where its own are.
CavalcadeResult cavalcade_frame_write_morph_weights(const struct CavalcadeFrame *frame,
                                                    float *out,
                                                    size_t capacity);

// Lists the frame's instances, in the order of cavalcade_frame_write_instances. Use it to write your
// own data for each, such as a team's colour, in the same order.
CavalcadeResult cavalcade_frame_instances(const struct CavalcadeFrame *frame,
                                          CavalcadeInstance *out,
                                          size_t capacity);

// Lists the frame's batches, and sets `count` to their number. With a camera there is at most one
// for each LOD of each character, and one more where its morphs are left out. Otherwise a batch ends
// wherever the character or the LOD changes.
CavalcadeResult cavalcade_frame_batches(const struct CavalcadeFrame *frame,
                                        struct CavalcadeBatch *out,
                                        size_t capacity,
                                        size_t *count);

// Frees a frame. Its crowd can be changed again once all of the crowd's frames and jobs are freed.
void cavalcade_frame_free(struct CavalcadeFrame *frame);

// Returns a transform that only translates.
struct CavalcadeAffine cavalcade_affine_from_translation(float x, float y, float z);

// Divides the work of cavalcade_frame_write_palettes into jobs of about equal cost, without
// running them. `most` is the maximum number of jobs, and must be at least 1. The jobs keep the
// `palettes` pointer, so do not use that buffer until they have all run or have been freed.
CavalcadeResult cavalcade_frame_palette_jobs(const struct CavalcadeFrame *frame,
                                             uint32_t layout,
                                             float *palettes,
                                             size_t capacity,
                                             size_t most,
                                             struct CavalcadeJobs **out);

// Gets the number of jobs.
CavalcadeResult cavalcade_jobs_len(const struct CavalcadeJobs *jobs, size_t *out);

// Runs the job at `index` on the calling thread. Run each job once, in any order and on any
// thread.
CavalcadeResult cavalcade_jobs_run(const struct CavalcadeJobs *jobs, size_t index);

// Frees a set of jobs. None of them may be running.
void cavalcade_jobs_free(struct CavalcadeJobs *jobs);

// Turns a clip into a seamless loop with root motion. The clip may be raw motion capture, animated
// in place, or already travelling.
CavalcadeResult cavalcade_armature_make_loop(struct CavalcadeArmature *armature, const char *clip);

// Like cavalcade_armature_make_loop, and also gives a report. `options` is optional.
CavalcadeResult cavalcade_armature_make_loop_with(struct CavalcadeArmature *armature,
                                                  const char *clip,
                                                  const struct CavalcadeLoopOptions *options,
                                                  struct CavalcadeLoopReport *out);

// Prepares clips, such as an idle, a walk and a run, for cavalcade_gait_new. Each clip becomes a
// loop with root motion, and their footfalls are synchronised.
CavalcadeResult cavalcade_armature_make_gait(struct CavalcadeArmature *armature,
                                             const char *const *clips,
                                             size_t count);

// Describes the mesh at `index`, which must be less than the character's `mesh_count`.
CavalcadeResult cavalcade_character_mesh(const struct CavalcadeCharacter *character,
                                         size_t index,
                                         struct CavalcadeMesh *out);

// As cavalcade_character_mesh, with the `indices` of a LOD. They refer to the same vertices, and
// are fewer if the character was baked with LODs. A LOD past the last means the last.
CavalcadeResult cavalcade_character_mesh_lod(const struct CavalcadeCharacter *character,
                                             size_t index,
                                             size_t lod,
                                             struct CavalcadeMesh *out);

// Writes the influences of each vertex of the mesh at `index`. `capacity` must be at least the
// mesh's `vertex_count`.
CavalcadeResult cavalcade_character_mesh_influences(const struct CavalcadeCharacter *character,
                                                    size_t index,
                                                    struct CavalcadeInfluences *out,
                                                    size_t capacity);

// Describes one morph target of the mesh at `index`. `target` must be less than the mesh's
// `morph_target_count`.
CavalcadeResult cavalcade_character_mesh_morph_target(const struct CavalcadeCharacter *character,
                                                      size_t index,
                                                      size_t target,
                                                      struct CavalcadeMorphTarget *out);

// Creates a gait from clips in any order. Prepare the clips with cavalcade_armature_make_gait
// before baking.
CavalcadeResult cavalcade_gait_new(const struct CavalcadeCharacter *character,
                                   const struct CavalcadeClip *clips,
                                   size_t count,
                                   struct CavalcadeGait **out);

// Frees a gait.
void cavalcade_gait_free(struct CavalcadeGait *gait);

// Creates a bone mask. Each of `bones` and its descendants get the matching element of `weights`,
// from 0 to 1. Later entries override earlier ones, and all other bones have weight 0.
CavalcadeResult cavalcade_mask_new(const struct CavalcadeCharacter *character,
                                   const struct CavalcadeBone *bones,
                                   const double *weights,
                                   size_t count,
                                   struct CavalcadeMask **out);

// Sets a mask's weight for a morph or other float channel, from 0 to 1. The default is 1. Layers that
// were given the mask earlier do not change.
CavalcadeResult cavalcade_mask_set_float(struct CavalcadeMask *mask,
                                         struct CavalcadeFloat channel,
                                         double weight);

// Frees a mask.
void cavalcade_mask_free(struct CavalcadeMask *mask);

// Creates the foot IK setup for a character with one to four feet. `flags` is a combination of
// CAVALCADE_LEGS_* values, or 0.
CavalcadeResult cavalcade_legs_new(const struct CavalcadeCharacter *character,
                                   uint32_t flags,
                                   struct CavalcadeLegs **out);

// Frees a foot IK setup.
void cavalcade_legs_free(struct CavalcadeLegs *legs);

// Creates a look-at chain that ends in the bone `head`. If `head` is NULL, the head is detected.
// The head's parent and grandparent share the turn.
CavalcadeResult cavalcade_gaze_new(const struct CavalcadeCharacter *character,
                                   const struct CavalcadeBone *head,
                                   struct CavalcadeGaze **out);

// Sets how far the head may turn, in radians: `yaw` to either side, and `pitch` up or down. The
// defaults are 80 and 50 degrees, and the maximums are 120 and 80 degrees. No other thread may be
// using the gaze.
CavalcadeResult cavalcade_gaze_set_limits(struct CavalcadeGaze *gaze, double yaw, double pitch);

// Frees a gaze.
void cavalcade_gaze_free(struct CavalcadeGaze *gaze);

// Creates the two-bone IK chain that ends in `tip`, such as a hand or a foot.
CavalcadeResult cavalcade_limb_new(const struct CavalcadeCharacter *character,
                                   struct CavalcadeBone tip,
                                   struct CavalcadeLimb **out);

// Frees a limb.
void cavalcade_limb_free(struct CavalcadeLimb *limb);

// Returns the message of the calling thread's most recent failure, or "" if it has had none. The
// string is safe to print, and stays valid until that thread's next failure.
const char *cavalcade_error_message(void);

// Returns the shape that changes nothing.
struct CavalcadeBodyShape cavalcade_body_shape(void);

// Returns the shape that makes a child of about eight years from an adult.
struct CavalcadeBodyShape cavalcade_body_shape_child(void);

// Returns the shape of a plausible adult. A seed gives the same one on every platform.
struct CavalcadeBodyShape cavalcade_body_shape_random(uint64_t seed);

// Gives a body other proportions, and fits its meshes and clips to them. Feet stay on the floor, and
// gaits keep true speeds. For several people, reshape copies from cavalcade_armature_clone.
CavalcadeResult cavalcade_armature_reshape(struct CavalcadeArmature *armature,
                                           const struct CavalcadeBodyShape *shape);

// Returns the CAVALCADE_ABI_VERSION that the library was built with. If that differs from the
// header's, recompile your program against the library's own header.
uint32_t cavalcade_abi_version(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* CAVALCADE_H */
