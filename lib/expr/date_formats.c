/* Dates and timestamps as text, by formats. Every kind of format is turned into strftime's. */
#include "column/calendar.h"
#include "column/numeral.h"
#include "column/scanner.h"
#include "column/value.h"
#include "expr/cast.h"
#include "expr/date_units.h"
#include "expr/rows.h"

#include <stdlib.h>

enum {
    LONGEST_FORMAT = 200,
    LONGEST_FIELD = 12 /* bytes that one directive writes */
};

typedef struct spelling {
    const char *written;
    const char *directives;
} spelling;

/* Each lists a spelling before any that it starts with. */
static const spelling shorthands[] = {
    {"%c", "%Y-%m-%d %H:%M:%S"}, {"%x", "%Y-%m-%d"}, {"%F", "%Y-%m-%d"}, {"%X", "%H:%M:%S"},
    {"%T", "%H:%M:%S"},          {"%h", "%b"},       {"%%", "%%"},       {0},
};
static const spelling java_letters[] = {
    {"yyyy", "%Y"}, {"yy", "%y"},     {"MMMM", "%B"}, {"MMM", "%b"}, {"MM", "%m"}, {"M", "%-m"},
    {"dd", "%d"},   {"d", "%-d"},     {"EEEE", "%A"}, {"EEE", "%a"}, {"E", "%a"},  {"HH", "%H"},
    {"H", "%-H"},   {"hh", "%I"},     {"h", "%-I"},   {"mm", "%M"},  {"m", "%-M"}, {"ss", "%S"},
    {"s", "%-S"},   {"SSSSSS", "%f"}, {"SSS", "%g"},  {"a", "%p"},   {0},
};
static const spelling postgres_words[] = {
    {"YYYY", "%Y"},    {"YY", "%y"},    {"IYYY", "%G"},
    {"IW", "%V"},      {"MM", "%m"},    {"Mon", "%b"},
    {"FMMonth", "%B"}, {"DDD", "%j"},   {"DD", "%d"},
    {"Dy", "%a"},      {"FMDay", "%A"}, {"HH24", "%H"},
    {"HH12", "%I"},    {"HH", "%I"},    {"MI", "%M"},
    {"SS", "%S"},      {"MS", "%g"},    {"US", "%f"},
    {"AM", "%p"},      {"PM", "%p"},    {0},
};

static const spelling *find_spelling(const spelling *spellings, const char *format)
{
    for (const spelling *known = spellings; known->written; known++) {
        size_t length = strlen(known->written);
        /* A longer run of one letter means something else. */
        if (strncmp(format, known->written, length) == 0 &&
            (format[0] == '%' || format[length] != format[length - 1] ||
             (spellings == postgres_words && format[0] != format[length])))
            return known;
    }
    return NULL;
}

/* Kylin and PostgreSQL both have to_date and to_timestamp. A format to read by has a year, which tells whose.
 */
static const spelling *find_dialect(const function *function, const char *format)
{
    bool reads = function->gives != CUBE_NULL && function->detail == java_letters;
    return reads && strstr(format, "YY") ? postgres_words : function->detail;
}

/* Outside strftime's own formats, a letter or a % must be part of a spelling, or else stand in quotes. */
static cube_status translate_format(workspace *work, const expr *call, const char *format, char *end)
{
    const spelling *spellings = find_dialect(call->function, format);
    bool is_own = spellings == shorthands;
    char quote = spellings == java_letters ? '\'' : '"';
    bool quoted = false;
    while (*format) {
        const spelling *known = quoted ? NULL : find_spelling(spellings, format);
        bool is_letter = ascii_lower(*format) >= 'a' && ascii_lower(*format) <= 'z';
        if (known)
            end = stpcpy(end, known->directives);
        else if (!is_own &&
                 (*format == '%' || (is_letter && !quoted) || (*format == quote && format[1] == quote)))
            return FAIL(work->error, CUBE_ERROR_QUERY,
                        "%s does not support \"%s\" in a format; see strftime and strptime",
                        call->function->name, format);
        else if (!is_own && *format == quote)
            quoted = !quoted;
        else
            *end++ = *format;
        format += known ? strlen(known->written) : 1;
    }
    *end = '\0';
    return CUBE_OK;
}

