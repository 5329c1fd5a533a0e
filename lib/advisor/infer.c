/* The order of the steps, and the helpers that they share. */
#include "advisor/inference.h"

#include "base/name.h"
#include "base/utf8.h"
#include "column/scanner.h"
#include "model/model.h"
#include "sql/parser.h"

enum {
    MOST_SHOWN = 6
};

cube_status infer_add_note(inference *inference, const char *note)
{
    TRY_MEMORY(note);
    APPEND(inference->notes, inference->note_count, inference->work->arena, note);
    return CUBE_OK;
}

cube_status mentions_add(mentions *list, const char *name, arena *arena)
{
    TRY_MEMORY(name);
    if (++list->count > MOST_SHOWN)
        list->text = arena_format(arena, "%s and %zu more", list->shown, list->count - MOST_SHOWN);
    else
        list->text = list->shown = list->shown ? arena_format(arena, "%s, %s", list->shown, name) : name;
    return list->text ? CUBE_OK : CUBE_ERROR_MEMORY;
}

cube_status infer_split_list(span text, arena *arena, words *list)
{
    *list = (words){0};
    char *rest = arena_copy_text(arena, text.data, text.length);
    TRY_MEMORY(rest);
    for (char *item; (item = strsep(&rest, ","));) {
        item += strspn(item, " ");
        for (size_t length = strlen(item); length && item[length - 1] == ' ';)
            item[--length] = '\0';
        APPEND(list->items, list->count, arena, item);
    }
    return CUBE_OK;
}

cube_status infer_find_table(inference *inference, const char *option, const char *name,
                             surveyed_table **found)
{
    suggestion nearest = {.wanted = name};
    mentions known = {0};
    for (*found = inference->tables; *found < inference->tables + inference->table_count; ++*found) {
        if (name_equal((*found)->name, name))
            return CUBE_OK;
        suggestion_consider(&nearest, (*found)->name);
        TRY(mentions_add(&known, (*found)->name, inference->work->arena));
    }
    error_set(inference->work->error, CUBE_ERROR_MODEL, "%s: there is no table \"%.200s\" among %s", option,
              name, known.text);
    suggestion_append(&nearest, inference->work->error);
    return CUBE_ERROR_MODEL;
}

cube_status infer_add_part(inference *inference, const char *part, const char *key, json_t *value)
{
    if (!json_object_get(inference->parts, part))
        (void)json_object_set_new(inference->parts, part, key ? json_object() : json_array());
    json_t *parent = json_object_get(inference->parts, part);
    int failed = key ? json_object_set_new(parent, key, value) : json_array_append_new(parent, value);
    return failed ? CUBE_ERROR_MEMORY : CUBE_OK;
}

static size_t count_columns_named(const inference *inference, const char *name)
{
    size_t count = 0;
    for (size_t i = 0; i < inference->role_count; i++)
        count += survey_find_column(inference->roles[i].table, name) != NULL;
    return count;
}

static bool has_field(json_t *object, const char *name)
{
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        if (name_equal(json_object_iter_key(at), name))
            return true;
    return false;
}

cube_status infer_free_name(inference *inference, const char *part, bool among_columns, const char **wanted)
{
    const char *base = *wanted;
    TRY_MEMORY(base);
    for (size_t number = 2; has_field(json_object_get(inference->parts, part), *wanted) ||
                            (among_columns && count_columns_named(inference, *wanted));
         number++)
        TRY_MEMORY(*wanted = arena_format(inference->work->arena, "%s_%zu", base, number));
    return CUBE_OK;
}

/* A name such as "name" is qualified even where it need not be, for the reader's sake. */
static bool needs_role(const inference *inference, role_column column)
{
    const surveyed_column *own = column.column;
    return column.role->parent && (count_columns_named(inference, own->name) > 1 ||
                                   (own->meaning == MEANS_NAME && own->words.count == 1));
}

const char *infer_column_name(const inference *inference, role_column column)
{
    const char *name = column.column->name;
    if (!needs_role(inference, column) && !strchr(name, '.'))
        return name;
    return arena_format(inference->work->arena, "%s.%s", column.role->name, name);
}

/* The parser knows best which names need no quotes. */
static const char *quote_name(const char *name, arena *arena)
{
    ast *tree;
    cube_error ignored;
    cube_status status = sql_parse_expression(name, arena, &tree, &ignored);
    if (status == CUBE_OK && tree->kind == AST_COLUMN && strcmp(tree->name, name) == 0)
        return name;
    return status == CUBE_ERROR_MEMORY ? NULL : sql_quote(arena, name, '"');
}

const char *infer_column_sql(const inference *inference, role_column column)
{
    arena *arena = inference->work->arena;
    const char *name = quote_name(column.column->name, arena);
    if (!name || !needs_role(inference, column))
        return name;
    const char *role = quote_name(column.role->name, arena);
    return role ? arena_format(arena, "%s.%s", role, name) : NULL;
}

cube_status infer_add_dimension(inference *inference, role_column column)
{
    APPEND(inference->grouped, inference->grouped_count, inference->work->arena, column);
    return infer_add_part(inference, "dimensions", NULL, json_string(infer_column_name(inference, column)));
}

bool infer_is_dimension(const inference *inference, role_column column)
{
    for (size_t i = 0; i < inference->grouped_count; i++)
        if (inference->grouped[i].role == column.role && inference->grouped[i].column == column.column)
            return true;
    return false;
}

bool infer_is_foreign_key(const inference *inference, role_column column)
{
    for (const inferred_role *role = inference->roles; role < inference->roles + inference->role_count;
         role++)
        if (role->parent == column.role && column_set_has(role->link->columns, column.column))
            return true;
    return false;
}

static cube_status check_texts(const char *option, const char *const *texts, cube_error *error)
{
    for (; texts && *texts; texts++)
        if (!text_is_utf8(span_of(*texts)))
            return FAIL(error, CUBE_ERROR_USAGE, "%s: it is not UTF-8", option);
    return CUBE_OK;
}

static cube_status run_steps(inference *inference, cube_tables *tables, arena *kept, inferred_model *model)
{
    workspace *work = inference->work;
    TRY_MEMORY(inference->parts);
    TRY(check_texts("name", (const char *[]){inference->options->name, NULL}, work->error));
    TRY(check_texts("columns", inference->options->columns, work->error));
    for (size_t i = 0; tables_name(tables, i); i++) {
        TRY(check_texts("a table's name", (const char *[]){tables_name(tables, i), NULL}, work->error));
        APPEND(inference->inputs, inference->input_count, work->arena,
               (table_input){tables_name(tables, i), tables_spec(tables, i), true});
    }
    TRY(infer_find_files(inference));
    TRY(infer_read_tables(inference, tables));
    TRY(infer_links(inference));
    TRY(infer_star(inference));
    TRY(infer_time(inference));
    TRY(infer_columns(inference));
    TRY(infer_hierarchies(inference));
    TRY(infer_cuboids(inference));
    return infer_write(inference, kept, model);
}

cube_status infer_model(workspace *work, cube_tables *tables, const cube_infer_options *options, arena *kept,
                        inferred_model *model)
{
    inference inference = {work, options, .parts = json_object()};
    cube_status status = run_steps(&inference, tables, kept, model);
    for (size_t i = 0; i < inference.table_count; i++)
        table_free(&inference.tables[i].rows);
    json_decref(inference.parts);
    return status;
}
