/* Steps name each other by distance, so a stretch of them can be moved or copied as it is. */
#include "base/utf8.h"
#include "column/scanner.h"
#include "expr/regexp.h"
#include "expr/regexp_automaton.h"

enum {
    DEEPEST_GROUP = 100,
    MOST_REPEATS = 1000,
    NO_LIMIT = -1
};

typedef struct compiler {
    scanner input;
    regexp *regexp;
    arena *arena;
    cube_error *error;
    unsigned depth;
} compiler;

typedef struct named_class {
    const char *name;
    char letter;       /* after a backslash */
    const char *pairs; /* the first and last of each range, in order */
} named_class;

static const named_class classes[] = {
    {NULL, 's', "\t\n\f\r  "},    {"[:digit:]", 'd', "09"},    {"[:word:]", 'w', "09AZ__az"},
    {"[:alpha:]", 0, "AZaz"},     {"[:alnum:]", 0, "09AZaz"},  {"[:upper:]", 0, "AZ"},
    {"[:lower:]", 0, "az"},       {"[:space:]", 0, "\t\r  "},  {"[:blank:]", 0, "\t\t  "},
    {"[:punct:]", 0, "!/:@[`{~"}, {"[:xdigit:]", 0, "09AFaf"},
};

static cube_status refuse(const compiler *compiler, const char *problem)
{
    span rest = {compiler->input.next, (size_t)(compiler->input.end - compiler->input.next)};
    error_set(compiler->error, CUBE_ERROR_QUERY, "the regular expression has %s", problem);
    if (rest.length)
        error_append(compiler->error, ", at \"%.*s\"", SPAN_ARGUMENTS(rest));
    return CUBE_ERROR_QUERY;
}

static cube_status insert_step(compiler *compiler, size_t place, regexp_step step)
{
    regexp *regexp = compiler->regexp;
    if (regexp->step_count == REGEXP_MOST_STEPS)
        return FAIL(compiler->error, CUBE_ERROR_QUERY,
                    "written out in full, the regular expression passes the limit of %d parts",
                    REGEXP_MOST_STEPS);
    APPEND(regexp->steps, regexp->step_count, compiler->arena, step);
    memmove(&regexp->steps[place + 1], &regexp->steps[place], (regexp->step_count - 1 - place) * sizeof step);
    regexp->steps[place] = step;
    return CUBE_OK;
}

static cube_status add_step(compiler *compiler, regexp_step step)
{
    return insert_step(compiler, compiler->regexp->step_count, step);
}

static cube_status add_range(compiler *compiler, regexp_step *step, uint32_t first, uint32_t last)
{
    if (step->range_count == REGEXP_MOST_STEPS)
        return refuse(compiler, "too many characters in brackets");
    APPEND(step->ranges, step->range_count, compiler->arena, (character_range){first, last});
    return CUBE_OK;
}

static cube_status add_class(compiler *compiler, regexp_step *step, const char *pairs, bool complement)
{
    uint32_t next = 0;
    for (; *pairs; pairs += 2) {
        TRY(complement ? add_range(compiler, step, next, pairs[0] - 1)
                       : add_range(compiler, step, pairs[0], pairs[1]));
        next = pairs[1] + 1;
    }
    return complement ? add_range(compiler, step, next, LAST_CHARACTER) : CUBE_OK;
}

/* Reads \d, \D and their kin or, in brackets, [:digit:] and its kin. */
static const named_class *scan_class(scanner *input, bool in_brackets, bool *complement)
{
    for (const named_class *known = classes; known < classes + COUNT_OF(classes); known++) {
        *complement = false;
        if (in_brackets && known->name && scan_word(input, known->name))
            return known;
        if (known->letter && scan_word(input, (char[]){'\\', known->letter, '\0'})) {
            *complement = input->next[-1] != known->letter;
            return known;
        }
    }
    return NULL;
}

static uint32_t scan_plain(scanner *input)
{
    size_t size = 0;
    uint32_t character = character_read((span){input->next, (size_t)(input->end - input->next)}, &size);
    input->next += size;
    return character;
}

static cube_status read_character(compiler *compiler, uint32_t *character)
{
    static const char letters[] = "tnrfv";
    scanner *input = &compiler->input;
    bool escaped = scan_character(input, '\\');
    if (scan_done(input))
        return refuse(compiler, "a backslash or an open bracket at its end");
    char next = ascii_lower(*input->next);
    const char *control = memchr(letters, *input->next, sizeof letters - 1);
    if (escaped && !control && (ascii_is_digit(next) || (next >= 'a' && next <= 'z') || next & 0x80)) {
        input->next--;
        return refuse(compiler, "an escape that is not supported");
    }
    *character = scan_plain(input);
    if (escaped && control)
        *character = (uint8_t) "\t\n\r\f\v"[control - letters];
    return CUBE_OK;
}

