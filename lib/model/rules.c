/* Checks the groups' rules before the tables' columns are known, by matching names. It refuses only what
 * would be wrong whatever the columns are: the build checks again. */
#include "base/name.h"
#include "model/document.h"
#include "model/lattice.h"

typedef struct known_names {
    const cube_model *model;
    const column_name *names[MAX_DIMENSIONS];
    size_t count;
    bool undecided; /* two names may or may not be one generated dimension */
} known_names;

/* Where the fact has a column, its bare name means that one. So if both spellings exist, they are the same.
 */
static const char *role_or_fact(const known_names *known, const column_name *name)
{
    return name->role ? name->role : known->model->roles[0].name;
}

/* The number of the name that surely means the same column, or `count`. */
static size_t find_same(const known_names *known, const column_name *name)
{
    for (size_t i = 0; i < known->count; i++)
        if (name_equal(known->names[i]->column, name->column) &&
            name_equal(role_or_fact(known, known->names[i]), role_or_fact(known, name)))
            return i;
    return known->count;
}

/* Counts the names that may mean the same column, and gives the last of them. */
static size_t count_alike(const known_names *known, const column_name *name, size_t *last)
{
    size_t count = 0;
    for (size_t i = 0; i < known->count; i++) {
        if (name_equal(known->names[i]->column, name->column) && (!name->role || !known->names[i]->role)) {
            *last = i;
            count++;
        }
    }
    return count;
}

static cube_status fail_unknown(const known_names *known, const column_name *name, cube_error *error)
{
    suggestion suggestion = {.wanted = name->text};
    for (size_t i = 0; i < known->count; i++)
        suggestion_consider(&suggestion, known->names[i]->text);
    error_set(error, CUBE_ERROR_MODEL, "\"%.200s\" is not one of the model's \"dimensions\"", name->text);
    suggestion_append(&suggestion, error);
    return CUBE_ERROR_MODEL;
}

static cube_status resolve_declared(void *context, const column_name *name, size_t *dimension,
                                    cube_error *error)
{
    const known_names *known = context;
    *dimension = find_same(known, name);
    if (*dimension < known->count)
        return CUBE_OK;
    size_t alike = count_alike(known, name, dimension);
    if (alike > 1)
        return FAIL(error, CUBE_ERROR_MODEL, "\"%.200s\" is ambiguous; qualify it, as in \"%.200s\"",
                    name->text, known->names[*dimension]->text);
    return alike ? CUBE_OK : fail_unknown(known, name, error);
}

/* Any name may turn out to be a generated dimension, so each new one gets the next number. */
static cube_status resolve_generated(void *context, const column_name *name, size_t *dimension,
                                     cube_error *error)
{
    known_names *known = context;
    *dimension = find_same(known, name);
    if (*dimension < known->count)
        return CUBE_OK;
    size_t other;
    known->undecided |= count_alike(known, name, &other) > 0;
    if (known->count == MAX_DIMENSIONS)
        return FAIL(error, CUBE_ERROR_MODEL, "a cube can have at most %d dimensions", MAX_DIMENSIONS);
    known->names[known->count++] = name;
    return CUBE_OK;
}

static cube_status declare_dimensions(known_names *known, cube_error *error)
{
    const name_list *dimensions = &known->model->dimensions;
    for (size_t i = 0; i < dimensions->count; i++) {
        const column_name *name = &dimensions->names[i];
        size_t same = find_same(known, name);
        if (same < known->count)
            return FAIL(error, CUBE_ERROR_MODEL,
                        "dimensions[%zu]: \"%.200s\" is listed already, as \"%.200s\"", i, name->text,
                        known->names[same]->text);
        known->names[known->count++] = name;
    }
    return CUBE_OK;
}

cube_status model_check_rules(const cube_model *model, cube_error *error)
{
    known_names known = {.model = model};
    TRY(declare_dimensions(&known, error));
    dimension_resolver resolve = model->generates_dimensions ? resolve_generated : resolve_declared;
    arena scratch = {0};
    dimension_set *cuboids;
    size_t count;
    cube_status status = lattice_list_cuboids(model, resolve, &known, &scratch, &cuboids, &count, error);
    arena_free(&scratch);
    return status == CUBE_ERROR_MODEL && known.undecided ? CUBE_OK : status;
}
