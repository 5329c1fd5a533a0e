/* Functions that make a new text. */
#include "base/utf8.h"
#include "expr/cast.h"
#include "expr/function.h"

#include <inttypes.h>

static char *put(char *end, span bytes)
{
    return (char *)memcpy(end, bytes.data, bytes.length) + bytes.length;
}

static cube_status resolve_joined(workspace *work, expr *call, const expr **replacement)
{
    (void)replacement;
    call->type = type_of(CUBE_TEXT);
    for (size_t i = 0; i < call->argument_count; i++)
        TRY(expr_promote(work, &call->arguments[i], call->type));
    return CUBE_OK;
}

static cube_status join_values(const expr *call, const cube_value *parts, size_t count, evaluator *evaluator,
                               cube_value *result)
{
    size_t length = 0;
    char *end;
    for (size_t i = 0; i < count; i++)
        length += parts[i].length;
    TRY(result_reserve_text(call, evaluator, length, result, &end));
    for (size_t i = 0; i < count; i++)
        end = put(end, value_span(&parts[i]));
    return CUBE_OK;
}

static cube_status joined_row(const expr *call, const cube_value *arguments, evaluator *evaluator,
                              cube_value *result)
{
    return join_values(call, arguments, call->argument_count, evaluator, result);
}

/* Unlike ||, it passes over NULLs. */
static cube_status resolve_concat(workspace *work, expr *call, const expr **replacement)
{
    const expr *empty;
    TRY(expr_text(work, "", &empty));
    TRY(resolve_joined(work, call, replacement));
    for (size_t i = 0; i < call->argument_count; i++)
        TRY(expr_binary(work, "ifnull", call->arguments[i], empty, &call->arguments[i]));
    return expr_call(work, "||", 0, call->arguments, call->argument_count, replacement);
}

/* Puts the separator before each value, and drops the first. */
static cube_status resolve_concat_ws(workspace *work, expr *call, const expr **replacement)
{
    const expr *start;
    const expr *one;
    TRY(resolve_joined(work, call, replacement));
    for (size_t i = 1; i < call->argument_count; i++)
        TRY(expr_binary(work, "||", call->arguments[0], call->arguments[i], &call->arguments[i]));
    TRY(expr_call(work, "concat", 0, call->arguments + 1, call->argument_count - 1, replacement));
    TRY(expr_integer(work, 1, &one));
    TRY(expr_unary(work, "length", call->arguments[0], &start));
    TRY(expr_binary(work, "+", start, one, &start));
    return expr_binary(work, "substring", *replacement, start, replacement);
}

enum {
    LOWER_CASE,
    UPPER_CASE,
    CAPITALISED
};

static bool is_in_word(uint32_t character)
{
    return (character >= '0' && character <= '9') || character_upper(character) != character_lower(character);
}

static cube_status case_row(const expr *call, const cube_value *value, evaluator *evaluator,
                            cube_value *result)
{
    int variant = call->function->variant;
    bool upper = variant != LOWER_CASE;
    char *bytes;
    ALLOCATE(bytes, evaluator->scratch, 2 * value->length);
    result->text = bytes;
    for (size_t at = 0; at < value->length;) {
        uint32_t character = character_read(value_span(value), &at);
        result->length +=
            character_write((upper ? character_upper : character_lower)(character), bytes + result->length);
        if (variant == CAPITALISED)
            upper = !is_in_word(character);
    }
    return text_check_length(call, result->length, evaluator->error);
}

static cube_status reverse_row(const expr *call, const cube_value *value, evaluator *evaluator,
                               cube_value *result)
{
    char *bytes;
    TRY(result_reserve_text(call, evaluator, value->length, result, &bytes));
    for (size_t at = 0, next; at < value->length; at = next) {
        next = text_advance(value_span(value), at, 1);
        memcpy(bytes + value->length - next, value->text + at, next - at);
    }
    return CUBE_OK;
}

static cube_status repeat_row(const expr *call, const cube_value *arguments, evaluator *evaluator,
                              cube_value *result)
{
    char *end;
    TRY(result_reserve_text(call, evaluator, (int128)arguments[0].length * MAX(arguments[1].integer, 0),
                            result, &end));
    while (end < result->text + result->length)
        end = put(end, value_span(&arguments[0]));
    return CUBE_OK;
}

static cube_status resolve_space(workspace *work, expr *call, const expr **replacement)
{
    TRY(resolve_by_signature(work, call, replacement));
    TRY(expr_text(work, " ", replacement));
    return expr_binary(work, "repeat", *replacement, call->arguments[0], replacement);
}

/* The variant says whether the filling comes first. A text that is too long is cut. */
static cube_status pad_row(const expr *call, const cube_value *arguments, evaluator *evaluator,
                           cube_value *result)
{
    span value = value_span(&arguments[0]);
    span filler = call->argument_count == 3 ? value_span(&arguments[2]) : (span){" ", 1};
    int64_t missing = MAX(arguments[1].integer, 0) - text_count_characters(value);
    int64_t cycle = text_count_characters(filler);
    if (missing <= 0) {
        result->text = value.data;
        result->length = text_advance(value, 0, arguments[1].integer);
        return CUBE_OK;
    }
    if (cycle == 0)
        return FAIL(evaluator->error, CUBE_ERROR_QUERY, "%s cannot fill with an empty text",
                    call->function->name);
    span rest = {filler.data, text_advance(filler, 0, missing % cycle)};
    char *end;
    TRY(result_reserve_text(call, evaluator,
                            (int128)(missing / cycle) * filler.length + rest.length + value.length, result,
                            &end));
    if (!call->function->variant)
        end = put(end, value);
    for (int64_t i = 0; i < missing / cycle; i++)
        end = put(end, filler);
    end = put(end, rest);
    if (call->function->variant)
        (void)put(end, value);
    return CUBE_OK;
}

