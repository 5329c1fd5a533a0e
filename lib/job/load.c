/* Reading the fact piece by piece, and queueing the segments of each. */
#include "job/checkpoint.h"
#include "job/sizes.h"
#include "job/stages.h"
#include "model/kind.h"
#include "query/measures.h"

#include <inttypes.h>

enum {
    CUT_FROM_ROWS =
        64 << 10 /* the periods of a smaller load would be small segments, and soon be merged again */
};

/* Of a job's progress. */
#define LOADING_SHARE 0.9
#define DEFERRING_SHARE 0.4

typedef struct piece_reader {
    lowering lowering;
    const expr **fields;
} piece_reader;

static cube_status provide_field(lowering *lowering, const expr *node, const expr **provided)
{
    if (node->kind == EXPR_COLUMN && lowering->lookups->star->columns[node->column].role == 0)
        *provided = ((const piece_reader *)lowering)->fields[node->column];
    return CUBE_OK;
}

static cube_status lower_range(const cube_job *job, piece_reader *reader, expr_list *conditions)
{
    const expr *value;
    if (!job->load.range.has_start && !job->load.range.has_end)
        return CUBE_OK;
    TRY(lower(&reader->lowering, job->draft.now.rules.partitioning.value, &value));
    return partition_range_conditions(reader->lowering.work, job->load.range, value, conditions);
}

/* The filter comes first, so that it can leave out rows whose partition value cannot be read. */
static cube_status lower_conditions(const cube_job *job, piece_reader *reader, expr_list *conditions)
{
    const row_rules *rules = &job->draft.now.rules;
    workspace *work = reader->lowering.work;
    const expr *wanted[] = {rules->star->filter, rules->partitioning.is_kept};
    const expr *lowered;
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        if (!wanted[i])
            continue;
        TRY(lower(&reader->lowering, wanted[i], &lowered));
        TRY(expr_list_conjuncts(work, conditions, lowered));
    }
    return lower_range(job, reader, conditions);
}

/* The rows that are loaded, with their stored columns and then any partition value. */
static cube_status open_facts(const cube_job *job, workspace *work, const piece *piece, pipeline *rows)
{
    const row_rules *rules = &job->draft.now.rules;
    piece_reader reader = {{work, job->draft.now.lookups, .provide = provide_field}, piece->fields};
    expr_list conditions = {0};
    const expr **outputs;
    size_t count = rules->id_count + (rules->partitioning.value != NULL);
    TRY(lower_conditions(job, &reader, &conditions));
    ALLOCATE(outputs, work->arena, count);
    for (size_t i = 0; i < count; i++) {
        uint32_t id = i < rules->id_count ? rules->ids[i] : HIDDEN_PARTITION;
        if (id < HIDDEN_PARTITION)
            outputs[i] = piece->fields[i];
        else
            TRY(row_rules_derive(rules, &reader.lowering, id, &outputs[i]));
    }
    TRY(pipeline_open(work, piece->scan, &conditions, outputs, count, rows));
    /* A pass of its own, so that a failure names it. */
    return rules->star->filter ? error_locate(work->error, pipeline_try(work, rows, 0, 0), "the filter")
                               : CUBE_OK;
}

/* Gives each task an identity that follows from every piece so far. */
static cube_status identify_tasks(cube_job *job, workspace *work, uint64_t piece_digest)
{
    fact_load *load = &job->load;
    if (!load->identity)
        TRY(checkpoint_start(work, &job->draft, &load->identity));
    load->identity = digest_join(load->identity, piece_digest + load->defers_cuboids) | 1;
    for (size_t i = 0; i < job->queue.count; i++)
        job->queue.tasks[i].identity = digest_join(load->identity, i) | 1;
    return CUBE_OK;
}

