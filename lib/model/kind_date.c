/* A date table: one row for each day of a range. */
#include "column/calendar.h"
#include "column/value.h"
#include "model/kind.h"

#include <stdlib.h>

typedef struct holiday {
    int64_t key; /* as date_key gives it, with the year 0 if it comes every year */
    const char *name;
} holiday;

typedef struct date_range {
    int64_t start;
    int64_t fiscal_start; /* a month */
    unsigned weekend;     /* a bit for each day, from Monday */
    holiday *holidays;    /* by key */
    size_t holiday_count;
} date_range;

static const field columns[] = {
    {"date", {.kind = CUBE_DATE}},        {"date_key", {.kind = CUBE_INT}},
    {"year", {.kind = CUBE_INT}},         {"quarter", {.kind = CUBE_INT}},
    {"month", {.kind = CUBE_INT}},        {"month_name", {.kind = CUBE_TEXT}},
    {"day_of_month", {.kind = CUBE_INT}}, {"day_of_year", {.kind = CUBE_INT}},
    {"day_of_week", {.kind = CUBE_INT}},  {"day_name", {.kind = CUBE_TEXT}},
    {"iso_year", {.kind = CUBE_INT}},     {"iso_week", {.kind = CUBE_INT}},
    {"fiscal_year", {.kind = CUBE_INT}},  {"fiscal_quarter", {.kind = CUBE_INT}},
    {"fiscal_month", {.kind = CUBE_INT}}, {"holiday", {.kind = CUBE_TEXT}},
    {"is_holiday", {.kind = CUBE_BOOL}},  {"is_weekend", {.kind = CUBE_BOOL}},
    {"is_workday", {.kind = CUBE_BOOL}},
};

static int64_t date_key(civil_date date)
{
    return (int64_t)date.year * 10000 + (int64_t)date.month * 100 + date.day;
}

static int compare_holidays(const void *a, const void *b)
{
    int64_t left = ((const holiday *)a)->key;
    int64_t right = ((const holiday *)b)->key;
    return (left > right) - (left < right);
}

static const char *find_holiday(const date_range *range, civil_date date)
{
    const holiday *found = NULL;
    for (int tries = 0; range->holiday_count && !found && tries < 2; tries++, date.year = 0)
        found = bsearch(&(holiday){.key = date_key(date)}, range->holidays, range->holiday_count,
                        sizeof *found, compare_holidays);
    return found ? found->name : NULL;
}

static int64_t day_of_year(int64_t day)
{
    return day - calendar_days((civil_date){calendar_date(day).year, 1, 1}) + 1;
}

static void make_day(const model_table *table, size_t row, cube_value *values)
{
    const date_range *range = table->details;
    int64_t day = range->start + (int64_t)row;
    civil_date date = calendar_date(day);
    int32_t weekday = calendar_weekday(day);
    int64_t thursday = day - weekday + 3; /* decides the ISO year */
    int64_t fiscal_month = (date.month + 12 - range->fiscal_start) % 12;
    const char *holiday = find_holiday(range, date);
    bool is_weekend = range->weekend >> weekday & 1;
    const cube_value made[COUNT_OF(columns)] = {
        {CUBE_DATE, .integer = day},
        int_value(date_key(date)),
        int_value(date.year),
        int_value((date.month + 2) / 3),
        int_value(date.month),
        text_value(calendar_month_names[date.month - 1]),
        int_value(date.day),
        int_value(day_of_year(day)),
        int_value(weekday + 1),
        text_value(calendar_day_names[weekday]),
        int_value(calendar_date(thursday).year),
        int_value((day_of_year(thursday) + 6) / 7),
        int_value(date.year + (range->fiscal_start > 1 && date.month >= range->fiscal_start)),
        int_value(fiscal_month / 3 + 1),
        int_value(fiscal_month + 1),
        text_value(holiday),
        {CUBE_BOOL, .integer = holiday != NULL},
        {CUBE_BOOL, .integer = is_weekend},
        {CUBE_BOOL, .integer = !is_weekend && !holiday},
    };
    memcpy(values, made, sizeof made);
}

