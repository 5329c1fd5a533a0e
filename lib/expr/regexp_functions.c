/* SQL's functions of regular expressions. The pattern and the options are constants. */
#include "base/utf8.h"
#include "expr/regexp.h"
#include "expr/rows.h"

enum {
    MATCHES,
    FULL_MATCH,
    EXTRACT,
    REPLACE
};

/* The option of a call. */
enum {
    REPLACES_ALL = 1
};

static cube_status read_options(const char *letters, expr *call, regexp_options *options, cube_error *error)
{
    for (; *letters; letters++) {
        if (*letters == 'i' || *letters == 'c')
            options->ignores_case = *letters == 'i';
        else if (*letters == 's')
            options->dot_takes_newline = true;
        else if (*letters == 'l')
            options->literal = true;
        else if (*letters == 'g' && call->function->variant == REPLACE)
            call->option = REPLACES_ALL;
        else
            return FAIL(error, CUBE_ERROR_QUERY, "%s takes the options c, i, l and s%s, and not \"%.20s\"",
                        call->function->name, call->function->variant == REPLACE ? " and g" : "", letters);
    }
    return CUBE_OK;
}

/* The options are the last argument that a function can take. */
static cube_status resolve_regexp(workspace *work, expr *call, const expr **replacement)
{
    regexp_options options = {.whole = call->function->variant == FULL_MATCH};
    const char *pattern;
    const char *letters = "";
    regexp *compiled;
    TRY(resolve_by_signature(work, call, replacement));
    TRY(function_take_word(work, call, 1, "pattern", &pattern));
    if (call->argument_count == call->function->most)
        TRY(function_take_word(work, call, call->argument_count - 1, "options", &letters));
    TRY(read_options(letters, call, &options, work->error));
    if (call->function->variant == MATCHES && !options.ignores_case &&
        (options.literal || !strpbrk(pattern, "\\.[{()*+?|^$")))
        return expr_binary(work, "contains", call->arguments[0], call->arguments[1], replacement);
    ALLOCATE(compiled, work->arena, 1);
    call->prepared = compiled;
    return regexp_compile((span){pattern, strlen(pattern)}, options, work->arena, compiled, work->error);
}

/* What the row functions find as the call's `prepared`. */
typedef struct searcher {
    const regexp *regexp;
    regexp_search *search;
} searcher;

static cube_status match_row(const expr *call, const cube_value *arguments, evaluator *evaluator,
                             cube_value *result)
{
    (void)evaluator;
    const searcher *searcher = call->prepared;
    bool found;
    TRY(regexp_find(searcher->search, value_span(&arguments[0]), 0, NULL, &found));
    result->integer = found;
    return CUBE_OK;
}

static cube_status extract_row(const expr *call, const cube_value *arguments, evaluator *evaluator,
                               cube_value *result)
{
    const searcher *searcher = call->prepared;
    int64_t group = call->argument_count > 2 ? arguments[2].integer : 0;
    span groups[REGEXP_GROUPS] = {0};
    if (group < 0 || group >= REGEXP_GROUPS)
        return FAIL(evaluator->error, CUBE_ERROR_QUERY, "regexp_extract takes a group from 0 to %d",
                    REGEXP_GROUPS - 1);
    TRY(regexp_find(searcher->search, value_span(&arguments[0]), 0, groups, &(bool){false}));
    result->text = groups[group].data;
    result->length = groups[group].length;
    return CUBE_OK;
}

typedef struct text_builder {
    const expr *call;
    evaluator *evaluator;
    char *bytes;
    size_t length;
    size_t capacity;
} text_builder;

static cube_status append_text(text_builder *builder, span part)
{
    size_t length = builder->length + part.length;
    if (part.length == 0)
        return CUBE_OK;
    if (length > builder->capacity) {
        char *larger;
        TRY(text_check_length(builder->call, length, builder->evaluator->error));
        builder->capacity = MIN(2 * length + 64, MAX_TEXT_LENGTH);
        ALLOCATE(larger, builder->evaluator->scratch, builder->capacity);
        builder->bytes = builder->length ? memcpy(larger, builder->bytes, builder->length) : larger;
    }
    /* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): a part that has a length has bytes */
    memcpy(builder->bytes + builder->length, part.data, part.length);
    builder->length = length;
    return CUBE_OK;
}

