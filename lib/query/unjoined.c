#include "query/unjoined.h"

#include "model/kind.h"
#include "query/block.h"

/* An aggregate table is a query, which a scope confines as it does any other. Nothing ties the other tables'
 * rows to the scope's facts, so they are hidden. */
const model_table *unjoined_next(const query *query, const cube_model *model, size_t *place)
{
    while (model && *place < model->table_count + model->view_count) {
        size_t i = (*place)++;
        const model_table *table =
            i < model->table_count ? &model->tables[i] : &model->views[i - model->table_count];
        if (!table->is_joined && (table->query || !query->options->scope_count))
            return table;
    }
    return NULL;
}

const model_table *unjoined_find(const query *query, const cube_model *model, const char *name)
{
    const model_table *table;
    size_t place = 0;
    while ((table = unjoined_next(query, model, &place)) && !name_equal(table->name, name))
        continue;
    return table;
}

/* Messages point into the table's own SQL meanwhile. */
static cube_status bind_query(query *query, const model_table *table, relation *own)
{
    const ast_select *statement = query->select;
    query->select = table->query;
    cube_status status = block_bind(query, table->query, NULL, &own->block);
    query->select = statement;
    TRY(error_locate(query->work.error, status, "table \"%s\"", table->name));
    own->block->uses++;
    own->kind = RELATION_DERIVED;
    own->cube = NULL;
    own->columns.count = own->shown_count = own->block->field_count;
    return CUBE_OK;
}

static cube_status read_external(query *query, const model_table *table, struct table *rows)
{
    workspace *work = &query->work;
    source *source;
    source_request request = {table->columns, table->column_count, .wants = statement_names,
                              .context = query->select};
    work->surroundings->consulted = true;
    TRY(source_open_spec(table->source, &request, work->runtime, &source, work->error));
    cube_status status = source_read(source, SIZE_MAX, work->runtime, rows, work->error);
    source_close(source);
    return status;
}

/* It is read once for the statement, and known by the address of its name, as two cubes may share the name.
 */
static cube_status bind_external(query *query, const model_table *table, relation *own)
{
    plain_table *read = query->plain_tables;
    while (read && read->name != table->name)
        read = read->next;
    if (!read) {
        TRY(query_add_table(query, table->name, &read));
        cube_status status = read_external(query, table, &read->rows);
        TRY(error_locate(query->work.error, status, "table \"%s\"", table->name));
    }
    own->kind = RELATION_PLAIN;
    own->cube = NULL;
    own->table = &read->rows;
    own->columns.count = own->shown_count = read->rows.field_count;
    return CUBE_OK;
}

cube_status unjoined_bind(query *query, const model_table *table, relation *own)
{
    if (!table_has(table, IS_STORED))
        return (table->query ? bind_query : bind_external)(query, table, own);
    own->stored = (size_t)(table - own->cube->model->tables);
    own->columns.count = own->shown_count = own->cube->star.tables[own->stored].count;
    return CUBE_OK;
}
