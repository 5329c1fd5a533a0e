/* Functions that make a new text. */
#include "expr/cast.h"
#include "expr/rows.h"
#include "expr/text_search.h"

#include <inttypes.h>

static char *put(char *end, span bytes)
{
    return (char *)memcpy(end, bytes.data, bytes.length) + bytes.length;
}

/* Writes `size` bytes of copies of a part, each time as many as there are already. */
static char *put_copies(char *start, span part, size_t size)
{
    if (part.length == 1)
        return (char *)memset(start, *part.data, size) + size;
    size_t done = MIN(part.length, size);
    memcpy(start, part.data, done);
    for (; done < size; done *= 2)
        memcpy(start + done, start, MIN(done, size - done));
    return start + size;
}

static cube_status resolve_joined(workspace *work, expr *call, const expr **replacement)
{
    (void)replacement;
    call->type = type_of(CUBE_TEXT);
    for (size_t i = 0; i < call->argument_count; i++)
        TRY(expr_promote(work, &call->arguments[i], call->type));
    return CUBE_OK;
}

/* A short text is written as its two words, for which the padding of an allocation has room. */
static inline char *put_text(char *end, text value)
{
    if (text_is_long(value.second))
        return put(end, text_span(&value));
    memcpy(end, &value, sizeof value);
    return end + text_length(value.second);
}

/* The parts after a separator, if there is one, and without those that are NULL. */
static inline cube_status join_row(const expr *call, const vector *parts, size_t row, evaluator *evaluator,
                                   cube_value *result)
{
    size_t first = (size_t)call->function->variant;
    text separator = first ? vector_text(&parts[0], row) : (text){0};
    size_t length = 0;
    for (size_t i = first; i < call->argument_count; i++)
        if (!vector_is_null(&parts[i], row))
            length += text_length(separator.second) + text_length(parts[i].seconds[row]);
    length -= MIN(length, text_length(separator.second));
    char *end;
    TRY(result_reserve_text(call, evaluator, length, result, &end));
    for (size_t i = first, written = 0; i < call->argument_count; i++)
        if (!vector_is_null(&parts[i], row))
            end = put_text(first && written++ ? put_text(end, separator) : end, vector_text(&parts[i], row));
    return evaluator_spend(evaluator, length);
}

