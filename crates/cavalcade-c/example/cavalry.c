// Knights gallop up a hill and look at a banner. The program checks its own results.

#include <cavalcade.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { KNIGHTS = 12, TICKS = 120, THREADS = 3 };

static const double TICK = 1.0 / 60.0;
static const double PACE = 6.0;
static const float SLOPE = 0.1F;

#define TRY(call) ((call) == CAVALCADE_RESULT_OK ? (void)0 : fail(cavalcade_error_message()))
#define EXPECT(fact) ((fact) ? (void)0 : fail("it is not so that " #fact))

static void fail(const char *cause) {
    (void)fprintf(stderr, "cavalry: %s\n", cause);
    exit(EXIT_FAILURE);
}

typedef struct {
    CavalcadeCharacter *horse;
    CavalcadeCharacter *knight;
    CavalcadeCrowd *crowd;
    CavalcadeInstance steeds[KNIGHTS];
    CavalcadeInstance riders[KNIGHTS];
} Troop;

// Loads a file, prepares some of its clips for a gait, and bakes it.
static CavalcadeCharacter *bake(const char *path, const char *const *gait, size_t gait_len) {
    CavalcadeArmature *armature = NULL;
    CavalcadeCharacter *character = NULL;
    TRY(cavalcade_armature_load(path, CAVALCADE_LOAD_MESHES, &armature));
    TRY(cavalcade_armature_make_gait(armature, gait, gait_len));
    TRY(cavalcade_armature_mark_footsteps(armature, gait[gait_len - 1]));
    TRY(cavalcade_armature_bake(armature, NULL, 0, &character));
    cavalcade_armature_free(armature);
    return character;
}

static CavalcadeClip clip(const CavalcadeCharacter *character, const char *name) {
    CavalcadeClip found;
    TRY(cavalcade_character_clip(character, name, &found));
    return found;
}

static CavalcadeBone bone(const CavalcadeCharacter *character, const char *name) {
    CavalcadeBone found;
    TRY(cavalcade_character_bone(character, name, &found));
    return found;
}

static void spawn_steeds(Troop *troop) {
    const CavalcadeClip clips[] = {clip(troop->horse, "Idle"), clip(troop->horse, "Gallop")};
    CavalcadeGait *gait = NULL;
    CavalcadeLegs *legs = NULL;
    TRY(cavalcade_gait_new(troop->horse, clips, 2, &gait));
    TRY(cavalcade_legs_new(troop->horse, 0, &legs));

    CavalcadeAffine places[KNIGHTS];
    CavalcadePlay plays[KNIGHTS];
    for (int file = 0; file < KNIGHTS; file++) {
        places[file] = cavalcade_affine_from_translation(2.0F * (float)file, 0.0F, 0.0F);
        plays[file] = cavalcade_play_gait(gait, PACE);
        plays[file].start = 0.38 * file; // Out of step with the others.
    }
    TRY(cavalcade_crowd_spawn(troop->crowd, troop->horse, places, KNIGHTS, troop->steeds));
    TRY(cavalcade_crowd_play(troop->crowd, troop->steeds, KNIGHTS, 0, plays, 0.0));
    TRY(cavalcade_crowd_set_legs(troop->crowd, troop->steeds, KNIGHTS, legs));

    // The crowd keeps its own references to these.
    cavalcade_gait_free(gait);
    cavalcade_legs_free(legs);
}

// Mounts the knights, has them wave one arm on a layer, and has them look at the banner.
static void spawn_riders(Troop *troop, CavalcadeVec3 banner) {
    CavalcadeCrowd *crowd = troop->crowd;
    const CavalcadeBone arm = bone(troop->knight, "UpperArm.R");
    const double whole = 1.0;
    CavalcadeMask *mask = NULL;
    CavalcadeGaze *gaze = NULL;
    TRY(cavalcade_mask_new(troop->knight, &arm, &whole, 1, &mask));
    TRY(cavalcade_gaze_new(troop->knight, NULL, &gaze));

    CavalcadeAffine places[KNIGHTS];
    CavalcadePlay sit[KNIGHTS];
    CavalcadePlay wave[KNIGHTS];
    CavalcadeVec3 points[KNIGHTS];
    for (int file = 0; file < KNIGHTS; file++) {
        places[file] = cavalcade_affine_from_translation(0.0F, 0.0F, 0.0F);
        sit[file] = cavalcade_play_clip(clip(troop->knight, "Sit"), CAVALCADE_PLAY_LOOP);
        wave[file] = cavalcade_play_clip(clip(troop->knight, "Wave"), CAVALCADE_PLAY_LOOP);
        points[file] = banner;
    }
    const CavalcadeBone saddle = bone(troop->horse, "Saddle");
    TRY(cavalcade_crowd_spawn(crowd, troop->knight, places, KNIGHTS, troop->riders));
    TRY(cavalcade_crowd_mount(crowd, troop->riders, KNIGHTS, troop->steeds, saddle, NULL, 0));
    TRY(cavalcade_crowd_play(crowd, troop->riders, KNIGHTS, 0, sit, 0.0));
    TRY(cavalcade_crowd_set_layer(crowd, troop->riders, KNIGHTS, 1, NULL, mask, 0));
    TRY(cavalcade_crowd_play(crowd, troop->riders, KNIGHTS, 1, wave, 0.3));
    TRY(cavalcade_crowd_look_at(crowd, troop->riders, KNIGHTS, gaze, points, 0.5));
    cavalcade_mask_free(mask);
    cavalcade_gaze_free(gaze);
}

