#include "expr/date_units.h"

#include "column/calendar.h"
#include "column/scanner.h"

#include <strings.h>

const unit_entry date_units[] = {
    [UNIT_MILLENNIUM] = {"millennium", " millennia ", 12000, 0},
    [UNIT_CENTURY] = {"century", " centuries ", 1200, 0},
    [UNIT_DECADE] = {"decade", "", 120, 0},
    [UNIT_YEAR] = {"year", " y yr yy yyyy ", 12, 0},
    [UNIT_QUARTER] = {"quarter", " q qq ", 3, 0},
    [UNIT_MONTH] = {"month", " mon mm ", 1, 0},
    [UNIT_WEEK] = {"week", " w wk weekofyear ", 0, 7 * MICROSECONDS_PER_DAY},
    [UNIT_DAY] = {"day", " d dd dayofmonth ", 0, MICROSECONDS_PER_DAY},
    [UNIT_HOUR] = {"hour", " h hh hr ", 0, 3600 * MICROSECONDS_PER_SECOND},
    [UNIT_MINUTE] = {"minute", " mi min ", 0, 60 * MICROSECONDS_PER_SECOND},
    [UNIT_SECOND] = {"second", " s ss sec ", 0, MICROSECONDS_PER_SECOND},
    [UNIT_MILLISECOND] = {"millisecond", " ms msec ", 0, 1000},
    [UNIT_MICROSECOND] = {"microsecond", " us usec ", 0, 1},
    [UNIT_ISO_YEAR] = {"isoyear", "", 0, 0},
    [UNIT_DAY_OF_WEEK] = {"dow", " dayofweek weekday ", 0, 0},
    [UNIT_ISO_DAY_OF_WEEK] = {"isodow", "", 0, 0},
    [UNIT_DAY_OF_YEAR] = {"doy", " dayofyear ", 0, 0},
    [UNIT_YEAR_AND_WEEK] = {"yearweek", "", 0, 0},
    [UNIT_EPOCH] = {"epoch", "", 0, 0},
};

static bool is_other_name(span name, const char *others)
{
    for (size_t length; *others && others[1]; others += length + 1) {
        length = strcspn(others + 1, " ");
        if (length == name.length && strncasecmp(others + 1, name.data, length) == 0)
            return true;
    }
    return false;
}

cube_status unit_find(const char *name, date_unit last, int *unit, cube_error *error)
{
    scanner input = scanner_over(span_of(name));
    span word = span_of(scan_word(&input, "sql_tsi_") ? input.next : name);
    span singular = {word.data,
                     word.length - (word.length > 2 && ascii_lower(word.data[word.length - 1]) == 's')};
    for (*unit = 0; *unit <= (int)last; ++*unit)
        if (span_is_word(singular, date_units[*unit].name))
            return CUBE_OK;
    for (*unit = 0; *unit <= (int)last; ++*unit)
        if (is_other_name(word, date_units[*unit].other_names) ||
            is_other_name(singular, date_units[*unit].other_names))
            return CUBE_OK;
    error_set(error, CUBE_ERROR_QUERY, "\"%.40s\" is none of", name);
    for (size_t i = 0; i <= last; i++)
        error_append(error, "%s %s", i ? "," : "", date_units[i].name);
    return CUBE_ERROR_QUERY;
}

cube_status unit_take(workspace *work, expr *call, date_unit last)
{
    const char *name;
    TRY(function_take_word(work, call, 0, "unit, such as 'month',", &name));
    call->arguments++;
    call->argument_count--;
    return unit_find(name, last, &call->option, work->error);
}
