// Cavalcade poses whole crowds of skeletal characters every frame, on SIMD and threads.
//
// Results. A call that can fail returns a CavalcadeResult, and cavalcade_error_message says why. It
// has then changed nothing and written no output, however many of its entries were good.
//
// Pointers. NULL is an error, except for an array of 0 elements, an argument that is said to be
// optional, and the functions that free. Any other pointer must be to what its type says, with as
// many elements as its count, and no output may overlap another argument. Strings are UTF-8 and end
// in a NUL. Nothing is kept after a call returns, unless it says so.
//
// Arrays. A call takes `instances` and their `count`. Each array that follows has an element for each.
//
// Objects. Free each once, in any order: a crowd keeps its own hold on the characters, gaits and so
// on that it uses, and a frame on its crowd. Start a struct of settings from the function that makes
// it, since later releases may add fields.
//
// Threads. Any number may use a const object at once. A call that would race with another on a crowd
// fails with CAVALCADE_RESULT_IN_USE. A callback must not throw, or jump out.
//
// Conventions. Matrices act on column vectors, quaternions are x, y, z, w, angles are radians and
// times are seconds. Axes and units are the asset's own.

#ifndef CAVALCADE_H
#define CAVALCADE_H

// cbindgen makes this file. See the README's last section.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Also read meshes, with their images.
#define CAVALCADE_LOAD_MESHES 1

// Lift the limits on size and work, for a large file that is trusted.
#define CAVALCADE_LOAD_NO_LIMITS 2

// Let side files lie outside the file's own folder.
#define CAVALCADE_LOAD_OUTSIDE_FILES 4

// A file uses a feature that Cavalcade does not have, which was left out or approximated.
#define CAVALCADE_WARNING_UNSUPPORTED 0

// A file can be read in more than one way. The message says which was taken.
#define CAVALCADE_WARNING_AMBIGUOUS 1

// A part of a file breaks its format's rules, and the rest could be read.
#define CAVALCADE_WARNING_MALFORMED 2

// An image could not be found or read, so its meshes have a plain colour.
#define CAVALCADE_WARNING_MISSING_TEXTURE 3

// The most events that can be read from one step. A long step has one for every loop in it.
#define CAVALCADE_MOST_EVENTS 4194304

// Playback reached a marker.
#define CAVALCADE_EVENT_MARKER 1

// A loop came round.
#define CAVALCADE_EVENT_LOOPED 2

// A clip that plays once reached its end.
#define CAVALCADE_EVENT_FINISHED 3

// The layer's clips, from cavalcade_armature_make_additive, add to the pose beneath.
#define CAVALCADE_LAYER_ADDITIVE 1

// Replace a bone's translation, rotation and scale.
#define CAVALCADE_OVERRIDE_POSE 0

// Replace only its rotation.
#define CAVALCADE_OVERRIDE_ROTATION 1

// Add to its animation: a translation in its parent's space, a rotation in its own, and a factor
// on its scale.
#define CAVALCADE_OVERRIDE_OFFSET 2

// Undo the bone's own axes and scale, so that the rider has its host's.
#define CAVALCADE_MOUNT_UPRIGHT 1

// Leave the rider where it is in the world as it mounts.
#define CAVALCADE_MOUNT_IN_PLACE 2

// Take the bone's position and rotation without its scale.
#define CAVALCADE_MOUNT_NO_SCALE 4

// Repeat for ever, as a gait always does.
#define CAVALCADE_PLAY_LOOP 1

// Go there and back for ever.
#define CAVALCADE_PLAY_PING_PONG 2

// Start at the phase that the layer has, so that a walker keeps its step.
#define CAVALCADE_PLAY_IN_PHASE 4

// The view is of everyone, by index, and not of its `instances`.
#define CAVALCADE_VIEW_ALL 1

// Leave out every placement and mount, so that each instance is in its own model space.
#define CAVALCADE_VIEW_MODEL_SPACE 2

// A matrix is 12 floats: three rows, each ending in a part of the translation. This is the faster.
#define CAVALCADE_MATRIX_ROWS_3X4 0

// A matrix is 16 floats: four columns, the last being the translation.
#define CAVALCADE_MATRIX_COLUMNS_4X4 1

// The x axis.
#define CAVALCADE_AXIS_X 0

// The y axis, which is up in glTF.
#define CAVALCADE_AXIS_Y 1

// The z axis.
#define CAVALCADE_AXIS_Z 2

// Take any change of height as travel. Otherwise only a clear rise is, and drift is flattened.
#define CAVALCADE_LOOP_CLIMBING 1

// Flatten even a clear rise.
#define CAVALCADE_LOOP_LEVEL 2

// Start out facing as the rest pose does, even if the clip was made as a loop.
#define CAVALCADE_LOOP_ALIGNED 4

// Go straight at one speed, even if the clip turns by more than 10 degrees.
#define CAVALCADE_LOOP_STEADY 8

// Use the options' `turn`.
#define CAVALCADE_LOOP_TURN 16

// Use the options' `up`.
#define CAVALCADE_LOOP_UP 32

// A texture repeats beyond its edge.
#define CAVALCADE_WRAP_REPEAT 0

// A texture's edge goes on beyond it.
#define CAVALCADE_WRAP_CLAMP 1

// A texture is mirrored beyond its edge.
#define CAVALCADE_WRAP_MIRROR 2

// A mesh's alpha is ignored.
#define CAVALCADE_ALPHA_OPAQUE 0

// A mesh is cut out wherever its alpha is below its `alpha_cutoff`.
#define CAVALCADE_ALPHA_MASK 1

