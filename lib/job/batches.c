/* Loading a batch only once. */
#include "build/fact_digest.h"
#include "exec/aggregate.h"
#include "exec/collect.h"
#include "exec/scans.h"
#include "job/stages.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char *memo_name(cube_job *job)
{
    return arena_format(&job->draft.arena, "batch %s", job->request.batch_id);
}

cube_status batch_look_up(cube_job *job, cube_error *error)
{
    if (!job->request.batch_id)
        return CUBE_OK;
    const char *name = memo_name(job);
    TRY_MEMORY(name);
    return draft_read_memo(&job->draft, name, &job->load.known_batch, error);
}

static cube_status sum_digests(workspace *work, scan *rows, const expr *of_row, uint64_t *digest)
{
    pipeline input;
    pipeline totals;
    scan *sums;
    frame sum;
    TRY(pipeline_open(work, rows, NULL, &of_row, 1, &input));
    aggregate_call call = {AGGREGATE_SUM, .type = {CUBE_INT, .precision = WIDE_DIGITS}};
    TRY(aggregate(work, &(aggregation){&input, 1, 0, &call, .call_count = 1}, &sums));
    TRY(pipeline_open_whole(work, sums, &totals));
    TRY(collect_frame(work, &totals, false, &sum));
    *digest = (uint64_t)sum.columns->words[0];
    return CUBE_OK;
}

cube_status batch_digest_rows(workspace *work, scan *rows, const expr *const *columns, size_t count,
                              uint64_t *digest)
{
    const expr *of_row;
    TRY(expr_digest(work, columns, count, &of_row));
    return sum_digests(work, rows, of_row, digest);
}

/* A batch is judged by the columns that the fact had when it was loaded. Its memo gives their number, unless
 * they are the first ones. */
static size_t judged_field_count(const cube_job *job)
{
    const star *star = job->draft.now.rules.star;
    const char *noted = job->load.known_batch ? strchr(job->load.known_batch, '/') : NULL;
    if (!job->load.known_batch)
        return star->tables->count;
    return noted ? MIN(strtoul(noted + 1, NULL, 10), star->tables->count) : fact_first_field_count(star);
}

cube_status batch_take_facts(cube_job *job, workspace *work, scan *rows, const expr *const *fields)
{
    const expr *of_row;
    uint64_t digest;
    TRY(fact_digest(work, job->draft.now.rules.star, fields, judged_field_count(job), &of_row));
    TRY(sum_digests(work, rows, of_row, &digest));
    job->load.batch_digest += digest;
    return CUBE_OK;
}

cube_status batch_finish(cube_job *job, cube_error *error)
{
    if (!job->request.batch_id)
        return CUBE_OK;
    const char *digest =
        arena_format(&job->draft.arena, "%s %" PRIu64 " %" PRIx64, job_kind_names[job->request.kind],
                     job->draft.summary.counts[ROWS_READ], job->load.batch_digest);
    if (digest && judged_field_count(job) != fact_first_field_count(job->draft.now.rules.star))
        digest = arena_format(&job->draft.arena, "%s/%zu", digest, judged_field_count(job));
    TRY_MEMORY(digest);
    if (!job->load.known_batch)
        return draft_set_memo(&job->draft, memo_name(job), digest);
    if (strcmp(digest, job->load.known_batch) == 0)
        return summary_set(&job->draft.summary, "batch_known", json_true());
    return FAIL(error, CUBE_ERROR_SOURCE,
                "the batch_id \"%.200s\" was loaded before, with other rows; give these rows another id",
                job->request.batch_id);
}
