/* Functions of the clock, the user and the host's time zones. Only a query may call them, since what a cube
 * stores must not change with them. */
#include "column/calendar.h"
#include "column/scanner.h"
#include "expr/cast.h"
#include "expr/dates.h"
#include "expr/function.h"

#include <time.h>

enum {
    SECONDS_PER_DAY = 86400,
    REMEMBERED_DAYS = 1 << 14,
    FIELD_BITS = 18, /* hold the seconds of two days, and leave 28 for the days that a timestamp has */
    FIELD = 1 << FIELD_BITS
};

static cube_status consult(workspace *work, const char *what)
{
    if (!work->surroundings)
        return FAIL(work->error, CUBE_ERROR_QUERY,
                    "only a query may read %s: what a cube stores cannot depend on it", what);
    work->surroundings->consulted = true;
    return CUBE_OK;
}

static cube_status resolve_now(workspace *work, expr *call, const expr **replacement)
{
    TRY(consult(work, "the clock"));
    int64_t *now = &work->surroundings->now;
    struct timespec time;
    if (!*now && clock_gettime(CLOCK_REALTIME, &time) == 0)
        *now = time.tv_sec * MICROSECONDS_PER_SECOND + time.tv_nsec / 1000;
    TRY(expr_constant(work, &(cube_value){.type = CUBE_TIMESTAMP, .integer = *now}, type_of(CUBE_TIMESTAMP),
                      replacement));
    return expr_promote(work, replacement, type_of(call->function->gives));
}

static cube_status resolve_user(workspace *work, expr *call, const expr **replacement)
{
    (void)call;
    TRY(consult(work, "the user"));
    const char *user = work->surroundings->options->user;
    return user ? expr_text(work, user, replacement) : expr_null(work, type_of(CUBE_TEXT), replacement);
}

/* A zone changes its offset at most once in a day of UTC. */
typedef struct zone_day {
    int64_t day;
    int64_t offset; /* at midnight */
    int64_t change; /* the second of the day from which the next day's offset holds; 0 in an empty slot */
} zone_day;

typedef struct zone {
    const char *name;
    surroundings *host;
    atomic_int_least64_t days[REMEMBERED_DAYS]; /* each packed into a word, so that threads need no lock */
} zone;

static void remember_day(zone *zone, zone_day known)
{
    int64_t word = (known.day * FIELD + known.offset + SECONDS_PER_DAY) * FIELD + known.change;
    atomic_store_explicit(&zone->days[known.day & (REMEMBERED_DAYS - 1)], word, memory_order_relaxed);
}

static zone_day recall_day(const zone *zone, int64_t day)
{
    int64_t word = atomic_load_explicit(&zone->days[day & (REMEMBERED_DAYS - 1)], memory_order_relaxed);
    return (zone_day){word >> 2 * FIELD_BITS, (word >> FIELD_BITS & (FIELD - 1)) - SECONDS_PER_DAY,
                      word & (FIELD - 1)};
}

static cube_status ask_host(const zone *zone, int64_t second, int32_t *offset, cube_error *error)
{
    const cube_query_options *options = zone->host->options;
    if (!options->zone_offset)
        return FAIL(error, CUBE_ERROR_QUERY, "the time zone \"%s\" needs zone_offset in the query's options",
                    zone->name);
    pthread_mutex_lock(&zone->host->lock);
    bool known = options->zone_offset(options->context, zone->name, second, offset);
    pthread_mutex_unlock(&zone->host->lock);
    if (!known || *offset <= -SECONDS_PER_DAY || *offset >= SECONDS_PER_DAY)
        return FAIL(error, CUBE_ERROR_QUERY,
                    "the time zone \"%s\" is not known; write a name such as 'Europe/Berlin', or an offset "
                    "such as '+05:30'",
                    zone->name);
    return CUBE_OK;
}

static cube_status learn_day(const zone *zone, int64_t day, zone_day *learnt, cube_error *error)
{
    int32_t first;
    int32_t other;
    TRY(ask_host(zone, day * SECONDS_PER_DAY, &first, error));
    TRY(ask_host(zone, (day + 1) * SECONDS_PER_DAY, &other, error));
    unsigned after = SECONDS_PER_DAY;
    for (unsigned before = other == first ? after : 0; after - before > 1;) {
        unsigned middle = (before + after) / 2;
        TRY(ask_host(zone, day * SECONDS_PER_DAY + middle, &other, error));
        if (other == first)
            before = middle;
        else
            after = middle;
    }
    *learnt = (zone_day){day, first, after};
    return CUBE_OK;
}

