/* Every way through the pattern moves along the text at once, in the order of preference. Of those that reach
 * one step at one position, only the first goes on. */
#include "base/utf8.h"
#include "expr/regexp_automaton.h"

#include <string.h>

typedef struct way_list {
    size_t count;
    const regexp_step **steps;
    uint32_t *marks; /* mark_count for each */
} way_list;

struct regexp_search {
    const regexp *regexp;
    evaluator *evaluator;
    size_t mark_count;
    span text;
    automaton_run run;
    way_list lists[2];
    uint64_t round;    /* rises with each position */
    uint64_t *reached; /* for each step, the last round in which a way reached it */
};

cube_status regexp_search_create(const regexp *regexp, size_t group_count, evaluator *evaluator,
                                 regexp_search **created)
{
    arena *arena = evaluator->scratch;
    regexp_search *search;
    ALLOCATE(search, arena, 1);
    *search =
        (regexp_search){regexp, evaluator, .mark_count = 2 * group_count, .run.group_count = group_count};
    *created = search;
    if (group_count && regexp->automaton)
        ALLOCATE(search->run.trail, arena, LONGEST_TRAIL);
    ALLOCATE_ZEROED(search->reached, arena, regexp->step_count);
    for (size_t i = 0; i < COUNT_OF(search->lists); i++) {
        ALLOCATE(search->lists[i].steps, arena, regexp->step_count);
        ALLOCATE(search->lists[i].marks, arena, regexp->step_count * search->mark_count);
    }
    return CUBE_OK;
}

static bool is_word_byte(span text, size_t at)
{
    return at < text.length && regexp_is_word_byte(text.data[at]);
}

static bool is_at_place(const regexp_step *step, span text, size_t at)
{
    if (step->kind == STEP_AT_WORD_EDGE)
        return (is_word_byte(text, at - 1) != is_word_byte(text, at)) != step->negated;
    return at == (step->kind == STEP_AT_START ? 0 : text.length);
}

/* Follows a way up to each step that takes a character or matches. `marks` is left as it came. */
static void add_ways(regexp_search *search, way_list *list, const regexp_step *step, size_t at,
                     uint32_t *marks)
{
    uint64_t *reached = &search->reached[step - search->regexp->steps];
    if (*reached == search->round)
        return;
    *reached = search->round;
    if (step->kind == STEP_CHARACTER || step->kind == STEP_MATCH) {
        for (size_t i = 0; i < search->mark_count; i++)
            list->marks[list->count * search->mark_count + i] = marks[i];
        list->steps[list->count++] = step;
    } else if (step->kind == STEP_FORK || step->kind == STEP_JUMP) {
        add_ways(search, list, step + step->first, at, marks);
        if (step->kind == STEP_FORK)
            add_ways(search, list, step + step->second, at, marks);
    } else if (step->kind == STEP_MARK && (size_t)step->first < search->mark_count) {
        uint32_t before = marks[step->first];
        marks[step->first] = (uint32_t)at;
        add_ways(search, list, step + 1, at, marks);
        marks[step->first] = before;
    } else if (step->kind == STEP_MARK || is_at_place(step, search->text, at)) {
        add_ways(search, list, step + 1, at, marks);
    }
}

static bool is_in_ranges(const regexp_step *step, uint32_t character)
{
    for (size_t i = 0; i < step->range_count; i++)
        if (character >= step->ranges[i].first && character <= step->ranges[i].last)
            return true;
    return false;
}

/* The Turkish İ and ı are no forms of I and i. */
static bool takes(const regexp *regexp, const regexp_step *step, uint32_t character)
{
    bool listed = is_in_ranges(step, character);
    if (!listed && regexp->options.ignores_case && character != 0x130 && character != 0x131) {
        uint32_t lower = character_lower(character_upper(character));
        listed = is_in_ranges(step, lower) || is_in_ranges(step, character_upper(lower));
    }
    return listed != step->negated;
}

/* Moves the ways over a character, which ends at `after`. Returns the marks of one that has matched, or NULL;
 * those that are less preferred are dropped. */
static const uint32_t *advance_ways(regexp_search *search, const way_list *ways, const uint32_t *character,
                                    size_t after, way_list *next)
{
    search->round++;
    next->count = 0;
    for (size_t i = 0; i < ways->count; i++) {
        uint32_t *marks = &ways->marks[i * search->mark_count];
        if (ways->steps[i]->kind == STEP_MATCH)
            return marks;
        if (character && takes(search->regexp, ways->steps[i], *character))
            add_ways(search, next, ways->steps[i] + 1, after, marks);
    }
    return NULL;
}

void regexp_search_move(regexp_search *search, const regexp_move *before, span text, size_t at,
                        regexp_move *after)
{
    const regexp_step *steps = search->regexp->steps;
    way_list *list = &search->lists[0];
    uint32_t unset[2 * REGEXP_GROUPS];
    memset(unset, UINT8_MAX, sizeof unset);
    search->text = text;
    search->round++;
    list->count = 0;
    after->found = before->found;
    for (size_t origin = 0, i = 0; origin < (size_t)before->way_count + !before->found; origin++) {
        add_ways(search, list, steps + (origin < before->way_count ? before->ways[origin].step : 0), at,
                 unset);
        for (; i < list->count; i++) {
            regexp_way way = {(uint16_t)(list->steps[i] + 1 - steps), (uint16_t)origin, 0};
            for (size_t mark = 0; mark < search->mark_count; mark++)
                way.marks |= (uint32_t)(list->marks[i * search->mark_count + mark] == at) << mark;
            if (list->steps[i]->kind == STEP_MATCH) {
                after->match = way;
                after->found = true;
                return;
            }
            if (at < text.length &&
                takes(search->regexp, list->steps[i], character_read(text, &(size_t){at})))
                after->ways[after->way_count++] = way;
        }
    }
}

static cube_status follow_ways(regexp_search *search, span text, size_t from, span *groups, bool *found)
{
    uint32_t unset[2 * REGEXP_GROUPS] = {0};
    *found = false;
    search->text = text;
    search->round++;
    search->lists[0].count = 0;
    for (size_t at = from, turn = 0;; turn ^= 1) {
        if (!*found)
            add_ways(search, &search->lists[turn], search->regexp->steps, at, unset);
        TRY(evaluator_spend(search->evaluator, search->regexp->step_count));
        bool has_more = at < text.length;
        uint32_t character = has_more ? character_read(text, &at) : 0;
        const uint32_t *marks = advance_ways(search, &search->lists[turn], has_more ? &character : NULL, at,
                                             &search->lists[!turn]);
        for (size_t i = 0; marks && i < search->mark_count; i += 2)
            groups[i / 2] = (span){text.data + marks[i], marks[i + 1] - marks[i]};
        *found |= marks != NULL;
        if (!has_more || (*found && (!search->mark_count || !search->lists[!turn].count)))
            return CUBE_OK;
    }
}

cube_status regexp_find(regexp_search *search, span text, size_t from, span *groups, bool *found)
{
    bool is_known = automaton_find(search->regexp->automaton, &search->run, text, from, groups, found);
    TRY(evaluator_spend(search->evaluator, search->run.length));
    return is_known ? CUBE_OK : follow_ways(search, text, from, groups, found);
}