// A mesh's alpha is its opacity.
#define CAVALCADE_ALPHA_BLEND 2

// Feet slide wherever the placement takes them, as on a moving floor.
#define CAVALCADE_LEGS_NO_LOCKS 1

// It goes up whenever a struct gains a field, or a compiled program would otherwise be misread.
#define CAVALCADE_ABI_VERSION 2

// What came of a call. Later releases may add failures.
enum CavalcadeResult
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
    // It succeeded.
    CAVALCADE_RESULT_OK = 0,
    // A pointer that is needed is NULL.
    CAVALCADE_RESULT_NULL_POINTER = 1,
    // An argument is out of range, or does not suit the state of its instance.
    CAVALCADE_RESULT_INVALID_ARGUMENT = 2,
    // An output has too few elements. The message says how many it needs.
    CAVALCADE_RESULT_BUFFER_TOO_SHORT = 3,
    // An instance has been despawned, or its handle is none that this crowd has given out.
    CAVALCADE_RESULT_STALE_INSTANCE = 4,
    // A clip, a bone or anything made for a character is another character's.
    CAVALCADE_RESULT_WRONG_CHARACTER = 5,
    // No clip, bone or marker has the name. The message lists the near matches.
    CAVALCADE_RESULT_UNKNOWN_NAME = 6,
    // A mount would make an instance ride itself.
    CAVALCADE_RESULT_MOUNT_CYCLE = 7,
    // A clip that was to be made a loop has no stretch that repeats.
    CAVALCADE_RESULT_NO_CYCLE = 8,
    // A file could not be read.
    CAVALCADE_RESULT_IO = 9,
    // A file or some bytes are cut short, damaged, or break their format's rules.
    CAVALCADE_RESULT_MALFORMED = 10,
    // A file is in a format or a version that cannot be read.
    CAVALCADE_RESULT_UNSUPPORTED = 11,
    // A file names a side file outside its own folder, or a URL.
    CAVALCADE_RESULT_FORBIDDEN = 12,
    // A size or a count is over a limit.
    CAVALCADE_RESULT_LIMIT_EXCEEDED = 13,
    // A crowd has a frame that is yet to be freed, or another call on it has not returned.
    CAVALCADE_RESULT_IN_USE = 14,
    // There is a bug in Cavalcade. A crowd that was being changed can then only be freed.
    CAVALCADE_RESULT_PANIC = 15,
    // There is not enough memory for the instances that were to be spawned.
    CAVALCADE_RESULT_OUT_OF_MEMORY = 16,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum CavalcadeResult CavalcadeResult;
#else
typedef int32_t CavalcadeResult;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// A skeleton with its clips and meshes, to edit and then bake. Only one thread may edit it at a time.
typedef struct CavalcadeArmature CavalcadeArmature;

// A baked armature, which never changes. Any number of crowds and instances can share it. The names
// and arrays that it gives out last as long as it does.
typedef struct CavalcadeCharacter CavalcadeCharacter;

// Any number of instances of characters: where they stand, what they play and whom they ride.
typedef struct CavalcadeCrowd CavalcadeCrowd;

// A view of a crowd, planned and ready to be written. The crowd cannot change until it is freed.
typedef struct CavalcadeFrame CavalcadeFrame;

// Loops such as an idle, a walk and a run, which play as one at any pace.
typedef struct CavalcadeGait CavalcadeGait;

// The bones that turn a head towards a point.
typedef struct CavalcadeGaze CavalcadeGaze;

// A frame's palettes in disjoint shares. Its crowd cannot change until this is freed.
typedef struct CavalcadeJobs CavalcadeJobs;

// A character's legs, ready to be planted on the ground.
typedef struct CavalcadeLegs CavalcadeLegs;

// An arm or a leg that can reach for a point.
typedef struct CavalcadeLimb CavalcadeLimb;

// A weight for each bone, by which a layer is scaled.
typedef struct CavalcadeMask CavalcadeMask;

// Something that loading left out or assumed.
typedef struct CavalcadeWarning {
    // A CAVALCADE_WARNING. Later releases may add more.
    uint32_t kind;
    // It is safe to print, and lasts as long as the armature.
    const char *message;
} CavalcadeWarning;

// The bones that one level of detail drops, with all below them.
typedef struct CavalcadeDetailLevel {
    const char *const *bones;
    size_t count;
} CavalcadeDetailLevel;

// Bytes that the library has allocated. Free them with cavalcade_bytes_free.
typedef struct CavalcadeBytes {
    uint8_t *data;
    size_t size;
} CavalcadeBytes;

// What a character has.
typedef struct CavalcadeCharacterInfo {
    const char *name;
    // A hash of all its contents, by which a saved crowd names it.
    uint64_t fingerprint;
    size_t bone_count;
    size_t clip_count;
    size_t mesh_count;
    // How many matrices one instance's palette has.
    size_t palette_len;
    // How many levels of detail there are, counting the full one.
    size_t detail_levels;
    // How far its meshes reach beyond its bones, for the margin of a bounding sphere.
    float mesh_margin;
} CavalcadeCharacterInfo;

// A clip of one character. Two are the same if both fields are.
typedef struct CavalcadeClip {
    // The character's fingerprint.
    uint64_t character;
    uint32_t index;
} CavalcadeClip;

// A bone of one character. Two are the same if both fields are.
typedef struct CavalcadeBone {
    // The character's fingerprint.
    uint64_t character;
    uint32_t index;
} CavalcadeBone;

// A marker's name in one character, whichever clips use it. Two are the same if both fields are.
typedef struct CavalcadeMarker {
    // The character's fingerprint.
    uint64_t character;
    uint32_t index;
} CavalcadeMarker;