static cube_status find_offset(zone *zone, int64_t second, int64_t *offset, cube_error *error)
{
    int64_t day = divide_down(second, SECONDS_PER_DAY);
    zone_day known = recall_day(zone, day);
    if (known.day != day || !known.change) {
        TRY(learn_day(zone, day, &known, error));
        remember_day(zone, known);
    }
    *offset = known.offset;
    bool has_changed = second - day * SECONDS_PER_DAY >= known.change;
    return has_changed ? find_offset(zone, (day + 1) * SECONDS_PER_DAY, offset, error) : CUBE_OK;
}

/* A local time that is skipped, or that comes twice, takes the offset from before the change. */
static cube_status find_local_offset(zone *zone, int64_t local, int64_t *offset, cube_error *error)
{
    int64_t later;
    int64_t with_earlier;
    int64_t with_later;
    TRY(find_offset(zone, local - SECONDS_PER_DAY, offset, error));
    TRY(find_offset(zone, local + SECONDS_PER_DAY, &later, error));
    TRY(find_offset(zone, local - *offset, &with_earlier, error));
    TRY(find_offset(zone, local - later, &with_later, error));
    if (with_earlier != *offset && with_later == later)
        *offset = later;
    return CUBE_OK;
}

/* The variant is 1 from UTC to local time, and -1 back. */
static cube_status shift_row(const expr *call, const cube_value *arguments, evaluator *evaluator,
                             cube_value *result)
{
    int direction = call->function->variant;
    int64_t second = divide_down(arguments[0].integer, MICROSECONDS_PER_SECOND);
    int64_t offset;
    TRY((direction > 0 ? find_offset : find_local_offset)((zone *)call->prepared, second, &offset,
                                                          evaluator->error));
    if (__builtin_add_overflow(arguments[0].integer, direction * offset * MICROSECONDS_PER_SECOND,
                               &result->integer))
        return FAIL(evaluator->error, CUBE_ERROR_QUERY,
                    "overflow: the time in \"%.*s\" is past the range of a timestamp",
                    SPAN_ARGUMENTS(value_span(&arguments[1])));
    return CUBE_OK;
}

static cube_status resolve_shift(workspace *work, expr *call, const expr **replacement)
{
    const char *name;
    int32_t offset;
    TRY(resolve_by_signature(work, call, replacement));
    TRY(function_take_word(work, call, 1, "time zone", &name));
    if (calendar_parse_offset(span_of(name), &offset)) {
        TRY(expr_integer(work, offset, replacement));
        return expr_add_interval(work, call->arguments[0], call->function->variant < 0, *replacement,
                                 "minute", replacement);
    }
    TRY(consult(work, "a named time zone"));
    zone *named;
    ALLOCATE_ZEROED(named, work->arena, 1);
    named->name = name;
    named->host = work->surroundings;
    call->prepared = named;
    return ask_host(named, 0, &offset, work->error);
}

static cube_status resolve_timezone(workspace *work, expr *call, const expr **replacement)
{
    const char *name;
    TRY(function_take_word(work, call, 0, "time zone", &name));
    TRY(function_take(work, call, 1, CUBE_TIMESTAMP));
    return expr_binary(work, "from_utc_timestamp", call->arguments[1], call->arguments[0], replacement);
}

#define SHIFT(name, direction)                                                                   \
    {                                                                                            \
        name, 2, 2, resolve_shift, .row = shift_row, .variant = (direction), .costly = true,     \
                                   .takes = {CUBE_TIMESTAMP, CUBE_TEXT}, .gives = CUBE_TIMESTAMP \
    }

const function surroundings_functions[] = {
    {"now", 0, 0, resolve_now, .gives = CUBE_TIMESTAMP},
    {"current_date", 0, 0, resolve_now, .gives = CUBE_DATE},
    {"current_user", 0, 0, .resolve = resolve_user},
    {"timezone", 2, 2, .resolve = resolve_timezone},
    SHIFT("from_utc_timestamp", 1),
    SHIFT("to_utc_timestamp", -1),
    {0},
};