/* Makes the second argument a format of strftime's. */
static cube_status take_format(workspace *work, expr *call)
{
    const char *format;
    char translated[LONGEST_FORMAT * LONGEST_FIELD];
    TRY(function_take_word(work, call, 1, "format", &format));
    if (strlen(format) > LONGEST_FORMAT)
        return FAIL(work->error, CUBE_ERROR_QUERY, "a format has at most %d bytes", LONGEST_FORMAT);
    TRY(translate_format(work, call, format, translated));
    return expr_text(work, translated, &call->arguments[1]);
}

static char *write_number(char *end, int64_t number, size_t digits)
{
    if (number >= 0 && number < power_of_ten((unsigned)digits))
        return digits_write_exactly(end, (uint64_t)number, digits);
    *end = '-';
    return digits_write(end + (number < 0), (uint64_t)llabs(number), 1);
}

static char *write_name(char *end, const char *name, bool whole)
{
    for (size_t i = 0; whole ? name[i] != '\0' : i < 3; i++)
        *end++ = name[i];
    return end;
}

typedef struct split_moment {
    int64_t days;
    int64_t time; /* microseconds since midnight */
    civil_date date;
} split_moment;

/* The number that a directive stands for, and its digits; or no digits if it is none of these. */
static int64_t find_number(char directive, const split_moment *moment, size_t *digits)
{
    int64_t days = moment->days;
    int64_t seconds = moment->time / MICROSECONDS_PER_SECOND;
    static const uint8_t unusual_digits[UINT8_MAX + 1] = {
        ['Y'] = 4, ['G'] = 4, ['f'] = 6, ['j'] = 3, ['g'] = 3, ['w'] = 1, ['u'] = 1};
    *digits = unusual_digits[(uint8_t)directive] ? unusual_digits[(uint8_t)directive] : 2;
    switch (directive) {
    case 'Y':
        return moment->date.year;
    case 'y':
        return abs(moment->date.year % 100);
    case 'G':
        return unit_part_of_day(UNIT_ISO_YEAR, days);
    case 'm':
        return moment->date.month;
    case 'd':
        return moment->date.day;
    case 'j':
        return calendar_day_of_year(calendar_date(days));
    case 'w':
        return unit_part_of_day(UNIT_DAY_OF_WEEK, days);
    case 'u':
        return unit_part_of_day(UNIT_ISO_DAY_OF_WEEK, days);
    case 'V':
        return unit_part_of_day(UNIT_WEEK, days);
    case 'U':
        return (calendar_day_of_year(calendar_date(days)) + 6 - unit_part_of_day(UNIT_DAY_OF_WEEK, days)) / 7;
    case 'W':
        return (calendar_day_of_year(calendar_date(days)) + 6 - calendar_weekday(days)) / 7;
    case 'H':
        return seconds / 3600;
    case 'I':
        return (seconds / 3600 + 11) % 12 + 1;
    case 'M':
        return seconds / 60 % 60;
    case 'S':
        return seconds % 60;
    case 'g':
        return moment->time / 1000 % 1000;
    case 'f':
        return moment->time % MICROSECONDS_PER_SECOND;
    default:
        *digits = 0;
        return 0;
    }
}

/* Returns the new end, or NULL if the directive is not known. */
static char *write_field(char *end, char directive, bool padded, const split_moment *moment)
{
    if (directive == 'a' || directive == 'A')
        return write_name(end, calendar_day_names[calendar_weekday(moment->days)], directive == 'A');
    if (directive == 'b' || directive == 'B')
        return write_name(end, calendar_month_names[moment->date.month - 1], directive == 'B');
    if (directive == 'p' || directive == '%')
        return write_name(end,
                          directive == '%'                          ? "%"
                          : moment->time < MICROSECONDS_PER_DAY / 2 ? "AM"
                                                                    : "PM",
                          true);
    size_t digits;
    int64_t number = find_number(directive, moment, &digits);
    return digits ? write_number(end, number, padded ? digits : 1) : NULL;
}