static cube_status read_member(compiler *compiler, regexp_step *step)
{
    scanner *input = &compiler->input;
    bool complement;
    const named_class *known = scan_class(input, true, &complement);
    if (known)
        return add_class(compiler, step, known->pairs, complement);
    if (scan_word(&(scanner){input->next, input->end}, "[:"))
        return refuse(compiler, "a class that is not supported");
    uint32_t first;
    TRY(read_character(compiler, &first));
    uint32_t last = first;
    if (!scan_word(&(scanner){input->next, input->end}, "-]") && scan_character(input, '-'))
        TRY(read_character(compiler, &last));
    return first <= last ? add_range(compiler, step, first, last)
                         : refuse(compiler, "a range that runs backward");
}

static cube_status read_characters(compiler *compiler)
{
    scanner *input = &compiler->input;
    regexp_step step = {.kind = STEP_CHARACTER};
    const named_class *known = scan_class(input, false, &step.negated);
    if (known) {
        TRY(add_class(compiler, &step, known->pairs, false));
    } else if (scan_character(input, '.')) {
        step.negated = true;
        TRY(add_class(compiler, &step, compiler->regexp->options.dot_takes_newline ? "" : "\n\n", false));
    } else if (scan_character(input, '[')) {
        step.negated = scan_character(input, '^');
        do
            TRY(read_member(compiler, &step));
        while (!scan_character(input, ']'));
    } else {
        uint32_t character;
        TRY(read_character(compiler, &character));
        TRY(add_range(compiler, &step, character, character));
    }
    return add_step(compiler, step);
}

static cube_status read_alternatives(compiler *compiler);

static cube_status read_group(compiler *compiler)
{
    scanner *input = &compiler->input;
    regexp *regexp = compiler->regexp;
    bool is_marked = !scan_word(input, "?:") && regexp->group_count < REGEXP_GROUPS;
    int32_t mark = 2 * (int32_t)regexp->group_count;
    if (!scan_done(input) && *input->next == '?')
        return refuse(compiler, "a kind of group that is not supported");
    if (++compiler->depth > DEEPEST_GROUP)
        return refuse(compiler, "groups more than 100 deep");
    regexp->group_count += is_marked;
    if (is_marked)
        TRY(add_step(compiler, (regexp_step){STEP_MARK, .first = mark}));
    TRY(read_alternatives(compiler));
    compiler->depth--;
    if (!scan_character(input, ')'))
        return refuse(compiler, "a ( that is not closed");
    return is_marked ? add_step(compiler, (regexp_step){STEP_MARK, .first = mark + 1}) : CUBE_OK;
}

static cube_status read_atom(compiler *compiler)
{
    static const struct {
        const char *written;
        step_kind kind;
        bool negated;
    } places[] = {{"^", STEP_AT_START, false},       {"\\A", STEP_AT_START, false},
                  {"$", STEP_AT_END, false},         {"\\z", STEP_AT_END, false},
                  {"\\b", STEP_AT_WORD_EDGE, false}, {"\\B", STEP_AT_WORD_EDGE, true}};
    scanner *input = &compiler->input;
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        size_t length = strlen(places[i].written);
        if (length <= (size_t)(input->end - input->next) &&
            memcmp(input->next, places[i].written, length) == 0) {
            input->next += length;
            return add_step(compiler, (regexp_step){places[i].kind, .negated = places[i].negated});
        }
    }
    return scan_character(input, '(') ? read_group(compiler) : read_characters(compiler);
}

/* A brace that starts no count is an ordinary character. */
static bool scan_repeat(scanner *input, int32_t *fewest, int32_t *most)
{
    scanner ahead = *input;
    *fewest = scan_character(input, '+');
    *most = NO_LIMIT;
    if (*fewest || scan_character(input, '*'))
        return true;
    *most = 1;
    if (scan_character(input, '?'))
        return true;
    if (!scan_character(&ahead, '{') || !scan_digits(&ahead, 1, 9, fewest))
        return false;
    *most = *fewest;
    if (scan_character(&ahead, ',') && !scan_digits(&ahead, 1, 9, most))
        *most = NO_LIMIT;
    if (!scan_character(&ahead, '}'))
        return false;
    *input = ahead;
    return true;
}

