// C's side of benches/hosts.rs, which says what it does.

#include <cavalcade.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define TRY(call) ((call) == CAVALCADE_RESULT_OK ? (void)0 : fail(cavalcade_error_message()))

static void fail(const char *cause) {
    (void)fprintf(stderr, "street: %s\n", cause);
    exit(EXIT_FAILURE);
}

typedef struct {
    CavalcadeCrowd *crowd;
    CavalcadeBone head;
    size_t count;
    size_t glancer_count;
    size_t matrix_count;
    CavalcadeInstance *people;
    CavalcadeInstance *glancers;
    CavalcadeAffine *places;
    double *paces;
    CavalcadeOverride *glances;
    CavalcadeEvent *events;
    float *palettes;
} Street;

static void *allocate(size_t count, size_t size) {
    void *memory = calloc(count, size);
    if (memory == NULL) {
        fail("out of memory");
    }
    return memory;
}

static CavalcadeCrowd *load_crowd(const char *path, const CavalcadeCharacter *body) {
    enum { MAX_BYTES = 1 << 26 };
    FILE *file = fopen(path, "rb");
    if (file == NULL) {
        fail(path);
    }
    uint8_t *bytes = allocate(MAX_BYTES, 1);
    CavalcadeCrowd *crowd = NULL;
    TRY(cavalcade_crowd_from_bytes(bytes, fread(bytes, 1, MAX_BYTES, file), &body, 1, &crowd));
    free(bytes);
    (void)fclose(file);
    return crowd;
}

static Street load(const char *body_path, const char *crowd_path, const char *head) {
    Street street;
    CavalcadeCharacter *body = NULL;
    CavalcadeCharacterInfo info;
    TRY(cavalcade_character_load(body_path, &body));
    TRY(cavalcade_character_info(body, &info));
    TRY(cavalcade_character_bone(body, head, &street.head));
    street.crowd = load_crowd(crowd_path, body);
    cavalcade_character_free(body);

    TRY(cavalcade_crowd_len(street.crowd, &street.count));
    street.glancer_count = (street.count + 2) / 3;
    street.matrix_count = street.count * info.palette_len;
    street.people = allocate(street.count, sizeof *street.people);
    street.glancers = allocate(street.glancer_count, sizeof *street.glancers);
    street.places = allocate(street.count, sizeof *street.places);
    street.paces = allocate(street.count, sizeof *street.paces);
    street.glances = allocate(street.glancer_count, sizeof *street.glances);
    street.events = allocate(street.count, sizeof *street.events);
    street.palettes = allocate(street.matrix_count, 12 * sizeof(float));
    TRY(cavalcade_crowd_instances(street.crowd, street.people, street.count, &street.count));
    for (size_t at = 0; at < street.glancer_count; at++) {
        street.glancers[at] = street.people[3 * at];
    }
    return street;
}

// It returns how many events there were.
static size_t run_frame(const Street *street, size_t tick) {
    CavalcadeAffine place = cavalcade_affine_from_translation(0.0F, 0.0F, (float)tick / 64.0F);
    for (size_t at = 0; at < street->count; at++) {
        street->places[at] = place;
        street->places[at].translation.x = (float)at;
        street->paces[at] = 0.3 + (double)((at * 37 + tick) % 400) / 100.0;
    }
    CavalcadeOverride glance = cavalcade_override_identity();
    glance.rotation[1] = (float)(tick % 64) / 256.0F;
    for (size_t at = 0; at < street->glancer_count; at++) {
        street->glances[at] = glance;
    }

    CavalcadeCrowd *crowd = street->crowd;
    size_t events = 0;
    TRY(cavalcade_crowd_set_placement(crowd, street->people, street->count, street->places));
    TRY(cavalcade_crowd_set_pace(crowd, street->people, street->count, street->paces, 0.2));
    TRY(cavalcade_crowd_set_override(crowd, street->glancers, street->glancer_count, street->head,
                                     CAVALCADE_OVERRIDE_OFFSET, street->glances));
    TRY(cavalcade_crowd_advance(crowd, 1.0 / 60.0));
    TRY(cavalcade_crowd_events(crowd, street->events, street->count, &events));

    const CavalcadeView view = cavalcade_view_all();
    CavalcadeFrame *frame = NULL;
    TRY(cavalcade_crowd_plan(crowd, &view, &frame));
    TRY(cavalcade_frame_write_palettes(frame, CAVALCADE_MATRIX_ROWS_3X4, street->palettes,
                                       street->matrix_count));
    cavalcade_frame_free(frame);
    return events;
}

static double now(void) {
    struct timespec time;
    (void)timespec_get(&time, TIME_UTC);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

int main(int count, char **arguments) {
    if (count != 4) {
        fail("usage: street BAKED CROWD HEAD");
    }
    static Street street;
    street = load(arguments[1], arguments[2], arguments[3]);
    size_t tick = 0;
    size_t events = 0;
    char line[32];
    while (fgets(line, sizeof line, stdin) != NULL) {
        const double start = now();
        for (long left = strtol(line, NULL, 10); left > 0; left--) {
            events += run_frame(&street, ++tick);
        }
        const double seconds = now() - start;

        uint64_t checksum = 0;
        TRY(cavalcade_crowd_checksum(street.crowd, &checksum));
        const float last_height = street.palettes[12 * street.matrix_count - 5];
        printf("%.9f %.9f %" PRIu64 " %zu\n", seconds, last_height, checksum, events);
        (void)fflush(stdout);
    }
    return EXIT_SUCCESS;
}