static cube_status replace_row(const expr *call, const cube_value *arguments, evaluator *evaluator,
                               cube_value *result)
{
    const char *next = arguments[0].text;
    const char *last = next + arguments[0].length;
    span old = value_span(&arguments[1]);
    int128 count = 0;
    for (const char *at = next; old.length && (at = memmem(at, (size_t)(last - at), old.data, old.length));
         at += old.length)
        count++;
    char *end;
    TRY(result_reserve_text(call, evaluator,
                            arguments[0].length + count * arguments[2].length - count * old.length, result,
                            &end));
    for (; count > 0; count--) {
        const char *at = memmem(next, (size_t)(last - next), old.data, old.length);
        end = put(put(end, (span){next, (size_t)(at - next)}), value_span(&arguments[2]));
        next = at + old.length;
    }
    (void)put(end, (span){next, (size_t)(last - next)});
    return CUBE_OK;
}

static cube_status translate_row(const expr *call, const cube_value *arguments, evaluator *evaluator,
                                 cube_value *result)
{
    span value = value_span(&arguments[0]);
    span from = value_span(&arguments[1]);
    span to = value_span(&arguments[2]);
    char *end;
    ALLOCATE(end, evaluator->scratch, LONGEST_CHARACTER * value.length);
    result->text = end;
    for (size_t at = 0, next; at < value.length; at = next) {
        next = text_advance(value, at, 1);
        TRY(evaluator_spend(evaluator, from.length));
        const char *found = memmem(from.data, from.length, value.data + at, next - at);
        size_t place =
            found ? text_advance(to, 0, text_count_characters((span){from.data, (size_t)(found - from.data)}))
                  : 0;
        if (!found)
            end = put(end, (span){value.data + at, next - at});
        else if (place < to.length)
            end += character_write(character_read(to, &place), end);
    }
    result->length = (size_t)(end - result->text);
    return text_check_length(call, result->length, evaluator->error);
}

static cube_status overlay_row(const expr *call, const cube_value *arguments, evaluator *evaluator,
                               cube_value *result)
{
    span value = value_span(&arguments[0]);
    span part = value_span(&arguments[1]);
    int128 start = (int128)arguments[2].integer - 1;
    bool has_count = call->argument_count == 4 && arguments[3].integer >= 0;
    size_t rest =
        text_advance(value, 0, start + (has_count ? arguments[3].integer : text_count_characters(part)));
    const cube_value parts[] = {{.text = value.data, .length = text_advance(value, 0, start)},
                                arguments[1],
                                {.text = value.data + rest, .length = value.length - rest}};
    return join_values(call, parts, COUNT_OF(parts), evaluator, result);
}

/* ODBC's insert(text, start, count, part). */
static cube_status resolve_insert(workspace *work, expr *call, const expr **replacement)
{
    TRY(resolve_by_signature(work, call, replacement));
    const expr **given = call->arguments;
    return expr_call(work, "overlay", 0, (const expr *[]){given[0], given[3], given[1], given[2]}, 4,
                     replacement);
}

static cube_status character_row(const expr *call, const cube_value *code, evaluator *evaluator,
                                 cube_value *result)
{
    char *bytes;
    if (!character_is_valid(code->integer))
        return FAIL(evaluator->error, CUBE_ERROR_QUERY, "chr: no character has the code %" PRId64,
                    code->integer);
    TRY(result_reserve_text(call, evaluator, LONGEST_CHARACTER, result, &bytes));
    result->length = character_write((uint32_t)code->integer, bytes);
    return CUBE_OK;
}

const function text_edit_functions[] = {
    {"||", 1, SIZE_MAX, resolve_joined, .row = joined_row, .costly = true},
    {"concat", 1, SIZE_MAX, .resolve = resolve_concat},
    {"concat_ws", 2, SIZE_MAX, .resolve = resolve_concat_ws},
    ROW_FUNCTION("lower", 1, 1, case_row, LOWER_CASE, CUBE_TEXT, CUBE_TEXT),
    ROW_FUNCTION("upper", 1, 1, case_row, UPPER_CASE, CUBE_TEXT, CUBE_TEXT),
    ROW_FUNCTION("initcap", 1, 1, case_row, CAPITALISED, CUBE_TEXT, CUBE_TEXT),
    ROW_FUNCTION("reverse", 1, 1, reverse_row, 0, CUBE_TEXT, CUBE_TEXT),
    ROW_FUNCTION("repeat", 2, 2, repeat_row, 0, CUBE_TEXT, CUBE_TEXT, CUBE_INT),
    {"space", 1, 1, resolve_space, .takes = {CUBE_INT}},
    ROW_FUNCTION("lpad", 2, 3, pad_row, true, CUBE_TEXT, CUBE_TEXT, CUBE_INT, CUBE_TEXT),
    ROW_FUNCTION("rpad", 2, 3, pad_row, false, CUBE_TEXT, CUBE_TEXT, CUBE_INT, CUBE_TEXT),
    ROW_FUNCTION("replace", 3, 3, replace_row, 0, CUBE_TEXT, CUBE_TEXT),
    ROW_FUNCTION("translate", 3, 3, translate_row, 0, CUBE_TEXT, CUBE_TEXT),
    ROW_FUNCTION("overlay", 3, 4, overlay_row, 0, CUBE_TEXT, CUBE_TEXT, CUBE_TEXT, CUBE_INT),
    {"insert", 4, 4, resolve_insert, .takes = {CUBE_TEXT, CUBE_INT, CUBE_INT, CUBE_TEXT}},
    ROW_FUNCTION("chr", 1, 1, character_row, 0, CUBE_TEXT, CUBE_INT),
    {0},
};
