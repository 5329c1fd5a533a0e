/* Intervals. One of several units is read as the sum of its parts. */
#include "column/value.h"
#include "sql/syntax.h"

#include <string.h>

typedef enum interval_unit {
    YEAR,
    QUARTER,
    MONTH,
    WEEK,
    DAY,
    HOUR,
    MINUTE,
    SECOND,
    MILLISECOND,
    MICROSECOND,
    NO_UNIT
} interval_unit;

static const char *const unit_names[] = {"year", "quarter", "month",  "week",        "day",
                                         "hour", "minute",  "second", "millisecond", "microsecond"};

/* From its singular or plural. */
static interval_unit find_unit(span text)
{
    if (text.length && (text.data[text.length - 1] == 's' || text.data[text.length - 1] == 'S'))
        text.length--;
    interval_unit unit = YEAR;
    while (unit < NO_UNIT && !span_is_word(text, unit_names[unit]))
        unit++;
    return unit;
}

static bool is_unit(const sql_parser *parser, sql_token token)
{
    return find_unit(parser_text(parser, token)) != NO_UNIT;
}

bool parser_at_interval(const sql_parser *parser)
{
    if (!parser_at_word(parser, "interval"))
        return false;
    sql_token next = parser_peek(parser);
    if ((next.kind >= TOKEN_INTEGER && next.kind <= TOKEN_STRING) || next.kind == TOKEN_PARAMETER ||
        next.kind == TOKEN_OPEN)
        return true;
    /* Without a unit, interval - 3 subtracts from a column, and interval x gives one an alias. */
    if (next.kind == TOKEN_MINUS)
        next = parser_token_after(parser, next);
    bool is_count = next.kind == TOKEN_INTEGER || next.kind == TOKEN_STRING || next.kind == TOKEN_WORD ||
                    next.kind == TOKEN_QUOTED_NAME;
    return is_count && is_unit(parser, parser_token_after(parser, next));
}

/* Adds a part to `*sum`, which starts as NULL. */
static cube_status add_part(sql_parser *parser, uint32_t start, ast *count, interval_unit unit, ast **sum)
{
    ast *part;
    TRY(parser_make_node(parser, AST_INTERVAL, start, &part));
    part->name = unit_names[unit];
    TRY(parser_add_argument(parser, part, count));
    if (!*sum) {
        *sum = part;
        return CUBE_OK;
    }
    TRY(parser_make_call(parser, "+", start, *sum, sum));
    return parser_add_argument(parser, *sum, part);
}

/* A unit may have a precision, which changes nothing. */
static cube_status read_unit(sql_parser *parser, interval_unit *unit)
{
    if ((*unit = find_unit(parser_text(parser, parser->token))) == NO_UNIT)
        return FAIL_EXPECTING(parser, "YEAR, QUARTER, MONTH, WEEK, DAY, HOUR, MINUTE or SECOND");
    parser_advance(parser);
    if (!parser_accept(parser, TOKEN_OPEN))
        return CUBE_OK;
    TRY(parser_expect(parser, TOKEN_INTEGER, "a whole number"));
    return parser_expect(parser, TOKEN_CLOSE, "\")\"");
}

/* The counts that are written out, as in '3', '1 day 2 hours' or '1-6'. */
typedef struct written_interval {
    sql_parser *parser;
    uint32_t start;
    uint32_t place; /* of the text */
    span rest;
    bool negative;
    ast *sum;
} written_interval;

static span take_run(span *rest, const char *bytes, bool wanted)
{
    span run = {rest->data, 0};
    while (run.length < rest->length && (strchr(bytes, run.data[run.length]) != NULL) == wanted)
        run.length++;
    *rest = (span){rest->data + run.length, rest->length - run.length};
    return run;
}

static cube_status refuse_written(const written_interval *written)
{
    return FAIL_AT(written->parser, written->place,
                   "an interval is made of whole numbers and units, from microsecond to year, such as "
                   "INTERVAL 3 DAY or INTERVAL '1 day 2 hours'");
}

static cube_status add_written(written_interval *written, span number, interval_unit unit)
{
    cube_value value = {0};
    ast *count;
    if (unit == NO_UNIT || !value_parse(number, type_of(CUBE_INT), &value) || value.integer == INT64_MIN)
        return refuse_written(written);
    TRY(parser_make_integer(written->parser, written->place,
                            written->negative ? -value.integer : value.integer, &count));
    return add_part(written->parser, written->start, count, unit, &written->sum);
}

static cube_status add_named_parts(written_interval *written)
{
    span *rest = &written->rest;
    do {
        span number = take_run(rest, " +-0123456789", true);
        TRY(add_written(written, number, find_unit(take_run(rest, " +-0123456789", false))));
        (void)take_run(rest, " ", true);
    } while (rest->length);
    return CUBE_OK;
}

/* '1-6' YEAR TO MONTH, or '2 12:30' DAY TO MINUTE. A leading minus is that of the whole. */
static cube_status add_fields(written_interval *written, interval_unit first, interval_unit last)
{
    span *rest = &written->rest;
    if (first == YEAR ? last != MONTH : first < DAY || last <= first || last > SECOND)
        return FAIL_AT(written->parser, written->start,
                       "an interval runs from YEAR TO MONTH, or between DAY and SECOND");
    (void)take_run(rest, " ", true);
    written->negative ^= take_run(rest, "-", true).length % 2;
    for (interval_unit unit = first; unit <= last; unit = unit == YEAR ? MONTH : unit + 1) {
        TRY(add_written(written, take_run(rest, "0123456789", true), unit));
        (void)take_run(rest, unit == YEAR ? "-" : unit == DAY ? " " : ":", true);
    }
    return rest->length ? refuse_written(written) : CUBE_OK;
}

static cube_status read_written(written_interval *written)
{
    sql_parser *parser = written->parser;
    bool is_string = parser_at(parser, TOKEN_STRING);
    written->place = parser->token.start;
    written->rest = is_string ? parser_string_contents(parser) : parser_text(parser, parser->token);
    parser_advance(parser);
    span after_numbers = written->rest;
    (void)take_run(&after_numbers, " +-:.0123456789", true);
    if (is_string && after_numbers.length) {
        if (is_unit(parser, parser->token))
            return FAIL_HERE(parser,
                             "the interval has a unit already; if this is an alias, put AS before it");
        return add_named_parts(written);
    }
    interval_unit first;
    interval_unit last;
    TRY(read_unit(parser, &first));
    if (!parser_at_word(parser, "to") || !is_string)
        return add_written(written, written->rest, first);
    parser_advance(parser);
    TRY(read_unit(parser, &last));
    return add_fields(written, first, last);
}

cube_status parser_read_interval(sql_parser *parser, ast **interval)
{
    uint32_t start = parser->token.start;
    parser_advance(parser);
    bool negative = parser_accept(parser, TOKEN_MINUS);
    if (parser->token.kind >= TOKEN_INTEGER && parser->token.kind <= TOKEN_STRING) {
        written_interval written = {parser, start, .negative = negative};
        TRY(read_written(&written));
        *interval = written.sum;
        return CUBE_OK;
    }
    ast *count;
    interval_unit unit;
    TRY(parser_at_name(parser) ? parser_read_column(parser, &count) : parser_read_primary(parser, &count));
    if (negative)
        TRY(parser_make_call(parser, "negate", count->start, count, &count));
    TRY(read_unit(parser, &unit));
    *interval = NULL;
    return add_part(parser, start, count, unit, interval);
}