static cube_status format_row(const expr *call, const cube_value *arguments, evaluator *evaluator,
                              cube_value *result)
{
    const char *format = call->arguments[1]->value->text;
    split_moment moment = {.days = arguments[0].integer};
    if (arguments[0].type == CUBE_TIMESTAMP) {
        moment.days = divide_down(arguments[0].integer, MICROSECONDS_PER_DAY);
        moment.time = (int64_t)(arguments[0].integer - (int128)moment.days * MICROSECONDS_PER_DAY);
    }
    moment.date = calendar_date(moment.days);
    char *end;
    TRY(result_reserve_text(call, evaluator, (int128)arguments[1].length * LONGEST_FIELD / 2, result, &end));
    for (; *format; format++) {
        if (*format != '%') {
            *end++ = *format;
            continue;
        }
        const char *directive = format;
        bool padded = format[1] != '-';
        format += padded ? 1 : 2;
        end = write_field(end, *format, padded, &moment);
        if (!end)
            return FAIL(evaluator->error, CUBE_ERROR_QUERY, "strftime does not support \"%s\" in a format",
                        directive);
    }
    result->length = (size_t)(end - result->text);
    return CUBE_OK;
}

BY_ROWS(format, 2)

/* The name of a day or a month alone is one of a few texts, which are made once. */
static cube_status compute_format(const expr *call, evaluator *evaluator, vector *result)
{
    const char *format = call->arguments[1]->value->text;
    bool is_day = strcmp(format, "%A") == 0;
    if (call->arguments[0]->type.kind != CUBE_DATE || !(is_day || strcmp(format, "%B") == 0))
        return format_rows(call, evaluator, result);
    text names[1 + COUNT_OF(calendar_month_names)] = {0};
    for (size_t i = 0; i < (is_day ? COUNT_OF(calendar_day_names) : COUNT_OF(calendar_month_names)); i++)
        names[i + 1] = text_from(span_of(is_day ? calendar_day_names[i] : calendar_month_names[i]));
    vector days;
    vector_buffer buffer;
    TRY(expr_evaluate(call->arguments[0], evaluator, &days));
    TRY(buffer_allocate(&buffer, evaluator->count, true, false, evaluator->scratch));
    for (size_t i = 0, count = evaluator->count; i < count; i++) {
        int32_t number = is_day ? calendar_weekday(days.words[i]) + 1 : calendar_date(days.words[i]).month;
        text name = names[vector_is_null(&days, i) ? 0 : number];
        buffer.words[i] = name.first;
        buffer.seconds[i] = name.second;
    }
    *result = (vector){buffer.words, buffer.seconds, .nulls = days.nulls};
    return CUBE_OK;
}

/* DuckDB takes the two arguments in either order. */
static cube_status resolve_format(workspace *work, expr *call, const expr **replacement)
{
    const expr **arguments = call->arguments;
    if (type_is_temporal(arguments[1]->type) && arguments[0]->type.kind == CUBE_TEXT)
        return expr_binary(work, call->function->name, arguments[1], arguments[0], replacement);
    TRY(function_take_moment(work, call, 0));
    TRY(take_format(work, call));
    if (!call->function->compute)
        return expr_binary(work, "strftime", arguments[0], arguments[1], replacement);
    call->type = type_of(CUBE_TEXT);
    const cube_value trial[] = {{.type = CUBE_DATE}, *arguments[1]->value};
    evaluator evaluator;
    evaluator_start(&evaluator, work->arena, work->error, NULL);
    return format_row(call, trial, &evaluator, &(cube_value){0});
}

static cube_status resolve_name(workspace *work, expr *call, const expr **replacement)
{
    TRY(function_take(work, call, 0, CUBE_DATE));
    TRY(expr_text(work, call->function->detail, replacement));
    return expr_binary(work, "strftime", call->arguments[0], *replacement, replacement);
}

static cube_status parse_row(const expr *call, const cube_value *arguments, evaluator *evaluator,
                             cube_value *result)
{
    if (calendar_parse(span_trim(value_span(&arguments[0])), call->prepared, &result->integer))
        return CUBE_OK;
    result->type = CUBE_NULL;
    if (call->function->nulls == NULL_SOMETIMES)
        return CUBE_OK;
    return FAIL(evaluator->error, CUBE_ERROR_QUERY,
                "cannot read \"%.*s\" by the format \"%s\"; try_strptime gives NULL for such a text",
                SPAN_ARGUMENTS(value_span(&arguments[0])), call->arguments[1]->value->text);
}

BY_ROWS(parse, 2)

