/* Functions that look into a text, or take a part of it. Positions and lengths count characters. */
#include "expr/rows.h"
#include "expr/text_search.h"

/* The variant is what a byte counts, or 0 to count characters. */
static cube_status length_row(const expr *call, const cube_value *value, evaluator *evaluator,
                              cube_value *result)
{
    (void)evaluator;
    int per_byte = call->function->variant;
    result->integer = per_byte ? (int64_t)value->length * per_byte : argument_length(value);
    return CUBE_OK;
}

BY_ROWS(length, 1)

/* The variant is the code of an empty text. */
static cube_status code_row(const expr *call, const cube_value *value, evaluator *evaluator,
                            cube_value *result)
{
    (void)evaluator;
    result->integer =
        value->length ? (int64_t)character_read(value_span(value), &(size_t){0}) : call->function->variant;
    return CUBE_OK;
}

BY_ROWS(code, 1)

enum {
    AT_START = 1,
    AT_END = 2
};

static cube_status contains_row(const expr *call, const cube_value *arguments, evaluator *evaluator,
                                cube_value *result)
{
    (void)evaluator;
    int place = call->function->variant;
    span value = value_span(&arguments[0]);
    span part = value_span(&arguments[1]);
    if (part.length > value.length)
        return CUBE_OK;
    const char *start = value.data + (place == AT_END ? value.length - part.length : 0);
    result->integer = place && part.length
                          ? *start == *part.data && memcmp(start, part.data, part.length) == 0
                          : text_find(value, part) != NULL;
    return CUBE_OK;
}

BY_ROWS(contains, 2)

/* A third argument is where the search starts. */
static cube_status position_row(const expr *call, const cube_value *arguments, evaluator *evaluator,
                                cube_value *result)
{
    (void)evaluator;
    span value = value_span(&arguments[0]);
    int64_t start = call->argument_count == 3 ? arguments[2].integer : 1;
    if (start < 1 || (start > 1 && start - 1 > text_count_characters(value)))
        return CUBE_OK;
    size_t from = text_advance(value, 0, start - 1);
    const char *found = text_find((span){value.data + from, value.length - from}, value_span(&arguments[1]));
    result->integer = found ? text_count_characters((span){value.data, (size_t)(found - value.data)}) + 1 : 0;
    return CUBE_OK;
}

BY_ROWS(position, 3)

static cube_status resolve_locate(workspace *work, expr *call, const expr **replacement)
{
    TRY(resolve_by_signature(work, call, replacement));
    const expr *swapped[] = {call->arguments[1], call->arguments[0],
                             call->arguments[call->argument_count - 1]};
    return expr_call(work, "strpos", 0, swapped, call->argument_count, replacement);
}

/* The characters from `first` to just before `end`, counted from 0, as far as the text, which has `length`,
 * has them. */
static void take_characters(span value, int64_t length, int64_t first, int64_t end, cube_value *result)
{
    first = MIN(MAX(first, 0), length);
    end = MIN(MAX(end, first), length);
    bool is_ascii = (size_t)length == value.length;
    size_t from = is_ascii ? (size_t)first : text_advance(value, 0, first);
    result->text = value.data + from;
    result->length = (is_ascii ? (size_t)end : text_advance(value, from, end - first)) - from;
}

/* Leaves out what follows the first `count` characters, if they are ASCII, so that it need not be counted. */
static cube_value cut_after(cube_value value, int64_t count)
{
    cube_value head = value;
    head.length = MIN(value.length, (uint64_t)count);
    return head.length < value.length && argument_is_ascii(&head) ? head : value;
}

/* As in DuckDB, a negative start counts from the end, and a negative length goes back from the start. */
static cube_status substring_row(const expr *call, const cube_value *arguments, evaluator *evaluator,
                                 cube_value *result)
{
    (void)evaluator;
    int64_t length = argument_length(&arguments[0]);
    int64_t start = arguments[1].integer < 0 ? length + arguments[1].integer : arguments[1].integer - 1;
    int64_t end = length;
    if (call->argument_count == 3 && __builtin_add_overflow(start, arguments[2].integer, &end))
        end = start < 0 ? 0 : length;
    take_characters(value_span(&arguments[0]), length, MIN(start, end), MAX(start, end), result);
    return CUBE_OK;
}

BY_ROWS(substring, 3)

/* A negative count is how many to leave out at the other side. */
static cube_status side_row(const expr *call, const cube_value *arguments, evaluator *evaluator,
                            cube_value *result)
{
    (void)evaluator;
    cube_value value =
        call->function->variant == AT_START ? cut_after(arguments[0], arguments[1].integer) : arguments[0];
    int64_t length = argument_length(&value);
    int64_t count = MAX(arguments[1].integer + (arguments[1].integer < 0 ? length : 0), 0);
    int64_t first = call->function->variant == AT_START ? 0 : length - count;
    take_characters(value_span(&value), length, first, first + count, result);
    return CUBE_OK;
}

BY_ROWS(side, 2)

