#include "expr/function.h"

#include "base/name.h"

static const function *const tables[] = {comparison_functions, logic_functions, aggregate_functions,
                                         arithmetic_functions, date_functions,  text_functions};

cube_status function_find(const char *name, const function **found, cube_error *error)
{
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (*found = tables[i]; (*found)->name; ++*found)
            if ((*found)->name[0] == name[0] && strcmp((*found)->name, name) == 0)
                return CUBE_OK;
    /* Most unknown names are other engines' functions, for which a name that is only near would mislead. */
    suggestion nearest = {.wanted = name};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const function *entry = tables[i]; entry->name; entry++)
            if (!entry->test && entry->name[0] == name[0] && strlen(name) <= strlen(entry->name) + 1)
                suggestion_consider(&nearest, entry->name);
    error_set(error, CUBE_ERROR_QUERY, "the function \"%s\" is not known", name);
    suggestion_append(&nearest, error);
    return CUBE_ERROR_QUERY;
}

bool is_aggregate_name(const char *name)
{
    for (const function *entry = aggregate_functions; entry->name; entry++)
        if (entry->name[0] == name[0] && strcmp(entry->name, name) == 0)
            return true;
    return false;
}

cube_status function_mismatch(const expr *call, cube_error *error)
{
    error_set(error, CUBE_ERROR_QUERY, "\"%s\" cannot take", call->function->name);
    for (size_t i = 0; i < MIN(call->argument_count, 8); i++) {
        char name[TYPE_NAME_SIZE];
        error_append(error, "%s %s", i ? " and" : "", type_format(call->arguments[i]->type, name));
    }
    error_append(error, "; add a CAST");
    return CUBE_ERROR_QUERY;
}

cube_status compute_rows(const expr *call, row_function row, const vector *arguments, evaluator *evaluator,
                         vector *result)
{
    arena *scratch = evaluator->scratch;
    cube_value *values;
    text *rooms;
    const uint8_t *nulls;
    vector_buffer buffer;
    ALLOCATE(values, scratch, call->argument_count);
    ALLOCATE(rooms, scratch, call->argument_count);
    TRY(vectors_nulls(arguments, call->argument_count, evaluator->count, scratch, &nulls));
    TRY(buffer_allocate(&buffer, evaluator->count, true, true, scratch));
    for (size_t i = 0; i < evaluator->count; i++) {
        cube_value value = {.type = CUBE_NULL};
        if (!(nulls && nulls[i]) && (!evaluator->active || evaluator->active[i])) {
            for (size_t a = 0; a < call->argument_count; a++)
                values[a] = vector_value(&arguments[a], call->arguments[a]->type, i, &rooms[a]);
            value = (cube_value){.type = call->type.kind, .scale = call->type.scale};
            TRY(row(call, values, evaluator, &value));
        }
        buffer_set(&buffer, i, &value);
    }
    *result = buffer_finish(&buffer, call->type, evaluator->count);
    return CUBE_OK;
}
