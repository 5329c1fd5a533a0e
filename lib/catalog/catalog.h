/* A store's directory and its SQLite catalog: which cubes exist, which files they consist of, and which jobs
 * ran. Safe for many threads. Failures are CUBE_ERROR_STORE. */
#ifndef CATALOG_CATALOG_H
#define CATALOG_CATALOG_H

#include "base/memory.h"

typedef struct catalog catalog;

/* An immutable file: a segment of the fact, or one lookup table. */
typedef struct catalog_file {
    const char *path;
    const char *table; /* a lookup table's name; NULL for a segment */
    bool has_range;    /* false where the rows have no partition value */
    int64_t start;     /* half-open */
    int64_t end;
    uint64_t rows;
    uint64_t bytes;
} catalog_file;

typedef struct catalog_cube {
    int64_t id;      /* never reused */
    int64_t version; /* rises with each commit that changes this cube */
    const char *name;
    const char *model;   /* JSON */
    const char *schema;  /* JSON: what the last build settled; NULL if there was none */
    catalog_file *files; /* lookups, then segments by start, then those with no range */
    size_t file_count;
    uint64_t checksum; /* of all the above, and checked when they are read */
} catalog_cube;

typedef struct catalog_job {
    int64_t id;
    const char *kind;
    const char *state; /* running, done, failed or discarded */
    uint64_t rows;
    const char *error;   /* or NULL */
    const char *summary; /* JSON, or NULL */
    int64_t started;     /* microseconds since 1970, UTC */
    int64_t finished;    /* or 0 */
} catalog_job;

cube_status catalog_open(const char *directory, bool read_only, catalog **opened, cube_error *error);
void catalog_close(catalog *catalog);

/* True if no process has committed since the catalog_read that gave `stamp`. It is one load from memory. */
bool catalog_is_current(const catalog *catalog, uint64_t stamp);

/* Every cube as of one commit, by name. */
cube_status catalog_read(catalog *catalog, arena *arena, catalog_cube **cubes, size_t *count, uint64_t *stamp,
                         cube_error *error);

/* Checks the structure of the whole catalog file. */
cube_status catalog_check(catalog *catalog, cube_error *error);

/* Follows the rules of cube_store_create_cube. */
cube_status catalog_create_cube(catalog *catalog, const char *name, const char *model, bool exist_ok,
                                cube_error *error);

/* Oldest first. A job whose process died shows as failed. */
cube_status catalog_read_jobs(catalog *catalog, int64_t cube, arena *arena, catalog_job **jobs, size_t *count,
                              cube_error *error);

/* The right to change one cube, held by one job of one process at a time. */
typedef struct catalog_writer catalog_writer;

/* Locks the cube or fails at once, records a running job, and removes what dead jobs left behind. Read
 * the cube's model after this call, since only the lock keeps it from changing. */
cube_status catalog_writer_begin(catalog *catalog, int64_t cube, const char *kind, catalog_writer **writer,
                                 cube_error *error);

int64_t catalog_writer_job(const catalog_writer *writer);

/* A path that was never used, for the job to create. It lives as long as the writer; NULL if memory ran out.
 * Safe for many threads. */
const char *catalog_writer_new_path(catalog_writer *writer);

typedef struct catalog_commit {
    const char *schema;
    const catalog_file *files; /* already synced; they replace all of the cube's files */
    size_t file_count;
    uint64_t rows;
    const char *summary;
} catalog_commit;

/* Swaps the files in and marks the job done, durably and in one transaction. Then unlinks the old files. */
cube_status catalog_writer_commit(catalog_writer *writer, const catalog_commit *commit, cube_error *error);

/* Unlocks the cube. If the job did not commit, its files are removed, and it is recorded as failed with
 * `failure`, or as discarded if that is NULL. */
void catalog_writer_end(catalog_writer *writer, const char *failure);

#endif