static cube_status queue_piece(cube_job *job, workspace *work, piece piece)
{
    const struct piece whole = piece;
    bool is_loose = job->request.kind == JOB_APPEND || job->request.kind == JOB_UPDATE;
    /* Under a key, a row that fails the filter still counts: it removes the stored one. */
    piece_reader reader = {{work, job->draft.now.lookups, .provide = provide_field}, piece.fields};
    if (job->request.kind == JOB_REFRESH)
        TRY((job->draft.now.rules.key_count ? lower_range : lower_conditions)(job, &reader,
                                                                              &piece.conditions));
    TRY(selection_apply(work, &job->draft, &job->load.selection, &piece));
    pipeline rows;
    TRY(open_facts(job, work, &piece, &rows));
    bool by_periods = !is_loose || !piece.is_last || piece.scan->rows >= CUT_FROM_ROWS;
    segment_task task = {.file.loose = is_loose ? LOOSE_LOAD : NOT_LOOSE,
                         .is_loaded = true,
                         .may_lack_cuboids = is_loose,
                         .defers_cuboids = job->load.defers_cuboids};
    TRY(queue_add_facts(&job->queue, work, &rows, by_periods, task));
    if (piece.filled.scan)
        TRY(queue_add_facts(&job->queue, work, &piece.filled, piece.filled.scan->rows >= CUT_FROM_ROWS,
                            task));
    job->queue.is_last = piece.is_last;
    /* A worker's task has no catalog, and is run again instead of being resumed. */
    if (!job->catalog || (piece.is_last && !job->load.identity && queue_is_short(&job->queue)))
        return CUBE_OK;
    uint64_t digest;
    TRY(batch_digest_rows(work, whole.scan, whole.fields, job->draft.now.rules.star->tables[0].count,
                          &digest));
    return identify_tasks(job, work, digest_join(digest, (uint64_t)job->load.selection.mark.from));
}

static cube_status cleanse_piece(cube_job *job, workspace *work, piece *piece)
{
    piece_reader reader = {{work, job->draft.now.lookups, .provide = provide_field}, piece->fields};
    expr_list conditions = {0};
    if (job->draft.model->tables[0].cleansing.rule_count == 0)
        return CUBE_OK;
    TRY(lower_conditions(job, &reader, &conditions));
    return cleansing_apply(work, &job->load.cleansing, piece, &reader.lowering, conditions);
}

static void guess_what_is_left(cube_job *job, const table_input *input, bool is_last)
{
    fact_load *load = &job->load;
    double fraction = is_last ? 1 : table_input_fraction(input);
    load->fraction = fraction <= 0 ? (1 + load->fraction) / 2 : MAX(fraction, load->fraction);
    job->fraction_to =
        MAX(job->fraction_to, (load->defers_cuboids ? DEFERRING_SHARE : LOADING_SHARE) * load->fraction);
    job->queue.rows_to_come =
        (uint64_t)((double)job->draft.summary.counts[ROWS_READ] * (1 / load->fraction - 1));
}

/* Pieces that will be merged get their cuboids only then. */
static bool is_worth_deferring(const draft *draft, size_t piece_rows)
{
    const cube_model *model = draft->model;
    return model->keep != KEEP_AGGREGATES && model->keep != KEEP_ROWS &&
           (model->picks_cuboids || draft->cuboid_count) &&
           2 * piece_rows <= sizes_merged_rows(draft, USUAL_SEGMENT_ROWS);
}

static cube_status read_piece(cube_job *job, workspace *work)
{
    table_input *input = &job->inputs.tables[job->turn];
    uint64_t *rows_read = &job->draft.summary.counts[ROWS_READ];
    size_t max_rows = table_input_batch_rows(input, sizes_piece_rows(&job->draft));
    piece piece = {.numbers.before = *rows_read, .skips_loaded = input->counted != ALL_ROWS};
    TRY(table_input_read(work, input, max_rows, &piece.scan, &piece.fields));
    *rows_read += piece.scan->rows;
    if (table_input_has_ended(input, max_rows))
        job->turn += job->turn == 0 && table_input_is_open(input + 1) ? 1 : FACT_FEEDS;
    else
        job->load.defers_cuboids |= is_worth_deferring(&job->draft, max_rows);
    piece.is_last = job->turn >= FACT_FEEDS;
    guess_what_is_left(job, input, piece.is_last);
    if (job->request.batch_id)
        TRY(batch_take_facts(job, work, piece.scan, piece.fields));
    if (job->load.known_batch)
        return CUBE_OK;
    TRY(cleanse_piece(job, work, &piece));
    return queue_piece(job, work, piece);
}