// One of a character's clips.
typedef struct CavalcadeClipInfo {
    struct CavalcadeClip clip;
    const char *name;
    double duration;
} CavalcadeClipInfo;

// One of a character's bones.
typedef struct CavalcadeBoneInfo {
    struct CavalcadeBone bone;
    const char *name;
    // Its parent's index, or -1 for a root.
    int32_t parent;
} CavalcadeBoneInfo;

// A handle to one member of a crowd and of its copies, in any process. It is never 0. Once the
// instance is despawned it is stale for good. Another crowd's are the same numbers, and cannot be told
// from its own.
typedef uint64_t CavalcadeInstance;

// A point or a direction.
typedef struct CavalcadeVec3 {
    float x;
    float y;
    float z;
} CavalcadeVec3;

// Any affine transform, as the four columns of its matrix.
typedef struct CavalcadeAffine {
    struct CavalcadeVec3 x_axis;
    struct CavalcadeVec3 y_axis;
    struct CavalcadeVec3 z_axis;
    struct CavalcadeVec3 translation;
} CavalcadeAffine;

// Something that a clip reached in the last step.
typedef struct CavalcadeEvent {
    CavalcadeInstance instance;
    struct CavalcadeClip clip;
    // It is zero unless `kind` says that there is one.
    struct CavalcadeMarker marker;
    // The seconds from the start of the step.
    double time;
    // The clip's weight in its layer. Both sides of a fade fire.
    double weight;
    // That, less what the layer's weight and the layers above hide.
    double visible_weight;
    // A CAVALCADE_EVENT. Later releases may add others.
    uint32_t kind;
    uint8_t layer;
} CavalcadeEvent;

// What a limb reaches for, and how. Start from cavalcade_reach_to.
typedef struct CavalcadeReach {
    struct CavalcadeVec3 point;
    // A direction for the elbow or knee, in the instance's own space. At zero it is the animation's.
    struct CavalcadeVec3 pole;
    // Its strength, from 0 to 1.
    double weight;
    // The last share of its length, over which the limb lags so as not to snap straight.
    double soft;
} CavalcadeReach;

// A question to the host: what ground is under this point? Leave it as it is for none.
typedef struct CavalcadeProbe {
    // Where to look, in the world.
    struct CavalcadeVec3 position;
    // The cavalcade_instance_index of whoever asks.
    uint32_t instance_index;
    // To be set to the ground's normal, at any length. There is ground only if it points upwards.
    struct CavalcadeVec3 normal;
    // To be set to the ground's coordinate along the world's up axis.
    float height;
} CavalcadeProbe;

// Answers probes, and leaves them in their order. It is called once if there are any, on the calling
// thread.
typedef void (*CavalcadeFindGround)(void *user, struct CavalcadeProbe *probes, size_t count);

// A change to one bone's pose in its parent's space. Start from cavalcade_override_identity.
typedef struct CavalcadeOverride {
    struct CavalcadeVec3 translation;
    // A quaternion of any length but 0.
    float rotation[4];
    struct CavalcadeVec3 scale;
    // Its strength, from 0 to 1.
    double weight;
} CavalcadeOverride;

// A sphere in the world.
typedef struct CavalcadeSphere {
    struct CavalcadeVec3 center;
    float radius;
} CavalcadeSphere;

// What to play, and how. Start from cavalcade_play_clip or cavalcade_play_gait.
typedef struct CavalcadePlay {
    // What to play if `gait` is NULL.
    struct CavalcadeClip clip;
    const struct CavalcadeGait *gait;
    // A gait's speed over the ground, in the character's units a second.
    double pace;
    // The rate of playback. At a negative one, a clip that plays once starts from its end.
    double speed;
    // If it is not 0, how far in to start: seconds for a clip, and cycles for a gait.
    double start;
    // If it is not 0, the last seconds to fade out in, for a clip that plays once on an upper layer.
    double fade_out;
    // Its share of a blend.
    double weight;
    // CAVALCADE_PLAY ones.
    uint32_t flags;
} CavalcadePlay;

// Whom to pose, when, and in how much detail. Start from cavalcade_view_all or cavalcade_view_of.
typedef struct CavalcadeView {
    // Palettes are in this order. One that is listed twice is posed once.
    const CavalcadeInstance *instances;
    size_t count;
    // A level of detail at each cavalcade_instance_index. Those past its end have level 0.
    const uint8_t *levels;
    size_t level_count;
    // Feet, gazes and reaches are left out from this level of detail on.
    size_t without_goals_from;
    // Seconds to look ahead, to draw between two ticks.
    double ahead;
    // If it is not 0, times are rounded to this many seconds, and all who then look alike share one
    // palette, in model space. cavalcade_frame_write_instances says where they stand.
    double share;
    // If it is not 0, each palette is at its instance's index times this, where it stays from frame
    // to frame. The rest of the output is left as it is.
    size_t slot_len;
    // CAVALCADE_VIEW ones.
    uint32_t flags;
} CavalcadeView;

// The size of a frame.
typedef struct CavalcadeFrameInfo {
    // How many instances are in the view.
    size_t instance_count;
    // How many matrices the output must hold.
    size_t output_len;
} CavalcadeFrameInfo;

// Where a palette is in the output, in matrices.
typedef struct CavalcadeRange {
    size_t start;
    size_t len;
} CavalcadeRange;

// For a vertex buffer that steps by instance. A skinned vertex is at
// placement * palettes[palette_start + joint] * position.
typedef struct CavalcadeInstanceData {
    // Three rows. It is the identity unless the view shares poses.
    float placement[3][4];
    uint32_t palette_start;
} CavalcadeInstanceData;

