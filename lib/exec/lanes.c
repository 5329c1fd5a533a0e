#include "exec/lanes.h"

#include "column/index.h"
#include "column/value.h"
#include "expr/aggregates.h"
#include "expr/cast.h"
#include "kernel/moments.h"

/* A sum that may pass 64 bits is cut into limbs, each of which can be added up over 2^37 rows. */
enum {
    LIMB_BITS = 26,
    LIMBS_OF_NARROW = 3,
    LIMBS_OF_WIDE = 5
};

enum {
    CALLS_BETWEEN_CHECKS = 64
};

static bool is_one(const expr *argument)
{
    return argument->kind == EXPR_CONSTANT && argument->value->integer == 1 && !argument->value->carry;
}

static bool is_zero(const expr *argument)
{
    return argument->kind == EXPR_CONSTANT && !argument->value->integer && !word_of(argument->value->real);
}

static bool same_arguments(const lanes *lanes, const expr *const *a, const expr *const *b)
{
    for (size_t i = 0; i < lanes->input_count; i++)
        if (a[i] && b[i] ? !expr_equal(a[i], b[i]) : a[i] != b[i])
            return false;
    return true;
}

static bool is_extreme(const accumulator *each)
{
    return each->kind == AGGREGATE_MIN || each->kind == AGGREGATE_MAX;
}

static bool is_by_code(const accumulator *extreme)
{
    return is_extreme(extreme) && extreme->facts.dictionary && extreme->facts.dictionary->sorted;
}

static void size_accumulator(accumulator *added, size_t rows)
{
    const column_facts *facts = &added->facts;
    added->lanes_needed = 1;
    added->is_proven = added->kind == AGGREGATE_COUNT || facts->type.kind == CUBE_FLOAT || is_by_code(added);
    if (added->is_proven)
        return;
    if (added->kind != AGGREGATE_SUM) {
        added->lanes_needed = facts->type.kind == CUBE_TEXT || facts->wide ? 2 : 1;
        added->is_proven = true;
    } else if (rows) {
        /* An aggregation that cannot start again is given the lanes that the facts call for. */
        bool is_small =
            facts->bounded && !facts->dictionary && bounds_magnitude(facts->range) + bit_width(rows) <= 63;
        added->lanes_needed = is_small ? 1 : facts->wide ? LIMBS_OF_WIDE : LIMBS_OF_NARROW;
        added->is_proven = true;
    }
}

static cube_status append_accumulator(workspace *work, lanes *lanes, aggregate_kind kind, column_facts facts,
                                      const expr **arguments)
{
    APPEND(lanes->accumulators, lanes->accumulator_count, work->arena,
           (accumulator){kind, facts, arguments, .seen = SIZE_MAX, .leader = NO_LEADER, .is_proven = true,
                         .lanes_needed = 1});
    return CUBE_OK;
}

static cube_status add_accumulator(workspace *work, lanes *lanes, aggregate_kind kind, column_facts facts,
                                   const expr **arguments, size_t leader, size_t *index)
{
    /* Each of many distinct counts has one input of its own, which tells them apart at once. */
    size_t first = 0;
    while (first < lanes->input_count && !arguments[first])
        first++;
    for (*index = 0; *index < lanes->accumulator_count; ++*index) {
        const accumulator *each = &lanes->accumulators[*index];
        if (each->kind != kind || (first < lanes->input_count && !each->arguments[first]))
            continue;
        size_t its_leader = each->leader == *index ? NO_LEADER : each->leader;
        if (its_leader == leader && same_arguments(lanes, each->arguments, arguments))
            return CUBE_OK;
    }
    TRY(append_accumulator(work, lanes, kind, facts, arguments));
    lanes->accumulators[*index].leader = leader;
    bool is_everywhere =
        kind == AGGREGATE_COUNT && leader == NO_LEADER && facts.bounded && facts.range.min > 0;
    for (size_t i = 0; i < lanes->input_count; i++)
        is_everywhere &= arguments[i] != NULL;
    if (is_everywhere)
        lanes->presence = *index;
    return CUBE_OK;
}

/* What the inputs give one call. */
typedef struct call_inputs {
    const expr **arguments;
    const expr **counts; /* of their values */
    column_facts facts;
} call_inputs;

