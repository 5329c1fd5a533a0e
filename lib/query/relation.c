#include "query/relation.h"

#include "exec/scans.h"
#include "query/star_scan.h"
#include "sql/parser.h"

static bool tree_names(const ast *tree, const char *column)
{
    if (!tree)
        return false;
    if (tree->kind == AST_STAR || tree->kind == AST_COLUMN)
        return tree->kind == AST_STAR || name_equal(tree->name, column);
    for (size_t i = 0; i < tree->argument_count; i++)
        if (tree_names(tree->arguments[i], column))
            return true;
    return tree_names(tree->filter, column);
}

static bool select_names(const void *context, const char *column)
{
    const ast_select *select = context;
    bool named = tree_names(select->where, column) || tree_names(select->having, column);
    for (size_t i = 0; i < select->item_count; i++)
        named = named || tree_names(select->items[i].expression, column);
    for (size_t i = 0; i < select->group_count; i++)
        named = named || tree_names(select->groups[i], column);
    for (size_t i = 0; i < select->order_count; i++)
        named = named || tree_names(select->orders[i].expression, column);
    for (const ast_table *table = select->tables; table < select->tables + select->table_count; table++) {
        named = named || tree_names(table->on, column);
        for (size_t i = 0; i < table->using_count; i++)
            named = named || tree_names(table->using[i], column);
    }
    return named;
}

static cube_status refuse_unknown(const ast_table *written, suggestion *nearest, cube_error *error)
{
    error_set(error, CUBE_ERROR_QUERY, "there is no table \"%s%s%s\"", written->cube ? written->cube : "",
              written->cube ? "." : "", written->name);
    suggestion_append(nearest, error);
    return CUBE_ERROR_QUERY;
}

/* A stream can be read once, so a table that is named again shares its rows. */
static cube_status open_plain(query *query, relation *relations, relation *own)
{
    workspace *work = &query->work;
    const char *name = own->written->name;
    for (const relation *earlier = relations; earlier < own; earlier++)
        own->table = name_equal(earlier->written->name, name) ? earlier->table : own->table;
    if (!own->table) {
        source *source = NULL;
        source_request request = {.wants = select_names, .context = query->select};
        if (query->tables && !own->written->cube)
            TRY(source_open_table(query->tables, name, &request, work->runtime, &source, work->error));
        suggestion nearest = {.wanted = name};
        for (size_t i = 0; !source && tables_name(query->tables, i); i++)
            suggestion_consider(&nearest, tables_name(query->tables, i));
        if (!source)
            return refuse_unknown(own->written, &nearest, work->error);
        cube_status status = CUBE_ERROR_MEMORY;
        if ((own->table = arena_allocate(work->arena, 1, sizeof *own->table))) {
            *own->table = (table){.arena.budget = work->arena->budget};
            status = source_read(source, SIZE_MAX, work->runtime, own->table, work->error);
        }
        source_close(source);
        TRY(status);
    }
    own->column_count = own->shown_count = own->table->field_count;
    return CUBE_OK;
}

/* What the name means in this cube; RELATION_PLAIN if nothing. */
static relation_kind meaning_in(const held_cube *cube, const ast_table *written, bool stands_alone,
                                size_t *role)
{
    const cube_model *model = cube->model;
    *role = 0;
    if (written->cube && !name_equal(written->cube, cube->record.name))
        return RELATION_PLAIN;
    bool names_cube = !written->cube && name_equal(written->name, cube->record.name);
    for (int by_table = 0; model && by_table <= 1 && !(names_cube && stands_alone); by_table++)
        for (*role = 0; *role < (names_cube ? 1 : model->role_count); ++*role)
            if (name_equal(written->name, by_table ? model->tables[model->roles[*role].table].name
                                                   : model->roles[*role].name))
                return *role ? RELATION_LOOKUP : RELATION_FACT;
    *role = 0;
    return names_cube ? RELATION_FLAT : RELATION_PLAIN;
}

/* A cube's own name comes before the name of a table, and the query's cube before any other. */
static void find_in_store(const query *query, const held_cube *preferred, relation *own, bool *is_ambiguous)
{
    int best = 0;
    for (size_t i = 0; i < query->snapshot->cube_count; i++) {
        held_cube *cube = query->snapshot->cubes[i];
        size_t role;
        relation_kind kind = meaning_in(cube, own->written, query->select->table_count == 1, &role);
        int rank = !kind                                               ? 0
                   : cube == preferred                                 ? 3
                   : name_equal(own->written->name, cube->record.name) ? 2
                                                                       : 1;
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
        suggestion_consider(&nearest, cube->record.name);
        for (size_t role = 0; cube->model && role < cube->model->role_count; role++)
            suggestion_consider(&nearest, cube->model->roles[role].name);
    }
    return refuse_unknown(written, &nearest, query->work.error);
}

