/* The partition, and the dimensions and hierarchies of time. */
#include "advisor/inference.h"

#include "base/json.h"
#include "base/name.h"
#include "column/calendar.h"

enum {
    /* Each segment has its own cuboids, so small periods cost more than they save. */
    ROWS_FOR_A_MONTH = 1 << 19,
    ROWS_FOR_A_DAY = 1 << 22,
    LEAST_SCORE = 2
};

static const char event_words[] = " order sale sales sold transaction txn invoice event posting booking ";
static const char other_dates[] =
    " birth birthday born dob update updated modified changed load loaded due end "
    "expiry expires expiration until ";

/* A level of the calendar, as a number of months. */
static const struct period {
    const char *name;
    int months;
} periods[] = {{"year", 12}, {"quarter", 3}, {"month", 1}};

/* The words of a date's name that say which date it is. */
static words date_subject(const surveyed_column *column)
{
    words stem = words_stem(column->words);
    while (stem.count && words_among((words){&stem.items[stem.count - 1], 1},
                                     " date day dt time timestamp ts datetime at on the "))
        stem.count--;
    if (stem.count && words_among((words){stem.items, 1}, " date dt "))
        return (words){stem.items + 1, stem.count - 1};
    return stem;
}

static int score_name(const surveyed_table *table, const surveyed_column *column)
{
    words subject = date_subject(column);
    if (words_among(column->words, other_dates))
        return -3;
    bool is_main =
        !subject.count || words_among(subject, event_words) || words_include(table->words, subject);
    return (is_main ? 2 : words_among(subject, " created start ")) -
           (column->nulls * 10 > table->sample_rows);
}

/* How likely the column is to tell when a fact happened. Lookups' dates mostly do not, but an order's does.
 */
static int score_date(const inference *inference, role_column date)
{
    const inferred_role *role = date.role;
    if (!survey_has_dates(date.column) ||
        (role->table->days && role->parent && date.column != role->table->days))
        return 0;
    if (role->parent && role->table->days)
        date = (role_column){role->parent, role->link->columns.items[0]};
    else if (infer_is_foreign_key(inference, date) && date.column->distinct > 1)
        for (const inferred_role *other = role; other < inference->roles + inference->role_count; other++)
            if (other->parent == role && other->table->days && other->link->columns.items[0] == date.column)
                return 0; /* the calendar stands for it */
    int score = score_name(date.role->table, date.column);
    if (!date.role->parent)
        return score + 4;
    return date.role->parent->parent
               ? 0
               : score + (score > 0 &&
                          words_among(date.role->table->words,
                                      " order orders invoice invoices sale sales header transactions "));
}

/* The fact's own date serves as well as the calendar's, and also where that has no row for it. */
static role_column nearest_date(role_column date)
{
    const inferred_role *role = date.role;
    bool has_own =
        role->parent && date.column == role->table->days && survey_has_dates(role->link->columns.items[0]);
    return has_own ? (role_column){role->parent, role->link->columns.items[0]} : date;
}

static cube_status find_given_date(inference *inference, const char *name)
{
    workspace *work = inference->work;
    suggestion nearest = {.wanted = name};
    for (const inferred_role *role = inference->roles; role < inference->roles + inference->role_count;
         role++) {
        EACH_COLUMN (column, role->table) {
            const char *qualified = arena_format(work->arena, "%s.%s", role->name, column->name);
            TRY_MEMORY(qualified);
            suggestion_consider(&nearest, strchr(name, '.') ? qualified : column->name);
            if (!name_equal(name, column->name) && !name_equal(name, qualified))
                continue;
            inference->date = (role_column){role, column};
            return survey_has_dates(column) ? CUBE_OK
                                            : FAIL(work->error, CUBE_ERROR_MODEL,
                                                   "date: \"%s\" holds no dates; if a file spells them in "
                                                   "its own way, set \"date_format\" in its source",
                                                   qualified);
        }
    }
    error_set(work->error, CUBE_ERROR_MODEL, "date: neither the fact nor a lookup has a column \"%.200s\"",
              name);
    suggestion_append(&nearest, work->error);
    return CUBE_ERROR_MODEL;
}

