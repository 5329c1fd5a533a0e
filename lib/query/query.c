#include "query/query.h"

#include "column/writer.h"
#include "exec/aggregate.h"
#include "exec/output.h"
#include "exec/scans.h"
#include "query/groups.h"
#include "query/select.h"
#include "query/star_join.h"

cube_status query_add_line(query *query, const char *line)
{
    TRY_MEMORY(line);
    APPEND(query->explanation, query->line_count, query->work.arena,
           (cube_value){.type = CUBE_TEXT, .text = line, .length = strlen(line)});
    return CUBE_OK;
}

static cube_status drop_duplicates(query *query, pipeline *rows)
{
    pipeline *input;
    scan *distinct;
    ALLOCATE(input, query->work.arena, 1);
    *input = *rows;
    EXPLAIN(query, "Keep each distinct row once");
    TRY(aggregate(&query->work, &(aggregation){input, 1, .key_count = input->output_count}, &distinct));
    return pipeline_open_whole(&query->work, distinct, rows);
}

/* Leaves only the items, and only the rows that LIMIT and OFFSET ask for. */
static cube_status sort_rows(query *query, const bound_select *select, pipeline *rows)
{
    frame sorted;
    uint32_t *listed;
    scan *scan;
    EXPLAIN(query, "Sort by %zu key%s", select->ordering.key_count,
            select->ordering.key_count == 1 ? "" : "s");
    TRY(collect_ordered(&query->work, rows, &select->ordering, &sorted, &listed));
    size_t skipped = MIN(select->offset, sorted.rows);
    sorted.rows -= skipped;
    TRY(frame_scan_open(&query->work, &sorted, listed + skipped, rows->facts, select->item_count, &scan));
    return pipeline_open_whole(&query->work, scan, rows);
}

static cube_status answer_from(query *query, from *from, table *answer)
{
    workspace *work = &query->work;
    bound_select select;
    pipeline rows;
    TRY(from_open(query, from));
    TRY(select_bind(from, &select));
    TRY(star_join_recognise(from));
    if (select.is_grouped) {
        scan *groups;
        TRY(groups_open(from, &select.keys, &select.calls, &groups));
        TRY(pipeline_open(work, groups, &select.having, select.outputs.items, select.outputs.count, &rows));
    } else {
        TRY(rows_open(from, select.outputs.items, select.outputs.count, &rows));
    }
    if (select.is_distinct)
        TRY(drop_duplicates(query, &rows));
    bool sorts = select.ordering.key_count && select.limit;
    if (sorts)
        TRY(sort_rows(query, &select, &rows));
    if (select.limit != SIZE_MAX)
        EXPLAIN(query, "Keep the first %zu rows", select.limit);
    rows.output_count = select.item_count;
    if (work->dry)
        return table_from_values(&(field){"plan", type_of(CUBE_TEXT)}, 1, query->explanation,
                                 query->line_count, answer, work->error);
    for (size_t i = 0; i < query->hit_count; i++)
        atomic_fetch_add_explicit(&query->hits[i]->hits, 1, memory_order_relaxed);
    return output_to_table(work, &rows, select.fields, sorts ? 0 : select.offset,
                           sorts ? SIZE_MAX : select.limit, answer);
}

cube_status query_answer(query *query, table *answer)
{
    size_t wanted = query->select->parameter_count;
    size_t given = query->options->parameter_count;
    if (wanted != given)
        return FAIL(query->work.error, CUBE_ERROR_QUERY, "the query has %zu parameter%s, and %zu %s given",
                    wanted, wanted == 1 ? "" : "s", given, given == 1 ? "was" : "were");
    query->work.dry = query->options->explain || query->select->explain;
    from from;
    cube_status status = answer_from(query, &from, answer);
    from_close(&from);
    return status;
}
