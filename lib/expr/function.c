#include "expr/function.h"

#include "base/name.h"
#include "expr/cast.h"

/* The most used come first. */
static const function *const tables[] = {
    comparison_functions,  logic_functions,     aggregate_functions,   arithmetic_functions,
    date_functions,        like_functions,      text_functions,        date_arithmetic_functions,
    math_functions,        text_edit_functions, date_format_functions, regexp_functions,
    surroundings_functions};

/* Other engines' names. A call by one is the same expression, and so is served by the same cuboids. */
static const struct {
    const char *other;
    const char *name;
} other_names[] = {
    {"char", "chr"},
    {"char_length", "length"},
    {"character_length", "length"},
    {"len", "length"},
    {"octet_length", "strlen"},
    {"curdate", "current_date"},
    {"today", "current_date"},
    {"current_timestamp", "now"},
    {"localtimestamp", "now"},
    {"getdate", "now"},
    {"session_user", "current_user"},
    {"user", "current_user"},
    {"dateadd", "timestampadd"},
    {"datediff", "date_diff"},
    {"datepart", "date_part"},
    {"datesub", "date_sub"},
    {"datetrunc", "date_trunc"},
    {"dayofmonth", "day"},
    {"weekday", "dayofweek"},
    {"weekofyear", "week"},
    {"iif", "if"},

    {"instr", "strpos"},
    {"charindex", "locate"},
    {"lcase", "lower"},
    {"ucase", "upper"},
    {"mod", "%"},
    {"nvl", "ifnull"},
    {"pow", "power"},
    {"truncate", "trunc"},
    {"btrim", "trim"},
    {"prefix", "starts_with"},
    {"suffix", "ends_with"},
    {"startswith", "starts_with"},
    {"endswith", "ends_with"},
    {"regexp_like", "regexp_matches"},
    {"rlike", "regexp_matches"},
};

static const function *find_entry(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const function *entry = tables[i]; entry->name; entry++)
            if (entry->name[0] == name[0] && strcmp(entry->name, name) == 0)
                return entry;
    return NULL;
}

cube_status function_find(const char *name, const function **found, cube_error *error)
{
    *found = find_entry(name);
    for (size_t i = 0; !*found && i < COUNT_OF(other_names); i++)
        if (strcmp(other_names[i].other, name) == 0)
            *found = find_entry(other_names[i].name);
    if (*found)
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

cube_status function_take(workspace *work, expr *call, size_t argument, cube_type wanted)
{
    const expr **value = &call->arguments[argument];
    data_type type = (*value)->type;
    bool is_written = type.kind == CUBE_TEXT && (*value)->kind == EXPR_CONSTANT;
    bool converts = wanted == CUBE_FLOAT
                        ? type_is_numeric(type)
                        : type_is_temporal(type_of(wanted)) && (type_is_temporal(type) || is_written);
    if (type.kind != wanted && type.kind != CUBE_NULL && !converts)
        return function_mismatch(call, work->error);
    return expr_cast(work, *value, type_of(wanted), wanted == CUBE_INT ? CAST_EXACT : CAST_ROUNDING, value);
}

cube_status function_take_moment(workspace *work, expr *call, size_t argument)
{
    const expr *value = call->arguments[argument];
    bool has_time = value->type.kind == CUBE_TIMESTAMP ||
                    (value->type.kind == CUBE_TEXT && value->kind == EXPR_CONSTANT && value->value->length &&
                     strchr(value->value->text, ':'));
    return function_take(work, call, argument, has_time ? CUBE_TIMESTAMP : CUBE_DATE);
}

cube_status function_take_word(workspace *work, const expr *call, size_t argument, const char *role,
                               const char **word)
{
    const expr *value = call->arguments[argument];
    if (value->kind != EXPR_CONSTANT || value->value->type != CUBE_TEXT ||
        strlen(value->value->text) != value->value->length)
        return FAIL(work->error, CUBE_ERROR_QUERY, "\"%s\" takes its %s as a text constant",
                    call->function->name, role);
    *word = value->value->text;
    return CUBE_OK;
}

cube_status resolve_by_signature(workspace *work, expr *call, const expr **replacement)
{
    (void)replacement;
    const function *function = call->function;
    call->type = type_of(function->gives);
    cube_type wanted = CUBE_NULL;
    for (size_t i = 0; i < call->argument_count; i++) {
        if (i < COUNT_OF(function->takes) && function->takes[i])
            wanted = function->takes[i];
        TRY(function_take(work, call, i, wanted));
    }
    return CUBE_OK;
}

cube_status text_check_length(const expr *call, int128 length, cube_error *error)
{
    if (length > MAX_TEXT_LENGTH)
        return FAIL(error, CUBE_ERROR_QUERY, "%s would pass the limit of %d bytes in a text",
                    call->function->name, MAX_TEXT_LENGTH);
    return CUBE_OK;
}

cube_status result_reserve_text(const expr *call, evaluator *evaluator, int128 length, cube_value *result,
                                char **bytes)
{
    TRY(text_check_length(call, length, evaluator->error));
    ALLOCATE(*bytes, evaluator->scratch, (size_t)length);
    result->text = *bytes;
    result->length = (size_t)length;
    return CUBE_OK;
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
            TRY(evaluator_spend(evaluator, values[0].length + value.length));
        }
        buffer_set(&buffer, i, &value);
    }
    *result = buffer_finish(&buffer, call->type, evaluator->count);
    return CUBE_OK;
}