// How to make a loop. All zeros are the defaults.
typedef struct CavalcadeLoopOptions {
    // The bone whose travel is taken, or NULL to find the hips.
    const char *hips;
    // CAVALCADE_LOOP ones.
    uint32_t flags;
    // A CAVALCADE_AXIS, in place of the armature's own up axis.
    uint32_t up;
    // The exact radians to turn in each cycle.
    double turn;
} CavalcadeLoopOptions;

// What making a loop found and did.
typedef struct CavalcadeLoopReport {
    // The seconds of the original clip at which the loop starts and ends.
    double kept[2];
    // Whether the clip lacked its repeated last frame, and was given one.
    bool added_frame;
    // Whether it was animated in place, so that its velocity was measured from its feet.
    bool is_in_place;
    // In the armature's units a second.
    struct CavalcadeVec3 velocity;
    // The radians that it turns to the left in each cycle.
    double turn;
    // The height that it gains in each cycle.
    double rise;
    // The radians of turn that were taken for an error, and straightened out.
    double drift;
    // The height that the hips gained in a cycle, and that was eased out.
    double flattened;
} CavalcadeLoopReport;

// The triangles of one material. Skinned or rigid, a vertex is moved by the weighted sum of its
// influences' matrices, and by nothing else.
typedef struct CavalcadeMesh {
    const char *name;
    // Whether its file shows it.
    bool is_visible;
    size_t vertex_count;
    // Three floats a vertex.
    const float *positions;
    // Three floats a vertex, or NULL for flat shading.
    const float *normals;
    // Two floats a vertex, from the texture's top left, or NULL.
    const float *tex_coords;
    // Four floats a vertex, of linear RGBA, or NULL.
    const float *colors;
    size_t index_count;
    // Three for each triangle, anticlockwise from the front.
    const uint32_t *indices;
    // Linear RGBA, by which the texture and the colours are multiplied.
    float base_color[4];
    // The image file of the base colour, usually a PNG or a JPEG, or NULL.
    const uint8_t *texture;
    size_t texture_size;
    // A CAVALCADE_WRAP across the texture, and one down it.
    uint32_t texture_wrap[2];
    // A CAVALCADE_ALPHA.
    uint32_t alpha_mode;
    float alpha_cutoff;
} CavalcadeMesh;

// The four strongest matrices that move a vertex, by their places in its instance's palette. The
// weights sum to 1.
typedef struct CavalcadeInfluences {
    uint32_t joints[4];
    float weights[4];
} CavalcadeInfluences;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Loads the first armature of a glTF, FBX, BVH, OGRE or Cocos file. `flags` are CAVALCADE_LOAD ones.
CavalcadeResult cavalcade_armature_load(const char *path,
                                        uint32_t flags,
                                        struct CavalcadeArmature **out);

// The same, for a file in memory that needs no side files, such as a .glb. `name` is for messages.
CavalcadeResult cavalcade_armature_load_bytes(const char *name,
                                              const uint8_t *data,
                                              size_t size,
                                              uint32_t flags,
                                              struct CavalcadeArmature **out);

// What loading passed over or assumed, a line each, or "". It lasts as long as the armature.
CavalcadeResult cavalcade_armature_warnings(const struct CavalcadeArmature *armature,
                                            const char **out);

// How many warnings that is.
CavalcadeResult cavalcade_armature_warning_count(const struct CavalcadeArmature *armature,
                                                 size_t *out);

// The warning at an index, with its kind.
CavalcadeResult cavalcade_armature_warning(const struct CavalcadeArmature *armature,
                                           size_t index,
                                           struct CavalcadeWarning *out);

// Adds every clip of `source`, fitted to `armature`. With the optional `prefix`, each new clip is
// named "prefix|clip".
CavalcadeResult cavalcade_armature_retarget(struct CavalcadeArmature *armature,
                                            const struct CavalcadeArmature *source,
                                            const char *prefix);

// Turns a clip into its difference from a pose, for an additive layer. That is the optional clip
// `reference` at `time`, or else the rest pose.
CavalcadeResult cavalcade_armature_make_additive(struct CavalcadeArmature *armature,
                                                 const char *clip,
                                                 const char *reference,
                                                 double time);

// Adds a marker to a clip, which is an event each time that playback reaches `time`.
CavalcadeResult cavalcade_armature_add_marker(struct CavalcadeArmature *armature,
                                              const char *clip,
                                              const char *marker,
                                              double time);

// Adds a marker wherever a foot comes down in a clip, named "footstep", a space and the foot's bone.
CavalcadeResult cavalcade_armature_mark_footsteps(struct CavalcadeArmature *armature,
                                                  const char *clip);

// Makes the character that crowds can spawn. `detail` has its levels of detail after the full one.
CavalcadeResult cavalcade_armature_bake(const struct CavalcadeArmature *armature,
                                        const struct CavalcadeDetailLevel *detail,
                                        size_t detail_count,
                                        struct CavalcadeCharacter **out);

// Frees an armature.
void cavalcade_armature_free(struct CavalcadeArmature *armature);

// Makes each foot or limb that hangs beside the body a child of the part that it belongs on, as
// planting feet needs. Clips look as they did.
CavalcadeResult cavalcade_armature_attach_limbs(struct CavalcadeArmature *armature);

// Frees bytes whose fields are as the library set them, or are zero.
void cavalcade_bytes_free(struct CavalcadeBytes bytes);