static void find_hill(void *user, CavalcadeProbe *probes, size_t count) {
    (void)user;
    for (size_t at = 0; at < count; at++) {
        probes[at].height = SLOPE * probes[at].position.z;
        probes[at].normal = (CavalcadeVec3){0.0F, 1.0F, -SLOPE};
    }
}

// Runs these ticks of the simulation, and counts the hoofbeats.
static int gallop(CavalcadeCrowd *crowd, const CavalcadeInstance *steeds, int first, int end) {
    int hoofbeats = 0;
    for (int tick = first; tick < end; tick++) {
        const float along = (float)(PACE * TICK * tick);
        CavalcadeVec3 positions[KNIGHTS];
        for (int file = 0; file < KNIGHTS; file++) {
            positions[file] = (CavalcadeVec3){2.0F * (float)file, SLOPE * along, along};
        }
        TRY(cavalcade_crowd_walk_to(crowd, steeds, KNIGHTS, positions, NULL, TICK));
        TRY(cavalcade_crowd_advance(crowd, TICK));
        TRY(cavalcade_crowd_plant_feet(crowd, find_hill, NULL));

        CavalcadeEvent events[8 * KNIGHTS];
        size_t count = 0;
        TRY(cavalcade_crowd_events(crowd, events, sizeof events / sizeof *events, &count));
        for (size_t at = 0; at < count; at++) {
            hoofbeats += events[at].kind == CAVALCADE_EVENT_MARKER;
        }
    }
    return hoofbeats;
}

static void check_riders(const Troop *troop, CavalcadeVec3 banner) {
    CavalcadeAffine saddles[KNIGHTS];
    CavalcadeAffine riders[KNIGHTS];
    CavalcadeAffine heads[KNIGHTS];
    const CavalcadeCrowd *crowd = troop->crowd;
    TRY(cavalcade_crowd_bone(crowd, troop->steeds, KNIGHTS, bone(troop->horse, "Saddle"), saddles));
    TRY(cavalcade_crowd_bone(crowd, troop->riders, KNIGHTS, bone(troop->knight, "Head"), heads));
    TRY(cavalcade_crowd_placement(crowd, troop->riders, KNIGHTS, riders));
    for (int file = 0; file < KNIGHTS; file++) {
        const CavalcadeVec3 rider = riders[file].translation;
        EXPECT(fabsf(rider.y - saddles[file].translation.y) < 1e-4F);
        EXPECT(rider.z > 11.0F && rider.y > SLOPE * rider.z + 1.0F);

        const CavalcadeVec3 head = heads[file].translation;
        const CavalcadeVec3 facing = heads[file].z_axis;
        const float bearing = atan2f(banner.x - head.x, banner.z - head.z);
        EXPECT(fabsf(atan2f(facing.x, facing.z) - bearing) < 0.02F);
    }
}

typedef struct {
    const CavalcadeJobs *jobs;
    size_t index;
    pthread_t thread;
} Worker;

static void *work(void *worker) {
    TRY(cavalcade_jobs_run(((Worker *)worker)->jobs, ((Worker *)worker)->index));
    return NULL;
}

// Poses a frame on threads of our own, as an engine with a job system would.
static void write_in_jobs(const CavalcadeFrame *frame, float *palettes, size_t capacity) {
    CavalcadeJobs *jobs = NULL;
    size_t count = 0;
    TRY(cavalcade_frame_palette_jobs(frame, CAVALCADE_MATRIX_ROWS_3X4, palettes, capacity, THREADS,
                                     &jobs));
    TRY(cavalcade_jobs_len(jobs, &count));
    Worker workers[THREADS];
    for (size_t at = 0; at < count; at++) {
        workers[at].jobs = jobs;
        workers[at].index = at;
        EXPECT(pthread_create(&workers[at].thread, NULL, work, &workers[at]) == 0);
    }
    for (size_t at = 0; at < count; at++) {
        EXPECT(pthread_join(workers[at].thread, NULL) == 0);
    }
    cavalcade_jobs_free(jobs);
}