static cube_status open_stored(query *query, const held_cube *preferred, relation *own)
{
    bool is_ambiguous = false;
    find_in_store(query, preferred, own, &is_ambiguous);
    if (!own->cube)
        return refuse_unknown_in_store(query, own->written);
    if (is_ambiguous)
        return FAIL(query->work.error, CUBE_ERROR_QUERY,
                    "several cubes have a table \"%s\"; write %s.%s for one", own->written->name,
                    own->cube->record.name, own->written->name);
    TRY(held_cube_check(own->cube, query->work.error));
    const star *star = &own->cube->star;
    size_t own_count = star->roles[own->role].column_count;
    own->column_count = own->kind == RELATION_LOOKUP ? own_count : star->column_count;
    own->shown_count = own->kind == RELATION_FLAT ? star->column_count : own_count;
    return CUBE_OK;
}

static const held_cube *cube_of_fact(const query *query)
{
    for (size_t i = 0; query->select->table_count > 1 && i < query->select->table_count; i++) {
        relation found = {.written = &query->select->tables[i]};
        bool is_ambiguous = false;
        find_in_store(query, NULL, &found, &is_ambiguous);
        if (found.cube && !is_ambiguous && found.kind != RELATION_LOOKUP)
            return found.cube;
    }
    return NULL;
}

cube_status relations_open(query *query, relation *relations)
{
    const held_cube *preferred = query->snapshot ? cube_of_fact(query) : NULL;
    for (size_t i = 0, columns = 0; i < query->select->table_count; columns += relations[i++].column_count) {
        const ast_table *written = &query->select->tables[i];
        relation *own = &relations[i];
        *own = (relation){written, written->alias ? written->alias : written->name, .first_column = columns};
        cube_status status =
            query->snapshot ? open_stored(query, preferred, own) : open_plain(query, relations, own);
        for (size_t earlier = 0; status == CUBE_OK && earlier < i; earlier++)
            if (name_equal(relations[earlier].name, own->name))
                status = FAIL(query->work.error, CUBE_ERROR_QUERY,
                              "two tables are called \"%s\"; give one an alias", own->name);
        TRY(sql_point_at(status, query->select->sql, written->start, query->work.error));
    }
    return CUBE_OK;
}

void relations_close(relation *relations, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (relations[i].table)
            table_free(relations[i].table);
}

const star_column *relation_star_column(const relation *relation, size_t role, size_t column)
{
    const star *star = &relation->cube->star;
    return &star->columns[star->roles[role].first_column + column];
}

field relation_field(const relation *relation, size_t column)
{
    if (relation->kind == RELATION_PLAIN)
        return relation->table->fields[column];
    const star_column *own = relation_star_column(relation, relation->role, column);
    return (field){own->name, own->reference->type};
}

typedef struct relation_reader {
    workspace *work;
    const relation *relation;
    frame lookup; /* the columns used so far */
    column_facts *facts;
} relation_reader;

static cube_status to_own_column(void *context, const expr *node, const expr **replacement)
{
    relation_reader *reader = context;
    const relation *relation = reader->relation;
    if (node->kind != EXPR_COLUMN)
        return CUBE_OK;
    size_t column = node->column - relation->first_column;
    if (relation->kind == RELATION_FLAT || relation->kind == RELATION_FACT) {
        *replacement = relation_star_column(relation, 0, column)->meaning;
        return CUBE_OK;
    }
    if (relation->kind == RELATION_LOOKUP) {
        const lookup_column *stored;
        TRY(lookups_column(&relation->cube->lookups,
                           relation_star_column(relation, relation->role, column)->reference->column, &stored,
                           reader->work->error));
        reader->lookup.columns[column] = vector_from(&stored->values, 1);
        reader->facts[column] = stored->facts;
    }
    return expr_column(reader->work, column, node->type, replacement);
}

cube_status relation_scan(query *query, const relation *relation, const expr_list *conditions,
                          const expr *const *outputs, size_t output_count, pipeline *rows)
{
    workspace *work = &query->work;
    relation_reader reader = {work, .relation = relation};
    if (relation->kind == RELATION_LOOKUP) {
        reader.lookup.rows = lookups_rows(&relation->cube->lookups, relation->role);
        ALLOCATE_ZEROED(reader.lookup.columns, work->arena, relation->column_count);
        ALLOCATE_ZEROED(reader.facts, work->arena, relation->column_count);
    }
    expr_list own_conditions = {.count = conditions->count};
    const expr **own_outputs;
    TRY(expr_rewrite_each(work, conditions->items, conditions->count, to_own_column, &reader,
                          &own_conditions.items));
    TRY(expr_rewrite_each(work, outputs, output_count, to_own_column, &reader, &own_outputs));
    if (relation->kind == RELATION_FLAT || relation->kind == RELATION_FACT)
        return star_scan_rows(
            query, &(star_request){relation->cube, own_conditions, 0, own_outputs, output_count, 0}, rows);
    scan *scan;
    TRY(relation->table
            ? table_scan_open(work, relation->table, &scan)
            : frame_scan_open(work, &reader.lookup, NULL, reader.facts, relation->column_count, &scan));
    query->plan.rows_read += relation->table ? scan->rows : 0;
    EXPLAIN(query, "Read the table \"%s\": %zu rows", relation->written->name, scan->rows);
    return pipeline_open(work, scan, &own_conditions, own_outputs, output_count, rows);
}