/* The variant is 1 if the first argument is a separator. A NULL in that, or anywhere in ||, gives NULL. */
static cube_status compute_joined(const expr *call, evaluator *evaluator, vector *result)
{
    size_t needed =
        call->function->nulls == NULL_IF_ANY ? call->argument_count : (size_t)call->function->variant;
    vector *parts;
    const uint8_t *skipped;
    vector_buffer buffer;
    ALLOCATE(parts, evaluator->scratch, call->argument_count);
    TRY(expr_evaluate_arguments(call, evaluator, parts));
    TRY(rows_skipped(parts, needed, evaluator, &skipped));
    TRY(buffer_allocate(&buffer, evaluator->count, true, false, evaluator->scratch));
    for (size_t i = 0; i < evaluator->count; i++) {
        cube_value value = {.type = CUBE_TEXT};
        if (!skipped || !skipped[i])
            TRY(join_row(call, parts, i, evaluator, &value));
        buffer_set(&buffer, i, &value);
    }
    *result = (vector){buffer.words, buffer.seconds, .nulls = skipped};
    return CUBE_OK;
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

/* Eight ASCII characters at a time: a byte's top bit tells whether it is one of the letters from `first` on.
 */
static void flip_ascii_case(const cube_value *value, char first, char *bytes)
{
    size_t size = MAX(value->length, sizeof(text));
    for (size_t done = 0; done < size; done += sizeof(text)) {
        for (size_t half = 0, at = MIN(done, size - sizeof(text)); half < 2; half++, at += 8) {
            uint64_t word = bytes_as_word(value->text + at, 8);
            uint64_t letters = (word + EACH_BYTE(0x80 - first)) & ~(word + EACH_BYTE(0x80 - first - 26));
            word ^= (letters & EACH_BYTE(0x80)) >> 2;
            memcpy(bytes + at, &word, sizeof word);
        }
    }
}

static cube_status case_row(const expr *call, const cube_value *value, evaluator *evaluator,
                            cube_value *result)
{
    int variant = call->function->variant;
    bool upper = variant != LOWER_CASE;
    char *bytes;
    if (variant != CAPITALISED && argument_is_ascii(value)) {
        TRY(result_reserve_text(call, evaluator, value->length, result, &bytes));
        flip_ascii_case(value, upper ? 'a' : 'A', bytes);
        return CUBE_OK;
    }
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

BY_ROWS(case, 1)

static cube_status reverse_row(const expr *call, const cube_value *value, evaluator *evaluator,
                               cube_value *result)
{
    char *bytes;
    TRY(result_reserve_text(call, evaluator, value->length, result, &bytes));
    bool is_ascii = argument_is_ascii(value);
    for (size_t left = value->length, at = 0; is_ascii && at < value->length; at += 8, left -= 8) {
        uint64_t word = left >= 8 ? bytes_as_word(value->text + left - 8, 8)
                                  : bytes_as_word(value->text, 8) << 8 * (8 - left);
        memcpy(bytes + at, &(uint64_t){__builtin_bswap64(word)}, sizeof word);
    }
    for (size_t at = 0, next; !is_ascii && at < value->length; at = next) {
        next = text_advance(value_span(value), at, 1);
        memcpy(bytes + value->length - next, value->text + at, next - at);
    }
    return CUBE_OK;
}

BY_ROWS(reverse, 1)

static cube_status repeat_row(const expr *call, const cube_value *arguments, evaluator *evaluator,
                              cube_value *result)
{
    char *end;
    TRY(result_reserve_text(call, evaluator, (int128)arguments[0].length * MAX(arguments[1].integer, 0),
                            result, &end));
    (void)put_copies(end, value_span(&arguments[0]), result->length);
    return CUBE_OK;
}

BY_ROWS(repeat, 2)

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
    int64_t missing = MAX(arguments[1].integer, 0) - argument_length(&arguments[0]);
    int64_t cycle = call->argument_count == 3 ? argument_length(&arguments[2]) : 1;
    if (missing <= 0) {
        result->text = value.data;
        result->length = text_advance(value, 0, arguments[1].integer);
        return CUBE_OK;
    }
    if (cycle == 0)
        return FAIL(evaluator->error, CUBE_ERROR_QUERY, "%s cannot fill with an empty text",
                    call->function->name);
    int128 size = (int128)(missing / cycle) * filler.length + text_advance(filler, 0, missing % cycle);
    char *end;
    TRY(result_reserve_text(call, evaluator, size + value.length, result, &end));
    end = put_copies(call->function->variant ? end : put(end, value), filler, (size_t)size);
    if (call->function->variant)
        (void)put(end, value);
    return CUBE_OK;
}

BY_ROWS(pad, 3)

static cube_status replace_row(const expr *call, const cube_value *arguments, evaluator *evaluator,
                               cube_value *result)
{
    const char *next = arguments[0].text;
    const char *last = next + arguments[0].length;
    span old = value_span(&arguments[1]);
    int128 count = 0;
    for (const char *at = next; old.length && (at = text_find((span){at, (size_t)(last - at)}, old));
         at += old.length)
        count++;
    char *end;
    TRY(result_reserve_text(call, evaluator,
                            arguments[0].length + count * arguments[2].length - count * old.length, result,
                            &end));
    for (; count > 0; count--) {
        const char *at = text_find((span){next, (size_t)(last - next)}, old);
        end = put(put(end, (span){next, (size_t)(at - next)}), value_span(&arguments[2]));
        next = at + old.length;
    }
    (void)put(end, (span){next, (size_t)(last - next)});
    return CUBE_OK;
}

BY_ROWS(replace, 3)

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
        const char *found = text_find(from, (span){value.data + at, next - at});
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

BY_ROWS(translate, 3)

static cube_status overlay_row(const expr *call, const cube_value *arguments, evaluator *evaluator,
                               cube_value *result)
{
    span value = value_span(&arguments[0]);
    span part = value_span(&arguments[1]);
    int128 start = (int128)arguments[2].integer - 1;
    bool has_count = call->argument_count == 4 && arguments[3].integer >= 0;
    size_t rest =
        text_advance(value, 0, start + (has_count ? arguments[3].integer : text_count_characters(part)));
    span head = {value.data, text_advance(value, 0, start)};
    span tail = {value.data + rest, value.length - rest};
    char *end;
    TRY(result_reserve_text(call, evaluator, head.length + part.length + tail.length, result, &end));
    (void)put(put(put(end, head), part), tail);
    return CUBE_OK;
}

BY_ROWS(overlay, 4)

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

BY_ROWS(character, 1)

const function text_edit_functions[] = {
    {"||", 2, 2, resolve_joined, .compute = compute_joined, .costly = true},
    {"concat", 1, SIZE_MAX, resolve_joined, .compute = compute_joined, .nulls = NULL_NEVER, .costly = true},
    {"concat_ws", 2, SIZE_MAX, resolve_joined, .compute = compute_joined, .variant = 1,
     .nulls = NULL_SOMETIMES, .costly = true},
    ROW_FUNCTION("lower", 1, 1, case_rows, LOWER_CASE, CUBE_TEXT, CUBE_TEXT),
    ROW_FUNCTION("upper", 1, 1, case_rows, UPPER_CASE, CUBE_TEXT, CUBE_TEXT),
    ROW_FUNCTION("initcap", 1, 1, case_rows, CAPITALISED, CUBE_TEXT, CUBE_TEXT),
    ROW_FUNCTION("reverse", 1, 1, reverse_rows, 0, CUBE_TEXT, CUBE_TEXT),
    ROW_FUNCTION("repeat", 2, 2, repeat_rows, 0, CUBE_TEXT, CUBE_TEXT, CUBE_INT),
    {"space", 1, 1, resolve_space, .takes = {CUBE_INT}},
    ROW_FUNCTION("lpad", 2, 3, pad_rows, true, CUBE_TEXT, CUBE_TEXT, CUBE_INT, CUBE_TEXT),
    ROW_FUNCTION("rpad", 2, 3, pad_rows, false, CUBE_TEXT, CUBE_TEXT, CUBE_INT, CUBE_TEXT),
    ROW_FUNCTION("replace", 3, 3, replace_rows, 0, CUBE_TEXT, CUBE_TEXT),
    ROW_FUNCTION("translate", 3, 3, translate_rows, 0, CUBE_TEXT, CUBE_TEXT),
    ROW_FUNCTION("overlay", 3, 4, overlay_rows, 0, CUBE_TEXT, CUBE_TEXT, CUBE_TEXT, CUBE_INT),
    {"insert", 4, 4, resolve_insert, .takes = {CUBE_TEXT, CUBE_INT, CUBE_INT, CUBE_TEXT}},
    ROW_FUNCTION("chr", 1, 1, character_rows, 0, CUBE_TEXT, CUBE_INT),
    {0},
};