/* Without a second argument they are Unicode's space separators, which tabs and line ends are not among. */
static bool is_trimmed(const expr *call, const cube_value *arguments, span character)
{
    static const char spaces[] =
        u8"\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000";
    if (call->argument_count == 2)
        return text_find(value_span(&arguments[1]), character);
    return character.length == 1 ? *character.data == ' '
                                 : text_find((span){spaces, sizeof spaces - 1}, character) != NULL;
}

static cube_status trim_row(const expr *call, const cube_value *arguments, evaluator *evaluator,
                            cube_value *result)
{
    size_t steps = call->argument_count == 2 ? arguments[1].length : 1;
    span rest = value_span(&arguments[0]);
    while (call->function->variant & AT_START && rest.length) {
        size_t size = text_advance(rest, 0, 1);
        TRY(evaluator_spend(evaluator, steps));
        if (!is_trimmed(call, arguments, (span){rest.data, size}))
            break;
        rest = (span){rest.data + size, rest.length - size};
    }
    while (call->function->variant & AT_END && rest.length) {
        size_t last = rest.length - 1;
        TRY(evaluator_spend(evaluator, steps));
        while (last && continues_character(rest.data[last]))
            last--;
        if (!is_trimmed(call, arguments, (span){rest.data + last, rest.length - last}))
            break;
        rest.length = last;
    }
    result->text = rest.data;
    result->length = rest.length;
    return CUBE_OK;
}

BY_ROWS(trim, 2)

/* Takes the first field off `rest`, which is left without data after the last. An empty separator parts the
 * characters. */
static span take_field(span *rest, span separator)
{
    span field = *rest;
    const char *end = separator.length ? text_find(field, separator) : NULL;
    field.length = end                ? (size_t)(end - field.data)
                   : separator.length ? field.length
                                      : text_advance(field, 0, 1);
    size_t taken = field.length + separator.length;
    *rest = field.length < rest->length ? (span){rest->data + taken, rest->length - taken} : (span){0};
    return field;
}

/* A negative number counts from the end. */
static cube_status split_part_row(const expr *call, const cube_value *arguments, evaluator *evaluator,
                                  cube_value *result)
{
    (void)call;
    (void)evaluator;
    span separator = value_span(&arguments[1]);
    int64_t number = arguments[2].integer;
    if (number < 0) {
        number++;
        for (span rest = value_span(&arguments[0]); rest.data; number++)
            (void)take_field(&rest, separator);
    }
    for (span rest = value_span(&arguments[0]); rest.data && number > 0; number--) {
        span field = take_field(&rest, separator);
        result->text = field.data;
        result->length = number == 1 ? field.length : 0;
    }
    return CUBE_OK;
}

BY_ROWS(split_part, 3)

const function text_functions[] = {
    ROW_FUNCTION("length", 1, 1, length_rows, 0, CUBE_INT, CUBE_TEXT),
    ROW_FUNCTION("strlen", 1, 1, length_rows, 1, CUBE_INT, CUBE_TEXT),
    ROW_FUNCTION("bit_length", 1, 1, length_rows, 8, CUBE_INT, CUBE_TEXT),
    ROW_FUNCTION("ascii", 1, 1, code_rows, 0, CUBE_INT, CUBE_TEXT),
    ROW_FUNCTION("unicode", 1, 1, code_rows, -1, CUBE_INT, CUBE_TEXT),
    ROW_FUNCTION("contains", 2, 2, contains_rows, 0, CUBE_BOOL, CUBE_TEXT),
    ROW_FUNCTION("starts_with", 2, 2, contains_rows, AT_START, CUBE_BOOL, CUBE_TEXT),
    ROW_FUNCTION("ends_with", 2, 2, contains_rows, AT_END, CUBE_BOOL, CUBE_TEXT),
    ROW_FUNCTION("strpos", 2, 3, position_rows, 0, CUBE_INT, CUBE_TEXT, CUBE_TEXT, CUBE_INT),
    {"locate", 2, 3, resolve_locate, .takes = {CUBE_TEXT, CUBE_TEXT, CUBE_INT}},
    ROW_FUNCTION("substring", 2, 3, substring_rows, 0, CUBE_TEXT, CUBE_TEXT, CUBE_INT),
    ROW_FUNCTION("substr", 2, 3, substring_rows, 0, CUBE_TEXT, CUBE_TEXT, CUBE_INT),
    ROW_FUNCTION("left", 2, 2, side_rows, AT_START, CUBE_TEXT, CUBE_TEXT, CUBE_INT),
    ROW_FUNCTION("right", 2, 2, side_rows, AT_END, CUBE_TEXT, CUBE_TEXT, CUBE_INT),
    ROW_FUNCTION("trim", 1, 2, trim_rows, AT_START | AT_END, CUBE_TEXT, CUBE_TEXT),
    ROW_FUNCTION("ltrim", 1, 2, trim_rows, AT_START, CUBE_TEXT, CUBE_TEXT),
    ROW_FUNCTION("rtrim", 1, 2, trim_rows, AT_END, CUBE_TEXT, CUBE_TEXT),
    ROW_FUNCTION("split_part", 3, 3, split_part_rows, 0, CUBE_TEXT, CUBE_TEXT, CUBE_TEXT, CUBE_INT),
    {0},
};
