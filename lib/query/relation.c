#include "query/relation.h"

#include "exec/scans.h"
#include "query/block_plan.h"
#include "query/external.h"
#include "query/join_plan.h"
#include "query/scope.h"
#include "query/star_scan.h"
#include "query/unjoined.h"
#include "source/notes.h"

const char *relation_cube_named(const query *query, const char *qualifier)
{
    static const char *const schemas[] = {"public", "main", "default", "dbo"};
    if (!qualifier)
        return NULL;
    for (size_t i = 0; query->snapshot && i < query->snapshot->cube_count; i++)
        if (name_equal(query->snapshot->cubes[i]->record.name, qualifier) &&
            scope_admits(query, query->snapshot->cubes[i]))
            return qualifier;
    for (size_t i = 0; i < COUNT_OF(schemas); i++)
        if (name_equal(schemas[i], qualifier))
            return NULL;
    return qualifier;
}

/* A table that comes with the query hides the store's of that name. */
static bool is_given(const query *query, const ast_table *written)
{
    for (size_t i = 0; tables_name(query->tables, i); i++)
        if (name_equal(tables_name(query->tables, i), written->name))
            return !relation_cube_named(query, written->cube);
    return false;
}

static cube_status refuse_unknown(const ast_table *written, suggestion *nearest, cube_error *error)
{
    error_set(error, CUBE_ERROR_QUERY, "there is no table \"%s%s%s\"", written->cube ? written->cube : "",
              written->cube ? "." : "", written->name);
    suggestion_append(nearest, error);
    return CUBE_ERROR_QUERY;
}

static cube_status read_plain(query *query, const ast_table *written, plain_table *own)
{
    workspace *work = &query->work;
    source *source = NULL;
    source_request request = {.wants = statement_names, .context = query->select, .is_read_at_once = true};
    if (query->tables && !relation_cube_named(query, written->cube))
        TRY(source_open_table(query->tables, written->name, &request, work->runtime, &source, work->error));
    suggestion nearest = {.wanted = written->name};
    for (size_t i = 0; !source && tables_name(query->tables, i); i++)
        suggestion_consider(&nearest, tables_name(query->tables, i));
    if (!source)
        return refuse_unknown(written, &nearest, work->error);
    cube_status status = notes_collect(&query->notes, source, written->name);
    if (status == CUBE_OK)
        status = source_read(source, SIZE_MAX, work->runtime, &own->rows, work->error);
    source_close(source);
    return status;
}

/* A stream can be read once, so a table that is named again shares its rows. */
static cube_status find_plain(query *query, const ast_table *written, relation *found)
{
    plain_table *own = relation_cube_named(query, written->cube) ? NULL : query->plain_tables;
    while (own && !name_equal(own->name, written->name))
        own = own->next;
    if (!own) {
        TRY(query_add_table(query, written->name, &own));
        TRY(read_plain(query, written, own));
    }
    found->table = &own->rows;
    found->columns.count = found->shown_count = own->rows.field_count;
    return CUBE_OK;
}

/* What the name means in this cube; RELATION_PLAIN if nothing. */
static relation_kind meaning_in(const query *query, const held_cube *cube, const ast_table *written,
                                bool stands_alone, size_t *role)
{
    const cube_model *model = cube->model;
    *role = 0;
    const char *in_cube = relation_cube_named(query, written->cube);
    if (in_cube && !name_equal(in_cube, cube->record.name))
        return RELATION_PLAIN;
    bool names_cube = !in_cube && name_equal(written->name, cube->record.name);
    for (int by_table = 0; model && by_table <= 1 && !(names_cube && stands_alone); by_table++)
        for (*role = 0; *role < (names_cube ? 1 : model->role_count); ++*role)
            if (name_equal(written->name, by_table ? model->tables[model->roles[*role].table].name
                                                   : model->roles[*role].name))
                return *role ? RELATION_LOOKUP : RELATION_FACT;
    *role = 0;
    if (names_cube)
        return RELATION_FLAT;
    if (unjoined_find(query, model, written->name))
        return RELATION_UNJOINED;
    /* Tools that take cubes for schemas qualify the flat view too. */
    return name_equal(written->name, cube->record.name) ? RELATION_FLAT : RELATION_PLAIN;
}

/* A cube's own name comes before the name of a table, and the query's cube before any other. */
static void find_in_store(const query *query, const held_cube *preferred, const ast_table *written,
                          bool stands_alone, relation *own, bool *is_ambiguous)
{
    int best = 0;
    for (size_t i = 0; i < query->snapshot->cube_count; i++) {
        held_cube *cube = query->snapshot->cubes[i];
        size_t role = 0;
        relation_kind kind = scope_admits(query, cube) ? meaning_in(query, cube, written, stands_alone, &role)
                                                       : RELATION_PLAIN;
        bool is_named = kind && name_equal(written->name, cube->record.name);
        int rank = !kind ? 0 : is_named && stands_alone ? 4 : cube == preferred ? 3 : is_named ? 2 : 1;
        *is_ambiguous = rank == best ? rank > 0 : rank < best && *is_ambiguous;
        if (rank > best) {
            best = rank;
            own->cube = cube;
            own->kind = kind;
            own->role = role;
        }
    }
}