static cube_status gather_inputs(workspace *work, const aggregation *aggregation, size_t call, bool counted,
                                 call_inputs *inputs)
{
    size_t output = aggregation->key_count + call;
    ALLOCATE_ZEROED(inputs->arguments, work->arena, aggregation->input_count);
    ALLOCATE_ZEROED(inputs->counts, work->arena, aggregation->input_count);
    inputs->facts = facts_of_type(aggregation->calls[call].type);
    bool is_first = true;
    for (size_t i = 0; i < aggregation->input_count; i++) {
        const pipeline *input = &aggregation->inputs[i];
        const expr *argument = input->outputs[output];
        if (!argument)
            continue;
        column_facts facts = input->facts[output];
        /* Without a mask that hides nothing, a column keeps its codes. */
        if (expr_is_masked(argument) && !expr_facts(argument->arguments[1], input->columns).nullable) {
            argument = argument->arguments[0];
            facts = expr_facts(argument, input->columns);
        }
        inputs->arguments[i] = argument;
        inputs->facts = is_first ? facts : facts_join(&inputs->facts, &facts);
        is_first = false;
        if (counted)
            TRY(count_argument(work, facts.nullable ? argument : NULL, &inputs->counts[i]));
    }
    return CUBE_OK;
}

static cube_status add_call(workspace *work, const aggregation *aggregation, lanes *lanes, size_t call,
                            aggregate_kind kind, size_t leader)
{
    call_inputs inputs;
    size_t index;
    if (call % CALLS_BETWEEN_CHECKS == CALLS_BETWEEN_CHECKS - 1)
        TRY(runtime_check(work->runtime, work->error));
    TRY(gather_inputs(work, aggregation, call, kind != AGGREGATE_COUNT, &inputs));
    TRY(add_accumulator(work, lanes, kind, inputs.facts, inputs.arguments, leader, &index));
    size_accumulator(&lanes->accumulators[index], aggregation->in_runs ? lanes->rows : 0);
    lanes->of_call[call] = index;
    if (kind == AGGREGATE_COUNT || is_by_code(&lanes->accumulators[index]) ||
        (!inputs.facts.nullable && aggregation->key_count))
        return CUBE_OK;
    size_t seen;
    column_facts counted = {type_of(CUBE_INT), .bounded = true, .range = {!inputs.facts.nullable, 1}};
    TRY(add_accumulator(work, lanes, AGGREGATE_COUNT, counted, inputs.counts, leader, &seen));
    lanes->accumulators[index].seen = seen;
    return CUBE_OK;
}

/* Finds the call that is like `wanted` in kind, variant, option and arguments. */
static cube_status find_call(workspace *work, const aggregation *aggregation, const expr *wanted,
                             size_t *call)
{
    for (*call = 0; *call < aggregation->call_count; ++*call) {
        const expr *each = aggregation->calls[*call].written;
        bool is_alike = each && each->function->aggregate == wanted->function->aggregate &&
                        each->function->variant == wanted->function->variant &&
                        each->option == wanted->option && each->argument_count == wanted->argument_count;
        for (size_t i = 0; is_alike && i < each->argument_count; i++)
            is_alike = expr_equal(each->arguments[i], wanted->arguments[i]);
        if (is_alike)
            return CUBE_OK;
    }
    return FAIL(work->error, CUBE_ERROR_QUERY, "an aggregate lacks one of the calls that it is made of");
}

static cube_status add_follower(workspace *work, const aggregation *aggregation, lanes *lanes, size_t call)
{
    const expr *written = aggregation->calls[call].written;
    function extreme = {.aggregate = (aggregate_kind)written->function->variant};
    size_t leading;
    TRY(find_call(work, aggregation,
                  &(expr){.function = &extreme, .arguments = written->arguments + 1, .argument_count = 1},
                  &leading));
    TRY(add_call(work, aggregation, lanes, leading, extreme.aggregate, NO_LEADER));
    size_t leader = lanes->of_call[leading];
    lanes->accumulators[leader].leader = leader;
    return add_call(work, aggregation, lanes, call,
                    written->function->aggregate == AGGREGATE_SUM_AT ? AGGREGATE_SUM : AGGREGATE_MIN, leader);
}