static uint64_t rows_of(const catalog_cube *cube, const char *table)
{
    const catalog_file *lookup = table ? catalog_find_table(cube, table) : NULL;
    return !table ? catalog_count_facts(cube) : lookup ? lookup->rows : 0;
}

static cube_status refuse_emptying(const cube_job *job, cube_error *error)
{
    const draft *draft = &job->draft;
    bool is_build = job->request.kind == JOB_BUILD;
    for (size_t i = 0; i < (is_build ? draft->model->table_count : 1); i++) {
        const char *name = draft->model->tables[i].name;
        uint64_t before =
            is_build ? rows_of(&draft->before->record, i ? name : NULL) : job->load.replaced_in_range;
        if (before && draft->model->tables[i].kind != &companion_table &&
            !(i ? draft->lookup_records[i].rows : draft->summary.rows))
            return FAIL(error, CUBE_ERROR_SOURCE,
                        "table \"%s\" gives no rows%s, and a %s does not replace %" PRIu64
                        " rows with none; check its source%s",
                        name, is_build ? "" : " in the range", job_kind_names[job->request.kind], before,
                        i ? "" : " and the filter, or use delete or purge");
    }
    return CUBE_OK;
}

static files_loaded how_files_were_loaded(const cube_job *job)
{
    if (job->load.range.has_start || job->load.range.has_end)
        return job->draft.summary.counts[ROWS_LEFT_OUT] ? LOADED_IN_PART : LOADED_WHOLE;
    return job->request.kind == JOB_REFRESH && job->inputs.files.seen_count ? LOADED_IN_PLACE_OF_ALL
                                                                            : LOADED_WHOLE;
}

static cube_status finish_facts(cube_job *job, workspace *work)
{
    draft *draft = &job->draft;
    job_summary *summary = &draft->summary;
    job_kind kind = job->request.kind;
    TRY(batch_finish(job, work->error));
    if (job->load.known_batch)
        return CUBE_OK;
    for (size_t i = 0; i < draft->segments.count; i++)
        summary->rows += draft->segments.items[i]->is_loaded ? live_rows(draft->segments.items[i]) : 0;
    summary->counts[ROWS_LEFT_OUT] =
        summary->counts[ROWS_READ] - summary->rows - summary->counts[ROWS_UNCHANGED];
    TRY(refuse_emptying(job, work->error));
    TRY(followed_files_check_unmatched(&job->inputs.files, job->load.selection.mark.loaded.left,
                                       work->error));
    TRY(cleansing_finish(work, &job->load.cleansing, kind != JOB_APPEND));
    size_t kept = 0;
    for (size_t i = 0; i < job->queue.kept_count; i++)
        kept += !job->queue.kept[i].is_source;
    if (summary->counts[SEGMENTS_REUSED] < kept)
        TRY(summary_set(summary, "source_changed", json_true()));
    if (draft->now.rules.watermark && (kind == JOB_BUILD || kind == JOB_UPDATE))
        TRY(watermark_advance(work, draft, &job->load.selection.mark));
    return followed_files_record(&job->inputs.files, how_files_were_loaded(job), work->error);
}

cube_status stage_start_facts(cube_job *job, workspace *work, bool *again)
{
    (void)again;
    draft *draft = &job->draft;
    const job_request *request = &job->request;
    const table_input *feeds = job->inputs.tables;
    if (draft->model->keep == KEEP_METADATA)
        return schema_add_measures(&(workspace){&draft->arena, .error = work->error}, &draft->own_star);
    job->load.cleansing.draft = draft;
    job->load.selection.skips_unchanged = request->kind == JOB_UPDATE;
    TRY(partition_range_parse(&draft->now.rules.partitioning, request->start, request->end, &job->load.range,
                              work->error));
    rows_counted counted = feeds[table_input_is_open(&feeds[1])].counted;
    return watermark_open(work, draft, request->since, counted, &job->load.selection.mark);
}

cube_status stage_read_facts(cube_job *job, workspace *work, bool *again)
{
    *again = job->turn < FACT_FEEDS;
    if (*again)
        return blame_table(read_piece(job, work), &job->draft.model->tables[0], work->error);
    for (size_t i = 0; i < FACT_FEEDS; i++)
        table_input_close(&job->inputs.tables[i]);
    return finish_facts(job, work);
}