static cube_status read_day(const model_reader *reader, model_entry entry, int64_t *day)
{
    cube_value value;
    if (!entry.json)
        return FAIL_IN(&entry, reader->error, "missing; it must be a date such as \"2027-01-01\"");
    TRY(entry_read_value(reader, &entry, type_of(CUBE_DATE), &value));
    *day = value.integer;
    return CUBE_OK;
}

static cube_status read_holiday(const model_reader *reader, const model_entry *entry, holiday *read)
{
    bool is_yearly = strlen(entry->key) == strlen("12-25");
    const char *text = arena_format(reader->arena, "%s%s", is_yearly ? "2000-" : "", entry->key); /* leaps */
    cube_value day;
    TRY_MEMORY(text);
    if (!value_parse((span){text, strlen(text)}, type_of(CUBE_DATE), &day))
        return FAIL_IN(entry, reader->error, "is no day; write \"2027-03-26\", or \"12-25\" for every year");
    civil_date date = calendar_date(day.integer);
    date.year = is_yearly ? 0 : date.year;
    read->key = date_key(date);
    return entry_read_text(reader, entry, &read->name);
}

static cube_status read_holidays(const model_reader *reader, model_entry map, date_range *range)
{
    TRY(entry_check_map(&map, MAX_MODEL_ENTRIES, reader->error));
    ALLOCATE(range->holidays, reader->arena, json_object_size(map.json));
    for (void *at = json_object_iter(map.json); at; at = json_object_iter_next(map.json, at)) {
        model_entry entry = entry_field(&map, json_object_iter_key(at));
        TRY(read_holiday(reader, &entry, &range->holidays[range->holiday_count++]));
    }
    qsort(range->holidays, range->holiday_count, sizeof *range->holidays, compare_holidays);
    return CUBE_OK;
}

static cube_status read_weekend(const model_reader *reader, model_entry list, date_range *range)
{
    static const char *const days[] = {"mon", "tue", "wed", "thu", "fri", "sat", "sun", NULL};
    TRY(entry_check_list(&list, 7, reader->error));
    range->weekend = list.json ? 0 : 1U << 5 | 1U << 6;
    for (size_t i = 0; i < json_array_size(list.json); i++) {
        model_entry item = entry_item(&list, i);
        size_t day;
        TRY(entry_read_choice(&item, days, &day, reader->error));
        range->weekend |= item.json ? 1U << day : 0;
    }
    return CUBE_OK;
}

static cube_status read_date_table(const model_reader *reader, const model_entry *entry, model_table *table)
{
    date_range *range;
    int64_t end = 0;
    ALLOCATE(range, reader->arena, 1);
    *range = (date_range){.fiscal_start = 1};
    TRY(read_day(reader, entry_field(entry, "start"), &range->start));
    TRY(read_day(reader, entry_field(entry, "end"), &end));
    if (end <= range->start || end - range->start > MAX_MADE_ROWS)
        return FAIL_IN(entry, reader->error, "\"end\" must be after \"start\", by at most %d days",
                       MAX_MADE_ROWS);
    model_entry fiscal = entry_field(entry, "fiscal_start");
    if (fiscal.json)
        TRY(entry_read_integer(&fiscal, 1, &range->fiscal_start, reader->error));
    if (range->fiscal_start > 12)
        return FAIL_IN(&fiscal, reader->error, "must be a month, from 1 to 12");
    table->details = range;
    table->made_rows = (size_t)(end - range->start);
    table->columns = columns;
    table->column_count = COUNT_OF(columns);
    TRY(read_weekend(reader, entry_field(entry, "weekend"), range));
    return read_holidays(reader, entry_field(entry, "holidays"), range);
}

const model_kind date_table = {"date",
                               IS_STORED,
                               {"start", "end", "fiscal_start", "weekend", "holidays"},
                               read_date_table,
                               .make_row = make_day};
