/* A store's directory and its SQLite catalog: which cubes exist, which files they consist of, and which jobs
 * ran. Safe for many threads. Failures are CUBE_ERROR_STORE. */
#ifndef CATALOG_CATALOG_H
#define CATALOG_CATALOG_H

#include "base/memory.h"

typedef struct catalog catalog;

/* Nobody chose the range of a loose segment, so it may be merged at any time. */
typedef enum looseness {
    NOT_LOOSE,
    LOOSE_LOAD,
    LOOSE_ADJUSTMENTS
} looseness;

/* An immutable file: a segment of the fact, or one lookup table. */
typedef struct catalog_file {
    const char *path;
    const char *table; /* a lookup table's name; NULL for a segment */
    bool has_range;    /* false where the rows have no partition value */
    int64_t start;     /* half-open */
    int64_t end;
    uint64_t rows; /* the dead ones too */
    uint64_t bytes;
    uint64_t dead_count;
    looseness loose;
    int64_t position; /* the catalog's own */
} catalog_file;

typedef struct catalog_cube {
    int64_t id;      /* never reused */
    int64_t version; /* rises with each commit that changes its model or its contents */
    const char *name;
    const char *model;  /* JSON */
    const char *schema; /* JSON: what its loads have settled; NULL if there was none */
    bool is_disabled;
    catalog_file *files; /* lookups, then segments by start, then those with no range */
    size_t file_count;
    uint64_t checksum; /* of all the above, and checked when they are read */
} catalog_cube;

typedef struct catalog_job {
    int64_t id;
    int64_t cube;
    const char *kind;
    const char *state; /* pending, running, done, failed or discarded */
    uint64_t rows;
    const char *error;   /* this and the next three may be NULL */
    const char *summary; /* JSON */
    const char *steps;   /* JSON */
    const char *request; /* JSON, kept for as long as the job can be resumed; empty if it is damaged */
    int64_t started;     /* microseconds since 1970, UTC */
    int64_t finished;    /* or 0 */
    int64_t run;         /* only for a new job: the run whose task at `position` it is, or 0 */
    size_t position;
} catalog_job;

cube_status catalog_open(const char *directory, bool read_only, catalog **opened, cube_error *error);
void catalog_close(catalog *catalog);

/* Absolute. */
const char *catalog_directory(const catalog *catalog);

/* True if no process has committed since the catalog_read that gave `stamp`. It is one load from memory. */
bool catalog_is_current(const catalog *catalog, uint64_t stamp);

/* Every cube as of one commit, by name. */
cube_status catalog_read(catalog *catalog, arena *arena, catalog_cube **cubes, size_t *count, uint64_t *stamp,
                         cube_error *error);

/* The file of a lookup table, or NULL. */
const catalog_file *catalog_find_table(const catalog_cube *cube, const char *table);

/* The live ones. */
uint64_t catalog_count_facts(const catalog_cube *cube);

/* Fills `numbers`, from place `known` on, with the file's dead rows in the order they died. Like opening the
 * file, it fails if a later commit has removed that. */
cube_status catalog_read_dead_rows(catalog *catalog, const catalog_file *file, size_t known,
                                   uint32_t *numbers, cube_error *error);

/* `value` is NULL if the cube has no such memo. */
cube_status catalog_read_memo(catalog *catalog, int64_t cube, const char *name, arena *arena,
                              const char **value, cube_error *error);

/* Checks the structure of the whole catalog file, and the memos. */
cube_status catalog_check(catalog *catalog, cube_error *error);

/* What a name that is taken leads to. The first two are cube_store_create_cube's, without and with exist_ok.
 */
typedef enum creation_rule {
    CREATE_UNLESS_BUILT,
    CREATE_OR_KEEP,
    CREATE_ONLY_NEW
} creation_rule;

cube_status catalog_create_cube(catalog *catalog, const char *name, const char *model, creation_rule rule,
                                cube_error *error);

typedef enum cube_switch {
    SWITCH_TO_DISABLED,
    SWITCH_ON_WITH_SEGMENT,
    SWITCH_ON_IF_BUILT
} cube_switch;

cube_status catalog_switch_cube(catalog *catalog, int64_t cube, cube_switch to, cube_error *error);
cube_status catalog_drop_cube(catalog *catalog, int64_t cube, cube_error *error);

/* Oldest first. A job whose process died shows as failed. */
cube_status catalog_read_jobs(catalog *catalog, int64_t cube, arena *arena, catalog_job **jobs, size_t *count,
                              cube_error *error);
cube_status catalog_read_job(catalog *catalog, int64_t id, arena *arena, catalog_job *job, cube_error *error);

/* Whether a job is running on the cube of this name. */
cube_status catalog_is_cube_busy(catalog *catalog, const char *name, bool *is_busy, cube_error *error);

cube_status catalog_discard_job(catalog *catalog, int64_t id, cube_error *error);

/* Removes the files of cubes that were dropped, the errors of discarded jobs and earlier runs, and what the
 * log holds of earlier states. */
cube_status catalog_vacuum(catalog *catalog, cube_error *error);

/* Removes the files that a cube's dead jobs left, unless a job is running on it. */
cube_status catalog_tidy_cube(catalog *catalog, int64_t cube, cube_error *error);

/* Told how far a backup is, from 0 to 1. A failure ends the backup. */
typedef struct backup_watch {
    cube_status (*report)(void *context, double fraction, cube_error *error);
    void *context;
} backup_watch;

cube_status catalog_backup(catalog *catalog, const char *directory, unsigned threads, backup_watch watch,
                           cube_error *error);

#endif
