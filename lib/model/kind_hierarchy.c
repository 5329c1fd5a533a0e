/* A hierarchy: a parent-child table with a column for each level, and its closure. Rows count from 1 here,
 * so that 0 can mean none. */
#include "base/name.h"
#include "column/index.h"
#include "column/value.h"
#include "expr/cast.h"
#include "expr/evaluate.h"
#include "model/kind.h"

enum {
    MAX_LEVELS = 64,
    SHOWN_OF_A_CYCLE = 8,
    ROWS_BETWEEN_CHECKS = 1 << 16
};

enum {
    ID,
    PARENT,
    LABEL,
    SIGN,
    NAMED_COLUMNS
};

static const char *const column_settings[NAMED_COLUMNS] = {"id", "parent", "label", "sign"};

typedef struct hierarchy {
    const char *columns[NAMED_COLUMNS]; /* only the sign may be NULL */
    const char *root;                   /* the parent of the top rows, besides NULL; may be NULL */
    const char *levels[MAX_LEVELS];
    size_t level_count;
    bool repeats; /* a row stands for itself in the levels below its own */
} hierarchy;

static cube_status read_levels(const model_reader *reader, model_entry entry, hierarchy *own)
{
    json_int_t count =
        json_is_array(entry.json) ? (json_int_t)json_array_size(entry.json) : json_integer_value(entry.json);
    if (count < 1 || count > MAX_LEVELS)
        return FAIL_IN(&entry, reader->error,
                       "must be the number of levels or a list of their names, from 1 to %d", MAX_LEVELS);
    own->level_count = (size_t)count;
    for (size_t i = 0; i < own->level_count; i++) {
        model_entry name = entry_item(&entry, i);
        if (json_is_array(entry.json))
            TRY(entry_read_text(reader, &name, &own->levels[i]));
        else
            TRY_MEMORY(own->levels[i] = arena_format(reader->arena, "level_%zu", i + 1));
    }
    return CUBE_OK;
}

static cube_status read_hierarchy(const model_reader *reader, const model_entry *entry, model_table *table)
{
    hierarchy *own;
    ALLOCATE_ZEROED(own, reader->arena, 1);
    for (size_t i = 0; i < NAMED_COLUMNS; i++) {
        model_entry name = entry_field(entry, column_settings[i]);
        if (name.json || i <= PARENT)
            TRY(entry_read_text(reader, &name, &own->columns[i]));
    }
    own->columns[LABEL] = own->columns[LABEL] ? own->columns[LABEL] : own->columns[ID];
    model_entry root = entry_field(entry, "root");
    if (root.json)
        TRY(entry_read_scalar(reader, &root, &own->root));
    TRY(entry_read_switch(entry_field(entry, "ragged"), "null", "repeat", &own->repeats, reader->error));
    TRY(read_levels(reader, entry_field(entry, "levels"), own));
    table->details = own;
    table->added_count = 2 + own->level_count * (own->columns[SIGN] ? 2 : 1);
    return CUBE_OK;
}

static cube_status find_columns(const model_table *table, table_fields given, size_t places[NAMED_COLUMNS],
                                cube_error *error)
{
    const hierarchy *own = table->details;
    for (size_t i = 0; i < NAMED_COLUMNS; i++) {
        suggestion nearest = {.wanted = own->columns[i]};
        places[i] = nearest.wanted ? source_find_field(given.fields, given.count, nearest.wanted) : 0;
        if (places[i] < given.count)
            continue;
        for (size_t other = 0; other < given.count; other++)
            suggestion_consider(&nearest, given.fields[other].name);
        error_set(error, CUBE_ERROR_MODEL, "table \"%s\" has no column \"%s\", which \"%s\" names",
                  table->name, nearest.wanted, column_settings[i]);
        suggestion_append(&nearest, error);
        return CUBE_ERROR_MODEL;
    }
    return CUBE_OK;
}