/* The words of a state lie side by side, and are shared with nothing. */
static cube_status add_moments(workspace *work, const aggregation *aggregation, lanes *lanes,
                               const expr *first)
{
    size_t size = first->argument_count == 1 ? MOMENTS_OF_ONE : MOMENTS_OF_TWO;
    function word = *first->function;
    expr wanted = *first;
    wanted.function = &word;
    for (word.variant = 0; word.variant < (int)size; word.variant++) {
        size_t call;
        call_inputs inputs;
        TRY(find_call(work, aggregation, &wanted, &call));
        TRY(gather_inputs(work, aggregation, call, false, &inputs));
        for (size_t i = 0; i < lanes->input_count; i++)
            if (inputs.arguments[i] && is_zero(inputs.arguments[i]))
                inputs.arguments[i] = NULL;
        lanes->of_call[call] = lanes->accumulator_count;
        TRY(append_accumulator(work, lanes, AGGREGATE_MOMENT, facts_of_type(aggregation->calls[call].type),
                               inputs.arguments));
    }
    lanes->accumulators[lanes->accumulator_count - size].state_size = size;
    return CUBE_OK;
}

/* A quantile takes in and gives out words as a maximum does. quantiles.c finds its state. */
static cube_status add_quantile(workspace *work, const aggregation *aggregation, lanes *lanes, size_t call)
{
    size_t weights = aggregation->call_count - 1;
    call_inputs inputs;
    TRY(add_call(work, aggregation, lanes, weights, AGGREGATE_COUNT, NO_LEADER));
    TRY(gather_inputs(work, aggregation, 0, false, &inputs));
    if (inputs.facts.dictionary && aggregation->calls[call].type.kind != CUBE_TEXT)
        inputs.facts = facts_of_type(aggregation->calls[call].type);
    if (call)
        ALLOCATE_ZEROED(inputs.arguments, work->arena, lanes->input_count);
    lanes->of_call[call] = lanes->accumulator_count;
    TRY(append_accumulator(work, lanes, AGGREGATE_MAX, inputs.facts, inputs.arguments));
    accumulator *added = &lanes->accumulators[lanes->of_call[call]];
    size_accumulator(added, 0);
    added->seen = is_by_code(added) ? SIZE_MAX : lanes->of_call[weights];
    return CUBE_OK;
}

static cube_status plan_call(workspace *work, const aggregation *aggregation, lanes *lanes, size_t call)
{
    const aggregate_call *wanted = &aggregation->calls[call];
    switch (wanted->kind) {
    case AGGREGATE_MOMENT:
        return wanted->written->function->variant == MOMENT_COUNT
                   ? add_moments(work, aggregation, lanes, wanted->written)
                   : CUBE_OK;
    case AGGREGATE_SUM_AT:
    case AGGREGATE_MIN_AT:
        return add_follower(work, aggregation, lanes, call);
    case AGGREGATE_REGISTERS:
        return add_call(work, aggregation, lanes, call, AGGREGATE_COUNT, NO_LEADER);
    case AGGREGATE_QUANTILE:
        return add_quantile(work, aggregation, lanes, call);
    default:
        return add_call(work, aggregation, lanes, call, wanted->kind, NO_LEADER);
    }
}

cube_status lanes_plan(workspace *work, const aggregation *aggregation, lanes *lanes)
{
    *lanes = (struct lanes){.input_count = aggregation->input_count, .presence = SIZE_MAX};
    for (size_t i = 0; i < aggregation->input_count; i++)
        lanes->rows += aggregation->inputs[i].scan->rows;
    int64_t *ones;
    ALLOCATE(ones, work->arena, BATCH_ROWS);
    kernels()->fill(ones, 1, BATCH_ROWS);
    lanes->ones = ones;
    ALLOCATE(lanes->of_call, work->arena, aggregation->call_count);
    for (size_t i = 0; i < aggregation->call_count; i++)
        TRY(plan_call(work, aggregation, lanes, i));
    return CUBE_OK;
}

