#include "expr/function.h"

#include "base/name.h"
#include "column/value.h"
#include "expr/cast.h"

/* The most used come first. */
static const function *const tables[] = {
    comparison_functions,      logic_functions,        choice_functions,    aggregate_functions,
    arithmetic_functions,      date_functions,         like_functions,      text_functions,
    date_arithmetic_functions, math_functions,         text_edit_functions, date_format_functions,
    regexp_functions,          surroundings_functions, rounding_functions,  bit_functions};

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

cube_status function_overflow(const expr *call, const cube_value *arguments, cube_error *error)
{
    char name[TYPE_NAME_SIZE];
    error_set(error, CUBE_ERROR_QUERY, "overflow: \"%s\" of", call->function->name);
    for (size_t i = 0; i < call->argument_count; i++) {
        char room[VALUE_TEXT_SIZE];
        span written = value_format(&arguments[i], room);
        error_append(error, "%s %.*s", i ? " and" : "", SPAN_ARGUMENTS(written));
    }
    error_append(error, " does not fit %s; CAST an argument to a wider type, such as %s",
                 type_format(call->type, name), type_may_be_wide(call->type) ? "float" : "hugeint");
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

cube_status function_take_conditions(workspace *work, expr *call, size_t count, size_t step)
{
    for (size_t i = 0; i < count; i += step) {
        if (call->arguments[i]->type.kind == CUBE_TEXT || type_is_temporal(call->arguments[i]->type))
            return function_mismatch(call, work->error);
        TRY(expr_promote(work, &call->arguments[i], type_of(CUBE_BOOL)));
    }
    return CUBE_OK;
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
