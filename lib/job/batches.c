/* Loading a batch only once. */
#include "exec/aggregate.h"
#include "exec/collect.h"
#include "exec/scans.h"
#include "job/stages.h"

#include <inttypes.h>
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

cube_status batch_digest_rows(workspace *work, scan *rows, const expr *const *columns, size_t count,
                              uint64_t *digest)
{
    const expr *of_row;
    pipeline input;
    pipeline totals;
    scan *sums;
    frame sum;
    TRY(expr_digest(work, columns, count, &of_row));
    TRY(pipeline_open(work, rows, NULL, &of_row, 1, &input));
    aggregate_call call = {AGGREGATE_SUM, .type = {CUBE_INT, .precision = WIDE_DIGITS}};
    TRY(aggregate(work, &(aggregation){&input, 1, 0, &call, .call_count = 1}, &sums));
    TRY(pipeline_open_whole(work, sums, &totals));
    TRY(collect_frame(work, &totals, false, &sum));
    *digest = (uint64_t)sum.columns->words[0];
    return CUBE_OK;
}

cube_status batch_finish(cube_job *job, cube_error *error)
{
    if (!job->request.batch_id)
        return CUBE_OK;
    const char *digest =
        arena_format(&job->draft.arena, "%s %" PRIu64 " %" PRIx64, job_kind_names[job->request.kind],
                     job->draft.summary.counts[ROWS_READ], job->load.batch_digest);
    TRY_MEMORY(digest);
    if (!job->load.known_batch)
        return draft_set_memo(&job->draft, memo_name(job), digest);
    if (strcmp(digest, job->load.known_batch) == 0)
        return summary_set(&job->draft.summary, "batch_known", json_true());
    return FAIL(error, CUBE_ERROR_SOURCE,
                "the batch_id \"%.200s\" was loaded before, with other rows; give these rows another id",
                job->request.batch_id);
}
