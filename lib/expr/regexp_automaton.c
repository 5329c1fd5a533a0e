#include "expr/regexp_automaton.h"

#include "base/utf8.h"

enum {
    MOST_STATES = 256,
    MOST_WORK = 1 << 18, /* steps of the pattern, for all the moves: about a millisecond */
    ASCII_END = 0x80,
    FIRST_LEADING_BYTE = 0xC0
};

/* The classes of bytes. Those of ASCII follow. */
enum {
    CLASS_UNKNOWN,
    CLASS_CONTINUATION,
    CLASS_END,
    CLASS_NOT_ASCII,
    FIRST_ASCII_CLASS
};

/* What a position comes after. */
typedef enum context {
    AT_START,
    AFTER_OTHER,
    AFTER_WORD,
    CONTEXTS
} context;

struct regexp_automaton {
    uint8_t classes[UINT8_MAX + 1];
    const regexp_move *starts[CONTEXTS];
    bool
        cannot_end[FIRST_ASCII_CLASS + ASCII_END]; /* no text that ends in a byte of this class has a match */
};

typedef struct state {
    regexp_move entry; /* a move that leads to it */
    context context;
    regexp_move *moves;
} state;

typedef struct builder {
    const regexp *regexp;
    arena *arena;
    regexp_automaton *automaton;
    regexp_search *search;
    regexp_way *spare_ways;
    bool sees_words;
    bool parts_others; /* it may take some characters past ASCII, and not all */
    size_t class_count;
    char examples[FIRST_ASCII_CLASS + ASCII_END];
    state *states;
    size_t state_count;
} builder;

static void mark_edge(builder *builder, bool *edges, uint32_t character)
{
    if (character > ASCII_END)
        builder->parts_others |= character <= LAST_CHARACTER;
    else
        edges[character] = true;
    if (builder->regexp->options.ignores_case && character >= 'A' && character < ASCII_END)
        edges[character ^ ('a' - 'A')] = true;
}

/* A class is a run of characters that no step tells apart. */
static void find_classes(builder *builder)
{
    const regexp *regexp = builder->regexp;
    bool edges[ASCII_END + 1] = {true};
    builder->parts_others = regexp->options.ignores_case;
    for (const regexp_step *step = regexp->steps; step < regexp->steps + regexp->step_count; step++) {
        builder->sees_words |= step->kind == STEP_AT_WORD_EDGE;
        for (size_t i = 0; i < step->range_count; i++) {
            mark_edge(builder, edges, step->ranges[i].first);
            mark_edge(builder, edges, step->ranges[i].last + 1);
        }
    }
    for (const char *edge = "0:A[_`a{"; (builder->sees_words || regexp->options.ignores_case) && *edge;
         edge++)
        edges[(uint8_t)*edge] = true;
    uint8_t *classes = builder->automaton->classes;
    builder->class_count = FIRST_ASCII_CLASS;
    for (size_t character = 0; character < ASCII_END; character++) {
        if (edges[character])
            builder->examples[builder->class_count++] = (char)character;
        classes[character] = (uint8_t)(builder->class_count - 1);
    }
    memset(classes + ASCII_END, CLASS_CONTINUATION, FIRST_LEADING_BYTE - ASCII_END);
    memset(classes + FIRST_LEADING_BYTE, builder->parts_others ? CLASS_UNKNOWN : CLASS_NOT_ASCII,
           UINT8_MAX + 1 - FIRST_LEADING_BYTE);
}

static bool is_state(const state *known, const regexp_move *entry, context context)
{
    bool same = known->context == context && known->entry.found == entry->found &&
                known->entry.way_count == entry->way_count;
    for (size_t i = 0; same && i < entry->way_count; i++)
        same = known->entry.ways[i].step == entry->ways[i].step;
    return same;
}

/* A new state's moves are not known until it is worked out. */
static cube_status find_state(builder *builder, const regexp_move *entry, context context,
                              const regexp_move **moves)
{
    state added = {*entry, builder->sees_words ? context : MIN(context, AFTER_OTHER), NULL};
    for (size_t i = 0; i < builder->state_count; i++) {
        *moves = builder->states[i].moves;
        if (is_state(&builder->states[i], entry, added.context))
            return CUBE_OK;
    }
    ALLOCATE_ZEROED(added.moves, builder->arena, builder->class_count);
    APPEND(builder->states, builder->state_count, builder->arena, added);
    *moves = added.moves;
    return CUBE_OK;
}

/* Tries the search on a text that has an example of the context, and then one of the class. */
static cube_status add_move(builder *builder, const state *from, size_t class)
{
    char example[1 + LONGEST_CHARACTER] = {from->context == AFTER_WORD ? 'a' : ' '};
    size_t at = from->context != AT_START;
    size_t size =
        class == CLASS_END
            ? 0
            : character_write(class == CLASS_NOT_ASCII ? ASCII_END : (uint8_t)builder->examples[class],
                              example + at);
    regexp_move *move = &from->moves[class];
    *move = (regexp_move){.ways = builder->spare_ways, .is_known = true};
    regexp_search_move(builder->search, &from->entry, (span){example, at + size}, at, move);
    ALLOCATE(move->ways, builder->arena, move->way_count);
    memcpy(move->ways, builder->spare_ways, move->way_count * sizeof *move->ways);
    const regexp_step *steps = builder->regexp->steps;
    bool starts_more = !move->found && steps[0].kind != STEP_AT_START && steps[1].kind != STEP_AT_START;
    if (class == CLASS_END || (move->way_count == 0 && !starts_more))
        return CUBE_OK;
    return find_state(builder, move, regexp_is_word_byte(example[at]) ? AFTER_WORD : AFTER_OTHER,
                      &move->next);
}