static cube_status list_fields(workspace *work, const model_table *table, table_fields given,
                               extended_fields *fields)
{
    const hierarchy *own = table->details;
    size_t places[NAMED_COLUMNS];
    field *added;
    field *closure;
    TRY(find_columns(table, given, places, work->error));
    ALLOCATE(added, work->arena, table->added_count);
    added[0] = (field){"depth", type_of(CUBE_INT)};
    added[1] = (field){"is_leaf", type_of(CUBE_BOOL)};
    for (size_t i = 0; i < own->level_count; i++) {
        added[2 + i] = (field){own->levels[i], given.fields[places[LABEL]].type};
        if (!own->columns[SIGN])
            continue;
        field *sign = &added[2 + own->level_count + i];
        *sign = (field){arena_format(work->arena, "%s_sign", own->levels[i]), type_of(CUBE_INT)};
        TRY_MEMORY(sign->name);
    }
    ALLOCATE(closure, work->arena, 4);
    closure[0] = given.fields[places[ID]];
    closure[1] = (field){given.fields[places[PARENT]].name, closure[0].type};
    closure[2] = (field){"distance", type_of(CUBE_INT)};
    closure[3] = (field){"sign", type_of(CUBE_INT)};
    *fields = (extended_fields){{added, table->added_count}, {closure, own->columns[SIGN] ? 4 : 3}};
    return CUBE_OK;
}

typedef struct tree {
    workspace *work;
    const hierarchy *settings;
    table_fields fields;
    size_t places[NAMED_COLUMNS];
    frame *rows;
    uint32_t *parents; /* these three at row - 1 */
    int64_t *depths;
    int8_t *signs;
} tree;

/* Holds the text of one value. */
typedef struct shown_value {
    text room;
    char buffer[VALUE_TEXT_SIZE];
    span text;
} shown_value;

/* False for NULL. */
static bool show(const tree *tree, size_t column, size_t row, shown_value *shown)
{
    size_t place = tree->places[column];
    cube_value value =
        vector_value(&tree->rows->columns[place], tree->fields.fields[place].type, row - 1, &shown->room);
    shown->text = value.type == CUBE_NULL ? (span){"NULL", 4} : value_format(&value, shown->buffer);
    return value.type != CUBE_NULL;
}

static bool reads(span text, const char *word)
{
    return word && text.length == strlen(word) && memcmp(text.data, word, text.length) == 0;
}

/* Puts the row's id before the message. */
static cube_status blame_row(const tree *tree, size_t row)
{
    shown_value id;
    (void)show(tree, ID, row, &id);
    return error_locate(tree->work->error, CUBE_ERROR_QUERY, "%s %.*s", tree->settings->columns[ID],
                        SPAN_ARGUMENTS(id.text));
}

#define FAIL_AT(tree, row, ...) \
    (error_set((tree)->work->error, CUBE_ERROR_QUERY, __VA_ARGS__), blame_row(tree, row))

static cube_status index_ids(const tree *tree, const key_index **index)
{
    size_t id = tree->places[ID];
    TRY(key_index_build(&tree->rows->columns[id], &tree->fields.fields[id].type, 1, tree->rows->rows,
                        tree->work->arena, index));
    for (size_t row = 1; row <= tree->rows->rows; row++)
        if ((*index)->firsts[row - 1] != row)
            return FAIL_AT(tree, row, "each row of a hierarchy needs an id of its own");
    return CUBE_OK;
}

static cube_status keep_old_rows(const tree *tree, const frame *old)
{
    arena *arena = tree->work->arena;
    const key_index *index;
    uint32_t *successors;
    size_t kept = 0;
    TRY(index_ids(tree, &index));
    TRY(key_index_find_all(index, &old->columns[tree->places[ID]], old->rows, arena, &successors));
    uint32_t *staying = successors;
    for (uint32_t i = 0; i < old->rows; i++)
        if (!successors[i])
            staying[kept++] = i;
    for (size_t i = 0; kept && i < tree->fields.count; i++) {
        vector parts[2] = {[1] = tree->rows->columns[i]};
        TRY(vector_gather(&old->columns[i], staying, kept, arena, &parts[0]));
        TRY(vector_concatenate(tree->fields.fields[i].type, parts, (size_t[]){kept, tree->rows->rows}, 2,
                               false, arena, &tree->rows->columns[i]));
    }
    tree->rows->rows += kept;
    return CUBE_OK;
}