// Skins a mesh as a shader would, and returns its lowest vertex's height above the hill.
static float clearance(const CavalcadeCharacter *character, size_t index, const float *palette) {
    CavalcadeMesh mesh;
    TRY(cavalcade_character_mesh(character, index, &mesh));
    CavalcadeInfluences *influences = malloc(mesh.vertex_count * sizeof *influences);
    TRY(cavalcade_character_mesh_influences(character, index, influences, mesh.vertex_count));

    float lowest = INFINITY;
    for (size_t vertex = 0; vertex < mesh.vertex_count; vertex++) {
        const float *rest = &mesh.positions[3 * vertex];
        float posed[3] = {0.0F, 0.0F, 0.0F};
        for (size_t slot = 0; slot < 4; slot++) {
            const float *row = &palette[12 * (size_t)influences[vertex].joints[slot]];
            for (size_t axis = 0; axis < 3; axis++, row += 4) {
                const float moved = row[0] * rest[0] + row[1] * rest[1] + row[2] * rest[2] + row[3];
                posed[axis] += influences[vertex].weights[slot] * moved;
            }
        }
        lowest = fminf(lowest, posed[1] - SLOPE * posed[2]);
    }
    free(influences);
    return lowest;
}

static void check_palettes(const Troop *troop) {
    const CavalcadeView view = cavalcade_view_all();
    CavalcadeFrame *frame = NULL;
    CavalcadeFrameInfo info;
    TRY(cavalcade_crowd_plan(troop->crowd, &view, &frame));
    TRY(cavalcade_frame_info(frame, &info));

    const size_t size = info.output_len * 12 * sizeof(float);
    float *palettes = malloc(size);
    float *from_jobs = malloc(size);
    TRY(cavalcade_frame_write_palettes(frame, CAVALCADE_MATRIX_ROWS_3X4, palettes,
                                       info.output_len));
    write_in_jobs(frame, from_jobs, info.output_len);
    EXPECT(memcmp(palettes, from_jobs, size) == 0);

    CavalcadeCharacterInfo horse;
    CavalcadeRange ranges[KNIGHTS];
    TRY(cavalcade_character_info(troop->horse, &horse));
    TRY(cavalcade_frame_palette_range(frame, troop->steeds, KNIGHTS, ranges));
    float lowest = INFINITY;
    for (int file = 0; file < KNIGHTS; file++) {
        for (size_t mesh = 0; mesh < horse.mesh_count; mesh++) {
            lowest =
                fminf(lowest, clearance(troop->horse, mesh, &palettes[12 * ranges[file].start]));
        }
    }
    printf("%zu matrices; the lowest hoof is %+.3f m from the hill\n", info.output_len, lowest);
    EXPECT(fabsf(lowest) < 0.05F);

    free(palettes);
    free(from_jobs);
    cavalcade_frame_free(frame);
}

// Saves the crowd and loads it again, as another machine would.
static CavalcadeCrowd *join_late(const Troop *troop) {
    const CavalcadeCharacter *characters[] = {troop->horse, troop->knight};
    CavalcadeBytes saved;
    CavalcadeCrowd *joiner = NULL;
    TRY(cavalcade_crowd_to_bytes(troop->crowd, &saved));
    TRY(cavalcade_crowd_from_bytes(saved.data, saved.size, characters, 2, &joiner));
    cavalcade_bytes_free(saved);
    return joiner;
}

static uint64_t checksum(const CavalcadeCrowd *crowd) {
    uint64_t sum = 0;
    TRY(cavalcade_crowd_checksum(crowd, &sum));
    return sum;
}

int main(void) {
    const CavalcadeVec3 banner = {11.0F, 5.0F, 30.0F};
    Troop troop;
    troop.horse = bake(SAMPLES "/horse.glb", (const char *[]){"Idle", "Gallop"}, 2);
    troop.knight = bake(SAMPLES "/rider.glb", (const char *[]){"Idle", "Walk"}, 2);
    TRY(cavalcade_crowd_new(&troop.crowd));
    spawn_steeds(&troop);
    spawn_riders(&troop, banner);

    gallop(troop.crowd, troop.steeds, 0, TICKS / 2);
    CavalcadeCrowd *joiner = join_late(&troop);
    const int hoofbeats = gallop(troop.crowd, troop.steeds, TICKS / 2, TICKS);
    printf("%d knights; %d hoofbeats in the last second\n", KNIGHTS, hoofbeats);
    EXPECT(hoofbeats >= 4 * KNIGHTS);
    EXPECT(gallop(joiner, troop.steeds, TICKS / 2, TICKS) == hoofbeats);
    EXPECT(checksum(joiner) == checksum(troop.crowd));
    check_riders(&troop, banner);
    check_palettes(&troop);

    // A bad argument gives a result code and a message, and changes nothing.
    TRY(cavalcade_crowd_despawn(troop.crowd, &troop.riders[KNIGHTS - 1], 1));
    const uint64_t before = checksum(troop.crowd);
    const CavalcadeResult result = cavalcade_crowd_dismount(troop.crowd, troop.riders, KNIGHTS);
    printf("refused, as it should be: %s\n", cavalcade_error_message());
    EXPECT(result == CAVALCADE_RESULT_STALE_INSTANCE && checksum(troop.crowd) == before);

    cavalcade_crowd_free(joiner);
    cavalcade_crowd_free(troop.crowd);
    cavalcade_character_free(troop.horse);
    cavalcade_character_free(troop.knight);
    puts("all is as it should be");
    return EXIT_SUCCESS;
}