// Loads a file that `cavalcade bake` made, or that holds the bytes of a character.
CavalcadeResult cavalcade_character_load(const char *path, struct CavalcadeCharacter **out);

// The same, from memory.
CavalcadeResult cavalcade_character_from_bytes(const uint8_t *data,
                                               size_t size,
                                               struct CavalcadeCharacter **out);

// All of a character, in a format that every later release will read, from any language.
CavalcadeResult cavalcade_character_to_bytes(const struct CavalcadeCharacter *character,
                                             struct CavalcadeBytes *out);

// A character's name and counts.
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

// Finds a marker by name, to compare events with.
CavalcadeResult cavalcade_character_marker(const struct CavalcadeCharacter *character,
                                           const char *name,
                                           struct CavalcadeMarker *out);

// The name of a marker.
CavalcadeResult cavalcade_character_marker_name(const struct CavalcadeCharacter *character,
                                                struct CavalcadeMarker marker,
                                                const char **out);

// The clip at an index.
CavalcadeResult cavalcade_character_clip_info(const struct CavalcadeCharacter *character,
                                              size_t index,
                                              struct CavalcadeClipInfo *out);

// The bone at an index.
CavalcadeResult cavalcade_character_bone_info(const struct CavalcadeCharacter *character,
                                              size_t index,
                                              struct CavalcadeBoneInfo *out);

// Frees a character.
void cavalcade_character_free(struct CavalcadeCharacter *character);

// Sets how many threads large crowds are advanced and posed on. The default is one for each core.
// With 1, all work stays on the thread that calls. It works once, before any large crowd is used.
CavalcadeResult cavalcade_set_thread_count(uint32_t count);

// A small number that no other live instance has, for the host's own arrays. It is less than the
// most instances that its crowd has had at once.
uint32_t cavalcade_instance_index(CavalcadeInstance instance);

// An empty crowd.
CavalcadeResult cavalcade_crowd_new(struct CavalcadeCrowd **out);

// Frees a crowd.
void cavalcade_crowd_free(struct CavalcadeCrowd *crowd);

// Makes `crowd` a copy of `source`, in the memory that it has: for a snapshot, and to roll back.
CavalcadeResult cavalcade_crowd_clone_from(struct CavalcadeCrowd *crowd,
                                           const struct CavalcadeCrowd *source);

// Adds an instance of a character at each placement, at rest, and gives their handles.
CavalcadeResult cavalcade_crowd_spawn(struct CavalcadeCrowd *crowd,
                                      const struct CavalcadeCharacter *character,
                                      const struct CavalcadeAffine *placements,
                                      size_t count,
                                      CavalcadeInstance *out);

// Removes instances. Their riders are dismounted, and stay where they were.
CavalcadeResult cavalcade_crowd_despawn(struct CavalcadeCrowd *crowd,
                                        const CavalcadeInstance *instances,
                                        size_t count);

// Gives instances another character, such as a new bake, with clips and bones matched by name. For more
// than one, it works on a copy of the crowd, and takes as long as that.
CavalcadeResult cavalcade_crowd_set_character(struct CavalcadeCrowd *crowd,
                                              const CavalcadeInstance *instances,
                                              size_t count,
                                              const struct CavalcadeCharacter *character);

// Moves every clock and fade on, and poses nothing. A negative step runs clocks backwards.
CavalcadeResult cavalcade_crowd_advance(struct CavalcadeCrowd *crowd, double seconds);

// How many instances there are.
CavalcadeResult cavalcade_crowd_len(const struct CavalcadeCrowd *crowd, size_t *out);

// Writes every instance's handle to `instances`, by index, and how many there are to `out`.
CavalcadeResult cavalcade_crowd_instances(const struct CavalcadeCrowd *crowd,
                                          CavalcadeInstance *instances,
                                          size_t capacity,
                                          size_t *out);

// Whether a handle is of a live instance.
CavalcadeResult cavalcade_crowd_contains(const struct CavalcadeCrowd *crowd,
                                         CavalcadeInstance instance,
                                         bool *out);

// The fingerprint of one instance's character, which tells whose meshes to draw it with.
CavalcadeResult cavalcade_crowd_character_fingerprint(const struct CavalcadeCrowd *crowd,
                                                      CavalcadeInstance instance,
                                                      uint64_t *out);

// A hash of all its state. Crowds that have had the same calls have the same one, on any platform.
CavalcadeResult cavalcade_crowd_checksum(const struct CavalcadeCrowd *crowd, uint64_t *out);

// All its state, in a format that every later release will read. Characters are only named.
CavalcadeResult cavalcade_crowd_to_bytes(const struct CavalcadeCrowd *crowd,
                                         struct CavalcadeBytes *out);

// Loads a saved crowd, given at least its characters, in any order. It goes on with the same bits,
// events and handles.
CavalcadeResult cavalcade_crowd_from_bytes(const uint8_t *data,
                                           size_t size,
                                           const struct CavalcadeCharacter *const *characters,
                                           size_t character_count,
                                           struct CavalcadeCrowd **out);

// How many events the last step had.
CavalcadeResult cavalcade_crowd_event_count(const struct CavalcadeCrowd *crowd, size_t *out);

// Writes the last step's events to `events`, and how many there are to `out`. Read them before
// changing what plays. A host that keeps its array need only count them when it is too short.
CavalcadeResult cavalcade_crowd_events(const struct CavalcadeCrowd *crowd,
                                       struct CavalcadeEvent *events,
                                       size_t capacity,
                                       size_t *out);

// A reach of full weight for a point.
struct CavalcadeReach cavalcade_reach_to(struct CavalcadeVec3 point);