static regexp_step make_fork(ptrdiff_t into, ptrdiff_t past, bool lazy)
{
    return (regexp_step){STEP_FORK, .first = (int32_t)(lazy ? past : into),
                         .second = (int32_t)(lazy ? into : past)};
}

/* x{2,4} becomes xx(x(x)?)?, x{2,} becomes xx+, and x* becomes (x+)?. */
static cube_status repeat_steps(compiler *compiler, size_t start, int32_t fewest, int32_t most, bool lazy)
{
    regexp *regexp = compiler->regexp;
    size_t size = regexp->step_count - start;
    int32_t copies = most == NO_LIMIT ? MAX(fewest, 1) : most;
    if (copies == 0)
        regexp->step_count = start;
    for (size_t i = 0; copies && i < (size_t)(copies - 1) * size; i++)
        TRY(add_step(compiler, regexp->steps[start + i]));
    if (most == NO_LIMIT)
        TRY(add_step(compiler, make_fork(-(ptrdiff_t)size, 1, lazy)));
    for (int32_t copy = copies - 1; copy >= fewest; copy--) {
        size_t place = start + (size_t)copy * size;
        TRY(insert_step(compiler, place, make_fork(1, (ptrdiff_t)(regexp->step_count - place + 1), lazy)));
    }
    return CUBE_OK;
}

static cube_status read_term(compiler *compiler)
{
    scanner *input = &compiler->input;
    size_t start = compiler->regexp->step_count;
    int32_t fewest;
    int32_t most;
    if (scan_repeat(&(scanner){input->next, input->end}, &fewest, &most))
        return refuse(compiler, "a repeat of nothing, or of a repeat");
    TRY(read_atom(compiler));
    if (!scan_repeat(input, &fewest, &most))
        return CUBE_OK;
    if (MAX(fewest, most) > MOST_REPEATS || (most != NO_LIMIT && most < fewest))
        return refuse(compiler, "a count that is past 1000, or runs backward");
    return repeat_steps(compiler, start, fewest, most, scan_character(input, '?'));
}

/* a|b|c is read as (a|b)|c. */
static cube_status read_alternatives(compiler *compiler)
{
    scanner *input = &compiler->input;
    regexp *regexp = compiler->regexp;
    size_t start = regexp->step_count;
    for (size_t jump = 0;; jump = regexp->step_count - 1) {
        while (!scan_done(input) && *input->next != '|' && *input->next != ')')
            TRY(read_term(compiler));
        if (jump)
            regexp->steps[jump].first = (int32_t)(regexp->step_count - jump);
        if (!scan_character(input, '|'))
            return CUBE_OK;
        TRY(insert_step(compiler, start, make_fork(1, (ptrdiff_t)(regexp->step_count - start + 2), false)));
        TRY(add_step(compiler, (regexp_step){.kind = STEP_JUMP}));
    }
}

static cube_status read_literal(compiler *compiler)
{
    while (!scan_done(&compiler->input)) {
        regexp_step step = {.kind = STEP_CHARACTER};
        uint32_t character = scan_plain(&compiler->input);
        TRY(add_range(compiler, &step, character, character));
        TRY(add_step(compiler, step));
    }
    return CUBE_OK;
}

cube_status regexp_compile(span pattern, regexp_options options, arena *arena, regexp *compiled,
                           cube_error *error)
{
    *compiled = (regexp){options, .group_count = 1};
    compiler compiler = {{pattern.data, pattern.data + pattern.length}, compiled, arena, .error = error};
    if (!options.literal && pattern.length >= 4 && memcmp(pattern.data, "(?i)", 4) == 0) {
        compiled->options.ignores_case = true;
        compiler.input.next += 4;
    }
    if (options.whole)
        TRY(add_step(&compiler, (regexp_step){.kind = STEP_AT_START}));
    TRY(add_step(&compiler, (regexp_step){STEP_MARK, .first = 0}));
    TRY(options.literal ? read_literal(&compiler) : read_alternatives(&compiler));
    if (!scan_done(&compiler.input))
        return refuse(&compiler, "a ) that closes nothing");
    if (options.whole)
        TRY(add_step(&compiler, (regexp_step){.kind = STEP_AT_END}));
    TRY(add_step(&compiler, (regexp_step){STEP_MARK, .first = 1}));
    TRY(add_step(&compiler, (regexp_step){.kind = STEP_MATCH}));
    return automaton_build(compiled, arena, &compiled->automaton);
}
