#include "column/calendar.h"
#include "column/scanner.h"
#include "column/value.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <stdio.h>
#include <stdlib.h>

static data_type type_named(const char *name)
{
    data_type type;
    cube_error error;
    assert_int_equal(type_parse(span_of(name), CUBE_ERROR_MODEL, &type, &error), CUBE_OK);
    return type;
}

static void types_have_their_usual_names(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"BIGINT", "int"},
        {" Double  Precision ", "float"},
        {"varchar(20)", "text"},
        {"decimal", "decimal(18,3)"},
        {"numeric ( 19 , 4 )", "decimal(19,4)"},
        {"decimal(5)", "decimal(5,0)"},
        {"hugeint", "hugeint"},
    };
    char name[TYPE_NAME_SIZE];
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(type_format(type_named(cases[i][0]), name), cases[i][1]);
}

static void bad_types_are_refused(void **state)
{
    (void)state;
    static const char *const names[] = {"",        "decimal(39,0)",  "decimal(2,3)",
                                        "date(1)", "decimal(1,2,3)", "integr"};
    cube_error error;
    data_type type;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_int_equal(type_parse(span_of(names[i]), CUBE_ERROR_QUERY, &type, &error), CUBE_ERROR_QUERY);
    assert_non_null(strstr(error.message, "did you mean \"integer\""));
}

static void values_fit_exactly_or_not_at_all(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"int", " -9223372036854775808 ", "-9223372036854775808"},
        {"int", "9223372036854775808", NULL},
        {"int", "1.20e1", "12"},
        {"int", "1.5", NULL},
        {"int", "-", NULL},
        {"int", "1e999999999999", NULL},
        {"hugeint", "-99999999999999999999999999999999999999", "-99999999999999999999999999999999999999"},
        {"decimal(4,2)", "-.5", "-0.50"},
        {"decimal(4,2)", "1.005", NULL},
        {"decimal(4,2)", "100", NULL},
        {"float", "0.1", "0.1"},
        {"float", "1e15", "1000000000000000.0"},
        {"float", "1e16", "1e+16"},
        {"float", "0.00001", "1e-05"},
        {"float", "4.9e-324", "5e-324"},
        {"float", "-0", "-0.0"},
        {"float", "5.6843418860808015e-14", "5.684341886080802e-14"},
        {"float", "9007199254740993", "9007199254740992.0"},
        {"float", "9007199254740993.00000000000000000000000000001", "9007199254740994.0"},
        {"float", "-Infinity", "-inf"},
        {"float", "1e309", NULL},
        {"float", "0x10", NULL},
        {"bool", "TRUE", "true"},
        {"bool", "2", NULL},
        {"date", "2024-2-29", "2024-02-29"},
        {"date", "2023-02-29", NULL},
        {"date", "2024-01-01 00:00:01", NULL},
        {"date", "0044-03-15 (BC)", "0044-03-15 (BC)"},
        {"timestamp", "1970-01-01T00:30:00.250+01:00", "1969-12-31 23:30:00.25"},
        {"timestamp", "2026-01-01", "2026-01-01 00:00:00"},
        {"timestamp", "2026-01-01 00:00:00.0000001", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cube_value value;
        char text[VALUE_TEXT_SIZE] = "refused";
        if (value_parse(span_of(cases[i][1]), type_named(cases[i][0]), &value))
            cube_value_format(&value, text, sizeof text);
        assert_string_equal(text, cases[i][2] ? cases[i][2] : "refused");
    }
}

/* The tests run in the C locale, where the C library is a reference. */
static void floats_round_as_the_c_library_does_and_read_back(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (unsigned i = 0; i < 20000; i++) {
        seed = seed * 6364136223846793005U + 1442695040888963407U;
        int64_t digits = (int64_t)(seed >> (1 + i % 50));
        char text[VALUE_TEXT_SIZE];
        (void)snprintf(text, sizeof text, "%llde-%u", (long long)digits, i % 39);
        cube_value value = {.type = CUBE_FLOAT, .real = decimal_to_float(digits, i % 39)};
        assert_true(value.real == strtod(text, NULL));
        cube_value again;
        assert_true(value_parse(value_format(&value, text), type_of(CUBE_FLOAT), &again));
        assert_true(again.real == value.real);
    }
}

static void a_short_buffer_gets_the_start_and_the_full_length(void **state)
{
    (void)state;
    cube_value value;
    char text[4];
    assert_true(value_parse_decimal(span_of("12.50"), &value));
    assert_int_equal(cube_value_format(&value, text, sizeof text), 5);
    assert_string_equal(text, "12.");
}

static void days_and_dates_agree_over_several_eras(void **state)
{
    (void)state;
    civil_date date = {-401, 1, 1};
    for (int64_t days = calendar_days(date); date.year < 801; days++) {
        civil_date found = calendar_date(days);
        assert_memory_equal(&found, &date, sizeof date);
        assert_int_equal(calendar_days(date), days);
        if (date.day++ == calendar_month_length(date.year, date.month))
            date = (civil_date){date.year + date.month / 12, date.month % 12 + 1, 1};
    }
    assert_int_equal(calendar_days((civil_date){2000, 3, 1}), 11017);
    assert_int_equal(calendar_days(calendar_date(INT32_MIN)), INT32_MIN);
    assert_int_equal(calendar_weekday(-4), 6);
}

static void formats_match_the_whole_text(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"%Y%m", "202603", "2026-03-01 00:00:00"},
        {"%Y%m%d", "2026111", NULL},
        {"%d %B %y %I:%M %p", "5 march 69 12:07 AM", "1969-03-05 00:07:00"},
        {"%d.%m.%Y %H:%M:%S.%f%z", "01.02.2026 03:04:05.6-0130", "2026-02-01 04:34:05.6"},
        {"%d/%m/%Y", "31/04/2026", NULL},
        {"%d/%m/%Y", "1/2/26", NULL},
        {"%Y", "2026 ", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cube_value value = {.type = CUBE_TIMESTAMP};
        char text[VALUE_TEXT_SIZE] = "refused";
        assert_true(calendar_format_is_valid(cases[i][0]));
        if (calendar_parse(span_of(cases[i][1]), cases[i][0], &value.integer))
            cube_value_format(&value, text, sizeof text);
        assert_string_equal(text, cases[i][2] ? cases[i][2] : "refused");
    }
    assert_false(calendar_format_is_valid("%d/%m"));
    assert_false(calendar_format_is_valid("%Y%"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(types_have_their_usual_names),
        cmocka_unit_test(bad_types_are_refused),
        cmocka_unit_test(values_fit_exactly_or_not_at_all),
        cmocka_unit_test(floats_round_as_the_c_library_does_and_read_back),
        cmocka_unit_test(a_short_buffer_gets_the_start_and_the_full_length),
        cmocka_unit_test(days_and_dates_agree_over_several_eras),
        cmocka_unit_test(formats_match_the_whole_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
