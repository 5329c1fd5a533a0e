/* Writing a cube's files afresh, one bounded step at a time. It knows no catalog but for the names of files.
 */
#ifndef JOB_LOAD_H
#define JOB_LOAD_H

#include "build/builder.h"
#include "catalog/catalog.h"
#include "job/input.h"
#include "job/partition.h"

typedef struct segment_task segment_task;
typedef struct load load;

typedef struct load_stage {
    const char *name;
    cube_status (*run)(load *load, workspace *work);
} load_stage;

/* The caller sets the first fields and the arena's budget. It must stay where it is. */
struct load {
    const cube_model *model;
    cube_tables *tables;
    const table_fields *kept; /* for each table; NULL before the first build */
    catalog_writer *writer;
    arena arena;

    const load_stage *stage; /* NULL at the end */
    table_input *inputs;
    table_fields *fields;
    star star;
    partitioning partitioning;
    cache cache;
    segment *lookup_files;
    size_t next_lookup;
    lookups lookups;
    bool has_dimensions;
    dimension_set *cuboids; /* that the model lists */
    size_t cuboid_count;
    uint64_t budget_left;

    /* The piece of the fact that is being written. */
    arena piece_arena;
    segment_task *tasks;
    size_t task_count;
    size_t tasks_done;
    double piece_start; /* as fractions of the load */
    double piece_end;

    catalog_file *files;
    size_t file_count;
    uint64_t rows_read;
    uint64_t rows;
    size_t segment_count;
    uint64_t unmatched[MAX_LOOKUPS + 1];
};

void load_start(load *load);
cube_status load_step(load *load, runtime *runtime, cube_error *error);
double load_fraction(const load *load);
void load_close(load *load);

#endif