// Has cavalcade_crowd_plant_feet put these instances' feet on the ground from now on.
CavalcadeResult cavalcade_crowd_set_legs(struct CavalcadeCrowd *crowd,
                                         const CavalcadeInstance *instances,
                                         size_t count,
                                         const struct CavalcadeLegs *legs);

// Gives instances' feet back to their animation.
CavalcadeResult cavalcade_crowd_remove_legs(struct CavalcadeCrowd *crowd,
                                            const CavalcadeInstance *instances,
                                            size_t count);

// Asks `find_ground` what is under the feet of everyone who has legs, and fits them to it. Call it
// once a tick, after placing and advancing. Placements do not move, so keep them on the ground
// yourself, however roughly. `user` is optional, and only passed on.
CavalcadeResult cavalcade_crowd_plant_feet(struct CavalcadeCrowd *crowd,
                                           CavalcadeFindGround find_ground,
                                           void *user);

// Plants everyone's feet on level ground, at the height of each instance's own placement.
CavalcadeResult cavalcade_crowd_plant_feet_level(struct CavalcadeCrowd *crowd);

// Turns heads towards points in the world, easing in over `seconds`. Call it again to move them.
CavalcadeResult cavalcade_crowd_look_at(struct CavalcadeCrowd *crowd,
                                        const CavalcadeInstance *instances,
                                        size_t count,
                                        const struct CavalcadeGaze *gaze,
                                        const struct CavalcadeVec3 *points,
                                        double seconds);

// Eases a gaze off over `seconds`.
CavalcadeResult cavalcade_crowd_look_away(struct CavalcadeCrowd *crowd,
                                          const CavalcadeInstance *instances,
                                          size_t count,
                                          const struct CavalcadeGaze *gaze,
                                          double seconds);

// Has a limb of each instance reach for a point in the world. With the optional bone `pinned`, the
// point is in the space of that bone of whatever the instance rides.
CavalcadeResult cavalcade_crowd_reach(struct CavalcadeCrowd *crowd,
                                      const CavalcadeInstance *instances,
                                      size_t count,
                                      const struct CavalcadeLimb *limb,
                                      const struct CavalcadeReach *reaches,
                                      const struct CavalcadeBone *pinned);

// Gives a limb back to its animation at once.
CavalcadeResult cavalcade_crowd_let_go(struct CavalcadeCrowd *crowd,
                                       const CavalcadeInstance *instances,
                                       size_t count,
                                       const struct CavalcadeLimb *limb);

// An override of full weight, with no translation, no rotation and a scale of 1.
struct CavalcadeOverride cavalcade_override_identity(void);

// Adds a layer, which plays nothing yet, or changes the weight and mask of one. Its number is from 1,
// and higher ones are laid over lower ones. `weights` are from 0 to 1, and optional: the default is 1.
// `mask` is optional, and for all. `flags` are CAVALCADE_LAYER ones.
CavalcadeResult cavalcade_crowd_set_layer(struct CavalcadeCrowd *crowd,
                                          const CavalcadeInstance *instances,
                                          size_t count,
                                          uint8_t layer,
                                          const double *weights,
                                          const struct CavalcadeMask *mask,
                                          uint32_t flags);

// Removes a layer at once, from those who have it. To avoid a pop, stop it first.
CavalcadeResult cavalcade_crowd_remove_layer(struct CavalcadeCrowd *crowd,
                                             const CavalcadeInstance *instances,
                                             size_t count,
                                             uint8_t layer);

// Overrides one bone of each instance, after all layers. Its children and riders follow. `kind` is a
// CAVALCADE_OVERRIDE.
CavalcadeResult cavalcade_crowd_set_override(struct CavalcadeCrowd *crowd,
                                             const CavalcadeInstance *instances,
                                             size_t count,
                                             struct CavalcadeBone bone,
                                             uint32_t kind,
                                             const struct CavalcadeOverride *overrides);

// Removes a bone's override, from those who have one.
CavalcadeResult cavalcade_crowd_remove_override(struct CavalcadeCrowd *crowd,
                                                const CavalcadeInstance *instances,
                                                size_t count,
                                                struct CavalcadeBone bone);

// Moves instances, with all that ride them.
CavalcadeResult cavalcade_crowd_set_placement(struct CavalcadeCrowd *crowd,
                                              const CavalcadeInstance *instances,
                                              size_t count,
                                              const struct CavalcadeAffine *placements);

// Sets whether advancing moves instances by their root motion. At first it does not.
CavalcadeResult cavalcade_crowd_set_follows_root_motion(struct CavalcadeCrowd *crowd,
                                                        const CavalcadeInstance *instances,
                                                        size_t count,
                                                        bool follow);

// Moves instances that play a gait to where a simulation has them after a tick of `seconds`, turns
// them, and sets their paces. Then advance by as much. `headings` are optional directions to face.
// Without one, or with zero, an instance faces the way that it goes.
CavalcadeResult cavalcade_crowd_walk_to(struct CavalcadeCrowd *crowd,
                                        const CavalcadeInstance *instances,
                                        size_t count,
                                        const struct CavalcadeVec3 *positions,
                                        const struct CavalcadeVec3 *headings,
                                        double seconds);

// Puts each instance, with all that rides it, on a bone of its host. The optional `offsets` are their
// own placements in that bone's space. `flags` are CAVALCADE_MOUNT ones.
CavalcadeResult cavalcade_crowd_mount(struct CavalcadeCrowd *crowd,
                                      const CavalcadeInstance *instances,
                                      size_t count,
                                      const CavalcadeInstance *hosts,
                                      struct CavalcadeBone bone,
                                      const struct CavalcadeAffine *offsets,
                                      uint32_t flags);