static cube_status append_replacement(text_builder *builder, span written, const span *groups,
                                      size_t group_count)
{
    for (size_t i = 0; i < written.length; i++) {
        span part = {written.data + i, 1};
        if (written.data[i] == '\\' && (++i == written.length || written.data[i] != '\\')) {
            size_t group = i < written.length ? (size_t)(written.data[i] - '0') : SIZE_MAX;
            if (group >= group_count)
                return FAIL(
                    builder->evaluator->error, CUBE_ERROR_QUERY,
                    "in a replacement, a backslash comes before another or before the number of a group");
            part = groups[group];
        }
        TRY(append_text(builder, part));
    }
    return CUBE_OK;
}

/* An empty match right after another match does not count. */
static cube_status replace_row(const expr *call, const cube_value *arguments, evaluator *evaluator,
                               cube_value *result)
{
    const searcher *searcher = call->prepared;
    text_builder builder = {call, .evaluator = evaluator};
    span value = value_span(&arguments[0]);
    span groups[REGEXP_GROUPS];
    size_t copied = 0;
    for (size_t from = 0, count = 0; from <= value.length && (count == 0 || call->option == REPLACES_ALL);) {
        bool found;
        TRY(regexp_find(searcher->search, value, from, groups, &found));
        if (!found)
            break;
        size_t start = (size_t)(groups[0].data - value.data);
        if (count && start == copied && groups[0].length == 0) {
            from = MAX(text_advance(value, from, 1), from + 1);
            continue;
        }
        TRY(append_text(&builder, (span){value.data + copied, start - copied}));
        TRY(append_replacement(&builder, value_span(&arguments[2]), groups, searcher->regexp->group_count));
        from = copied = start + groups[0].length;
        count++;
    }
    TRY(append_text(&builder, (span){value.data + copied, value.length - copied}));
    result->text = builder.bytes;
    result->length = builder.length;
    return CUBE_OK;
}

static cube_status compute_regexp(const expr *call, evaluator *evaluator, vector *result)
{
    searcher searcher = {.regexp = call->prepared};
    size_t group_count = call->type.kind == CUBE_BOOL ? 0 : searcher.regexp->group_count;
    vector arguments[4];
    TRY(regexp_search_create(searcher.regexp, group_count, evaluator, &searcher.search));
    TRY(expr_evaluate_arguments(call, evaluator, arguments));
    expr searching = *call;
    searching.prepared = &searcher;
    if (call->type.kind == CUBE_BOOL)
        return each_row(&searching, match_row, 1, arguments, evaluator, result);
    return call->function->variant == EXTRACT
               ? each_row(&searching, extract_row, 3, arguments, evaluator, result)
               : each_row(&searching, replace_row, 3, arguments, evaluator, result);
}

#define REGEXP(name, fewest, most, which, result, ...)                                                     \
    {                                                                                                      \
        name, fewest, most, resolve_regexp, .compute = compute_regexp, .variant = (which), .costly = true, \
                                            .gives = (result), .takes = {                                  \
                                                __VA_ARGS__                                                \
                                            }                                                              \
    }

const function regexp_functions[] = {
    REGEXP("regexp_matches", 2, 3, MATCHES, CUBE_BOOL, CUBE_TEXT),
    REGEXP("regexp_full_match", 2, 3, FULL_MATCH, CUBE_BOOL, CUBE_TEXT),
    REGEXP("regexp_extract", 2, 4, EXTRACT, CUBE_TEXT, CUBE_TEXT, CUBE_TEXT, CUBE_INT, CUBE_TEXT),
    REGEXP("regexp_replace", 3, 4, REPLACE, CUBE_TEXT, CUBE_TEXT),
    {0},
};
