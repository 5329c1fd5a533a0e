#include "query/query.h"

#include "column/writer.h"
#include "exec/output.h"
#include "query/block_plan.h"
#include "source/notes.h"

enum {
    FIRST_NUMBERED_COLUMN = 1 << 24 /* lower numbers are left for the keys and aggregates of a grouping */
};

column_range query_number_columns(query *query, size_t count)
{
    query->column_count += count;
    return (column_range){FIRST_NUMBERED_COLUMN + query->column_count - count, count};
}

cube_status query_note_aggregate(query *query, const star_request *request)
{
    asked_aggregate *asked;
    ALLOCATE(asked, query->work.arena, 1);
    *asked = (asked_aggregate){*request, .earlier = query->aggregates};
    query->aggregates = asked;
    return CUBE_OK;
}

bool statement_names(const void *context, const char *column)
{
    const ast_select *statement = context;
    for (const ast *each = statement->last_column; each; each = each->previous_column)
        if (name_equal(each->name, column))
            return true;
    return statement->reads_every_column;
}

cube_status query_add_table(query *query, const char *name, plain_table **added)
{
    ALLOCATE(*added, query->work.arena, 1);
    **added = (plain_table){name, {.arena.budget = query->work.arena->budget}, query->plain_tables};
    query->plain_tables = *added;
    return CUBE_OK;
}

cube_status query_add_line(query *query, const char *line)
{
    TRY_MEMORY(line);
    APPEND(query->explanation, query->line_count, query->work.arena,
           (cube_value){.type = CUBE_TEXT, .text = line, .length = strlen(line)});
    return CUBE_OK;
}

static cube_status answer_statement(query *query, table *answer)
{
    workspace *work = &query->work;
    block *block;
    cut_rows plan;
    ALLOCATE_ZEROED(query->common_blocks, work->arena, query->select->common_count);
    TRY(block_bind(query, query->select, NULL, &block));
    TRY(block_open_all(query, block, &plan));
    if (!answer)
        return CUBE_OK;
    if (work->dry)
        return table_from_values(&(field){"plan", type_of(CUBE_TEXT)}, 1, query->explanation,
                                 query->line_count, answer, work->error);
    return output_to_table(work, &plan.rows, block->fields, plan.offset, plan.limit, answer);
}

cube_status query_answer(query *query, table *answer)
{
    size_t wanted = query->select->parameter_count;
    size_t given = query->options->parameter_count;
    if (wanted != given)
        return FAIL(query->work.error, CUBE_ERROR_QUERY, "the query has %zu parameter%s, and %zu %s given",
                    wanted, wanted == 1 ? "" : "s", given, given == 1 ? "was" : "were");
    query->work.dry = query->options->explain || query->select->explain;
    query->may_decode_texts = true;
    cube_status status = answer_statement(query, answer);
    if (status == CUBE_ERROR_QUERY)
        notes_explain(query->notes, query->work.error);
    json_decref(query->notes);
    query->notes = NULL;
    for (; query->plain_tables; query->plain_tables = query->plain_tables->next)
        table_free(&query->plain_tables->rows);
    /* What was read holds other tenants' rows too. */
    if (query->options->scope_count)
        query->plan = (cube_plan){0};
    return status;
}