/* An extreme's lane is 0 only for the least or the greatest word, which no float is ordered as. */
static bool is_never_zero(const accumulator *each)
{
    const column_facts *facts = &each->facts;
    unsigned magnitude =
        facts->bounded && !facts->dictionary ? bounds_magnitude(facts->range) : facts->magnitude;
    return is_extreme(each) && each->leader == NO_LEADER && !facts->nullable && each->lanes_needed == 1 &&
           (facts->type.kind == CUBE_FLOAT || is_by_code(each) || (magnitude && magnitude < 63));
}

cube_status lanes_need_presence(workspace *work, lanes *lanes)
{
    for (size_t i = 0; lanes->presence == SIZE_MAX && lanes->input_count == 1 && i < lanes->accumulator_count;
         i++)
        if (is_never_zero(&lanes->accumulators[i]))
            lanes->presence = i;
    if (lanes->presence != SIZE_MAX)
        return CUBE_OK;
    const expr **ones;
    ALLOCATE(ones, work->arena, lanes->input_count);
    for (size_t i = 0; i < lanes->input_count; i++)
        TRY(expr_integer(work, 1, &ones[i]));
    column_facts facts = {type_of(CUBE_INT), .bounded = true, .range = {1, 1}};
    return add_accumulator(work, lanes, AGGREGATE_COUNT, facts, ones, NO_LEADER, &lanes->presence);
}

static uint8_t operation_of(const accumulator *each, size_t lane)
{
    if (each->kind == AGGREGATE_MOMENT)
        return each->state_size == MOMENTS_OF_ONE ? LANE_MOMENTS_OF_ONE
               : each->state_size                 ? LANE_MOMENTS_OF_TWO
                                                  : LANE_SECOND;
    if (each->kind <= AGGREGATE_SUM)
        return each->facts.type.kind == CUBE_FLOAT ? LANE_ADD_FLOAT : LANE_ADD;
    if (each->lane_count == 1 || lane == 1)
        return lane ? LANE_SECOND : LANE_MAX_UNSIGNED;
    if (each->facts.type.kind != CUBE_TEXT)
        return LANE_MAX_WIDE;
    return each->kind == AGGREGATE_MIN ? LANE_MIN_TEXT : LANE_MAX_TEXT;
}

static cube_status list_leaders(workspace *work, lanes *lanes)
{
    ALLOCATE(lanes->leaders, work->arena, lanes->count);
    for (const accumulator *each = lanes->accumulators; each < lanes->accumulators + lanes->accumulator_count;
         each++)
        for (size_t lane = 0; lane < each->lane_count; lane++)
            lanes->leaders[each->first_lane + lane] = each->leader;
    return CUBE_OK;
}

cube_status lanes_lay_out(workspace *work, lanes *lanes)
{
    bool has_leaders = false;
    lanes->count = 0;
    ALLOCATE(lanes->operations, work->arena, LIMBS_OF_WIDE * lanes->accumulator_count);
    for (size_t i = 0; i < lanes->accumulator_count; i++) {
        accumulator *each = &lanes->accumulators[i];
        each->first_lane = lanes->count;
        each->lane_count = each->lanes_needed;
        for (size_t lane = 0; lane < each->lane_count; lane++)
            lanes->operations[lanes->count++] = operation_of(each, lane);
        has_leaders |= each->leader != NO_LEADER;
    }
    return has_leaders ? list_leaders(work, lanes) : CUBE_OK;
}

static cube_status cut_into_limbs(const vector *values, size_t limb_count, evaluator *evaluator,
                                  const int64_t **inputs)
{
    for (size_t limb = 0; limb < limb_count; limb++) {
        int64_t *words;
        ALLOCATE(words, evaluator->scratch, evaluator->count);
        int64_t mask = limb + 1 == limb_count ? -1 : (int64_t)low_bits(LIMB_BITS);
        kernels()->take_bits(values->words, values->seconds, (unsigned)limb * LIMB_BITS, mask,
                             evaluator->count, words);
        inputs[limb] = words;
    }
    return CUBE_OK;
}

static size_t lanes_for_sum(const vector *values, size_t count, size_t rows)
{
    unsigned room = 63 - bit_width(rows);
    return values->seconds                                ? LIMBS_OF_WIDE
           : vector_magnitude(values, count, room) > room ? LIMBS_OF_NARROW
                                                          : 1;
}