static cube_status pick_date(inference *inference)
{
    arena *arena = inference->work->arena;
    role_column *candidates = NULL;
    size_t count = 0;
    int best = LEAST_SCORE - 1;
    for (const inferred_role *role = inference->roles; role < inference->roles + inference->role_count;
         role++) {
        EACH_COLUMN (column, role->table) {
            int score = score_date(inference, (role_column){role, column});
            if (score > 0)
                APPEND(candidates, count, arena, (role_column){role, column});
            inference->date = score > best ? (role_column){role, column} : inference->date;
            best = MAX(score, best);
        }
    }
    mentions others = {0};
    for (size_t i = 0; i < count; i++)
        if (candidates[i].role != inference->date.role || candidates[i].column != inference->date.column)
            TRY(mentions_add(&others, infer_column_name(inference, nearest_date(candidates[i])), arena));
    if (!inference->date.column) {
        NOTE(inference,
             "No column seems to date the facts, so there is no partition. If one does%s%s%s, set the option "
             "date.",
             others.count ? " (" : "", others.count ? others.text : "", others.count ? ")" : "");
    } else if (others.count) {
        const char *name = infer_column_name(inference, nearest_date(inference->date));
        TRY_MEMORY(name);
        NOTE(inference, "The facts are dated by %s, and not by %s. To choose, set the option date.", name,
             others.text);
    }
    return CUBE_OK;
}

static int64_t month_number(int64_t day)
{
    civil_date date = calendar_date(day);
    return (int64_t)date.year * 12 + date.month - 1;
}

static cube_status add_partition(inference *inference)
{
    role_column date = nearest_date(inference->date);
    const surveyed_column *column = date.column;
    size_t days = 1;
    size_t months = 1;
    for (size_t code = 2; code <= column->distinct; code++) {
        days += survey_day(column, code) != survey_day(column, code - 1);
        months += month_number(survey_day(column, code)) != month_number(survey_day(column, code - 1));
    }
    size_t rows = inference->roles->table->rows.rows;
    const char *by = rows / days >= ROWS_FOR_A_DAY       ? "day"
                     : rows / months >= ROWS_FOR_A_MONTH ? "month"
                                                         : "year";
    inference->days = days;
    inference->months = months;
    inference->periods = *by == 'd' ? days : *by == 'm' ? months : divide_up(months, 12);
    TRY(infer_add_part(inference, "partition", "column", json_string(infer_column_name(inference, date))));
    TRY(infer_add_part(inference, "partition", "by", json_string(by)));
    return column->spells_dates ? infer_add_part(inference, "partition", "format", json_string("%Y%m%d"))
                                : CUBE_OK;
}

/* Whether the column has one value for each period, such as each month, or with `cycle` for each in a year.
 */
static bool tells_period(const surveyed_table *calendar, const surveyed_column *column, int months,
                         bool cycle, uint32_t *seen, size_t room)
{
    const surveyed_column *days = calendar->days;
    int64_t first = divide_down(month_number(survey_day(days, 1)), 12) * 12;
    size_t count = 0;
    memset(seen, 0, room * sizeof *seen);
    for (size_t row = 0; column->distinct > 1 && row < calendar->sample_rows; row++) {
        if (!days->codes[row])
            continue;
        int64_t month = month_number(survey_day(days, days->codes[row])) - first;
        uint32_t *code = &seen[(cycle ? month % 12 : month) / months];
        count += !*code;
        if (!column->codes[row] || (*code && *code != column->codes[row]))
            return false;
        *code = column->codes[row];
    }
    return count > 1 && count == column->distinct;
}

/* Columns are known by what they hold. Of several, one with the period's name and a natural order is best. */
static cube_status find_period(inference *inference, const surveyed_table *calendar,
                               const struct period *period, const surveyed_column **found)
{
    size_t room = calendar->days->distinct / 14 + 24; /* it has at least every other day */
    uint32_t *seen;
    int best = 0;
    ALLOCATE(seen, inference->work->arena, room);
    *found = NULL;
    EACH_COLUMN (column, calendar) {
        int rank = 1 + 2 * (column->meaning == MEANS_PERIOD) + (column->type.kind != CUBE_TEXT);
        if (rank > best && (tells_period(calendar, column, period->months, false, seen, room) ||
                            tells_period(calendar, column, period->months, true, seen, room))) {
            best = rank;
            *found = column;
        }
    }
    return CUBE_OK;
}

static cube_status add_level(inference *inference, const char *hierarchy, const char *level)
{
    json_t *levels = json_object_get(json_object_get(inference->parts, "hierarchies"), hierarchy);
    if (levels)
        return json_array_append_new(levels, json_string(level)) ? CUBE_ERROR_MEMORY : CUBE_OK;
    return infer_add_part(inference, "hierarchies", hierarchy,
                          json_with(json_array(), NULL, json_string(level)));
}

