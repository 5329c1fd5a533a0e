/* A value changes type by way of its shortest text, so the float 0.1 is the decimal 0.1. The common cases get
 * the same outcome without making that text. */
#include "source/sqlite_column.h"

#include "column/calendar.h"
#include "column/scanner.h"
#include "column/value.h"

#include <float.h>
#include <math.h>

static const csv_options plain_spelling = {.decimal = '.'};

/* SQLite's rules of affinity, in their order. Any other name may hold numbers and dates alike. */
static cube_type type_by_affinity(const char *name)
{
    static const struct {
        const char *part;
        cube_type type;
    } rules[] = {{"int", CUBE_INT},   {"char", CUBE_TEXT},  {"clob", CUBE_TEXT},  {"text", CUBE_TEXT},
                 {"blob", CUBE_NULL}, {"real", CUBE_FLOAT}, {"floa", CUBE_FLOAT}, {"doub", CUBE_FLOAT}};
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        for (span rest = span_of(name); rest.length; rest = (span){rest.data + 1, rest.length - 1})
            if (scan_word(&(scanner){rest.data, rest.data + rest.length}, rules[i].part))
                return rules[i].type;
    return CUBE_NULL;
}

sqlite_survey sqlite_survey_start(const char *declared)
{
    data_type type = type_of(CUBE_NULL);
    cube_error ignored;
    if (declared && type_parse(span_of(declared), CUBE_ERROR_SOURCE, &type, &ignored) != CUBE_OK)
        type = type_of(type_by_affinity(declared));
    if (!declared || type.kind != CUBE_DECIMAL)
        return (sqlite_survey){.declared = type_of((cube_type)type.kind)};
    unsigned scale = strchr(declared, '(') ? MIN(type.scale, NARROW_DIGITS) : 0;
    return (sqlite_survey){.declared = type_decimal(NARROW_DIGITS, scale), .profile.scale = scale};
}

/* A number of so few digits is the only one of them that reads as its float, so it is also the shortest. */
static bool scale_number(const cube_value *value, unsigned scale, int64_t *scaled)
{
    static const double units[DBL_DIG + 1] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                              1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    double number = value->type == CUBE_FLOAT ? value->real : (double)value->integer;
    if (value->type == CUBE_TEXT || scale > DBL_DIG || !(fabs(number) * units[scale] < units[DBL_DIG] - 1))
        return false;
    *scaled = (int64_t)(number * units[scale] + copysign(0.5, number));
    return (double)*scaled / units[scale] == number;
}

static bool add_short_number(sqlite_survey *survey, const cube_value *value)
{
    int64_t scaled;
    for (unsigned scale = survey->profile.scale; scale <= DBL_DIG; scale++) {
        if (!scale_number(value, scale, &scaled))
            continue;
        double number = value->type == CUBE_FLOAT ? value->real : (double)value->integer;
        survey->profile.scale = scale;
        survey->profile.ruled_out |= READ_BOOL | READ_DATE;
        survey->largest = MAX(survey->largest, (uint64_t)fabs(number));
        return true;
    }
    return false;
}

/* Those are the texts that SQLite's own functions take for dates. */
static void add_date(value_profile *profile, const cube_value *value)
{
    span text = span_trim((span){value->text, value->length});
    int64_t microseconds;
    bool is_date = value->type == CUBE_TEXT && calendar_parse_iso(text, &microseconds);
    profile->ruled_out |= is_date ? READ_ANY & ~READ_DATE : READ_ANY;
    profile->has_time |= is_date && !profile->has_time && memchr(text.data, ':', text.length);
}

void sqlite_survey_add(sqlite_survey *survey, const cube_value *value)
{
    if (value->type == CUBE_NULL)
        return;
    survey->kinds |= 1U << value->type;
    survey->not_bool |= value->type != CUBE_INT || (uint64_t)value->integer > 1;
    char buffer[VALUE_TEXT_SIZE];
    if (type_is_temporal(survey->declared))
        add_date(&survey->profile, value);
    else if (survey->declared.kind == CUBE_DECIMAL && !add_short_number(survey, value))
        profile_add(&survey->profile, value_format(value, buffer), &plain_spelling);
}

data_type sqlite_survey_type(const sqlite_survey *survey)
{
    data_type declared = survey->declared;
    if (survey->kinds == 0 || (declared.kind == CUBE_BOOL && !survey->not_bool))
        return declared;
    value_profile profile = survey->profile;
    while (power_of_ten(MIN(profile.whole_digits, WIDE_DIGITS)) <= survey->largest)
        profile.whole_digits++;
    data_type spelled = profile_type(&profile);
    if (declared.kind == CUBE_DECIMAL && type_is_exact(spelled))
        return spelled;
    if (type_is_temporal(declared) && type_is_temporal(spelled))
        return spelled.kind == CUBE_TIMESTAMP ? spelled : declared;
    if (survey->kinds & 1U << CUBE_TEXT)
        return type_of(CUBE_TEXT);
    return type_of(survey->kinds & 1U << CUBE_FLOAT ? CUBE_FLOAT : CUBE_INT);
}

#define NUMBERS_AS_DATES \
    "in a \"query\", datetime(x) reads a Julian day, and datetime(x, 'unixepoch') seconds"

const char *sqlite_survey_note(const sqlite_survey *survey)
{
    data_type type = sqlite_survey_type(survey);
    if (type_is_temporal(survey->declared) && type_is_numeric(type))
        return "is int or float, as it holds numbers; " NUMBERS_AS_DATES;
    if (type.kind == CUBE_TEXT && (type_is_temporal(survey->declared) || type_is_numeric(survey->declared)))
        return "is text, as some value is not of its declared type; give its type in \"columns\", which "
               "makes "
               "empty texts NULL and shows any other";
    return NULL;
}

static bool convert(const cube_value *value, data_type type, cube_value *converted)
{
    *converted = (cube_value){.type = (cube_type)type.kind};
    if (type.kind == CUBE_DECIMAL && scale_number(value, type.scale, &converted->integer))
        return type.precision >= DBL_DIG || llabs(converted->integer) < power_of_ten(type.precision);
    if (value->type == CUBE_INT && type.kind == CUBE_FLOAT) {
        converted->real = (double)value->integer;
        return (int128)converted->real == value->integer;
    }
    if (value->type == CUBE_INT && type.kind == CUBE_BOOL) {
        converted->integer = value->integer;
        return (uint64_t)value->integer <= 1;
    }
    return false;
}

/* The shell's .import leaves empty texts where a file had no number. */
cube_status sqlite_store(array_builder *builder, size_t row, const cube_value *value, data_type type,
                         cube_error *error)
{
    cube_value converted;
    if (value->type == CUBE_NULL || value->type == type.kind)
        return builder_set(builder, row, value);
    if (convert(value, type, &converted))
        return builder_set(builder, row, &converted);
    char buffer[VALUE_TEXT_SIZE];
    span text = value_format(value, buffer);
    if (!span_trim(text).length)
        return builder_set(builder, row, &(cube_value){.type = CUBE_NULL});
    bool is_rounded = value->type == CUBE_INT && type.kind == CUBE_FLOAT;
    if (!is_rounded && value_parse(text, type, &converted) && converted.carry == 0)
        return builder_set(builder, row, &converted);
    profile_word_misfit(text, type, error);
    error_append(error, type_is_temporal(type) && value->type != CUBE_TEXT
                            ? "; " NUMBERS_AS_DATES
                            : "; give the column another type in \"columns\", or convert it in a \"query\"");
    return CUBE_ERROR_SOURCE;
}