static cube_status work_out_state(builder *builder, state from)
{
    regexp_move *within = &from.moves[CLASS_CONTINUATION];
    *within = (regexp_move){from.moves, .is_known = true};
    ALLOCATE(within->ways, builder->arena, from.entry.way_count);
    for (uint16_t i = 0; i < from.entry.way_count; i++)
        within->ways[i] = (regexp_way){.origin = i};
    for (size_t class = CLASS_END; class < builder->class_count; class ++)
        TRY(add_move(builder, &from, class));
    return CUBE_OK;
}

/* Where every match ends with the text, as that of `\.pdf$` does, the last byte rules out most texts. */
static void find_endings(const builder *builder)
{
    bool may_end[FIRST_ASCII_CLASS + ASCII_END] = {0};
    for (const state *each = builder->states; each < builder->states + builder->state_count; each++) {
        for (size_t class = CLASS_NOT_ASCII; class < builder->class_count; class ++) {
            const regexp_move *move = &each->moves[class];
            if (!move->is_known || move->found)
                return;
            may_end[class] |= move->next && move->next[CLASS_END].found;
        }
    }
    for (size_t class = FIRST_ASCII_CLASS; !builder->parts_others && class < builder->class_count; class ++)
        builder->automaton->cannot_end[class] = !may_end[class];
}

cube_status automaton_build(const regexp *regexp, arena *arena, const regexp_automaton **built)
{
    builder builder = {regexp, .arena = arena};
    evaluator evaluator;
    evaluator_start(&evaluator, arena, NULL, NULL);
    ALLOCATE_ZEROED(builder.automaton, arena, 1);
    ALLOCATE(builder.spare_ways, arena, regexp->step_count);
    TRY(regexp_search_create(regexp, regexp->group_count, &evaluator, &builder.search));
    find_classes(&builder);
    for (context context = AT_START; context < CONTEXTS; context++)
        TRY(find_state(&builder, &(regexp_move){0}, context, &builder.automaton->starts[context]));
    size_t most = MIN(MOST_WORK / (builder.class_count * regexp->step_count), MOST_STATES);
    for (size_t i = 0; i < MIN(builder.state_count, most); i++)
        TRY(work_out_state(&builder, builder.states[i]));
    find_endings(&builder);
    *built = builder.automaton;
    return CUBE_OK;
}

/* Follows the way that matched at `end` back to its start. Of two notes of one mark, the later counts. */
static void trace_groups(const automaton_run *run, const char *start, size_t end, span *groups)
{
    size_t marks[2 * REGEXP_GROUPS];
    uint32_t noted = 0;
    for (regexp_way way = run->trail[end]->match;; way = run->trail[--end]->ways[way.origin]) {
        for (uint32_t fresh = way.marks & ~noted; fresh; fresh &= fresh - 1)
            marks[__builtin_ctz(fresh)] = end;
        noted |= way.marks;
        if (noted & 1)
            break;
    }
    for (size_t i = 0; i < run->group_count; i++)
        groups[i] = noted >> 2 * i & 1 ? (span){start + marks[2 * i], marks[2 * i + 1] - marks[2 * i]}
                                       : (span){start, 0};
}

/* While a state leads to itself, no look-up waits for the one before. */
SPECIALISED bool run_moves(const regexp_automaton *automaton, automaton_run *run, bool traces,
                           const regexp_move *moves, span rest, size_t *end)
{
    const regexp_move **trail = run->trail;
    size_t length = traces ? MIN(rest.length, LONGEST_TRAIL - 1) : rest.length;
    size_t last_class = length == rest.length ? CLASS_END : CLASS_UNKNOWN;
    size_t at = 0;
    const regexp_move *move;
    do {
        while (!traces && at < length && moves[automaton->classes[(uint8_t)rest.data[at]]].next == moves)
            at++;
        do {
            move = &moves[at < length ? automaton->classes[(uint8_t)rest.data[at]] : last_class];
            if (traces) {
                trail[at] = move;
                *end = move->match.marks ? at : *end;
            }
            at++;
        } while (traces && move->next == moves);
        moves = move->next;
    } while (moves && (traces || !move->found));
    run->length = at;
    if (!traces && move->found)
        *end = at;
    return move->is_known;
}

bool automaton_find(const regexp_automaton *automaton, automaton_run *run, span text, size_t from,
                    span *groups, bool *found)
{
    if (from < text.length &&
        automaton->cannot_end[automaton->classes[(uint8_t)text.data[text.length - 1]]]) {
        run->length = 1;
        *found = false;
        return true;
    }
    context context = from == 0                                  ? AT_START
                      : regexp_is_word_byte(text.data[from - 1]) ? AFTER_WORD
                                                                 : AFTER_OTHER;
    const regexp_move *moves = automaton->starts[context];
    span rest = {text.data + from, text.length - from};
    size_t end = SIZE_MAX;
    if (!(run->trail ? run_moves(automaton, run, true, moves, rest, &end)
                     : run_moves(automaton, run, false, moves, rest, &end)))
        return false;
    *found = end != SIZE_MAX;
    if (*found && run->trail)
        trace_groups(run, rest.data, end, groups);
    return true;
}