static cube_status add_column_level(inference *inference, const char *hierarchy, role_column level)
{
    if (infer_is_dimension(inference, level))
        return CUBE_OK;
    TRY(infer_add_dimension(inference, level));
    return add_level(inference, hierarchy, infer_column_name(inference, level));
}

static cube_status add_computed_level(inference *inference, role_column date, const char *unit,
                                      const char *hierarchy)
{
    arena *arena = inference->work->arena;
    const char *subject = words_join(date_subject(date.column), arena);
    const char *value = infer_column_sql(inference, date);
    TRY_MEMORY(subject && value);
    if (date.column->spells_dates)
        TRY_MEMORY(value = arena_format(arena, "strptime(%s::text, '%%Y%%m%%d')", value));
    const char *name = *subject ? arena_format(arena, "%s_%s", subject, unit) : unit;
    const char *cast = date.column->declared.kind == CUBE_DATE ? "" : "::date";
    const char *sql = strcmp(unit, "year") == 0
                          ? arena_format(arena, "year(%s)", value)
                          : arena_format(arena, "date_trunc('%s', %s)%s", unit, value, cast);
    const char *wanted = name;
    TRY(infer_free_name(inference, "computed", true, &name));
    if (name != wanted)
        name = arena_format(arena, "calendar_%s", wanted);
    TRY(infer_free_name(inference, "computed", true, &name));
    TRY(infer_add_part(inference, "computed", name, json_string(sql)));
    TRY(infer_add_part(inference, "dimensions", NULL, json_string(name)));
    return add_level(inference, hierarchy, name);
}

static cube_status add_computed_levels(inference *inference, role_column date, const char *hierarchy)
{
    for (size_t i = 0; i < COUNT_OF(periods); i++)
        TRY(add_computed_level(inference, date, periods[i].name, hierarchy));
    inference->month_levels = COUNT_OF(periods);
    if (inference->days > infer_most_values(inference))
        return CUBE_OK;
    return date.column->type.kind == CUBE_TIMESTAMP ? add_computed_level(inference, date, "day", hierarchy)
                                                    : add_column_level(inference, hierarchy, date);
}

static cube_status add_calendar_levels(inference *inference, const inferred_role *role, const char *hierarchy)
{
    const surveyed_table *calendar = role->table;
    const surveyed_column *levels[COUNT_OF(periods)];
    for (size_t i = 0; i < COUNT_OF(periods); i++)
        TRY(find_period(inference, calendar, &periods[i], &levels[i]));
    role_column day = nearest_date((role_column){role, calendar->days});
    if (!levels[COUNT_OF(periods) - 1])
        return role == inference->date.role ? add_computed_levels(inference, day, hierarchy) : CUBE_OK;
    for (size_t i = 0; i < COUNT_OF(periods); i++)
        if (levels[i])
            TRY(add_column_level(inference, hierarchy, (role_column){role, levels[i]}));
    if (role == inference->date.role)
        inference->month_levels = inference->grouped_count;
    bool has_room = role->link->columns.items[0]->distinct <= infer_most_values(inference);
    return has_room ? add_column_level(inference, hierarchy, day) : CUBE_OK;
}

cube_status infer_time(inference *inference)
{
    TRY(inference->options->date ? find_given_date(inference, inference->options->date)
                                 : pick_date(inference));
    for (const inferred_role *role = inference->roles + 1; role < inference->roles + inference->role_count;
         role++)
        if (role->table->days && role->parent == inference->date.role &&
            role->link->columns.items[0] == inference->date.column)
            inference->date = (role_column){role, role->table->days};
    role_column date = inference->date;
    if (date.column) {
        TRY(add_partition(inference));
        bool is_calendar = date.role->parent && date.column == date.role->table->days;
        TRY(is_calendar ? add_calendar_levels(inference, date.role, "time")
                        : add_computed_levels(inference, date, "time"));
    }
    for (const inferred_role *role = inference->roles + 1; role < inference->roles + inference->role_count;
         role++) {
        const char *name = role->name;
        TRY(infer_free_name(inference, "hierarchies", false, &name));
        if (role->table->days && role != date.role && inference->grouped_count < 4 * COUNT_OF(periods))
            TRY(add_calendar_levels(inference, role, name));
    }
    inference->time_count = inference->grouped_count;
    return CUBE_OK;
}
