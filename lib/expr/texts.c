/* Functions of text. Positions and lengths count UTF-8 characters. */
#include "expr/cast.h"
#include "expr/function.h"

/* Texts come first among the arguments, as many as the variant says, and ints after them. */
static cube_status resolve_arguments(workspace *work, expr *call, cube_type result)
{
    call->type = type_of(result);
    for (size_t i = 0; i < call->argument_count; i++) {
        cube_type wanted = i < (size_t)call->function->variant ? CUBE_TEXT : CUBE_INT;
        if (call->arguments[i]->type.kind != wanted && call->arguments[i]->type.kind != CUBE_NULL)
            return function_mismatch(call, work->error);
        TRY(expr_cast(work, call->arguments[i], type_of(wanted), CAST_EXACT, &call->arguments[i]));
    }
    return CUBE_OK;
}

static cube_status resolve_condition(workspace *work, expr *call, const expr **replacement)
{
    (void)replacement;
    return resolve_arguments(work, call, CUBE_BOOL);
}

static cube_status resolve_number(workspace *work, expr *call, const expr **replacement)
{
    (void)replacement;
    return resolve_arguments(work, call, CUBE_INT);
}

static cube_status resolve_text(workspace *work, expr *call, const expr **replacement)
{
    (void)replacement;
    return resolve_arguments(work, call, CUBE_TEXT);
}

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* The position `characters` further on, or the end. */
static size_t advance(const cube_value *value, size_t position, int128 characters)
{
    for (; characters > 0 && position < value->length; characters--)
        for (position++; position < value->length && continues_character(value->text[position]);)
            position++;
    return position;
}

/* On a mismatch only the last % needs to take one more character. */
static bool like_matches(const cube_value *value, span pattern, int escape)
{
    size_t at = 0;
    size_t next = 0;
    size_t retry_at = 0;
    size_t retry_next = 0;
    while (at < value->length) {
        bool escaped = next < pattern.length && pattern.data[next] == escape;
        bool has_more = next + escaped < pattern.length;
        char wanted = has_more ? pattern.data[next + escaped] : '\0';
        if (wanted == '%' && !escaped) {
            retry_at = at;
            retry_next = ++next;
            if (next == pattern.length)
                return true;
        } else if (wanted == '_' && !escaped) {
            at = advance(value, at, 1);
            next++;
        } else if (has_more && wanted == value->text[at]) {
            at++;
            next += 1 + escaped;
        } else if (retry_next) {
            at = retry_at = advance(value, retry_at, 1);
            next = retry_next;
        } else {
            return false;
        }
    }
    while (next < pattern.length && pattern.data[next] == '%' && escape != '%')
        next++;
    return next == pattern.length;
}

static cube_status like_row(const expr *call, const cube_value *arguments, evaluator *evaluator,
                            cube_value *result)
{
    enum {
        NO_ESCAPE = 256
    };
    span pattern = {arguments[1].text, arguments[1].length};
    bool escapes = call->argument_count == 3 && arguments[2].length;
    if (escapes && arguments[2].length > 1)
        return FAIL(evaluator->error, CUBE_ERROR_QUERY, "the ESCAPE of LIKE must be one ASCII character");
    for (size_t i = 0; escapes && i < pattern.length; i++)
        if (pattern.data[i] == arguments[2].text[0] && ++i == pattern.length)
            return FAIL(evaluator->error, CUBE_ERROR_QUERY, "a LIKE pattern ends with its escape character");
    result->integer = like_matches(&arguments[0], pattern, escapes ? arguments[2].text[0] : NO_ESCAPE);
    return CUBE_OK;
}

static cube_status length_row(const expr *call, const cube_value *value, evaluator *evaluator,
                              cube_value *result)
{
    (void)call;
    (void)evaluator;
    for (size_t i = 0; i < value->length; i++)
        result->integer += !continues_character(value->text[i]);
    return CUBE_OK;
}

/* As in DuckDB, a negative start counts from the end, and a negative length goes back from the start. */
static cube_status substring_row(const expr *call, const cube_value *arguments, evaluator *evaluator,
                                 cube_value *result)
{
    cube_value length = {0};
    TRY(length_row(call, arguments, evaluator, &length));
    int128 start =
        arguments[1].integer < 0 ? (int128)length.integer + arguments[1].integer : arguments[1].integer - 1;
    int128 end = call->argument_count == 3 ? start + arguments[2].integer : length.integer;
    int128 first = MAX(MIN(start, end), 0);
    size_t from = advance(arguments, 0, first);
    result->text = arguments[0].text + from;
    result->length = advance(arguments, from, MAX(start, end) - first) - from;
    return CUBE_OK;
}

static cube_status resolve_concatenation(workspace *work, expr *call, const expr **replacement)
{
    (void)replacement;
    call->type = type_of(CUBE_TEXT);
    TRY(expr_promote(work, &call->arguments[0], call->type));
    return expr_promote(work, &call->arguments[1], call->type);
}

static cube_status concatenation_row(const expr *call, const cube_value *arguments, evaluator *evaluator,
                                     cube_value *result)
{
    (void)call;
    result->length = arguments[0].length + arguments[1].length;
    if (result->length > MAX_TEXT_LENGTH)
        return FAIL(evaluator->error, CUBE_ERROR_QUERY, "|| would pass the limit of %d bytes in a text",
                    MAX_TEXT_LENGTH);
    char *bytes;
    ALLOCATE(bytes, evaluator->scratch, result->length);
    memcpy(bytes, arguments[0].text, arguments[0].length);
    memcpy(bytes + arguments[0].length, arguments[1].text, arguments[1].length);
    result->text = bytes;
    return CUBE_OK;
}

const function text_functions[] = {
    {"like", 2, 3, resolve_condition, .row = like_row, .variant = 3, .costly = true},
    {"||", 2, 2, resolve_concatenation, .row = concatenation_row, .costly = true},
    {"length", 1, 1, resolve_number, .row = length_row, .variant = 1, .costly = true},
    {"substring", 2, 3, resolve_text, .row = substring_row, .variant = 1, .costly = true},
    {"substr", 2, 3, resolve_text, .row = substring_row, .variant = 1, .costly = true},
    {0},
};
