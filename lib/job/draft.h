/* The cube as a job has changed it so far. Nobody else sees it until it is committed. */
#ifndef JOB_DRAFT_H
#define JOB_DRAFT_H

#include "catalog/writer.h"
#include "job/model_change.h"
#include "job/summary.h"
#include "query/held_cube.h"

enum {
    MOST_SEGMENTS = 20000 /* each is a file, and a mapping in every reader */
};

typedef struct draft_segment {
    catalog_file record;
    held_file *file;
    const uint32_t *dead_rows;
    uint32_t *own_dead_rows; /* the same, once the job has added to them */
    uint8_t *dead_flags;     /* made when first needed */
    bool is_new;
    bool is_loaded; /* it is new, and so are its rows */
    bool is_synced;
    bool is_gone; /* it stays mapped until the job ends */
} draft_segment;

typedef struct segment_list {
    draft_segment **items;
    size_t count;
} segment_list;

/* A star with its rules and its lookup tables. */
typedef struct draft_star {
    row_rules rules;
    const lookups *lookups;
} draft_star;

/* The job sets the fields down to the arena's budget. It must stay where it is. */
typedef struct draft {
    const held_cube *before;
    const cube_model *model;
    catalog_writer *writer;
    arena arena;

    bool is_fresh; /* it starts with no schema and no file */
    bool is_changed;
    bool commits_model;
    bool is_redeployed; /* a new model is loaded afresh, but for the tables that are guarded on deployment */
    model_change *change; /* NULL unless the model is new, and the draft is not fresh */
    draft_star old;       /* as the segments were written; unset if it is fresh */
    draft_star now;
    star own_star; /* where the schema changes */
    lookups own_lookups;
    cache cache;
    catalog_file *lookup_records; /* these three by table */
    held_file **lookup_files;
    segment *lookup_tables;
    dimension_set *cuboids; /* that the model lists */
    size_t cuboid_count;

    segment_list segments;
    catalog_file tombstones; /* it has no rows if there are none; they go with the memos */
    bool forgets_memos;
    catalog_memo *memos;
    size_t memo_count;
    job_summary summary;
} draft;

/* Starts from what the cube holds, or afresh if `keeps_data` is false or it was never loaded. */
cube_status draft_start(draft *draft, workspace *work, bool keeps_data);

/* Settles the columns of the tables. In a draft that is not fresh they are the old ones, of which those that
 * had no type may have one now, unless the model changes. It may be called again after a failure. */
cube_status draft_bind(draft *draft, workspace *work, const table_fields *tables);

/* The columns that the cube stored for the table of this one's name. There are none if it had no such table.
 */
cube_status draft_stored_fields(const draft *draft, workspace *work, size_t table, table_fields *fields);

/* Whether the table starts with no rows, as all do in a build. */
static inline bool draft_lacks_table(const draft *draft, size_t table)
{
    return draft->is_fresh || (draft->change && draft->change->renews[table]);
}

/* Puts a new file, which is synced already, in the place of a lookup table. */
cube_status draft_set_lookup(draft *draft, size_t table, const catalog_file *record, cube_error *error);

/* Once every table is set: lets `now` use them. A key that stands twice is a CUBE_ERROR_SOURCE. */
cube_status draft_join_lookups(draft *draft, cube_error *error);

/* Opens a file that the job has written, and adds it to a list. */
cube_status draft_open_segment(draft *draft, const catalog_file *record, segment_list *list,
                               cube_error *error);

/* Fails, in a cube that keeps no rows, and says what needs them. */
cube_status draft_require_rows(const draft *draft, const char *purpose, cube_error *error);

/* Whether small loads are cut at the periods too, and small segments merge only within their range.
 * Thresholds go by the ranges, and without rows only whole segments can be refreshed or can expire. */
static inline bool draft_keeps_ranges(const draft *draft)
{
    return draft->model->merge.threshold_count || draft->model->keep == KEEP_AGGREGATES;
}

static inline uint64_t live_rows(const draft_segment *segment)
{
    return segment->is_gone ? 0 : segment->record.rows - segment->record.dead_count;
}

/* `flags` is NULL if no row is dead. */
cube_status draft_dead_flags(draft *draft, draft_segment *segment, const uint8_t **flags);

/* The rows are live, and distinct. A segment that has none left is gone. */
cube_status draft_kill_rows(draft *draft, draft_segment *segment, const uint32_t *rows, size_t count);
void draft_drop_segment(draft *draft, draft_segment *segment);

/* `value` is NULL if there is none. It sees what this job has set or forgotten. */
cube_status draft_read_memo(draft *draft, const char *name, const char **value, cube_error *error);

/* The texts must last as long as the draft. */
cube_status draft_set_memo(draft *draft, const char *name, const char *value);

/* Makes the new segments durable. Syncs that are made side by side share the disk's flushes. */
cube_status draft_sync_segments(draft *draft, workspace *work);

cube_status draft_commit(draft *draft, workspace *work, const char *steps);

void segment_list_close(segment_list *list);
void draft_close(draft *draft);

#endif