static cube_status find_parents(tree *tree)
{
    workspace *work = tree->work;
    const field *own = &tree->fields.fields[tree->places[PARENT]];
    const key_index *index;
    const expr *parent;
    vector parents;
    TRY(index_ids(tree, &index));
    TRY(expr_column(work, tree->places[PARENT], own->type, &parent));
    TRY(expr_cast_to_field(work, parent, &(field){own->name, index->types[0]}, &parent));
    TRY(expr_evaluate_frame(work, parent, tree->rows, &parents));
    TRY(vector_decode(&parents, tree->rows->rows, work->arena));
    TRY(key_index_find_all(index, &parents, tree->rows->rows, work->arena, &tree->parents));
    for (size_t row = 1; row <= tree->rows->rows; row++) {
        shown_value shown;
        if (tree->parents[row - 1] || vector_is_null(&parents, row - 1))
            continue;
        cube_value value = vector_value(&parents, index->types[0], row - 1, &shown.room);
        shown.text = value_format(&value, shown.buffer);
        if (!reads(shown.text, tree->settings->root))
            return FAIL_AT(
                tree, row,
                "its parent %.*s is not in the table; add it or, if that value marks the top, give "
                "it as \"root\"",
                SPAN_ARGUMENTS(shown.text));
    }
    return CUBE_OK;
}

static cube_status read_signs(tree *tree)
{
    static const char *const spellings[3][2] = {{"-", "-1"}, {"~", "0"}, {"+", "1"}};
    ALLOCATE(tree->signs, tree->work->arena, tree->rows->rows);
    for (size_t row = 1; row <= tree->rows->rows; row++) {
        shown_value shown;
        int sign = 1;
        bool is_given = tree->settings->columns[SIGN] && show(tree, SIGN, row, &shown);
        /* A column of whole numbers and NULLs often comes as floats. */
        if (is_given && shown.text.length > 2 &&
            memcmp(shown.text.data + shown.text.length - 2, ".0", 2) == 0)
            shown.text.length -= 2;
        while (is_given && !reads(shown.text, spellings[sign + 1][0]) &&
               !reads(shown.text, spellings[sign + 1][1]))
            if (--sign < -1)
                return FAIL_AT(tree, row, "its sign is \"%.*s\", and must be +, - or ~, or else 1, -1 or 0",
                               SPAN_ARGUMENTS(shown.text));
        tree->signs[row - 1] = (int8_t)sign;
    }
    return CUBE_OK;
}

static cube_status refuse_cycle(const tree *tree, uint32_t start)
{
    cube_error *error = tree->work->error;
    error_set(error, CUBE_ERROR_QUERY, "its parents form a cycle:");
    uint32_t row = start;
    for (size_t i = 0; i < SHOWN_OF_A_CYCLE && (i == 0 || row != start); i++) {
        shown_value id;
        row = tree->parents[row - 1];
        (void)show(tree, ID, row, &id);
        error_append(error, "%s %.*s", i ? "," : "", SPAN_ARGUMENTS(id.text));
    }
    error_append(error, "%s; give a top row NULL as its parent", row == start ? "" : " and so on");
    return blame_row(tree, start);
}

/* A way up that is longer than the table has reached a cycle. */
static cube_status measure_depths(tree *tree)
{
    ALLOCATE(tree->depths, tree->work->arena, tree->rows->rows);
    for (uint32_t row = 1; row <= tree->rows->rows; row++) {
        size_t depth = 1;
        for (uint32_t above = tree->parents[row - 1]; above; above = tree->parents[above - 1])
            if (++depth > tree->rows->rows)
                return refuse_cycle(tree, above);
        if (depth > tree->settings->level_count)
            return FAIL_AT(tree, row, "it is at level %zu, and \"levels\" has %zu; add more", depth,
                           tree->settings->level_count);
        tree->depths[row - 1] = (int64_t)depth;
        if (row % ROWS_BETWEEN_CHECKS == 0)
            TRY(runtime_check(tree->work->runtime, tree->work->error));
    }
    return CUBE_OK;
}

static cube_status flag_leaves(const tree *tree, vector *leaves)
{
    int64_t *words;
    ALLOCATE(words, tree->work->arena, tree->rows->rows);
    for (size_t i = 0; i < tree->rows->rows; i++)
        words[i] = true;
    for (size_t i = 0; i < tree->rows->rows; i++)
        if (tree->parents[i])
            words[tree->parents[i] - 1] = false;
    *leaves = (vector){.words = words};
    return CUBE_OK;
}

