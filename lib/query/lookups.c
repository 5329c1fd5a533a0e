#include "query/lookups.h"

#include "column/value.h"
#include "query/dictionaries.h"
#include "query/schema.h"

#include <string.h>

cube_status lookups_start(lookups *lookups, const star *star, const segment *tables, cache *cache,
                          arena *arena)
{
    *lookups = (struct lookups){star, tables, .cache = cache};
    ALLOCATE(lookups->columns, arena, star->model->table_count);
    ALLOCATE_ZEROED(lookups->indexes, arena, star->model->role_count);
    ALLOCATE_ZEROED(lookups->versions, arena, star->model->table_count);
    for (size_t i = 1; i < star->model->table_count; i++)
        ALLOCATE_ZEROED(lookups->columns[i], arena, star->tables[i].count);
    return CUBE_OK;
}

static size_t table_of(const lookups *lookups, size_t role)
{
    return lookups->star->model->roles[role].table;
}

static const stored_table *rows_of(const lookups *lookups, size_t role)
{
    return lookups->tables[table_of(lookups, role)].tables;
}

size_t lookups_rows(const lookups *lookups, size_t role)
{
    return rows_of(lookups, role)->entry->rows;
}

size_t lookups_current_rows(const lookups *lookups, size_t role)
{
    return lookups_table_rows(lookups, table_of(lookups, role));
}

size_t lookups_table_rows(const lookups *lookups, size_t table)
{
    const segment *file = &lookups->tables[table];
    return file->tables->entry->rows - file->trailer->notes[NOTE_SUPERSEDED_ROWS];
}

bool lookups_column_has_nulls(const lookups *lookups, size_t column)
{
    const star_column *own = &lookups->star->columns[column];
    const column_entry *entry = rows_of(lookups, own->role)->columns[own->field].entry;
    return entry->flags & HAS_NULLS || (own->meaning->type.kind == CUBE_TEXT && entry->range.min == 0);
}

typedef struct wanted {
    const lookups *lookups;
    size_t number; /* of a role, or of a table */
    size_t field;
} wanted;

static cube_status read_blocks(const stored_table *table, const stored_column *column,
                               const vector_buffer *buffer, cube_error *error)
{
    const block_entry *blocks;
    TRY(stored_column_blocks(column, &blocks, error));
    arena scratch = {0};
    cube_status status = CUBE_OK;
    for (size_t i = 0, row = 1; status == CUBE_OK && i < table->entry->block_count; row += blocks[i++].rows) {
        vector values;
        arena_reset(&scratch);
        status = stored_column_read(column, i, NULL, 0, &scratch, &values, error);
        if (status == CUBE_OK)
            buffer_write(buffer, row, &values, blocks[i].rows);
    }
    arena_free(&scratch);
    return status;
}

static cube_status read_column(workspace *work, const void *context, const void **made)
{
    const wanted *wanted = context;
    const segment *file = &wanted->lookups->tables[wanted->number];
    const stored_table *table = file->tables;
    const stored_column *stored = &table->columns[wanted->field];
    data_type type = wanted->lookups->star->tables[wanted->number].fields[wanted->field].type;
    lookup_column *column;
    ALLOCATE(column, work->arena, 1);
    column->facts = stored_column_facts(stored, type);
    column->facts.nullable = true;
    const dictionary *coding = NULL;
    if (type.kind == CUBE_TEXT) {
        TRY(dictionary_read(work, file, LIST_OF_FIELD, wanted->field, type, &coding));
        column->facts = facts_of_codes(type, coding, true);
    }
    vector_buffer buffer;
    TRY(buffer_allocate(&buffer, table->entry->rows + 1, column->facts.wide, !coding, work->arena));
    buffer_set(&buffer, 0, &(cube_value){.type = CUBE_NULL});
    column->values = (vector){buffer.words, buffer.seconds, buffer.nulls, .dictionary = coding};
    *made = column;
    return read_blocks(table, stored, &buffer, work->error);
}

