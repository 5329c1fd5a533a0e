/* LIKE. The usual pattern, a constant whose only special character is %, is a search for each of its pieces.
 */
#include "expr/rows.h"
#include "expr/text_search.h"

/* Moves on to where the rest of a pattern, which follows a %, could start to match. */
static size_t skip_to_literal(span value, size_t at, span pattern, size_t next, int escape)
{
    bool escaped = pattern.data[next] == escape;
    char wanted = pattern.data[next + escaped];
    if (!escaped && (wanted == '%' || wanted == '_'))
        return at;
    const char *found = memchr(value.data + at, wanted, value.length - at);
    return found ? (size_t)(found - value.data) : value.length;
}

/* On a mismatch only the last % needs to take one more character. */
static cube_status match_like(span value, span pattern, int escape, evaluator *evaluator, int64_t *matches)
{
    size_t at = 0;
    size_t next = 0;
    size_t retry_at = 0;
    size_t retry_next = 0;
    while (at < value.length) {
        bool escaped = next < pattern.length && pattern.data[next] == escape;
        bool has_more = next + escaped < pattern.length;
        char wanted = has_more ? pattern.data[next + escaped] : '\0';
        if (wanted == '%' && !escaped) {
            retry_next = ++next;
            if (next == pattern.length)
                break;
            at = retry_at = skip_to_literal(value, at, pattern, next, escape);
        } else if (wanted == '_' && !escaped) {
            at = text_advance(value, at, 1);
            next++;
        } else if (has_more && wanted == value.data[at]) {
            at++;
            next += 1 + escaped;
        } else if (retry_next) {
            TRY(evaluator_spend(evaluator, at - retry_at));
            next = retry_next;
            at = retry_at = skip_to_literal(value, text_advance(value, retry_at, 1), pattern, next, escape);
        } else {
            *matches = false;
            return CUBE_OK;
        }
    }
    while (next < pattern.length && pattern.data[next] == '%' && escape != '%')
        next++;
    *matches = next == pattern.length;
    return CUBE_OK;
}

enum {
    NO_ESCAPE = 256
};

/* From the pattern, and the ESCAPE if there is one. */
static cube_status take_escape(span pattern, span given, cube_error *error, int *escape)
{
    *escape = given.length ? *given.data : NO_ESCAPE;
    if (given.length > 1)
        return FAIL(error, CUBE_ERROR_QUERY, "the ESCAPE of LIKE must be one ASCII character");
    for (size_t i = 0; given.length && i < pattern.length; i++)
        if (pattern.data[i] == *escape && ++i == pattern.length)
            return FAIL(error, CUBE_ERROR_QUERY, "a LIKE pattern ends with its escape character");
    return CUBE_OK;
}

static cube_status like_row(const expr *call, const cube_value *arguments, evaluator *evaluator,
                            cube_value *result)
{
    span pattern = value_span(&arguments[1]);
    int escape;
    TRY(take_escape(pattern, call->argument_count == 3 ? value_span(&arguments[2]) : (span){0},
                    evaluator->error, &escape));
    return match_like(value_span(&arguments[0]), pattern, escape, evaluator, &result->integer);
}

BY_ROWS(like, 3)

/* What stands before the first %, between each two, and after the last. */
typedef struct like_pieces {
    span *items;
    size_t count;
} like_pieces;

static inline bool is_piece_at(const char *bytes, span part)
{
    return part.length == 0 || (*bytes == *part.data && memcmp(bytes, part.data, part.length) == 0);
}

static inline bool has_pieces(span value, const like_pieces *pieces)
{
    span head = pieces->items[0];
    span tail = pieces->items[pieces->count - 1];
    if (value.length < head.length + tail.length)
        return false;
    const char *next = value.data + head.length;
    const char *end = value.data + value.length - tail.length;
    if (!is_piece_at(value.data, head) || !is_piece_at(end, tail))
        return false;
    for (size_t i = 1; i + 1 < pieces->count; i++) {
        next = text_find((span){next, (size_t)(end - next)}, pieces->items[i]);
        if (!next)
            return false;
        next += pieces->items[i].length;
    }
    return true;
}

