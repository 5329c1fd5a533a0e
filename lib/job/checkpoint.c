#include "job/checkpoint.h"

#include "build/digest.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

cube_status checkpoint_start(workspace *work, const draft *draft, uint64_t *identity)
{
    const lookups *lookups = draft->now.lookups;
    const star *star = lookups->star;
    *identity = 0;
    for (size_t role = 1; role < star->model->role_count; role++) {
        const table_fields *table = &star->tables[star->model->roles[role].table];
        frame rows = {.rows = lookups_rows(lookups, role) + 1};
        uint64_t *digests;
        ALLOCATE(rows.columns, work->arena, table->count);
        for (size_t i = 0; i < table->count; i++) {
            const lookup_column *column;
            TRY(lookups_column(lookups, star->roles[role].first_column + i, &column, work->error));
            rows.columns[i] = column->values;
        }
        TRY(digest_frame(&rows, table->fields, table->count, NULL, work->arena, &digests));
        *identity = XXH3_64bits_withSeed(digests, rows.rows * sizeof *digests, *identity);
    }
    return CUBE_OK;
}

/* A label is numbers: the identity, joined with the schema, and then the rows, the bytes and the unmatched
 * rows. */
static cube_status label_start(segment_queue *queue, const segment_task *task, const char **start)
{
    if (!queue->schema)
        TRY(schema_write(queue->draft->now.rules.star, &queue->draft->arena, &queue->schema));
    TRY_MEMORY(*start = arena_format(
                   &queue->arena, "%" PRIu64 " ",
                   (uint64_t)XXH3_64bits_withSeed(queue->schema, strlen(queue->schema), task->identity)));
    return CUBE_OK;
}

cube_status checkpoint_keep(segment_queue *queue, workspace *work, const segment_task *tasks, size_t count)
{
    kept_file *files = NULL;
    size_t file_count = 0;
    for (const segment_task *task = tasks; task < tasks + count; task++) {
        if (!task->identity || task->is_reused || !task->file.rows)
            continue;
        const char *label;
        TRY(label_start(queue, task, &label));
        TRY_MEMORY(label = arena_format(&queue->arena, "%s%" PRIu64 " %" PRIu64, label, task->file.rows,
                                        task->file.bytes));
        for (size_t role = 1; role < queue->draft->model->role_count; role++)
            TRY_MEMORY(label = arena_format(&queue->arena, "%s %" PRIu64, label, task->unmatched[role]));
        APPEND(files, file_count, &queue->arena, (kept_file){task->file.path, false, label});
    }
    if (file_count == 0)
        return CUBE_OK;
    TRY(draft_sync_segments(queue->draft, work));
    return catalog_writer_keep(queue->draft->writer, files, file_count, work->error);
}

/* A file that was lost or damaged meanwhile is just written again. */
static cube_status check_file(const catalog_file *record, bool *is_sound)
{
    held_file *file;
    cube_error ignored;
    cube_status status = held_file_open(record, &file, &ignored);
    *is_sound = status == CUBE_OK && segment_check(&file->segment, &ignored) == CUBE_OK;
    held_file_release(file);
    return status == CUBE_ERROR_MEMORY ? status : CUBE_OK;
}

cube_status checkpoint_reuse(segment_queue *queue, segment_task *task)
{
    const char *start;
    TRY(label_start(queue, task, &start));
    size_t length = strlen(start);
    for (const kept_file *kept = queue->kept; kept < queue->kept + queue->kept_count && !task->is_reused;
         kept++) {
        if (kept->is_source || strncmp(kept->label, start, length) != 0)
            continue;
        catalog_file record = task->file;
        char *next;
        record.path = kept->path;
        record.rows = strtoull(kept->label + length, &next, 10);
        record.bytes = strtoull(next, &next, 10);
        TRY(check_file(&record, &task->is_reused));
        if (!task->is_reused)
            continue;
        for (size_t role = 1; role < queue->draft->model->role_count; role++)
            task->unmatched[role] = strtoull(next, &next, 10);
        task->file = record;
        task->phase = FINISHED;
    }
    return CUBE_OK;
}