/* Flipping these bits turns the wanted extreme into the greatest unsigned word. */
static int64_t extreme_mask(const accumulator *extreme)
{
    return extreme->kind == AGGREGATE_MIN ? INT64_MAX : INT64_MIN;
}

static cube_status flip(const int64_t *words, int64_t mask, const uint8_t *nulls, size_t count,
                        arena *scratch, const int64_t **flipped)
{
    int64_t *made;
    ALLOCATE(made, scratch, count);
    kernels()->flip(words, mask, nulls, count, made);
    *flipped = made;
    return CUBE_OK;
}

/* Between codes and words whose greatest is the least code but 0. It undoes itself. */
static cube_status negate(const int64_t *words, size_t count, arena *scratch, const int64_t **negated)
{
    int64_t *made;
    ALLOCATE_ZEROED(made, scratch, count);
    kernels()->compute_integers(ARITHMETIC_SUBTRACT, made, words, count, made);
    *negated = made;
    return CUBE_OK;
}

static cube_status evaluate_extreme(const accumulator *extreme, const vector *values, evaluator *evaluator,
                                    const int64_t **inputs)
{
    size_t count = evaluator->count;
    arena *scratch = evaluator->scratch;
    inputs[0] = values->words;
    if (is_by_code(extreme))
        return extreme->kind == AGGREGATE_MIN ? negate(values->words, count, scratch, inputs) : CUBE_OK;
    if (extreme->facts.type.kind == CUBE_TEXT) /* the sign bit says that there is a text */
        return flip(values->seconds, INT64_MIN, values->nulls, count, scratch, &inputs[1]);
    const int64_t *words[2];
    TRY(key_words_of(values, extreme->facts.type, count, scratch, words));
    for (size_t lane = 0; lane < extreme->lane_count; lane++)
        TRY(flip(words[lane], extreme_mask(extreme), values->nulls, count, scratch, &inputs[lane]));
    return CUBE_OK;
}

static bool takes_halves(const accumulator *each, size_t rows)
{
    return each->kind == AGGREGATE_SUM && each->lane_count == 1 && each->leader == NO_LEADER &&
           each->first_lane < 64 && rows <= INT32_MAX;
}

cube_status lanes_evaluate(lanes *lanes, size_t input, cursor *cursor, size_t rows, const int64_t **inputs,
                           uint64_t *halves, bool *fits)
{
    evaluator *evaluator = &cursor->evaluator;
    for (size_t i = 0; i < lanes->accumulator_count; i++) {
        accumulator *each = &lanes->accumulators[i];
        const expr *argument = each->arguments[input];
        const int64_t **own = inputs + each->first_lane;
        for (size_t lane = 0; lane < each->lane_count; lane++)
            own[lane] = NULL;
        if (!argument || ((each->kind == AGGREGATE_COUNT || each->state_size) && is_one(argument))) {
            own[0] = argument ? lanes->ones : NULL;
            continue;
        }
        if (halves && takes_halves(each, rows) && (own[0] = (const void *)cursor_halves(cursor, argument))) {
            *halves |= UINT64_C(1) << each->first_lane;
            continue;
        }
        read_ahead_fetch(&cursor->ahead, READ_AHEAD_BURST);
        vector values;
        TRY((is_by_code(each) ? expr_evaluate_coded : expr_evaluate)(argument, evaluator, &values));
        size_t needed = each->is_proven ? 0 : lanes_for_sum(&values, evaluator->count, rows);
        if (needed > each->lane_count) {
            each->lanes_needed = MAX(needed, each->lanes_needed);
            *fits = false;
        } else if (is_extreme(each)) {
            TRY(evaluate_extreme(each, &values, evaluator, own));
        } else if (each->lane_count > 1) {
            TRY(cut_into_limbs(&values, each->lane_count, evaluator, own));
        } else {
            own[0] = values.words;
        }
    }
    return CUBE_OK;
}

cube_status lanes_keep_texts(const lanes *lanes, const int64_t **inputs, size_t count, arena *scratch,
                             arena *texts)
{
    for (size_t i = 0; i < lanes->accumulator_count; i++) {
        const accumulator *each = &lanes->accumulators[i];
        const int64_t **own = inputs + each->first_lane;
        if (!each->facts.fleeting || !own[0])
            continue;
        vector values = {.words = own[0], .seconds = own[1]};
        TRY(vector_keep_texts(&values, count, scratch, texts));
        own[0] = values.words;
    }
    return CUBE_OK;
}

