#include "query/external.h"

#include "base/name.h"
#include "query/pushdown.h"

enum {
    GUESSED_ROWS = 1 << 16 /* where no pass over the rows was needed to settle the types */
};

/* What a statement keeps of a table is known by the address of a text, as two cubes may share a name. */
static plain_table *find_kept(const query *query, const char *key)
{
    plain_table *kept = query->plain_tables;
    while (kept && kept->name != key)
        kept = kept->next;
    return kept;
}

static cube_status read_columns(query *query, const model_table *external, table *columns)
{
    workspace *work = &query->work;
    source *source;
    source_request request = {external->columns, external->column_count, .wants = statement_names,
                              .context = query->select, .wants_no_rows = true};
    work->surroundings->consulted = true;
    TRY(source_open_spec(external->source, &request, work->runtime, &source, work->error));
    cube_status status = source_copy_fields(source, columns);
    columns->rows = source_known_rows(source) ? source_known_rows(source) : GUESSED_ROWS;
    source_close(source);
    return status;
}

cube_status external_bind(query *query, const model_table *external, relation *own)
{
    plain_table *columns = find_kept(query, external->name);
    if (!columns) {
        TRY(query_add_table(query, external->name, &columns));
        cube_status status = read_columns(query, external, &columns->rows);
        TRY(error_locate(query->work.error, status, "table \"%s\"", external->name));
    }
    own->kind = RELATION_PLAIN;
    own->cube = NULL;
    own->external = external;
    own->table = &columns->rows;
    own->columns.count = own->shown_count = columns->rows.field_count;
    return CUBE_OK;
}

static bool has_type(const void *context, const char *column)
{
    const table *columns = context;
    size_t place = source_find_field(columns->fields, columns->field_count, column);
    return place < columns->field_count && columns->fields[place].type.kind != CUBE_NULL;
}

static bool has_columns(const table *rows, const table *columns)
{
    bool has = rows->field_count == columns->field_count;
    for (size_t i = 0; has && i < rows->field_count; i++)
        has = columns->fields[i].type.kind == CUBE_NULL ||
              (name_equal(rows->fields[i].name, columns->fields[i].name) &&
               type_equal(rows->fields[i].type, columns->fields[i].type));
    return has;
}

static cube_status read_rows(workspace *work, const source_spec *spec, const table *columns, table *rows)
{
    source *source;
    source_request request = {
        .kept = columns->fields, .kept_count = columns->field_count, .wants = has_type, .context = columns};
    TRY(source_open_spec(spec, &request, work->runtime, &source, work->error));
    cube_status status = source_read(source, SIZE_MAX, work->runtime, rows, work->error);
    source_close(source);
    if (status == CUBE_OK && !has_columns(rows, columns))
        return FAIL(work->error, CUBE_ERROR_SOURCE, "its columns changed during the query; try again");
    return status;
}

/* Those of a statement's uses that need all the rows share them. */
cube_status external_read(query *query, const relation *relation, const expr_list *conditions,
                          const table **rows)
{
    workspace *work = &query->work;
    const model_table *external = relation->external;
    table_fields fields = {relation->table->fields, relation->table->field_count};
    const source_spec *narrowed;
    const char *where;
    TRY(pushdown_narrow(work, external->source, fields, conditions, &narrowed, &where));
    EXPLAIN(query, "Read the table \"%s\" from its source%s%s", relation->table_name, where ? ", where " : "",
            where ? where : "");
    const char *key = where ? where : fields.fields->name;
    plain_table *read = find_kept(query, key);
    bool is_new = !read;
    if (is_new)
        TRY(query_add_table(query, key, &read));
    *rows = &read->rows;
    if (work->dry) {
        read->rows.fields = fields.fields;
        read->rows.field_count = fields.count;
    }
    if (work->dry || !is_new)
        return CUBE_OK;
    return error_locate(work->error, read_rows(work, narrowed, relation->table, &read->rows), "table \"%s\"",
                        external->name);
}