static cube_status refuse_unknown_in_store(const query *query, const ast_table *written)
{
    suggestion nearest = {.wanted = written->name};
    for (size_t i = 0; i < query->snapshot->cube_count; i++) {
        const held_cube *cube = query->snapshot->cubes[i];
        if (!scope_admits(query, cube))
            continue;
        suggestion_consider(&nearest, cube->record.name);
        for (size_t role = 0; cube->model && role < cube->model->role_count; role++)
            suggestion_consider(&nearest, cube->model->roles[role].name);
        const model_table *table;
        for (size_t place = 0; (table = unjoined_next(query, cube->model, &place));)
            suggestion_consider(&nearest, table->name);
    }
    return refuse_unknown(written, &nearest, query->work.error);
}

static cube_status find_stored(query *query, const ast_table *written, bool stands_alone, relation *own)
{
    bool is_ambiguous = false;
    find_in_store(query, query->preferred_cube, written, stands_alone, own, &is_ambiguous);
    if (!own->cube)
        return refuse_unknown_in_store(query, written);
    if (is_ambiguous)
        return FAIL(query->work.error, CUBE_ERROR_QUERY,
                    "several cubes have a table \"%s\"; write %s.%s for one", written->name,
                    own->cube->record.name, written->name);
    TRY(held_cube_check(own->cube, query->work.error));
    if (own->kind == RELATION_UNJOINED)
        return unjoined_bind(query, unjoined_find(query, own->cube->model, written->name), own);
    const star *star = &own->cube->star;
    own->stored = star->model->roles[own->role].table;
    size_t own_count = star->roles[own->role].column_count;
    own->columns.count = own->kind == RELATION_LOOKUP ? own_count : star->column_count;
    own->shown_count = own->kind == RELATION_FLAT ? star->column_count : own_count;
    if (relation_is_fact(own) && stands_alone)
        query->preferred_cube = own->cube;
    return CUBE_OK;
}

cube_status relation_find(query *query, const ast_table *written, bool stands_alone, relation *found)
{
    *found = (relation){.name = written->alias ? written->alias : written->name, .table_name = written->name};
    TRY(query->snapshot && !is_given(query, written) ? find_stored(query, written, stands_alone, found)
                                                     : find_plain(query, written, found));
    found->columns = query_number_columns(query, found->columns.count);
    return CUBE_OK;
}

static const held_cube *cube_of_fact(const query *query, const ast_table *tables)
{
    if (tables->sides[0]) {
        const held_cube *first = cube_of_fact(query, tables->sides[0]);
        return first ? first : cube_of_fact(query, tables->sides[1]);
    }
    relation found = {0};
    bool is_ambiguous = false;
    if (!tables->query)
        find_in_store(query, NULL, tables, false, &found, &is_ambiguous);
    return relation_is_fact(&found) && !is_ambiguous ? found.cube : NULL;
}

void relation_prefer_cube(query *query, const ast_table *tables)
{
    const held_cube *cube = query->snapshot && tables->sides[0] ? cube_of_fact(query, tables) : NULL;
    if (cube)
        query->preferred_cube = cube;
}

const star_column *relation_star_column(const relation *relation, size_t role, size_t column)
{
    const star *star = &relation->cube->star;
    return &star->columns[star->roles[role].first_column + column];
}

field relation_field(const relation *relation, size_t column)
{
    if (!relation->cube)
        return relation->table ? relation->table->fields[column] : relation->block->fields[column];
    if (relation->kind == RELATION_UNJOINED)
        return relation->cube->star.tables[relation->stored].fields[column];
    const star_column *own = relation_star_column(relation, relation->role, column);
    return (field){own->name, own->reference->type};
}

cube_status relation_column(workspace *work, const relation *relation, size_t column, const expr **made)
{
    return expr_column(work, relation->columns.first + column, relation_field(relation, column).type, made);
}

const relation *relation_owner(const relation *relation, size_t column)
{
    for (size_t side = 0; side < 2 && relation->sides[side]; side++) {
        for (size_t i = 0; i < relation->sides[side]->count; i++) {
            const struct relation *owner = relation_owner(&relation->sides[side]->relations[i], column);
            if (owner)
                return owner;
        }
    }
    return column - relation->columns.first < relation->columns.count ? relation : NULL;
}

bool is_column_of(const void *context, const expr *node)
{
    return node->kind == EXPR_COLUMN && relation_owner(context, node->column);
}

bool is_foreign_column(const void *context, const expr *node)
{
    return node->kind == EXPR_COLUMN && !relation_owner(context, node->column);
}