/* From the lowest level up, each row's ancestor climbs by one as soon as it is below the level. */
static cube_status fill_levels(const tree *tree, vector *levels)
{
    arena *arena = tree->work->arena;
    const hierarchy *settings = tree->settings;
    size_t count = tree->rows->rows;
    size_t label = tree->places[LABEL];
    vector labels;
    uint32_t *ancestors;
    uint32_t *shown;
    int8_t *products;
    TRY(vector_concatenate(tree->fields.fields[label].type, &tree->rows->columns[label], &count, 1, true,
                           arena, &labels));
    ALLOCATE(ancestors, arena, count);
    ALLOCATE(shown, arena, count);
    ALLOCATE(products, arena, count);
    for (uint32_t i = 0; i < count; i++) {
        ancestors[i] = i + 1;
        products[i] = 1;
    }
    for (size_t level = settings->level_count; level > 0; level--) {
        vector_buffer signs;
        TRY(runtime_check(tree->work->runtime, tree->work->error));
        TRY(buffer_allocate(&signs, settings->columns[SIGN] ? count : 0, false, true, arena));
        for (size_t i = 0; i < count; i++) {
            if ((size_t)tree->depths[i] > level) {
                products[i] = (int8_t)(products[i] * tree->signs[ancestors[i] - 1]);
                ancestors[i] = tree->parents[ancestors[i] - 1];
            }
            shown[i] = (size_t)tree->depths[i] >= level || settings->repeats ? ancestors[i] : 0;
            if (settings->columns[SIGN])
                buffer_set(
                    &signs, i,
                    &(cube_value){shown[i] ? CUBE_INT : CUBE_NULL, .integer = shown[i] ? products[i] : 0});
        }
        TRY(vector_gather(&labels, shown, count, arena, &levels[level - 1]));
        if (settings->columns[SIGN])
            levels[settings->level_count + level - 1] = buffer_finish(&signs, type_of(CUBE_INT), count);
    }
    return CUBE_OK;
}

static cube_status fill_closure(const tree *tree, frame *closure)
{
    arena *arena = tree->work->arena;
    uint32_t *pairs[2];
    int64_t *numbers[2]; /* the distances and the signs */
    *closure = (frame){0};
    for (size_t i = 0; i < tree->rows->rows; i++)
        closure->rows += (size_t)tree->depths[i];
    ALLOCATE(closure->columns, arena, 4);
    for (size_t i = 0; i < 2; i++) {
        ALLOCATE(pairs[i], arena, closure->rows);
        ALLOCATE(numbers[i], arena, closure->rows);
    }
    for (size_t i = 0, next = 0; i < tree->rows->rows; i++) {
        int64_t sign = 1;
        int64_t distance = 0;
        for (uint32_t above = (uint32_t)i + 1; above; above = tree->parents[above - 1], next++) {
            pairs[0][next] = (uint32_t)i;
            pairs[1][next] = above - 1;
            numbers[0][next] = distance++;
            numbers[1][next] = sign;
            sign *= tree->signs[above - 1];
        }
    }
    for (size_t i = 0; i < 2; i++) {
        TRY(vector_gather(&tree->rows->columns[tree->places[ID]], pairs[i], closure->rows, arena,
                          &closure->columns[i]));
        closure->columns[2 + i] = (vector){.words = numbers[i]};
    }
    return CUBE_OK;
}

static cube_status flatten(workspace *work, const model_table *table, table_fields given, const frame *old,
                           frame *rows, frame *closure)
{
    tree tree = {work, table->details, given, .rows = rows};
    vector *columns;
    ALLOCATE(columns, work->arena, given.count + table->added_count);
    rows->columns = memcpy(columns, rows->columns, given.count * sizeof *columns);
    TRY(find_columns(table, given, tree.places, work->error));
    if (old->rows)
        TRY(keep_old_rows(&tree, old));
    TRY(find_parents(&tree));
    TRY(read_signs(&tree));
    TRY(measure_depths(&tree));
    columns[given.count] = (vector){.words = tree.depths};
    TRY(flag_leaves(&tree, &columns[given.count + 1]));
    TRY(fill_levels(&tree, &columns[given.count + 2]));
    return fill_closure(&tree, closure);
}

const model_kind hierarchy_table = {"hierarchy",
                                    TAKES_SOURCE | TAKES_COLUMNS | IS_LOADED | IS_STORED,
                                    {"id", "parent", "label", "sign", "root", "levels", "ragged"},
                                    read_hierarchy,
                                    .list_fields = list_fields,
                                    .extend = flatten};