cube_status lookups_column(const lookups *lookups, size_t column, const lookup_column **found,
                           cube_error *error)
{
    const star_column *own = &lookups->star->columns[column];
    return lookups_table_column(lookups, table_of(lookups, own->role), own->field, found, error);
}

cube_status lookups_table_column(const lookups *lookups, size_t table, size_t field,
                                 const lookup_column **found, cube_error *error)
{
    return cache_get(lookups->cache, &lookups->columns[table][field], read_column,
                     &(wanted){lookups, table, field}, (const void **)found, error);
}

static cube_status read_versions(workspace *work, const void *context, const void **made)
{
    const stored_table *table = context;
    size_t count = table->entry->rows + 1;
    int64_t *of_rows;
    int64_t *rows;
    lookup_versions *versions;
    ALLOCATE_ZEROED(of_rows, work->arena, count);
    ALLOCATE_ZEROED(rows, work->arena, count);
    ALLOCATE(versions, work->arena, 1);
    TRY(read_blocks(table, stored_table_find(table, HIDDEN_VERSION), &(vector_buffer){.words = of_rows},
                    work->error));
    for (size_t row = 0; row < count; row++)
        rows[of_rows[row]] = (int64_t)row;
    column_facts facts = {type_of(CUBE_INT), .bounded = true, .range = {0, (int64_t)count - 1}};
    *versions = (lookup_versions){{{.words = of_rows}, facts}, {{.words = rows}, facts}};
    *made = versions;
    return CUBE_OK;
}

cube_status lookups_versions(const lookups *lookups, size_t role, const lookup_versions **found,
                             cube_error *error)
{
    *found = NULL;
    if (!stored_table_find(rows_of(lookups, role), HIDDEN_VERSION))
        return CUBE_OK;
    return cache_get(lookups->cache, &lookups->versions[table_of(lookups, role)], read_versions,
                     rows_of(lookups, role), (const void **)found, error);
}

static cube_status refuse_duplicate(const model_role *role, const key_index *index, const vector *keys,
                                    size_t row, cube_error *error)
{
    error_set(error, CUBE_ERROR_SOURCE, "lookup \"%s\": rows %u and %zu have the same key,", role->name,
              index->firsts[row], row + 1);
    for (size_t i = 0; i < role->key_count; i++) {
        text room;
        char buffer[VALUE_TEXT_SIZE];
        cube_value value = vector_value(&keys[i], index->types[i], row, &room);
        span written = value_format(&value, buffer);
        error_append(error, "%s %s = %.*s", i ? " and" : "", role->keys[i], SPAN_ARGUMENTS(written));
    }
    error_append(error, "; each key may stand once");
    return CUBE_ERROR_SOURCE;
}

cube_status lookup_keys(workspace *work, const star *star, size_t role, const frame *table, vector **keys)
{
    const star_role *own = &star->roles[role];
    frame in_star = {.rows = table->rows};
    ALLOCATE(in_star.columns, work->arena, star->column_count);
    ALLOCATE(*keys, work->arena, star->model->roles[role].key_count);
    memcpy(in_star.columns + own->first_column, table->columns, own->column_count * sizeof *table->columns);
    for (size_t i = 0; i < star->model->roles[role].key_count; i++) {
        TRY(expr_evaluate_frame(work, own->keys[i], &in_star, &(*keys)[i]));
        TRY(vector_decode(&(*keys)[i], table->rows, work->arena));
    }
    return CUBE_OK;
}

cube_status lookup_keys_index(workspace *work, const star *star, size_t role, const vector *keys,
                              size_t count, const key_index **index)
{
    const model_role *written = &star->model->roles[role];
    TRY(key_index_build(keys, star->roles[role].key_types, written->key_count, count, work->arena, index));
    for (size_t row = 0; row < count; row++)
        if ((*index)->firsts[row] && (*index)->firsts[row] != row + 1)
            return refuse_duplicate(written, *index, keys, row, work->error);
    return CUBE_OK;
}