cube_status lanes_keep_winners(const lanes *lanes, int64_t *states, const lane_batch *batch, arena *texts)
{
    for (size_t i = 0; i < lanes->accumulator_count; i++) {
        const accumulator *each = &lanes->accumulators[i];
        const int64_t *firsts = each->facts.fleeting ? batch->inputs[each->first_lane] : NULL;
        for (size_t row = 0; firsts && row < batch->count; row++) {
            int64_t *state = states + each->first_lane + (batch->offsets ? batch->offsets[row] : 0);
            if (state[0] != firsts[row] || !text_is_long(state[1]))
                continue;
            const char *copy = arena_copy_text(texts, text_pointer(state[0]), text_length(state[1]));
            TRY_MEMORY(copy);
            state[0] = (int64_t)(uintptr_t)copy;
        }
    }
    return CUBE_OK;
}

column_facts lanes_result_facts(const lanes *lanes, size_t call, data_type type)
{
    const accumulator *each = &lanes->accumulators[lanes->of_call[call]];
    if (is_by_code(each))
        return facts_of_codes(type, each->facts.dictionary, true);
    return (column_facts){type, .nullable = each->seen != SIZE_MAX,
                          .wide = each->lane_count > 1 && type.kind != CUBE_TEXT};
}

static cube_status join_limbs(const int64_t *const *limbs, size_t limb_count, data_type type, size_t count,
                              evaluator *evaluator, vector *values)
{
    vector_buffer buffer;
    TRY(buffer_allocate(&buffer, count, true, false, evaluator->scratch));
    for (size_t i = 0; i < count; i++) {
        int128 sum = 0;
        bool overflowed = false;
        for (size_t limb = limb_count; limb-- > 0;)
            overflowed |= __builtin_mul_overflow(sum, 1 << LIMB_BITS, &sum) ||
                          __builtin_add_overflow(sum, limbs[limb][i], &sum);
        cube_value value = {.type = type.kind};
        if (overflowed || !value_set_exact(&value, sum, type))
            return FAIL(evaluator->error, CUBE_ERROR_QUERY,
                        "overflow: a sum passes %d digits; CAST its values to float", WIDE_DIGITS);
        buffer_set(&buffer, i, &value);
    }
    *values = buffer_finish(&buffer, type, count);
    return CUBE_OK;
}

static cube_status extreme_result(const accumulator *extreme, const int64_t *const *states,
                                  const uint8_t *nulls, size_t count, arena *scratch, vector *values)
{
    if (is_by_code(extreme)) {
        values->dictionary = extreme->facts.dictionary;
        return extreme->kind == AGGREGATE_MIN ? negate(states[0], count, scratch, &values->words) : CUBE_OK;
    }
    if (extreme->facts.type.kind == CUBE_TEXT)
        return flip(states[1], INT64_MIN, nulls, count, scratch, &values->seconds);
    const int64_t *words[2] = {0};
    for (size_t lane = 0; lane < extreme->lane_count; lane++)
        TRY(flip(states[lane], extreme_mask(extreme), nulls, count, scratch, &words[lane]));
    return key_words_to_vector(words, extreme->facts.type, count, scratch, values);
}

cube_status lanes_result(const lanes *lanes, size_t call, data_type type, const int64_t *const *states,
                         size_t count, evaluator *evaluator, vector *values)
{
    const accumulator *each = &lanes->accumulators[lanes->of_call[call]];
    const int64_t *const *own = states + each->first_lane;
    uint8_t *nulls = NULL;
    if (each->seen != SIZE_MAX) {
        ALLOCATE(nulls, evaluator->scratch, count);
        if (!kernels()->flag_zeros(states[lanes->accumulators[each->seen].first_lane], count, nulls))
            nulls = NULL;
    }
    *values = (vector){.words = own[0]};
    if (is_extreme(each))
        TRY(extreme_result(each, own, nulls, count, evaluator->scratch, values));
    else if (each->lane_count > 1)
        TRY(join_limbs(own, each->lane_count, type, count, evaluator, values));
    values->nulls = nulls;
    return CUBE_OK;
}