static cube_status test_pieces(const expr *call, evaluator *evaluator, uint8_t **truths)
{
    size_t count = evaluator->count;
    vector values;
    TRY(expr_evaluate(call->arguments[0], evaluator, &values));
    ALLOCATE(*truths, evaluator->scratch, count);
    for (size_t i = 0; i < count; i++) {
        text value = vector_text(&values, i);
        (*truths)[i] = has_pieces(text_span(&value), call->prepared) ? TRUTH_TRUE : TRUTH_FALSE;
    }
    if (values.nulls)
        kernels()->set_flagged(*truths, values.nulls, TRUTH_UNKNOWN, count);
    return CUBE_OK;
}

static cube_status resolve_like(workspace *work, expr *call, const expr **replacement)
{
    static const function by_pieces = {"like", .test = test_pieces, .costly = true};
    TRY(resolve_by_signature(work, call, replacement));
    const expr *given = call->arguments[1];
    span pattern = given->kind == EXPR_CONSTANT ? value_span(given->value) : (span){0};
    if (call->argument_count == 3 || !pattern.length || !memchr(pattern.data, '%', pattern.length) ||
        memchr(pattern.data, '_', pattern.length))
        return CUBE_OK;
    like_pieces *pieces;
    ALLOCATE_ZEROED(pieces, work->arena, 1);
    for (size_t start = 0, end = 0; end <= pattern.length; end++) {
        if (end < pattern.length && pattern.data[end] != '%')
            continue;
        if (end > start || start == 0 || end == pattern.length)
            APPEND(pieces->items, pieces->count, work->arena, (span){pattern.data + start, end - start});
        start = end + 1;
    }
    call->function = &by_pieces;
    call->prepared = pieces;
    return CUBE_OK;
}

/* Writes a pattern with a backslash as its escape, which no change of case can make or lose. */
static cube_status backslash_row(const expr *call, const cube_value *arguments, evaluator *evaluator,
                                 cube_value *result)
{
    span pattern = value_span(&arguments[0]);
    int escape;
    char *bytes;
    TRY(take_escape(pattern, value_span(&arguments[1]), evaluator->error, &escape));
    ALLOCATE(bytes, evaluator->scratch, 2 * pattern.length);
    result->text = bytes;
    for (size_t i = 0; i < pattern.length; i++) {
        if (pattern.data[i] == escape || pattern.data[i] == '\\')
            bytes[result->length++] = '\\';
        i += pattern.data[i] == escape;
        bytes[result->length++] = pattern.data[i];
    }
    return text_check_length(call, result->length, evaluator->error);
}

static cube_status resolve_ilike(workspace *work, expr *call, const expr **replacement)
{
    static const function backslashes = {"ilike pattern", .row = backslash_row, .costly = true};
    TRY(resolve_by_signature(work, call, replacement));
    if (call->argument_count == 3) {
        TRY(expr_copy_call(work, (expr){.type = type_of(CUBE_TEXT), .function = &backslashes},
                           &call->arguments[1], 2, &call->arguments[1]));
        TRY(expr_text(work, "\\", &call->arguments[2]));
    }
    TRY(expr_unary(work, "lower", call->arguments[0], &call->arguments[0]));
    TRY(expr_unary(work, "lower", call->arguments[1], &call->arguments[1]));
    return expr_call(work, "like", 0, call->arguments, call->argument_count, replacement);
}

const function like_functions[] = {
    {"like", 2, 3, resolve_like, .compute = like_rows, .costly = true, .takes = {CUBE_TEXT},
     .gives = CUBE_BOOL},
    {"ilike", 2, 3, resolve_ilike, .takes = {CUBE_TEXT}},
    {0},
};