// Takes instances off their hosts. They stay where they are in the world.
CavalcadeResult cavalcade_crowd_dismount(struct CavalcadeCrowd *crowd,
                                         const CavalcadeInstance *instances,
                                         size_t count);

// Dismounts instances, and stands them along the world's `up`, which is a CAVALCADE_AXIS.
CavalcadeResult cavalcade_crowd_dismount_upright(struct CavalcadeCrowd *crowd,
                                                 const CavalcadeInstance *instances,
                                                 size_t count,
                                                 uint32_t up);

// Whatever each instance rides, or 0 if it rides nothing.
CavalcadeResult cavalcade_crowd_host(const struct CavalcadeCrowd *crowd,
                                     const CavalcadeInstance *instances,
                                     size_t count,
                                     CavalcadeInstance *out);

// Where each instance stands in the world.
CavalcadeResult cavalcade_crowd_placement(const struct CavalcadeCrowd *crowd,
                                          const CavalcadeInstance *instances,
                                          size_t count,
                                          struct CavalcadeAffine *out);

// How far the last step's clips carried each instance, in its own space.
CavalcadeResult cavalcade_crowd_root_motion(const struct CavalcadeCrowd *crowd,
                                            const CavalcadeInstance *instances,
                                            size_t count,
                                            struct CavalcadeAffine *out);

// One bone of each instance in the world, without posing the rest. Unlike a palette, it has the same
// bits on every platform, so a simulation can be fed from it.
CavalcadeResult cavalcade_crowd_bone(const struct CavalcadeCrowd *crowd,
                                     const CavalcadeInstance *instances,
                                     size_t count,
                                     struct CavalcadeBone bone,
                                     struct CavalcadeAffine *out);

// A sphere round the bones of each instance and its riders, through whatever they are playing, with
// `margin` to spare for the skin.
CavalcadeResult cavalcade_crowd_tight_bounds(const struct CavalcadeCrowd *crowd,
                                             const CavalcadeInstance *instances,
                                             size_t count,
                                             float margin,
                                             struct CavalcadeSphere *out);

// Settings to play a clip from its start. With no flags, it plays once and holds its last pose.
struct CavalcadePlay cavalcade_play_clip(struct CavalcadeClip clip, uint32_t flags);

// Settings to loop a gait at a pace.
struct CavalcadePlay cavalcade_play_gait(const struct CavalcadeGait *gait, double pace);

// Has each instance cross-fade over `fade` seconds, which may be 0, to its own of `plays`. Layer 0 is
// the base, and others come from cavalcade_crowd_set_layer.
CavalcadeResult cavalcade_crowd_play(struct CavalcadeCrowd *crowd,
                                     const CavalcadeInstance *instances,
                                     size_t count,
                                     uint8_t layer,
                                     const struct CavalcadePlay *plays,
                                     double fade);

// The same, to a weighted mix of up to four clips, each on its own clock. A gait counts as two.
// `plays` has `per_instance` for the first instance, then as many for the second, and so on.
CavalcadeResult cavalcade_crowd_blend(struct CavalcadeCrowd *crowd,
                                      const CavalcadeInstance *instances,
                                      size_t count,
                                      uint8_t layer,
                                      const struct CavalcadePlay *plays,
                                      size_t per_instance,
                                      double fade);

// Fades out over `fade` seconds: the base layer to the rest pose, and any other to nothing.
CavalcadeResult cavalcade_crowd_stop(struct CavalcadeCrowd *crowd,
                                     const CavalcadeInstance *instances,
                                     size_t count,
                                     uint8_t layer,
                                     double fade);

// Changes the weights of the latest blend, and leaves its clocks. They are laid out as its plays were.
CavalcadeResult cavalcade_crowd_set_weights(struct CavalcadeCrowd *crowd,
                                            const CavalcadeInstance *instances,
                                            size_t count,
                                            uint8_t layer,
                                            const double *weights,
                                            size_t per_instance);

// Changes the rate of what was last played. Zero pauses, and negative reverses.
CavalcadeResult cavalcade_crowd_set_speed(struct CavalcadeCrowd *crowd,
                                          const CavalcadeInstance *instances,
                                          size_t count,
                                          uint8_t layer,
                                          const double *speeds);

// Jumps to a time in what was last played: seconds for a clip, and cycles for a gait.
CavalcadeResult cavalcade_crowd_seek(struct CavalcadeCrowd *crowd,
                                     const CavalcadeInstance *instances,
                                     size_t count,
                                     uint8_t layer,
                                     const double *times);

// Takes the base layer's gait to a new speed over the ground, evenly over `seconds`.
CavalcadeResult cavalcade_crowd_set_pace(struct CavalcadeCrowd *crowd,
                                         const CavalcadeInstance *instances,
                                         size_t count,
                                         const double *paces,
                                         double seconds);

// A view of everyone as they are now, in full detail and in the world.
struct CavalcadeView cavalcade_view_all(void);

// The same, of these instances. A rider is posed on its mount whether or not that is listed.
struct CavalcadeView cavalcade_view_of(const CavalcadeInstance *instances, size_t count);

// Works out who is posed and where each one's matrices go. Nothing is posed until the frame is
// written. A crowd may have several frames at once.
CavalcadeResult cavalcade_crowd_plan(const struct CavalcadeCrowd *crowd,
                                     const struct CavalcadeView *view,
                                     struct CavalcadeFrame **out);

// How large a frame's outputs are.
CavalcadeResult cavalcade_frame_info(const struct CavalcadeFrame *frame,
                                     struct CavalcadeFrameInfo *out);