/* In reading, leading zeros are optional and a fraction has any length. */
static cube_status resolve_parse(workspace *work, expr *call, const expr **replacement)
{
    TRY(resolve_by_signature(work, call, replacement));
    TRY(take_format(work, call));
    const char *given = call->arguments[1]->value->text;
    char *end;
    ALLOCATE_ZEROED(end, work->arena, strlen(given) + 1);
    call->prepared = end;
    for (const char *next = given; *next;) {
        if ((*end++ = *next++) != '%' || !*next)
            continue;
        next += next[0] == '-' && next[1];
        *end++ = *next == 'g' ? 'f' : *next;
        next++;
    }
    if (!calendar_format_is_valid(call->prepared))
        return FAIL(work->error, CUBE_ERROR_QUERY,
                    "a format to read by needs a year, and takes only %%Y %%y %%m %%b %%B %%d %%H %%I %%p "
                    "%%M %%S %%f %%g %%z %%%%");
    return CUBE_OK;
}

/* A cast to the type that the entry gives, from seconds if it is of a number, or by a format. */
static cube_status resolve_conversion(workspace *work, expr *call, const expr **replacement)
{
    *replacement = call->arguments[0];
    if (call->argument_count == 2) {
        TRY(function_take(work, call, 0, CUBE_TEXT));
        TRY(take_format(work, call));
        TRY(expr_binary(work, "strptime", call->arguments[0], call->arguments[1], replacement));
    } else if (type_is_numeric((*replacement)->type) && call->function->gives == CUBE_TIMESTAMP) {
        return expr_unary(work, "timestamp_seconds", *replacement, replacement);
    }
    return expr_cast(work, *replacement, type_of(call->function->gives), CAST_ROUNDING, replacement);
}

static cube_status resolve_unix_timestamp(workspace *work, expr *call, const expr **replacement)
{
    if (call->argument_count && type_is_numeric(call->arguments[0]->type))
        return function_mismatch(call, work->error);
    TRY(expr_call(work, call->argument_count ? "to_timestamp" : "now", 0, call->arguments,
                  call->argument_count, replacement));
    const expr *unit;
    const expr *start;
    TRY(expr_text(work, "second", &unit));
    TRY(expr_constant(work, &(cube_value){.type = CUBE_TIMESTAMP}, type_of(CUBE_TIMESTAMP), &start));
    return expr_ternary(work, "date_diff", unit, start, *replacement, replacement);
}

static cube_status resolve_from_unixtime(workspace *work, expr *call, const expr **replacement)
{
    const expr *format = call->arguments[call->argument_count - 1];
    if (call->argument_count == 1)
        TRY(expr_text(work, "yyyy-MM-dd HH:mm:ss", &format));
    TRY(function_take(work, call, 0, CUBE_FLOAT));
    TRY(expr_unary(work, "timestamp_seconds", call->arguments[0], replacement));
    return expr_binary(work, "date_format", *replacement, format, replacement);
}

#define PARSE(name, rule)                                                                              \
    {                                                                                                  \
        name, 2, 2, resolve_parse, .compute = parse_rows, .nulls = (rule), .costly = true,             \
                                   .takes = {CUBE_TEXT}, .gives = CUBE_TIMESTAMP, .detail = shorthands \
    }

const function date_format_functions[] = {
    {"strftime", 2, 2, resolve_format, .compute = compute_format, .costly = true, .detail = shorthands},
    {"date_format", 2, 2, resolve_format, .detail = java_letters},
    {"to_char", 2, 2, resolve_format, .detail = postgres_words},
    {"dayname", 1, 1, resolve_name, .detail = "%A"},
    {"monthname", 1, 1, resolve_name, .detail = "%B"},
    PARSE("strptime", NULL_IF_ANY),
    PARSE("try_strptime", NULL_SOMETIMES),
    {"date", 1, 1, resolve_conversion, .gives = CUBE_DATE},
    {"timestamp", 1, 1, resolve_conversion, .gives = CUBE_TIMESTAMP},
    {"to_date", 1, 2, resolve_conversion, .gives = CUBE_DATE, .detail = java_letters},
    {"to_timestamp", 1, 2, resolve_conversion, .gives = CUBE_TIMESTAMP, .detail = java_letters},
    {"unix_timestamp", 0, 2, .resolve = resolve_unix_timestamp},
    {"from_unixtime", 1, 2, .resolve = resolve_from_unixtime},
    {0},
};
