/* Flips a byte in a file of the store, or cuts the file short. Each answer is then right or an error. */
#include "trial.h"

#include <stdlib.h>
#include <string.h>

enum {
    SHARE_OF_BYTES = 16,
    SHARE_OF_ZEROS = 8 * SHARE_OF_BYTES, /* most are padding */
    TRUNCATIONS = 8
};

static size_t noticed;

/* A damaged catalog can also lose a cube or a job, and is then taken to have none. */
static void expect_clear_error(const cube_error *error, const char *path)
{
    const char *name = strrchr(path, '/') + 1;
    bool is_catalog = strncmp(name, "catalog.", strlen("catalog.")) == 0;
    EXPECT((error->status == CUBE_ERROR_STORE && strstr(error->message, name)) ||
               (is_catalog && (strstr(error->message, "cube") || strstr(error->message, "job"))),
           "the error has status %d: %s", error->status, error->message);
}

/* Returns whether all are right. */
static bool expect_right_or_refused(const trial *trial, const view *expected, const char *path)
{
    bool are_right = true;
    for (view_part part = 0; part < VIEW_CUBES; part++) {
        view_text seen;
        view_take_part(trial->store, part, 0, &seen);
        if (seen.error.status != CUBE_OK)
            expect_clear_error(&seen.error, path);
        else
            EXPECT(strcmp(seen.text, expected->parts[part].text) == 0, "a wrong answer:\n%s", seen.text);
        are_right &= seen.error.status == CUBE_OK;
    }
    return are_right;
}

/* The call must not write what it misread under a new checksum. */
static void try_damage(trial *trial, const char *path, span damaged)
{
    cube_error error;
    trial_rewind(trial);
    write_file(path, damaged.data, damaged.length);
    if (cube_store_open(STORE_PATH, &trial->options, &trial->store, &error) != CUBE_OK) {
        expect_clear_error(&error, path);
        noticed++;
        return;
    }
    bool are_right = expect_right_or_refused(trial, &trial->before, path);
    if (cube_store_check(trial->store, &error) == CUBE_OK) {
        EXPECT(are_right, "the check passes, and a query fails");
    } else {
        expect_clear_error(&error, path);
        noticed++;
    }
    cube_status status = trial_call(trial, &error);
    if (status != CUBE_OK)
        expect_clear_error(&error, path);
    expect_right_or_refused(trial, status == CUBE_OK ? &trial->after : &trial->before, path);
}

static size_t flip_bytes(trial *trial, const image_entry *file)
{
    size_t length = file->bytes.length;
    char *bytes = arena_copy_text(&trial->arena, file->bytes.data, length);
    require(bytes, "out of memory");
    size_t salt = draw(UINT32_MAX);
    size_t tried = 0;
    for (size_t at = 0; at < length; at++) {
        if (!is_chosen(salt + at, bytes[at] ? SHARE_OF_BYTES : SHARE_OF_ZEROS))
            continue;
        unsigned bits = draw(2) ? 0xFF : 1U << draw(8);
        set_circumstances("bits %#x are flipped in byte %zu of %s", bits, at, file->path);
        bytes[at] = (char)(bytes[at] ^ bits);
        try_damage(trial, file->path, (span){bytes, length});
        bytes[at] = file->bytes.data[at];
        tried++;
    }
    return tried;
}

static size_t cut_short(trial *trial, const image_entry *file)
{
    for (size_t i = 0; i < TRUNCATIONS; i++) {
        size_t length = i ? draw(file->bytes.length) : 0;
        set_circumstances("%s is cut to %zu bytes", file->path, length);
        try_damage(trial, file->path, (span){file->bytes.data, length});
    }
    return TRUNCATIONS;
}

/* SQLite rebuilds the -shm file when the first connection opens. */
static void sweep(trial *trial, size_t (*damage)(struct trial *trial, const image_entry *file))
{
    size_t tried = 0;
    noticed = 0;
    for (const image_entry *file = trial->start.entries; file < trial->start.entries + trial->start.count;
         file++)
        if (file->bytes.length && !strstr(file->path, "-shm"))
            tried += damage(trial, file);
    print_message("%zu trials, %zu noticed\n", tried, noticed);
    EXPECT(noticed > 0, "no damage was noticed");
}

static void flipped_bytes(void **state)
{
    sweep(*state, flip_bytes);
}

static void short_files(void **state)
{
    sweep(*state, cut_short);
}

/* Between them these have each kind of file, and read each part of it. */
int main(int argc, char **argv)
{
    static const trial_test tests[] = {
        {"flipped_bytes", flipped_bytes, "merge"},
        {"flipped_bytes", flipped_bytes, "append_by_key"},
        {"flipped_bytes", flipped_bytes, "append_with_lookup"},
        {"flipped_bytes", flipped_bytes, "resume_materialised"},
        {"flipped_bytes", flipped_bytes, "resume_delete"},
        {"flipped_bytes", flipped_bytes, "append_known_batch"},
        {"flipped_bytes", flipped_bytes, "update_by_files"},
        {"short_files", short_files, "merge"},
        {"short_files", short_files, "resume_materialised"},
    };
    return trial_run_tests(argc, argv, tests, COUNT_OF(tests));
}