size_t relation_rows(const relation *relation)
{
    size_t rows = 0;
    switch (relation->kind) {
    case RELATION_PLAIN:
        return relation->table->rows;
    case RELATION_LOOKUP:
    case RELATION_UNJOINED:
        return lookups_table_rows(&relation->cube->lookups, relation->stored);
    case RELATION_DERIVED:
        return block_rows(relation->block);
    case RELATION_DOMAIN:
        return relation->domain->rows.rows;
    case RELATION_NESTED:
        return from_rows(relation->sides[0]);
    case RELATION_FULL:
        return from_rows(relation->sides[0]) + from_rows(relation->sides[1]);
    default:
        for (size_t i = 0; i < relation->cube->segment_count; i++)
            rows += relation->cube->held[i].record->rows;
        return rows;
    }
}

typedef struct table_reader {
    workspace *work;
    const relation *relation;
    frame lookup; /* the columns used so far */
    column_facts *facts;
} table_reader;

static cube_status to_own_column(void *context, const expr *node, const expr **replacement)
{
    table_reader *reader = context;
    const relation *relation = reader->relation;
    if (node->kind != EXPR_COLUMN)
        return CUBE_OK;
    size_t column = node->column - relation->columns.first;
    if (relation_is_fact(relation)) {
        *replacement = relation_star_column(relation, 0, column)->meaning;
        return CUBE_OK;
    }
    if (relation->cube) {
        const lookup_column *stored;
        TRY(lookups_table_column(&relation->cube->lookups, relation->stored, column, &stored,
                                 reader->work->error));
        reader->lookup.columns[column] = vector_from(&stored->values, 1);
        reader->facts[column] = stored->facts;
    }
    return expr_column(reader->work, column, node->type, replacement);
}

static cube_status open_fact(query *query, const relation *fact, expr_list conditions, expr_list outputs,
                             pipeline *rows)
{
    workspace *work = &query->work;
    table_reader reader = {work, .relation = fact};
    TRY(list_rewrite(work, &conditions, to_own_column, &reader));
    TRY(list_rewrite(work, &outputs, to_own_column, &reader));
    star_request request = {fact->cube, .outputs = outputs.items, .value_count = outputs.count};
    TRY(scope_confine_facts(query, fact->cube, &request.conditions));
    TRY(list_extend(work, &request.conditions, conditions));
    return star_scan_rows(query, &request, rows);
}

static cube_status open_table(query *query, const relation *relation, expr_list conditions, expr_list outputs,
                              pipeline *rows)
{
    workspace *work = &query->work;
    table_reader reader = {work, .relation = relation};
    expr_list all = {0};
    if (relation->cube) {
        reader.lookup.rows = relation_rows(relation);
        ALLOCATE_ZEROED(reader.lookup.columns, work->arena, relation->columns.count);
        ALLOCATE_ZEROED(reader.facts, work->arena, relation->columns.count);
    }
    if (relation->kind == RELATION_LOOKUP)
        TRY(scope_confine_lookup(query, relation->cube, relation->role, relation->columns.first, &all));
    TRY(list_extend(work, &all, conditions));
    TRY(list_rewrite(work, &all, to_own_column, &reader));
    TRY(list_rewrite(work, &outputs, to_own_column, &reader));
    const table *plain = relation->table;
    if (relation->external)
        TRY(external_read(query, relation, &all, &plain));
    scan *scan;
    TRY(plain ? table_scan_open(work, plain, &scan)
              : frame_scan_open(work, &reader.lookup, NULL, reader.facts, relation->columns.count, &scan));
    query->plan.rows_read += relation->table ? scan->rows : 0;
    if (query->options->scope_count)
        EXPLAIN(query, "Read the table \"%s\"", relation->table_name);
    else if (!relation->external)
        EXPLAIN(query, "Read the table \"%s\": %zu rows", relation->table_name, scan->rows);
    return pipeline_open(work, scan, &all, outputs.items, outputs.count, rows);
}

cube_status relation_open(query *query, const relation *relation, expr_list conditions, expr_list wanted,
                          stream *rows)
{
    rows->meanings = wanted;
    switch (relation->kind) {
    case RELATION_PLAIN:
    case RELATION_LOOKUP:
    case RELATION_UNJOINED:
        return open_table(query, relation, conditions, wanted, &rows->rows);
    case RELATION_FLAT:
    case RELATION_FACT:
        return open_fact(query, relation, conditions, wanted, &rows->rows);
    case RELATION_NESTED:
        return nested_join_open(relation->sides[0], conditions, wanted, rows);
    case RELATION_DERIVED:
        return block_open(query, relation->block, relation->columns.first, conditions, wanted, rows);
    case RELATION_FULL:
        return full_join_open(query, relation, conditions, wanted, rows);
    default:
        *rows = *relation->domain;
        TRY(stream_filter(&query->work, rows, conditions));
        return stream_project(&query->work, rows, wanted);
    }
}