// Where each instance's palette goes in the output.
CavalcadeResult cavalcade_frame_palette_range(const struct CavalcadeFrame *frame,
                                              const CavalcadeInstance *instances,
                                              size_t count,
                                              struct CavalcadeRange *out);

// Poses the frame, on all threads if it is large, straight into `palettes`, which is never read. `layout` is
// a CAVALCADE_MATRIX, and `capacity` counts matrices.
CavalcadeResult cavalcade_frame_write_palettes(const struct CavalcadeFrame *frame,
                                               uint32_t layout,
                                               float *palettes,
                                               size_t capacity);

// Writes each instance's placement and the start of its palette, in the view's order.
CavalcadeResult cavalcade_frame_write_instances(const struct CavalcadeFrame *frame,
                                                struct CavalcadeInstanceData *out,
                                                size_t capacity);

// Frees a frame, so that its crowd can change again.
void cavalcade_frame_free(struct CavalcadeFrame *frame);

// A transform that only moves.
struct CavalcadeAffine cavalcade_affine_from_translation(float x, float y, float z);

// Divides cavalcade_frame_write_palettes into at most `most` jobs of about equal cost, and runs none.
// They keep `palettes`, which must be left alone until they have run or are freed.
CavalcadeResult cavalcade_frame_palette_jobs(const struct CavalcadeFrame *frame,
                                             uint32_t layout,
                                             float *palettes,
                                             size_t capacity,
                                             size_t most,
                                             struct CavalcadeJobs **out);

// How many jobs there are.
CavalcadeResult cavalcade_jobs_len(const struct CavalcadeJobs *jobs, size_t *out);

// Runs the job at an index on the calling thread. Run each once, in any order and on any threads.
CavalcadeResult cavalcade_jobs_run(const struct CavalcadeJobs *jobs, size_t index);

// Frees jobs, none of which may be running.
void cavalcade_jobs_free(struct CavalcadeJobs *jobs);

// Makes a clip a clean loop with root motion, whether it is raw capture, in place or travelling.
CavalcadeResult cavalcade_armature_make_loop(struct CavalcadeArmature *armature, const char *clip);

// The same, with optional `options`, and a report of what it found.
CavalcadeResult cavalcade_armature_make_loop_with(struct CavalcadeArmature *armature,
                                                  const char *clip,
                                                  const struct CavalcadeLoopOptions *options,
                                                  struct CavalcadeLoopReport *out);

// Makes loops of clips such as an idle, a walk and a run, and puts them in step, for a gait.
CavalcadeResult cavalcade_armature_make_gait(struct CavalcadeArmature *armature,
                                             const char *const *clips,
                                             size_t count);

// The mesh at an index.
CavalcadeResult cavalcade_character_mesh(const struct CavalcadeCharacter *character,
                                         size_t index,
                                         struct CavalcadeMesh *out);

// The influences of each vertex of the mesh at an index.
CavalcadeResult cavalcade_character_mesh_influences(const struct CavalcadeCharacter *character,
                                                    size_t index,
                                                    struct CavalcadeInfluences *out,
                                                    size_t capacity);

// A gait of clips in any order, which cavalcade_armature_make_gait has readied.
CavalcadeResult cavalcade_gait_new(const struct CavalcadeCharacter *character,
                                   const struct CavalcadeClip *clips,
                                   size_t count,
                                   struct CavalcadeGait **out);

// Frees a gait.
void cavalcade_gait_free(struct CavalcadeGait *gait);

// A mask in which each of `bones`, with all below it, has its weight from 0 to 1. Later ones
// override earlier ones, and other bones have 0.
CavalcadeResult cavalcade_mask_new(const struct CavalcadeCharacter *character,
                                   const struct CavalcadeBone *bones,
                                   const double *weights,
                                   size_t count,
                                   struct CavalcadeMask **out);

// Frees a mask.
void cavalcade_mask_free(struct CavalcadeMask *mask);

// The legs of a character with from one to four feet. `flags` are CAVALCADE_LEGS ones.
CavalcadeResult cavalcade_legs_new(const struct CavalcadeCharacter *character,
                                   uint32_t flags,
                                   struct CavalcadeLegs **out);

// Frees a set of legs.
void cavalcade_legs_free(struct CavalcadeLegs *legs);

// The gaze that ends in the optional bone `head`, or else in the head that is found.
CavalcadeResult cavalcade_gaze_new(const struct CavalcadeCharacter *character,
                                   const struct CavalcadeBone *head,
                                   struct CavalcadeGaze **out);

// Sets the radians that a head may turn to either side, and up or down. At first they are 80 and 50
// degrees. No other thread may be using the gaze.
CavalcadeResult cavalcade_gaze_set_limits(struct CavalcadeGaze *gaze, double yaw, double pitch);

// Frees a gaze.
void cavalcade_gaze_free(struct CavalcadeGaze *gaze);

// The limb that ends in `tip`, such as a hand or a foot.
CavalcadeResult cavalcade_limb_new(const struct CavalcadeCharacter *character,
                                   struct CavalcadeBone tip,
                                   struct CavalcadeLimb **out);

// Frees a limb.
void cavalcade_limb_free(struct CavalcadeLimb *limb);

// Why the calling thread's latest failure failed, or "" if it has had none. It lasts until that
// thread's next failure, and is safe to print.
const char *cavalcade_error_message(void);

// The CAVALCADE_ABI_VERSION that the library was built with. If it is not the header's, compile again.
uint32_t cavalcade_abi_version(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* CAVALCADE_H */