static cube_status build_index(workspace *work, const void *context, const void **made)
{
    const wanted *wanted = context;
    const star *star = wanted->lookups->star;
    const star_role *role = &star->roles[wanted->number];
    frame table = {.rows = lookups_current_rows(wanted->lookups, wanted->number)};
    ALLOCATE_ZEROED(table.columns, work->arena, role->column_count);
    for (size_t i = 0; i < star->model->roles[wanted->number].key_count; i++) {
        const lookup_column *column;
        size_t number = role->keys[i]->column;
        if (number != NO_COLUMN) {
            TRY(lookups_column(wanted->lookups, number, &column, work->error));
            table.columns[number - role->first_column] = vector_from(&column->values, 1);
        }
    }
    vector *keys;
    TRY(lookup_keys(work, star, wanted->number, &table, &keys));
    return lookup_keys_index(work, star, wanted->number, keys, table.rows, (const key_index **)made);
}

cube_status lookups_index(const lookups *lookups, size_t role, const key_index **found, cube_error *error)
{
    return cache_get(lookups->cache, &lookups->indexes[role], build_index, &(wanted){lookups, .number = role},
                     (const void **)found, error);
}

cube_status lower_current_row(lowering *lowering, size_t role, const expr **row)
{
    const key_index *index;
    const expr *keys[MAX_KEY_COLUMNS];
    TRY(lookups_index(lowering->lookups, role, &index, lowering->work->error));
    for (size_t i = 0; i < index->key_count; i++)
        TRY(lower(lowering, lowering->lookups->star->roles[role].foreign_keys[i], &keys[i]));
    return expr_find(lowering->work, index, keys, row);
}

cube_status lower_version(lowering *lowering, size_t role, const expr *row, const expr **version)
{
    const lookup_versions *versions;
    TRY(lookups_versions(lowering->lookups, role, &versions, lowering->work->error));
    *version = row;
    return versions ? expr_fetch(lowering->work, &versions->of_rows, row, version) : CUBE_OK;
}

cube_status lower_row(lowering *lowering, size_t role, const expr **row)
{
    const expr **known = &lowering->rows[role];
    if (!*known && lowering->provide_version && lowering->lookups->star->model->roles[role].as_loaded) {
        const lookup_versions *versions;
        TRY(lookups_versions(lowering->lookups, role, &versions, lowering->work->error));
        TRY(lowering->provide_version(lowering, role, known));
        if (*known && versions)
            TRY(expr_fetch(lowering->work, &versions->rows, *known, known));
    }
    if (!*known)
        TRY(lower_current_row(lowering, role, known));
    *row = *known;
    return CUBE_OK;
}

static cube_status lower_node(void *context, const expr *node, const expr **replacement)
{
    lowering *lowering = context;
    TRY(lowering->provide(lowering, node, replacement));
    if (*replacement || node->kind != EXPR_COLUMN)
        return CUBE_OK;
    const lookup_column *column;
    const expr *row;
    TRY(lookups_column(lowering->lookups, node->column, &column, lowering->work->error));
    TRY(lower_row(lowering, lowering->lookups->star->columns[node->column].role, &row));
    return expr_fetch(lowering->work, column, row, replacement);
}

cube_status lower(lowering *lowering, const expr *root, const expr **lowered)
{
    return expr_rewrite(lowering->work, root, lower_node, lowering, lowered);
}

cube_status lower_matches(lowering *lowering, uint64_t roles, expr_list *conditions)
{
    for (; roles; roles &= roles - 1) {
        const expr *condition;
        TRY(lower(lowering, lowering->lookups->star->roles[__builtin_ctzll(roles)].unmatched, &condition));
        TRY(expr_unary(lowering->work, "not", condition, &condition));
        TRY(expr_list_append(lowering->work, conditions, condition));
    }
    return CUBE_OK;
}
