// What the example leaves out: the rest of the calls, and every kind of mistake.

#include <array>
#include <cavalcade.h>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iterator>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#define EXPECT(fact) expect((fact), #fact, __LINE__)
#define TRY(call) EXPECT((call) == CAVALCADE_RESULT_OK)
#define REFUSED(call, code, naming) EXPECT((call) == CAVALCADE_RESULT_##code && says(naming))

namespace {

void expect(bool holds, const char *fact, int line) {
    if (!holds) {
        (void)std::fprintf(stderr, "line %d: %s\nlast error: %s\n", line, fact,
                           cavalcade_error_message());
        std::exit(EXIT_FAILURE);
    }
}

bool says(std::string_view words) {
    return std::string_view(cavalcade_error_message()).find(words) != std::string_view::npos;
}

bool near(float got, float want) { return std::fabs(got - want) < 1e-4F; }

std::vector<uint8_t> bytes_of(const std::string &path) {
    std::ifstream file(ROOT "/" + path, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
}

// Two walkers on a gait, and a horse.
struct Scene {
    CavalcadeArmature *armature = nullptr;
    CavalcadeCharacter *body = nullptr;
    CavalcadeCharacter *horse = nullptr;
    CavalcadeGait *gait = nullptr;
    CavalcadeCrowd *crowd = nullptr;
    std::array<CavalcadeInstance, 3> all{};
    const CavalcadeInstance *people = all.data();
    std::array<CavalcadeAffine, 2> places = {cavalcade_affine_from_translation(0, 0, 0),
                                             cavalcade_affine_from_translation(5, 0, 0)};

    Scene() {
        const char *names[] = {"Idle", "Walk"};
        const char *dropped[] = {"Fingers.L"};
        const CavalcadeDetailLevel level = {dropped, 1};
        TRY(cavalcade_armature_load(ROOT "/data/horse.glb", 0, &armature));
        TRY(cavalcade_armature_bake(armature, nullptr, 0, &horse));
        cavalcade_armature_free(armature);
        TRY(cavalcade_armature_load(ROOT "/data/rider.glb", CAVALCADE_LOAD_MESHES, &armature));
        TRY(cavalcade_armature_make_gait(armature, names, 2));
        TRY(cavalcade_armature_mark_footsteps(armature, "Walk"));
        TRY(cavalcade_armature_bake(armature, &level, 1, &body));

        const CavalcadeClip clips[] = {clip("Idle"), clip("Walk")};
        TRY(cavalcade_gait_new(body, clips, 2, &gait));
        TRY(cavalcade_crowd_new(&crowd));
        TRY(cavalcade_crowd_spawn(crowd, body, places.data(), 2, all.data()));
        TRY(cavalcade_crowd_spawn(crowd, horse, places.data(), 1, &all[2]));
        const CavalcadePlay plays[] = {cavalcade_play_gait(gait, 1), cavalcade_play_gait(gait, 1)};
        TRY(cavalcade_crowd_play(crowd, people, 2, 0, plays, 0));
    }

    Scene(const Scene &) = delete;
    Scene &operator=(const Scene &) = delete;

    ~Scene() {
        cavalcade_armature_free(armature);
        cavalcade_character_free(body);
        cavalcade_character_free(horse);
        cavalcade_gait_free(gait);
        cavalcade_crowd_free(crowd);
    }

    CavalcadeClip clip(const char *name) const {
        CavalcadeClip found{};
        TRY(cavalcade_character_clip(body, name, &found));
        return found;
    }

    CavalcadeBone bone(const char *name) const {
        CavalcadeBone found{};
        TRY(cavalcade_character_bone(body, name, &found));
        return found;
    }

    // Where one of the first walker's bones is.
    CavalcadeVec3 at(const char *name) const {
        CavalcadeAffine found{};
        TRY(cavalcade_crowd_bone(crowd, people, 1, bone(name), &found));
        return found.translation;
    }

    uint64_t checksum() const {
        uint64_t sum = 0;
        TRY(cavalcade_crowd_checksum(crowd, &sum));
        return sum;
    }

    CavalcadeFrame *plan(CavalcadeView view) const {
        CavalcadeFrame *frame = nullptr;
        TRY(cavalcade_crowd_plan(crowd, &view, &frame));
        return frame;
    }

    std::vector<float> palettes(CavalcadeView view, uint32_t layout = 0) const {
        CavalcadeFrame *frame = plan(view);
        CavalcadeFrameInfo info{};
        TRY(cavalcade_frame_info(frame, &info));
        std::vector<float> out(info.output_len * (layout == CAVALCADE_MATRIX_ROWS_3X4 ? 12 : 16));
        TRY(cavalcade_frame_write_palettes(frame, layout, out.data(), info.output_len));
        cavalcade_frame_free(frame);
        return out;
    }
};

template <size_t Place, typename Call, typename Arguments>
void refuses_null_at(Call call, Arguments arguments) {
    auto &argument = std::get<Place>(arguments);
    if constexpr (std::is_pointer_v<std::remove_reference_t<decltype(argument)>>) {
        // One that is null already is optional.
        if (std::exchange(argument, nullptr) != nullptr) {
            REFUSED(std::apply(call, arguments), NULL_POINTER, "is NULL");
        }
    }
}

template <typename Call, typename Arguments, size_t... Places>
void refuses_nulls_at(Call call, const Arguments &arguments, std::index_sequence<Places...> /*_*/) {
    (refuses_null_at<Places>(call, arguments), ...);
}

// Makes a call once for each of its pointers, with that one null.
template <typename... Parameters>
void refuses_nulls(CavalcadeResult (*call)(Parameters...),
                   std::common_type_t<Parameters>... arguments) {
    refuses_nulls_at(call, std::tuple(arguments...), std::index_sequence_for<Parameters...>());
}

// Memory that serves as an output of any type.
struct AnyOutput {
    void *memory;

    template <typename T> operator T *() const { return static_cast<T *>(memory); }
};

void find_floor(void *height, CavalcadeProbe *probes, size_t count) {
    for (size_t at = 0; at < count; at++) {
        probes[at].height = *static_cast<float *>(height);
        probes[at].normal.y = 1;
    }
}

void a_null_pointer_is_refused_and_nothing_is_written() {
    Scene s;
    CavalcadeMask *mask = nullptr;
    CavalcadeLegs *legs = nullptr;
    CavalcadeGaze *gaze = nullptr;
    CavalcadeLimb *limb = nullptr;
    CavalcadeJobs *jobs = nullptr;
    const CavalcadeBone hand = s.bone("Hand.L");
    const CavalcadeClip walk = s.clip("Walk");
    const double one = 1;
    TRY(cavalcade_mask_new(s.body, &hand, &one, 1, &mask));
    TRY(cavalcade_legs_new(s.body, 0, &legs));
    TRY(cavalcade_gaze_new(s.body, nullptr, &gaze));
    TRY(cavalcade_limb_new(s.body, hand, &limb));
    CavalcadeMarker step{};
    TRY(cavalcade_character_marker(s.body, "footstep Foot.L", &step));
    TRY(cavalcade_crowd_advance(s.crowd, 1));
    CavalcadeBytes saved{};
    TRY(cavalcade_crowd_to_bytes(s.crowd, &saved));

    // Every output is this, which must stay as it is.
    const std::vector<uint64_t> blank(1 << 16, 0xa5a5a5a5a5a5a5a5);
    std::vector<uint64_t> memory = blank;
    const AnyOutput out{memory.data()};
    const size_t room = 4096;
    const char *names[] = {"Walk"};
    const CavalcadeDetailLevel level = {names, 0};
    const CavalcadePlay play = cavalcade_play_clip(walk, 0);
    const CavalcadeOverride change = cavalcade_override_identity();
    const CavalcadeVec3 point = {1, 1, 1};
    const CavalcadeReach reach = cavalcade_reach_to(point);
    const CavalcadeView view = cavalcade_view_all();
    const CavalcadeCharacter *characters[] = {s.body, s.horse};
    const uint64_t before = s.checksum();

    refuses_nulls(cavalcade_armature_load, "a.glb", 0, out);
    refuses_nulls(cavalcade_armature_load_bytes, "a.glb", saved.data, 1, 0, out);
    refuses_nulls(cavalcade_armature_warnings, s.armature, out);
    refuses_nulls(cavalcade_armature_retarget, s.armature, s.armature, nullptr);
    refuses_nulls(cavalcade_armature_warning_count, s.armature, out);
    refuses_nulls(cavalcade_armature_make_loop, s.armature, "Run");
    refuses_nulls(cavalcade_armature_make_loop_with, s.armature, "Run", nullptr, out);
    refuses_nulls(cavalcade_crowd_plant_feet_level, s.crowd);
    refuses_nulls(cavalcade_armature_attach_limbs, s.armature);
    refuses_nulls(cavalcade_armature_make_gait, s.armature, names, 1);
    refuses_nulls(cavalcade_armature_make_additive, s.armature, "Wave", nullptr, 0);
    refuses_nulls(cavalcade_armature_set_name, s.armature, "rider.glb");
    refuses_nulls(cavalcade_armature_add_marker, s.armature, "Run", "shout", 0);
    refuses_nulls(cavalcade_armature_mark_footsteps, s.armature, "Run");
    refuses_nulls(cavalcade_armature_bake, s.armature, &level, 1, out);
    refuses_nulls(cavalcade_armature_bake_with_lods, s.armature, out);
    refuses_nulls(cavalcade_character_mesh_lod, s.body, 0, 1, out);
    refuses_nulls(cavalcade_crowd_bones, s.crowd, s.people, 1, &hand, 1, out);
    refuses_nulls(cavalcade_character_load, "a.baked", out);
    refuses_nulls(cavalcade_character_from_bytes, saved.data, 1, out);
    refuses_nulls(cavalcade_character_to_bytes, s.body, out);
    refuses_nulls(cavalcade_character_info, s.body, out);
    refuses_nulls(cavalcade_character_clip, s.body, "Walk", out);
    refuses_nulls(cavalcade_character_bone, s.body, "Head", out);
    refuses_nulls(cavalcade_character_marker, s.body, "footstep Foot.L", out);
    refuses_nulls(cavalcade_character_marker_name, s.body, step, out);
    refuses_nulls(cavalcade_character_clip_info, s.body, 0, out);
    refuses_nulls(cavalcade_character_bone_info, s.body, 0, out);
    refuses_nulls(cavalcade_character_mesh, s.body, 0, out);
    refuses_nulls(cavalcade_character_mesh_influences, s.body, 0, out, room);
    refuses_nulls(cavalcade_gait_new, s.body, &walk, 1, out);
    refuses_nulls(cavalcade_mask_new, s.body, &hand, &one, 1, out);
    refuses_nulls(cavalcade_legs_new, s.body, 0, out);
    refuses_nulls(cavalcade_gaze_new, s.body, nullptr, out);
    refuses_nulls(cavalcade_gaze_set_limits, gaze, 1, 1);
    refuses_nulls(cavalcade_limb_new, s.body, hand, out);
    refuses_nulls(cavalcade_crowd_new, out);
    refuses_nulls(cavalcade_crowd_spawn, s.crowd, s.body, s.places.data(), 1, out);
    refuses_nulls(cavalcade_crowd_despawn, s.crowd, s.people, 1);
    refuses_nulls(cavalcade_crowd_set_character, s.crowd, s.people, 1, s.body);
    refuses_nulls(cavalcade_crowd_advance, s.crowd, 1);
    refuses_nulls(cavalcade_crowd_clone_from, s.crowd, s.crowd);
    refuses_nulls(cavalcade_crowd_len, s.crowd, out);
    refuses_nulls(cavalcade_crowd_instances, s.crowd, out, room, out);
    refuses_nulls(cavalcade_crowd_contains, s.crowd, s.all[0], out);
    refuses_nulls(cavalcade_crowd_character_fingerprint, s.crowd, s.all[0], out);
    refuses_nulls(cavalcade_crowd_checksum, s.crowd, out);
    refuses_nulls(cavalcade_crowd_to_bytes, s.crowd, out);
    refuses_nulls(cavalcade_crowd_from_bytes, saved.data, saved.size, characters, 2, out);
    refuses_nulls(cavalcade_crowd_from_bytes_by_name, saved.data, saved.size, characters, 2, out);
    refuses_nulls(cavalcade_crowd_event_count, s.crowd, out);
    refuses_nulls(cavalcade_crowd_events, s.crowd, out, room, out);
    refuses_nulls(cavalcade_crowd_play, s.crowd, s.people, 1, 0, &play, 0);
    refuses_nulls(cavalcade_crowd_blend, s.crowd, s.people, 1, 0, &play, 1, 0);
    refuses_nulls(cavalcade_crowd_stop, s.crowd, s.people, 1, 0, 0);
    refuses_nulls(cavalcade_crowd_set_weights, s.crowd, s.people, 1, 0, &one, 1);
    refuses_nulls(cavalcade_crowd_set_speed, s.crowd, s.people, 1, 0, &one);
    refuses_nulls(cavalcade_crowd_seek, s.crowd, s.people, 1, 0, &one);
    refuses_nulls(cavalcade_crowd_set_pace, s.crowd, s.people, 1, &one, 0);
    refuses_nulls(cavalcade_crowd_set_layer, s.crowd, s.people, 1, 1, nullptr, nullptr, 0);
    refuses_nulls(cavalcade_crowd_remove_layer, s.crowd, s.people, 1, 1);
    refuses_nulls(cavalcade_crowd_set_override, s.crowd, s.people, 1, hand, 0, &change);
    refuses_nulls(cavalcade_crowd_remove_override, s.crowd, s.people, 1, hand);
    refuses_nulls(cavalcade_crowd_set_placement, s.crowd, s.people, 1, s.places.data());
    refuses_nulls(cavalcade_crowd_set_follows_root_motion, s.crowd, s.people, 1, true);
    refuses_nulls(cavalcade_crowd_walk_to, s.crowd, s.people, 1, &point, nullptr, 1);
    refuses_nulls(cavalcade_crowd_walk_to_with_velocities, s.crowd, s.people, 1, &point, &point,
                  nullptr, 1);
    refuses_nulls(cavalcade_crowd_teleported, s.crowd, s.people, 1, out);
    refuses_nulls(cavalcade_crowd_set_velocity, s.crowd, s.people, 1, &point, 0);
    refuses_nulls(cavalcade_crowd_set_stride, s.crowd, s.people, 1, &point.x);
    refuses_nulls(cavalcade_crowd_set_turn_rate, s.crowd, s.people, 1, &point.x);
    refuses_nulls(cavalcade_crowd_set_seed, s.crowd, s.people, 1, s.people);
    refuses_nulls(cavalcade_crowd_origin, s.crowd, out);
    refuses_nulls(cavalcade_crowd_mount, s.crowd, &s.all[2], 1, s.people, hand, nullptr, 0);
    refuses_nulls(cavalcade_crowd_dismount, s.crowd, s.people, 1);
    refuses_nulls(cavalcade_crowd_dismount_upright, s.crowd, s.people, 1, 1);
    refuses_nulls(cavalcade_crowd_host, s.crowd, s.people, 1, out);
    refuses_nulls(cavalcade_crowd_placement, s.crowd, s.people, 1, out);
    refuses_nulls(cavalcade_crowd_root_motion, s.crowd, s.people, 1, out);
    refuses_nulls(cavalcade_crowd_bone, s.crowd, s.people, 1, hand, out);
    refuses_nulls(cavalcade_crowd_tight_bounds, s.crowd, s.people, 1, 0, out);
    refuses_nulls(cavalcade_crowd_set_legs, s.crowd, s.people, 1, legs);
    refuses_nulls(cavalcade_crowd_remove_legs, s.crowd, s.people, 1);
    refuses_nulls(cavalcade_crowd_plant_feet, s.crowd, find_floor, nullptr);
    refuses_nulls(cavalcade_crowd_look_at, s.crowd, s.people, 1, gaze, &point, 0);
    refuses_nulls(cavalcade_crowd_look_away, s.crowd, s.people, 1, gaze, 0);
    refuses_nulls(cavalcade_crowd_reach, s.crowd, s.people, 1, limb, &reach, nullptr);
    refuses_nulls(cavalcade_crowd_let_go, s.crowd, s.people, 1, limb);
    refuses_nulls(cavalcade_crowd_plan, s.crowd, &view, out);

    CavalcadeFrame *frame = s.plan(view);
    TRY(cavalcade_frame_palette_jobs(frame, 0, out, room, 2, &jobs));
    refuses_nulls(cavalcade_frame_info, frame, out);
    refuses_nulls(cavalcade_frame_palette_range, frame, s.people, 1, out);
    refuses_nulls(cavalcade_frame_write_palettes, frame, 0, out, room);
    refuses_nulls(cavalcade_frame_write_instances, frame, out, room);
    refuses_nulls(cavalcade_frame_palette_jobs, frame, 0, out, room, 2, out);
    refuses_nulls(cavalcade_frame_instances, frame, out, room);
    refuses_nulls(cavalcade_frame_batches, frame, out, room, out);
    refuses_nulls(cavalcade_jobs_len, jobs, out);
    refuses_nulls(cavalcade_jobs_run, jobs, 0);

    REFUSED(cavalcade_frame_write_palettes(frame, 1, out, 9), BUFFER_TOO_SHORT, "capacity of 9");
    REFUSED(cavalcade_frame_palette_jobs(frame, 0, out, 9, 2, out), BUFFER_TOO_SHORT, "needs");
    REFUSED(cavalcade_frame_write_instances(frame, out, 2), BUFFER_TOO_SHORT, "needs 3");
    REFUSED(cavalcade_crowd_instances(s.crowd, out, 2, out), BUFFER_TOO_SHORT, "needs 3");
    REFUSED(cavalcade_crowd_events(s.crowd, out, 1, out), BUFFER_TOO_SHORT, "events");
    REFUSED(cavalcade_character_mesh_influences(s.body, 0, out, 1), BUFFER_TOO_SHORT, "needs");

    const CavalcadeInstance stale[] = {s.all[0], 0};
    REFUSED(cavalcade_crowd_placement(s.crowd, stale, 2, out), STALE_INSTANCE, "entry 1");
    REFUSED(cavalcade_frame_palette_range(frame, stale, 2, out), STALE_INSTANCE, "entry 1");
    REFUSED(cavalcade_crowd_bone(s.crowd, s.people, 3, hand, out), WRONG_CHARACTER, "entry 2");
    REFUSED(cavalcade_crowd_tight_bounds(s.crowd, s.people, 2, -1, out), INVALID_ARGUMENT,
            "margin");
    REFUSED(cavalcade_crowd_host(s.crowd, s.people, SIZE_MAX, out), INVALID_ARGUMENT, "elements");
    REFUSED(cavalcade_character_mesh(s.body, 99, out), INVALID_ARGUMENT, "99");
    REFUSED(cavalcade_character_clip(s.body, "walk", out), UNKNOWN_NAME, "did you mean \"Walk\"");
    REFUSED(cavalcade_character_clip(s.body, "\xff", out), INVALID_ARGUMENT, "UTF-8");
    REFUSED(cavalcade_frame_write_palettes(frame, 7, out, room), INVALID_ARGUMENT, "7 is no");
    REFUSED(cavalcade_armature_load("nowhere.glb", 0, out), IO, "nowhere.glb");
    REFUSED(cavalcade_armature_load("nowhere.glb", 64, out), INVALID_ARGUMENT, "0x40");
    REFUSED(cavalcade_character_load("nowhere.baked", out), IO, "nowhere.baked");
    REFUSED(cavalcade_crowd_from_bytes(saved.data, 30, characters, 2, out), MALFORMED, "cut short");
    REFUSED(cavalcade_crowd_from_bytes(saved.data, saved.size, nullptr, 0, out), WRONG_CHARACTER,
            "");
    EXPECT(memory == blank && s.checksum() == before);

    cavalcade_frame_free(frame);
    cavalcade_jobs_free(jobs);
    cavalcade_bytes_free(saved);
    cavalcade_mask_free(mask);
    cavalcade_legs_free(legs);
    cavalcade_gaze_free(gaze);
    cavalcade_limb_free(limb);
    cavalcade_crowd_free(nullptr);
    cavalcade_bytes_free(CavalcadeBytes{});
}

void a_bad_last_entry_changes_nothing() {
    Scene s;
    CavalcadeLegs *legs = nullptr;
    TRY(cavalcade_legs_new(s.body, CAVALCADE_LEGS_NO_LOCKS, &legs));
    const uint64_t before = s.checksum();
    CavalcadePlay plays[] = {cavalcade_play_clip(s.clip("Run"), 0),
                             cavalcade_play_gait(nullptr, 1)};
    REFUSED(cavalcade_crowd_play(s.crowd, s.people, 2, 0, plays, 0), NULL_POINTER, "entry 1");
    plays[1] = cavalcade_play_clip(s.clip("Run"), 1U << 31U);
    REFUSED(cavalcade_crowd_play(s.crowd, s.people, 2, 0, plays, 0), INVALID_ARGUMENT, "entry 1");
    plays[1] = plays[0];
    REFUSED(cavalcade_crowd_play(s.crowd, &s.all[1], 2, 0, plays, 0), WRONG_CHARACTER, "entry 1");
    REFUSED(cavalcade_crowd_set_legs(s.crowd, s.people, 3, legs), WRONG_CHARACTER, "entry 2");
    const CavalcadeInstance swapped[] = {s.all[1], s.all[0]};
    REFUSED(cavalcade_crowd_mount(s.crowd, s.people, 2, swapped, s.bone("Head"), nullptr, 0),
            MOUNT_CYCLE, "entry 1");
    EXPECT(s.checksum() == before);
    cavalcade_legs_free(legs);
}

void a_crowd_cannot_change_under_a_frame_or_a_callback() {
    Scene s;
    const std::vector<float> want = s.palettes(cavalcade_view_all());
    std::vector<float> got(want.size());
    CavalcadeFrame *frame = s.plan(cavalcade_view_all());
    CavalcadeJobs *jobs = nullptr;
    TRY(cavalcade_frame_palette_jobs(frame, 0, got.data(), got.size() / 12, 1, &jobs));
    REFUSED(cavalcade_crowd_advance(s.crowd, 1), IN_USE, "frames");
    cavalcade_frame_free(frame);
    REFUSED(cavalcade_crowd_advance(s.crowd, 1), IN_USE, "jobs");

    // The jobs have their own hold on the crowd.
    cavalcade_crowd_free(s.crowd);
    TRY(cavalcade_jobs_run(jobs, 0));
    REFUSED(cavalcade_jobs_run(jobs, 0), INVALID_ARGUMENT, "has been run");
    REFUSED(cavalcade_jobs_run(jobs, 1), INVALID_ARGUMENT, "there are 1 jobs");
    cavalcade_jobs_free(jobs);
    EXPECT(got == want);

    CavalcadeLegs *legs = nullptr;
    TRY(cavalcade_legs_new(s.body, 0, &legs));
    TRY(cavalcade_crowd_new(&s.crowd));
    TRY(cavalcade_crowd_spawn(s.crowd, s.body, s.places.data(), 1, s.all.data()));
    TRY(cavalcade_crowd_set_legs(s.crowd, s.people, 1, legs));
    cavalcade_legs_free(legs);
    const auto meddle = [](void *crowd, CavalcadeProbe * /*probes*/, size_t /*count*/) {
        REFUSED(cavalcade_crowd_advance(static_cast<CavalcadeCrowd *>(crowd), 1), IN_USE,
                "another");
    };
    TRY(cavalcade_crowd_plant_feet(s.crowd, meddle, s.crowd));
    EXPECT(says("another"));
}

void views_and_layouts_agree() {
    const Scene s;
    CavalcadeCharacterInfo info{};
    TRY(cavalcade_character_info(s.body, &info));
    CavalcadeView view = cavalcade_view_of(&s.all[1], 1);
    const std::vector<float> rows = s.palettes(view);
    const std::vector<float> columns = s.palettes(view, CAVALCADE_MATRIX_COLUMNS_4X4);
    EXPECT(rows.size() == 12 * info.palette_len && columns[12] == rows[3] && columns[15] == 1);
    EXPECT(s.palettes(cavalcade_view_of(nullptr, 0)).empty());

    view.flags = CAVALCADE_VIEW_MODEL_SPACE;
    EXPECT(near(s.palettes(view)[3], rows[3] - 5));
    view = cavalcade_view_of(&s.all[1], 1);
    view.slot_len = 100;
    EXPECT(s.palettes(view)[1200 * size_t{cavalcade_instance_index(s.all[1])} + 3] == rows[3]);

    view = cavalcade_view_of(s.people, 2);
    view.share = 0.1;
    CavalcadeFrame *frame = s.plan(view);
    CavalcadeInstanceData data[2];
    TRY(cavalcade_frame_write_instances(frame, data, 2));
    cavalcade_frame_free(frame);
    EXPECT(data[0].palette_start == data[1].palette_start && data[1].placement[0][3] == 5);

    view = cavalcade_view_of(s.people, 1);
    view.ahead = 0.25;
    const std::vector<float> ahead = s.palettes(view);
    TRY(cavalcade_crowd_advance(s.crowd, 0.25));
    view.ahead = 0;
    EXPECT(s.palettes(view) == ahead);

    CavalcadeOverride change = cavalcade_override_identity();
    change.translation.y = 1;
    TRY(cavalcade_crowd_set_override(s.crowd, s.people, 1, s.bone("Fingers.L"),
                                     CAVALCADE_OVERRIDE_OFFSET, &change));
    const uint8_t far = 1;
    const std::vector<float> whole = s.palettes(view);
    view.levels = &far;
    view.level_count = 1;
    EXPECT(info.detail_levels == 2 && s.palettes(view) != whole);
}

void a_camera_gives_batches_and_compact_palettes() {
    const Scene s;
    CavalcadeCharacter *body = nullptr;
    TRY(cavalcade_armature_bake_with_lods(s.armature, &body));
    const CavalcadeAffine places[] = {cavalcade_affine_from_translation(0, 0, -300),
                                      cavalcade_affine_from_translation(0, 0, 300),
                                      cavalcade_affine_from_translation(0, 0, -3)};
    CavalcadeInstance three[3];
    TRY(cavalcade_crowd_spawn(s.crowd, body, places, 3, three));

    CavalcadeCamera camera = {
        {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 0, -1}, {0, 0, 0.1F, 0}}, 1080, 0};
    CavalcadeView view = cavalcade_view_of(three, 3);
    view.camera = &camera;
    CavalcadeFrame *frame = s.plan(view);
    CavalcadeBatch batches[7];
    CavalcadeInstance seen[2];
    size_t count = 0;
    TRY(cavalcade_frame_batches(frame, batches, 7, &count));
    TRY(cavalcade_frame_instances(frame, seen, 2));
    EXPECT(count == 2 && batches[0].lod == 0 && batches[1].lod == 6);
    EXPECT(batches[1].first_instance == 1 && seen[0] == three[2] && seen[1] == three[0]);

    CavalcadeMesh whole{};
    CavalcadeMesh coarse{};
    TRY(cavalcade_character_mesh(body, 0, &whole));
    TRY(cavalcade_character_mesh_lod(body, 0, 6, &coarse));
    EXPECT(coarse.index_count < whole.index_count && coarse.positions == whole.positions);

    CavalcadeFrameInfo info{};
    TRY(cavalcade_frame_info(frame, &info));
    std::vector<float> compact(6 * info.output_len);
    TRY(cavalcade_frame_write_palettes(frame, CAVALCADE_MATRIX_COMPACT_3X4, compact.data(),
                                       info.output_len));
    uint16_t first = 0;
    std::memcpy(&first, compact.data(), sizeof first);
    EXPECT(first == 0x3c00);
    cavalcade_frame_free(frame);
    cavalcade_character_free(body);

    camera.clip_from_world[0][0] = 0;
    REFUSED(cavalcade_crowd_plan(s.crowd, &view, &frame), INVALID_ARGUMENT, "no inverse");

    const CavalcadeBone bones[] = {s.bone("Head"), s.bone("Hand.L")};
    CavalcadeAffine found[4];
    TRY(cavalcade_crowd_bones(s.crowd, s.people, 2, bones, 2, found));
    EXPECT(found[1].translation.x == s.at("Hand.L").x && found[2].translation.x > 4);
}

void playback_moves_and_fires_as_it_is_told() {
    const Scene s;
    const double half = 0.5;
    CavalcadeAffine moved[2];
    TRY(cavalcade_crowd_set_pace(s.crowd, s.people, 1, &half, 0));
    TRY(cavalcade_crowd_set_follows_root_motion(s.crowd, s.people, 1, true));
    TRY(cavalcade_crowd_advance(s.crowd, 2));
    TRY(cavalcade_crowd_placement(s.crowd, s.people, 1, &moved[0]));
    TRY(cavalcade_crowd_root_motion(s.crowd, &s.all[1], 1, &moved[1]));
    EXPECT(near(moved[0].translation.z, 1) && near(moved[1].translation.z, 2));

    const CavalcadePlay plays[] = {cavalcade_play_clip(s.clip("Wave"), 0),
                                   cavalcade_play_clip(s.clip("Sit"), CAVALCADE_PLAY_LOOP)};
    const double weights[] = {3, 1};
    CavalcadeClipInfo wave{};
    TRY(cavalcade_character_clip_info(s.body, s.clip("Wave").index, &wave));
    const double start = wave.duration - 0.1;
    TRY(cavalcade_crowd_stop(s.crowd, s.people, 2, 0, 0));
    TRY(cavalcade_crowd_set_layer(s.crowd, s.people, 1, 3, &half, nullptr, 0));
    TRY(cavalcade_crowd_blend(s.crowd, s.people, 1, 3, plays, 2, 0));
    TRY(cavalcade_crowd_set_weights(s.crowd, s.people, 1, 3, weights, 2));
    TRY(cavalcade_crowd_seek(s.crowd, s.people, 1, 3, &start));
    TRY(cavalcade_crowd_set_speed(s.crowd, s.people, 1, 3, &half));
    TRY(cavalcade_crowd_advance(s.crowd, 0.25));

    size_t count = 0;
    TRY(cavalcade_crowd_event_count(s.crowd, &count));
    std::vector<CavalcadeEvent> events(count);
    TRY(cavalcade_crowd_events(s.crowd, events.data(), count, &count));
    const CavalcadeEvent end = events.at(0);
    EXPECT(end.kind == CAVALCADE_EVENT_FINISHED && end.instance == s.all[0] && end.layer == 3);
    EXPECT(end.clip.index == wave.clip.index && std::strcmp(wave.name, "Wave") == 0);
    EXPECT(std::fabs(end.time - 0.2) < 1e-9 && end.weight == 0.75 && end.visible_weight == 0.375);
}

void a_step_of_years_has_too_many_events() {
    const Scene s;
    CavalcadeEvent event{};
    size_t count = 0;
    TRY(cavalcade_crowd_advance(s.crowd, 1e9));
    REFUSED(cavalcade_crowd_events(s.crowd, &event, 1, &count), LIMIT_EXCEEDED, "4194304 events");
}

void goals_and_overrides_come_and_go() {
    const Scene s;
    CavalcadeCrowd *snapshot = nullptr;
    CavalcadeLimb *arm = nullptr;
    CavalcadeLegs *legs = nullptr;
    TRY(cavalcade_crowd_new(&snapshot));
    TRY(cavalcade_limb_new(s.body, s.bone("Hand.L"), &arm));
    TRY(cavalcade_legs_new(s.body, 0, &legs));
    TRY(cavalcade_crowd_stop(s.crowd, s.people, 2, 0, 0));
    TRY(cavalcade_crowd_clone_from(snapshot, s.crowd));
    const uint64_t before = s.checksum();
    const CavalcadeVec3 hand = s.at("Hand.L");
    const CavalcadeVec3 foot = s.at("Foot.L");

    const CavalcadeReach reach = cavalcade_reach_to({0.3F, 1.4F, 0.3F});
    TRY(cavalcade_crowd_reach(s.crowd, s.people, 1, arm, &reach, nullptr));
    EXPECT(near(s.at("Hand.L").y, 1.4F));
    TRY(cavalcade_crowd_let_go(s.crowd, s.people, 1, arm));
    EXPECT(near(s.at("Hand.L").y, hand.y));

    float floor = 0.2F;
    TRY(cavalcade_crowd_set_legs(s.crowd, s.people, 1, legs));
    TRY(cavalcade_crowd_plant_feet(s.crowd, find_floor, &floor));
    EXPECT(std::fabs(s.at("Foot.L").y - foot.y - floor) < 1e-3F);
    TRY(cavalcade_crowd_remove_legs(s.crowd, s.people, 1));
    EXPECT(near(s.at("Foot.L").y, foot.y));

    CavalcadeOverride change = cavalcade_override_identity();
    change.translation.y = 2;
    const CavalcadeBone hips = s.bone("Hips");
    TRY(cavalcade_crowd_set_override(s.crowd, s.people, 1, hips, CAVALCADE_OVERRIDE_POSE, &change));
    EXPECT(near(s.at("Hips").y, 2));
    TRY(cavalcade_crowd_remove_override(s.crowd, s.people, 1, hips));
    EXPECT(near(s.at("Foot.L").y, foot.y));

    CavalcadeInstance host = 0;
    TRY(cavalcade_crowd_mount(s.crowd, s.people, 1, &s.all[1], hips, nullptr,
                              CAVALCADE_MOUNT_IN_PLACE));
    TRY(cavalcade_crowd_host(s.crowd, s.people, 1, &host));
    EXPECT(host == s.all[1] && near(s.at("Hand.L").x, hand.x));
    TRY(cavalcade_crowd_reach(s.crowd, s.people, 1, arm, &reach, &hips));
    TRY(cavalcade_crowd_dismount_upright(s.crowd, s.people, 1, CAVALCADE_AXIS_Y));
    REFUSED(cavalcade_crowd_reach(s.crowd, s.people, 1, arm, &reach, &hips), INVALID_ARGUMENT,
            "pin");

    TRY(cavalcade_crowd_clone_from(s.crowd, snapshot));
    TRY(cavalcade_crowd_clone_from(s.crowd, s.crowd));
    EXPECT(s.checksum() == before);
    cavalcade_crowd_free(snapshot);
    cavalcade_limb_free(arm);
    cavalcade_legs_free(legs);
}

void characters_come_from_files_memory_and_edits() {
    EXPECT(cavalcade_abi_version() == CAVALCADE_ABI_VERSION);
    const Scene s;
    const std::vector<uint8_t> file = bytes_of("data/rider.glb");
    CavalcadeArmature *armature = nullptr;
    CavalcadeCharacter *baked = nullptr;
    const char *text = nullptr;
    TRY(cavalcade_armature_load_bytes("twin", file.data(), file.size(), 0, &armature));
    TRY(cavalcade_armature_warnings(armature, &text));
    EXPECT(*text == '\0');
    TRY(cavalcade_armature_retarget(armature, armature, "take"));
    TRY(cavalcade_armature_make_loop(armature, "take|Run"));
    CavalcadeLoopOptions turning = {"Hips", CAVALCADE_LOOP_TURN, 0, 0.1};
    CavalcadeLoopReport report{};
    TRY(cavalcade_armature_make_loop_with(armature, "Walk", &turning, &report));
    EXPECT(near(static_cast<float>(report.turn), 0.1F) && report.kept[1] == 1 && report.rise == 0);
    turning.flags = CAVALCADE_LOOP_CLIMBING | CAVALCADE_LOOP_LEVEL;
    REFUSED(cavalcade_armature_make_loop_with(armature, "Walk", &turning, &report),
            INVALID_ARGUMENT, "climbing and level");

    CavalcadeArmature *arm = nullptr;
    CavalcadeWarning warning{};
    size_t warnings = 0;
    TRY(cavalcade_armature_load(ROOT "/tests/import/samples/arm.fbx", CAVALCADE_LOAD_MESHES, &arm));
    TRY(cavalcade_armature_warning_count(arm, &warnings));
    TRY(cavalcade_armature_warning(arm, 0, &warning));
    EXPECT(warnings == 1 && warning.kind == CAVALCADE_WARNING_MISSING_TEXTURE);
    EXPECT(std::strstr(warning.message, "weave.png") != nullptr);
    REFUSED(cavalcade_armature_warning(arm, 1, &warning), INVALID_ARGUMENT, "1 warnings");
    cavalcade_armature_free(arm);
    TRY(cavalcade_armature_make_additive(armature, "take|Wave", "Idle", 0));
    TRY(cavalcade_armature_add_marker(armature, "Wave", "cheer", 0.1));
    TRY(cavalcade_armature_bake(armature, nullptr, 0, &baked));
    cavalcade_armature_free(armature);

    CavalcadeBytes bytes{};
    CavalcadeCharacter *loaded = nullptr;
    CavalcadeCharacterInfo info{};
    CavalcadeClip additive{};
    uint64_t fingerprint = 0;
    TRY(cavalcade_character_to_bytes(baked, &bytes));
    TRY(cavalcade_character_from_bytes(bytes.data, bytes.size, &loaded));
    TRY(cavalcade_character_info(baked, &info));
    TRY(cavalcade_character_clip(baked, "take|Wave", &additive));
    TRY(cavalcade_crowd_stop(s.crowd, s.people, 1, 0, 0));
    TRY(cavalcade_crowd_set_character(s.crowd, s.people, 1, loaded));
    TRY(cavalcade_crowd_character_fingerprint(s.crowd, s.all[0], &fingerprint));
    EXPECT(fingerprint == info.fingerprint && std::strcmp(info.name, "twin") == 0);
    const CavalcadePlay play = cavalcade_play_clip(additive, 0);
    TRY(cavalcade_crowd_set_layer(s.crowd, s.people, 1, 1, nullptr, nullptr,
                                  CAVALCADE_LAYER_ADDITIVE));
    TRY(cavalcade_crowd_play(s.crowd, s.people, 1, 1, &play, 0));
    TRY(cavalcade_crowd_remove_layer(s.crowd, s.people, 2, 1));
    REFUSED(cavalcade_crowd_play(s.crowd, s.people, 1, 1, &play, 0), INVALID_ARGUMENT,
            "no layer 1");

    CavalcadeBoneInfo bone{};
    CavalcadeMarker step{};
    TRY(cavalcade_character_bone_info(s.body, s.bone("Head").index, &bone));
    EXPECT(std::strcmp(bone.name, "Head") == 0 && bone.parent == int32_t(s.bone("Neck").index));
    TRY(cavalcade_character_marker(baked, "cheer", &step));
    TRY(cavalcade_character_marker_name(baked, step, &text));
    EXPECT(std::strcmp(text, "cheer") == 0);

    cavalcade_bytes_free(bytes);
    cavalcade_character_free(baked);
    cavalcade_character_free(loaded);
}

void a_save_loads_by_name_after_its_character_is_edited() {
    Scene s;
    CavalcadeBytes saved{};
    CavalcadeCharacter *edited = nullptr;
    TRY(cavalcade_crowd_to_bytes(s.crowd, &saved));
    TRY(cavalcade_armature_add_marker(s.armature, "Walk", "cheer", 0.25));
    TRY(cavalcade_armature_bake(s.armature, nullptr, 0, &edited));

    const CavalcadeCharacter *characters[] = {s.horse, edited};
    CavalcadeCrowd *loaded = nullptr;
    REFUSED(cavalcade_crowd_from_bytes(saved.data, saved.size, characters, 2, &loaded),
            WRONG_CHARACTER, "cavalcade_crowd_from_bytes_by_name");
    REFUSED(cavalcade_crowd_from_bytes_by_name(saved.data, saved.size, characters, 1, &loaded),
            WRONG_CHARACTER, "");
    EXPECT(loaded == nullptr);
    TRY(cavalcade_crowd_from_bytes_by_name(saved.data, saved.size, characters, 2, &loaded));

    CavalcadeCharacterInfo info{};
    uint64_t fingerprint = 0;
    TRY(cavalcade_character_info(edited, &info));
    TRY(cavalcade_crowd_character_fingerprint(loaded, s.all[0], &fingerprint));
    EXPECT(fingerprint == info.fingerprint);

    cavalcade_crowd_free(loaded);
    cavalcade_character_free(edited);
    cavalcade_bytes_free(saved);
}

void walkers_sidestep_and_say_when_they_are_teleported() {
    const Scene s;
    const CavalcadeVec3 aside = {0.5F, 0, 0};
    const float shuffle = 0.6F;
    CavalcadeAffine moved{};
    TRY(cavalcade_crowd_set_stride(s.crowd, s.people, 1, &shuffle));
    TRY(cavalcade_crowd_set_velocity(s.crowd, s.people, 1, &aside, 0));
    TRY(cavalcade_crowd_advance(s.crowd, 2));
    TRY(cavalcade_crowd_root_motion(s.crowd, s.people, 1, &moved));
    EXPECT(near(moved.translation.x, 1) && near(moved.translation.z, 0));

    bool teleported = true;
    const CavalcadeVec3 afar = {90, 0, 0};
    TRY(cavalcade_crowd_walk_to_with_velocities(s.crowd, s.people, 1, &aside, &aside, nullptr, 1));
    TRY(cavalcade_crowd_teleported(s.crowd, s.people, 1, &teleported));
    EXPECT(!teleported);
    TRY(cavalcade_crowd_walk_to(s.crowd, s.people, 1, &afar, nullptr, 1));
    TRY(cavalcade_crowd_teleported(s.crowd, s.people, 1, &teleported));
    EXPECT(teleported);

    const std::array<double, 3> origin = {5e5, 0, 5.6e6};
    std::array<double, 3> kept{};
    CavalcadeCrowd *abroad = nullptr;
    TRY(cavalcade_crowd_new_with_origin(origin.data(), &abroad));
    TRY(cavalcade_crowd_origin(abroad, kept.data()));
    EXPECT(kept == origin);
    cavalcade_crowd_free(abroad);
}

void a_machine_takes_triggers_and_reports_its_states() {
    Scene s;
    const CavalcadePlay wave = cavalcade_play_clip(s.clip("Wave"), 0);
    const CavalcadeState states[] = {{"at ease", nullptr}, {"wave", &wave}};
    const char *choices[] = {"wave"};
    CavalcadeTransition transitions[] = {
        cavalcade_transition("at ease", nullptr, CAVALCADE_WHEN_TRIGGER, "greet"),
        cavalcade_transition("wave", "at eas", CAVALCADE_WHEN_END, nullptr)};
    transitions[0].choices = choices;
    transitions[0].choice_count = 1;
    CavalcadeStateMachine *machine = nullptr;
    REFUSED(cavalcade_state_machine_new(s.body, states, 2, transitions, 2, &machine), UNKNOWN_NAME,
            "at ease");
    transitions[1].to = "at ease";
    refuses_nulls(cavalcade_state_machine_new, s.body, states, 2, transitions, 2, &machine);
    TRY(cavalcade_state_machine_new(s.body, states, 2, transitions, 2, &machine));

    const float one = 1;
    std::array<int32_t, 3> now{};
    TRY(cavalcade_crowd_set_layer(s.crowd, s.people, 2, 1, nullptr, nullptr,
                                  CAVALCADE_LAYER_MODEL_SPACE));
    refuses_nulls(cavalcade_crowd_play_machine, s.crowd, s.people, 2, 1, machine, 0);
    TRY(cavalcade_crowd_play_machine(s.crowd, s.people, 2, 1, machine, 0));
    cavalcade_state_machine_free(machine);
    refuses_nulls(cavalcade_crowd_trigger, s.crowd, s.people, 1, 1, "greet");
    refuses_nulls(cavalcade_crowd_set_parameter, s.crowd, s.people, 1, 1, "greet", &one);
    refuses_nulls(cavalcade_crowd_state, s.crowd, s.people, 3, 1, now.data());
    TRY(cavalcade_crowd_trigger(s.crowd, s.people, 1, 1, "greet"));
    TRY(cavalcade_crowd_advance(s.crowd, 0));
    TRY(cavalcade_crowd_state(s.crowd, s.people, 3, 1, now.data()));
    EXPECT(now[0] == 1 && now[1] == 0 && now[2] == -1);

    std::array<CavalcadeEvent, 4> events{};
    size_t count = 0;
    TRY(cavalcade_crowd_events(s.crowd, events.data(), events.size(), &count));
    EXPECT(count == 4 && events[2].kind == CAVALCADE_EVENT_ENTERED && events[2].state == 1);
}

void a_hand_grips_and_a_body_tilts() {
    Scene s;
    CavalcadeLimb *arm = nullptr;
    TRY(cavalcade_limb_new(s.body, s.bone("Hand.L"), &arm));
    CavalcadeReach reach = cavalcade_reach_to({0, 0, 0});
    reach.fade = 0.5;
    const CavalcadeBone hips = s.bone("Hips");
    refuses_nulls(cavalcade_crowd_grip, s.crowd, s.people, 1, arm, &reach, s.people, hips);
    refuses_nulls(cavalcade_crowd_let_go_over, s.crowd, s.people, 1, arm, 1);
    TRY(cavalcade_crowd_grip(s.crowd, s.people, 1, arm, &reach, s.people, hips));
    TRY(cavalcade_crowd_advance(s.crowd, 0.5));
    TRY(cavalcade_crowd_let_go_over(s.crowd, s.people, 1, arm, 1));
    EXPECT(near(s.at("Hand.L").x, s.at("Hips").x) && near(s.at("Hand.L").y, s.at("Hips").y));
    cavalcade_limb_free(arm);

    const CavalcadeVec3 normal = {1, 0, 0};
    const float height = s.at("Head").y;
    refuses_nulls(cavalcade_crowd_tilt_to, s.crowd, s.people, 1, &normal, 0);
    TRY(cavalcade_crowd_tilt_to(s.crowd, s.people, 1, &normal, 0));
    EXPECT(near(s.at("Head").x, height));
}

void rays_hit_corrected_capsules() {
    const Scene s;
    const CavalcadeCapsule ball = {{0, 0, 0}, {0, 0, 0}, 2};
    CavalcadeCharacter *giant = nullptr;
    CavalcadeInstance target = 0;
    const CavalcadeAffine place = cavalcade_affine_from_translation(50, 0, 0);
    refuses_nulls(cavalcade_armature_set_capsules, s.armature, "Head", &ball, 1);
    TRY(cavalcade_armature_set_capsules(s.armature, "Head", &ball, 1));
    TRY(cavalcade_armature_bake(s.armature, nullptr, 0, &giant));
    TRY(cavalcade_crowd_spawn(s.crowd, giant, &place, 1, &target));

    size_t count = 0;
    refuses_nulls(cavalcade_character_capsule_count, giant, &count);
    TRY(cavalcade_character_capsule_count(giant, &count));
    std::vector<CavalcadeCapsule> own(count);
    std::vector<CavalcadeCapsule> posed(count);
    std::vector<CavalcadeBone> bones(count);
    refuses_nulls(cavalcade_character_capsules, giant, own.data(), bones.data(), count);
    refuses_nulls(cavalcade_crowd_capsules, s.crowd, &target, 1, count, posed.data());
    TRY(cavalcade_character_capsules(giant, own.data(), bones.data(), count));
    TRY(cavalcade_crowd_capsules(s.crowd, &target, 1, count, posed.data()));
    EXPECT(near(posed[0].radius, own[0].radius) && posed[0].start.x > 49);
    cavalcade_character_free(giant);

    std::array<CavalcadeRay, 2> rays{};
    std::array<CavalcadeHit, 2> hits{};
    rays.fill(cavalcade_ray({50, 1.58F, 10}, {0, 0, -1}));
    rays[1].ignored = target;
    refuses_nulls(cavalcade_crowd_raycast, s.crowd, rays.data(), 2, 0, hits.data());
    TRY(cavalcade_crowd_raycast(s.crowd, rays.data(), 2, 0, hits.data()));
    EXPECT(hits[0].instance == target && hits[0].bone.index == s.bone("Head").index);
    EXPECT(near(hits[0].distance, 8) && hits[1].instance == 0);
    rays[1].origin.x = NAN;
    REFUSED(cavalcade_crowd_raycast(s.crowd, rays.data(), 2, 0, hits.data()), INVALID_ARGUMENT,
            "entry 1: the ray's origin");
}

CavalcadeCharacter *loud_child() {
    CavalcadeArmature *adult = nullptr;
    CavalcadeArmature *child = nullptr;
    TRY(cavalcade_armature_load(ROOT "/data/pedestrian.glb", CAVALCADE_LOAD_MESHES, &adult));
    refuses_nulls(cavalcade_armature_clone, adult, &child);
    TRY(cavalcade_armature_clone(adult, &child));
    cavalcade_armature_free(adult);

    const CavalcadeBoneShape tail = {"Tail", 1, 2};
    CavalcadeBodyShape shape = cavalcade_body_shape();
    shape.bones = &tail;
    shape.bone_count = 1;
    REFUSED(cavalcade_armature_reshape(child, &shape), UNKNOWN_NAME, "Tail");
    EXPECT(cavalcade_body_shape_random(1).legs != cavalcade_body_shape_random(2).legs);
    shape = cavalcade_body_shape_child();
    refuses_nulls(cavalcade_armature_reshape, child, &shape);
    TRY(cavalcade_armature_reshape(child, &shape));

    const double times[] = {0, 1};
    const float values[] = {4, 8};
    refuses_nulls(cavalcade_armature_add_float_channel, child, "Loudness", 2);
    TRY(cavalcade_armature_add_float_channel(child, "Loudness", 2));
    refuses_nulls(cavalcade_armature_set_float_curve, child, "Talk", "Loudness", times, values, 2);
    TRY(cavalcade_armature_set_float_curve(child, "Talk", "Loudness", times, values, 2));
    CavalcadeCharacter *baked = nullptr;
    TRY(cavalcade_armature_bake(child, nullptr, 0, &baked));
    cavalcade_armature_free(child);
    return baked;
}

void a_child_smiles_and_has_a_curve_of_its_own() {
    const Scene s;
    CavalcadeCharacter *child = loud_child();
    CavalcadeInstance it = 0;
    CavalcadeBone head{};
    CavalcadeAffine place{};
    TRY(cavalcade_crowd_spawn(s.crowd, child, s.places.data(), 1, &it));
    TRY(cavalcade_character_bone(child, "Head", &head));
    TRY(cavalcade_crowd_bone(s.crowd, &it, 1, head, &place));
    EXPECT(place.translation.y > 1.0F && place.translation.y < 1.2F);

    CavalcadeFloat smile{};
    CavalcadeFloatInfo loudness{};
    CavalcadeMorphTarget target{};
    refuses_nulls(cavalcade_character_float, child, "Smile", &smile);
    refuses_nulls(cavalcade_character_float_info, child, 3, &loudness);
    refuses_nulls(cavalcade_character_mesh_morph_target, child, 0, 2, &target);
    TRY(cavalcade_character_float(child, "Smile", &smile));
    TRY(cavalcade_character_float_info(child, 3, &loudness));
    TRY(cavalcade_character_mesh_morph_target(child, 0, 2, &target));
    EXPECT(loudness.default_value == 2 && !loudness.is_morph);
    EXPECT(std::string_view(target.name) == "Smile" && target.vertex_count > 0);

    CavalcadeMask *mask = nullptr;
    CavalcadeClip talk{};
    TRY(cavalcade_mask_new(child, nullptr, nullptr, 0, &mask));
    refuses_nulls(cavalcade_mask_set_float, mask, loudness.channel, 0.5);
    TRY(cavalcade_mask_set_float(mask, loudness.channel, 0.5));
    TRY(cavalcade_character_clip(child, "Talk", &talk));
    const CavalcadePlay play = cavalcade_play_clip(talk, 0);
    TRY(cavalcade_crowd_set_layer(s.crowd, &it, 1, 1, nullptr, mask, 0));
    TRY(cavalcade_crowd_play(s.crowd, &it, 1, 1, &play, 0));
    TRY(cavalcade_crowd_advance(s.crowd, 0.5));
    float value = 0.75F;
    refuses_nulls(cavalcade_crowd_set_floats, s.crowd, &it, 1, &smile, 1, &value);
    refuses_nulls(cavalcade_crowd_floats, s.crowd, &it, 1, &smile, 1, &value);
    TRY(cavalcade_crowd_set_floats(s.crowd, &it, 1, &smile, 1, &value));
    TRY(cavalcade_crowd_floats(s.crowd, &it, 1, &loudness.channel, 1, &value));
    EXPECT(near(value, 4));

    CavalcadeFrame *frame = s.plan(cavalcade_view_all());
    std::array<float, 3> weights{};
    refuses_nulls(cavalcade_frame_write_morph_weights, frame, weights.data(), 3);
    REFUSED(cavalcade_frame_write_morph_weights(frame, weights.data(), 2), BUFFER_TOO_SHORT, "3");
    TRY(cavalcade_frame_write_morph_weights(frame, weights.data(), 3));
    EXPECT(weights.at(target.weight_index) == 0.75F);
    cavalcade_frame_free(frame);
    refuses_nulls(cavalcade_crowd_clear_float, s.crowd, &it, 1, smile);
    TRY(cavalcade_crowd_clear_float(s.crowd, &it, 1, smile));
    TRY(cavalcade_crowd_floats(s.crowd, &it, 1, &smile, 1, &value));
    EXPECT(value != 0.75F);
    cavalcade_mask_free(mask);
    cavalcade_character_free(child);
}

void a_ragdoll_takes_back_the_pose_that_was_read() {
    const Scene s;
    CavalcadeCharacterInfo info{};
    TRY(cavalcade_character_info(s.body, &info));
    const size_t bones = info.bone_count;
    TRY(cavalcade_crowd_advance(s.crowd, 0.3));
    const CavalcadeVec3 striding = s.at("Foot.L");
    std::vector<CavalcadeBoneState> states(2 * bones);
    std::vector<CavalcadeTransform> before(2 * bones);
    TRY(cavalcade_crowd_bone_states(s.crowd, s.people, 2, bones, states.data()));
    TRY(cavalcade_crowd_local_pose(s.crowd, s.people, 2, bones, before.data()));
    const size_t foot = s.bone("Foot.L").index;
    EXPECT(near(states[bones + foot].transform.translation.x, striding.x + 5));
    EXPECT(std::fabs(states[foot].velocity.z) > 0.1F);

    std::vector<CavalcadeAffine> pose;
    pose.reserve(states.size());
    for (const CavalcadeBoneState &state : states) {
        pose.push_back(state.transform);
    }
    TRY(cavalcade_crowd_advance(s.crowd, 0.3));
    const uint64_t checksum = s.checksum();
    double weights[] = {1, 2};
    REFUSED(cavalcade_crowd_set_ragdoll(s.crowd, s.people, 2, pose.data(), bones, weights),
            INVALID_ARGUMENT, "entry 1");
    REFUSED(cavalcade_crowd_local_pose(s.crowd, s.people, 3, bones, before.data()),
            INVALID_ARGUMENT, "entry 2");
    EXPECT(s.checksum() == checksum && !near(s.at("Foot.L").z, striding.z));
    weights[1] = 1;
    TRY(cavalcade_crowd_set_ragdoll(s.crowd, s.people, 2, pose.data(), bones, weights));
    std::vector<CavalcadeTransform> after(2 * bones);
    TRY(cavalcade_crowd_local_pose(s.crowd, s.people, 2, bones, after.data()));
    EXPECT(near(s.at("Foot.L").z, striding.z));
    EXPECT(near(after[bones + foot].rotation[0], before[bones + foot].rotation[0]));
}

void a_retargeting_and_its_clips_are_corrected() {
    CavalcadeArmature *armature = nullptr;
    TRY(cavalcade_armature_load(ROOT "/data/rider.glb", CAVALCADE_LOAD_MESHES, &armature));
    const char *walk[] = {"Walk"};
    const char *feet[] = {"Foot.L", "Foot.R"};
    TRY(cavalcade_armature_retain_clips(armature, walk, 1));
    TRY(cavalcade_armature_set_up_axis(armature, CAVALCADE_AXIS_Y));
    TRY(cavalcade_armature_set_hips(armature, "Hips"));
    TRY(cavalcade_armature_set_feet(armature, feet, 2));
    REFUSED(cavalcade_armature_retain_meshes(armature, walk, 1), UNKNOWN_NAME, "Walk");
    REFUSED(cavalcade_armature_prune(armature, walk, 1), UNKNOWN_NAME, "Walk");

    const CavalcadeBonePair pair = {"Head", "Skull"};
    const char *skip[] = {"Hand.L"};
    CavalcadeRetargetOptions options = {"take", &pair, 1, skip, 1, nullptr, 0};
    REFUSED(cavalcade_armature_retarget_with(armature, armature, &options), UNKNOWN_NAME, "Skull");
    options.pair_count = 0;
    TRY(cavalcade_armature_retarget_with(armature, armature, &options));
    TRY(cavalcade_armature_mirror(armature, "take|Walk", "Other"));
    TRY(cavalcade_armature_cut(armature, "Other", 0, 0.5));
    TRY(cavalcade_armature_close_loop(armature, "Other", 0.2));
    TRY(cavalcade_armature_set_velocity(armature, "Other", CavalcadeVec3{0, 0, 1}));
    TRY(cavalcade_armature_retain_meshes(armature, nullptr, 0));

    CavalcadeCharacter *baked = nullptr;
    CavalcadeCharacterInfo info{};
    CavalcadeClip clip{};
    CavalcadeClipInfo other{};
    TRY(cavalcade_armature_bake(armature, nullptr, 0, &baked));
    TRY(cavalcade_character_info(baked, &info));
    TRY(cavalcade_character_clip(baked, "Other", &clip));
    TRY(cavalcade_character_clip_info(baked, clip.index, &other));
    EXPECT(info.clip_count == 3 && info.mesh_count == 0 && other.duration == 0.5);
    cavalcade_character_free(baked);
    cavalcade_armature_free(armature);
}

} // namespace

int main() {
    a_null_pointer_is_refused_and_nothing_is_written();
    a_bad_last_entry_changes_nothing();
    a_crowd_cannot_change_under_a_frame_or_a_callback();
    views_and_layouts_agree();
    a_camera_gives_batches_and_compact_palettes();
    playback_moves_and_fires_as_it_is_told();
    walkers_sidestep_and_say_when_they_are_teleported();
    a_machine_takes_triggers_and_reports_its_states();
    a_hand_grips_and_a_body_tilts();
    rays_hit_corrected_capsules();
    a_child_smiles_and_has_a_curve_of_its_own();
    a_step_of_years_has_too_many_events();
    goals_and_overrides_come_and_go();
    characters_come_from_files_memory_and_edits();
    a_save_loads_by_name_after_its_character_is_edited();
    a_ragdoll_takes_back_the_pose_that_was_read();
    a_retargeting_and_its_clips_are_corrected();
    REFUSED(cavalcade_set_thread_count(0), INVALID_ARGUMENT, "from 1");
    std::puts("all calls are as they should be");
}
