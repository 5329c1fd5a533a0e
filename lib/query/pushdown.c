#include "query/pushdown.h"

#include "base/utf8.h"
#include "column/calendar.h"
#include "column/value.h"
#include "expr/comparison.h"

#include <sqlite3.h>
#include <string.h>

enum {
    MOST_TERMS = 200 /* well within SQLite's limit on the depth of an expression */
};

typedef struct pushdown {
    table_fields fields;
    sqlite3_str *sql;
    size_t terms;
} pushdown;

static bool is_four_digit_year(int64_t day)
{
    return day >= calendar_days((civil_date){1000, 1, 1}) && day <= calendar_days((civil_date){9999, 12, 31});
}

/* An offset can move a time by less than two days. */
static void write_day_bound(pushdown *own, const char *name, const char *comparison, int64_t day)
{
    char buffer[VALUE_TEXT_SIZE];
    if (!is_four_digit_year(day))
        return;
    span written = value_format(&(cube_value){CUBE_DATE, .integer = day}, buffer);
    sqlite3_str_appendf(own->sql, " AND \"%w\" %s '%.*s' COLLATE BINARY", name, comparison,
                        (int)written.length, written.data);
}

static void write_days(pushdown *own, const field *column, bounds range)
{
    int64_t unit = column->type.kind == CUBE_DATE ? 1 : MICROSECONDS_PER_DAY;
    sqlite3_str_appendf(own->sql, "\"%w\" NOT GLOB '[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]*' OR 1",
                        column->name);
    write_day_bound(own, column->name, ">=", MAX(divide_down(range.min, unit), INT32_MIN) - 2);
    write_day_bound(own, column->name, "<", MIN(divide_down(range.max, unit), INT32_MAX) + 3);
}

static bool is_plain_text(const expr *value)
{
    const cube_value *text = value->kind == EXPR_CONSTANT ? value->value : NULL;
    return text && text->type == CUBE_TEXT && text->length < 1024 &&
           (!text->length || !memchr(text->text, 0, text->length)) &&
           text_is_utf8((span){text->text, text->length});
}

static bool is_plain_integer(const expr *value)
{
    return value->kind == EXPR_CONSTANT && value->value->type == CUBE_INT && !value->value->carry;
}

/* Every number sorts before the empty text, and every text from it on. */
static bool write_list(pushdown *own, const expr *column, const expr *const *values, size_t count)
{
    bool is_text = column->type.kind == CUBE_TEXT;
    if (column->kind != EXPR_COLUMN || (!is_text && column->type.kind != CUBE_INT))
        return false;
    const char *name = own->fields.fields[column->column].name;
    sqlite3_str_appendf(own->sql, "\"%w\" %s '' COLLATE BINARY OR \"%w\" COLLATE BINARY IN (", name,
                        is_text ? "<" : ">=", name);
    for (size_t i = 0; i < count; i++) {
        const cube_value *value = values[i]->value;
        if (is_text ? !is_plain_text(values[i]) : !is_plain_integer(values[i]))
            return false;
        sqlite3_str_appendall(own->sql, i ? ", " : "");
        if (is_text)
            sqlite3_str_appendf(own->sql, "'%.*q'", (int)value->length, value->length ? value->text : "");
        else
            sqlite3_str_appendf(own->sql, "%lld", (long long)value->integer);
    }
    sqlite3_str_appendall(own->sql, ")");
    return true;
}

static bool write_comparison(pushdown *own, const expr *condition)
{
    const expr *column = compared_with_constant(condition);
    bounds range;
    if (!column || column->kind != EXPR_COLUMN)
        return false;
    const field *field = &own->fields.fields[column->column];
    const expr *constant = condition->arguments[condition->arguments[0] == column];
    if (column->type.kind == CUBE_TEXT)
        return expr_is_call(condition, "=") && write_list(own, column, &constant, 1);
    if (constant->type.kind != column->type.kind || !comparison_range(condition, NULL, &range))
        return false;
    if (type_is_temporal(column->type))
        write_days(own, field, range);
    else if (column->type.kind == CUBE_INT)
        sqlite3_str_appendf(own->sql, "\"%w\" >= '' COLLATE BINARY OR \"%w\" BETWEEN %lld AND %lld",
                            field->name, field->name, (long long)range.min, (long long)range.max);
    return type_is_temporal(column->type) || column->type.kind == CUBE_INT;
}

/* What it wrote means nothing if it gives false. */
static bool write_condition(pushdown *own, const expr *condition)
{
    bool is_or = expr_is_call(condition, "or");
    bool is_written = ++own->terms <= MOST_TERMS;
    sqlite3_str_appendall(own->sql, "(");
    if (is_or || expr_is_call(condition, "and")) {
        for (size_t i = 0; is_written && i < condition->argument_count; i++) {
            sqlite3_str_appendall(own->sql, !i ? "" : is_or ? " OR " : " AND ");
            is_written = write_condition(own, condition->arguments[i]);
        }
    } else if (expr_is_call(condition, "in")) {
        is_written = is_written && write_list(own, condition->arguments[0], condition->arguments + 1,
                                              condition->argument_count - 1);
    } else {
        is_written = is_written && write_comparison(own, condition);
    }
    sqlite3_str_appendall(own->sql, ")");
    return is_written;
}

static cube_status write_where(arena *arena, table_fields fields, const expr_list *conditions,
                               const char **where)
{
    pushdown own = {.fields = fields};
    for (size_t i = 0; i < conditions->count; i++) {
        own.sql = sqlite3_str_new(NULL);
        bool is_written = write_condition(&own, conditions->items[i]);
        char *term = sqlite3_str_finish(own.sql);
        const char *all = term && is_written ? arena_format(arena, "%s%s%s", *where ? *where : "",
                                                            *where ? " AND " : "", term)
                                             : NULL;
        sqlite3_free(term);
        TRY_MEMORY(all || !is_written);
        *where = all ? all : *where;
    }
    return CUBE_OK;
}

cube_status pushdown_narrow(workspace *work, const source_spec *spec, table_fields fields,
                            const expr_list *conditions, const source_spec **narrowed, const char **where)
{
    *narrowed = spec;
    *where = NULL;
    if (source_spec_takes_condition(spec))
        TRY(write_where(work->arena, fields, conditions, where));
    return *where ? source_spec_narrow(spec, *where, work->arena, narrowed) : CUBE_OK;
}
