/* Each stretch is sorted by the held side of the first inequality. For each inequality, a place has the best
 * value from there to one end of its stretch. Those are in order, however the values themselves lie, so a
 * binary search finds where none can pass any more. */
#include "exec/candidates.h"

#include "column/order.h"
#include "kernel/sort.h"

enum {
    ORDERED_FROM_ROWS = 16, /* with the same keys, for the mean row; it is quicker to try fewer */
    MOST_INEQUALITIES = 4
};

struct inequality {
    const expr *left;
    bool held_is_less;
    bool is_strict; /* and no two held values share a word */
    int64_t *bests; /* by place: the least word from there on, or else the greatest up to there */
};

cube_status candidates_list(arena *arena, const uint32_t *firsts, size_t count, candidates *listed)
{
    *listed = (candidates){.row_count = count + 1};
    ALLOCATE(listed->rows, arena, count);
    ALLOCATE_ZEROED(listed->starts, arena, count + 2);
    uint32_t *starts = listed->starts;
    for (size_t i = 0; i < count; i++)
        starts[firsts ? firsts[i] : 1]++;
    starts[0] = 0; /* a NULL key matches nothing */
    for (size_t first = 1; first < count + 2; first++) {
        listed->longest = MAX(listed->longest, starts[first]);
        listed->pair_count += (uint64_t)starts[first] * starts[first];
        starts[first] += starts[first - 1];
    }
    for (size_t i = count; i-- > 0;)
        if (!firsts || firsts[i])
            listed->rows[--starts[firsts ? firsts[i] : 1]] = (uint32_t)i + 1;
    return CUBE_OK;
}

/* A lesser value has no greater word. */
static inline int64_t order_word(const vector *values, data_type type, size_t row)
{
    if (values->seconds && type.kind == CUBE_TEXT)
        return (int64_t)text_digit(vector_text(values, row), 0) ^ INT64_MIN;
    if (values->seconds && values->seconds[row])
        return values->seconds[row] < 0 ? INT64_MIN : INT64_MAX;
    return type.kind == CUBE_FLOAT ? order_float(values->words[row]) : values->words[row];
}

/* Gives no words if a row fails, since no pair may ever ask for its value. */
static cube_status try_side(workspace *work, const expr *side, const frame *rows, vector *values)
{
    cube_status status = expr_evaluate_frame(work, side, rows, values);
    if (status == CUBE_OK)
        return vector_decode(values, rows->rows, work->arena);
    *values = (vector){0};
    return status == CUBE_ERROR_QUERY ? CUBE_OK : status;
}

static cube_status sort_stretches(workspace *work, candidates *all, int64_t *words)
{
    uint64_t *keys = (uint64_t *)words;
    uint64_t *spare_keys;
    uint32_t *spare_rows;
    ALLOCATE(spare_keys, work->arena, all->longest);
    ALLOCATE(spare_rows, work->arena, all->longest);
    kernels()->flip(words, INT64_MIN, NULL, all->starts[all->row_count], words);
    for (const uint32_t *start = all->starts; start < all->starts + all->row_count; start++)
        sort_words(keys + start[0], all->rows + start[0], start[1] - start[0], spare_keys, spare_rows);
    kernels()->flip(words, INT64_MIN, NULL, all->starts[all->row_count], words);
    return runtime_check(work->runtime, work->error);
}

static void keep_bests(const candidates *all, const inequality *own)
{
    int64_t *words = own->bests;
    for (const uint32_t *start = all->starts; start < all->starts + all->row_count; start++) {
        for (size_t i = start[1]; own->held_is_less && i > (size_t)start[0] + 1; i--)
            words[i - 2] = MIN(words[i - 2], words[i - 1]);
        for (size_t i = (size_t)start[0] + 1; !own->held_is_less && i < start[1]; i++)
            words[i] = MAX(words[i], words[i - 1]);
    }
}

static cube_status add_inequality(workspace *work, candidates *all, const expr *test, size_t held_side,
                                  const frame *held)
{
    vector values;
    TRY(try_side(work, test->arguments[held_side], held, &values));
    if (!values.words)
        return CUBE_OK;
    inequality own = {test->arguments[!held_side], held_side == 0,
                      .is_strict = expr_is_call(test, "<") && !values.seconds};
    int64_t worst = own.held_is_less ? INT64_MAX : INT64_MIN;
    size_t count = all->starts[all->row_count];
    ALLOCATE(own.bests, work->arena, count);
    for (size_t i = 0; i < count; i++)
        own.bests[i] =
            vector_is_null(&values, all->rows[i]) ? worst : order_word(&values, own.left->type, all->rows[i]);
    if (all->inequality_count == 0)
        TRY(sort_stretches(work, all, own.bests));
    keep_bests(all, &own);
    APPEND(all->inequalities, all->inequality_count, work->arena, own);
    return expr_list_columns(work, &all->left_columns, own.left);
}

enum {
    READS_LEFT = 1,
    READS_HELD = 2
};

static unsigned sides_read(const expr *node, size_t left_count)
{
    if (node->column != MANY_COLUMNS)
        return node->column == NO_COLUMN ? 0 : node->column < left_count ? READS_LEFT : READS_HELD;
    unsigned read = 0;
    for (size_t i = 0; i < node->argument_count; i++)
        read |= sides_read(node->arguments[i], left_count);
    return read;
}

cube_status candidates_order(workspace *work, candidates *all, expr_list conditions, size_t left_count,
                             const frame *held, size_t column_count)
{
    if (all->pair_count / all->row_count < ORDERED_FROM_ROWS)
        return CUBE_OK;
    frame shifted = {.rows = held->rows};
    ALLOCATE_ZEROED(shifted.columns, work->arena, left_count + column_count);
    memcpy(shifted.columns + left_count, held->columns, column_count * sizeof(vector));
    for (size_t i = 0; i < conditions.count && all->inequality_count < MOST_INEQUALITIES; i++) {
        const expr *test = conditions.items[i];
        for (size_t side = 0; side < 2 && (expr_is_call(test, "<") || expr_is_call(test, "<=")); side++)
            if (sides_read(test->arguments[side], left_count) == READS_HELD &&
                sides_read(test->arguments[!side], left_count) == READS_LEFT)
                TRY(add_inequality(work, all, test, side, &shifted));
    }
    return CUBE_OK;
}

/* The first place whose word is not below `word` or, with `after`, is above it. The stretch is not empty. */
static uint32_t search(const int64_t *words, stretch within, int64_t word, bool after)
{
    if (after && word == INT64_MAX)
        return within.end;
    word += after;
    if (words[within.first] >= word || words[within.end - 1] < word)
        return words[within.first] >= word ? within.first : within.end;
    uint32_t below = within.first;
    for (uint32_t length = within.end - within.first; length > 1; length -= length / 2)
        below += words[below + length / 2] < word ? length / 2 : 0;
    return below + 1;
}

static void narrow_by(const inequality *own, vector values, size_t count, stretch *stretches)
{
    const int64_t *bests = own->bests;
    data_type type = own->left->type;
    bool cuts_end = own->held_is_less;
    bool after = cuts_end != (own->is_strict && !values.seconds);
    for (size_t i = 0; i < count; i++) {
        stretch each = stretches[i];
        if (each.first == each.end || vector_is_null(&values, i)) {
            stretches[i].first = each.end;
            continue;
        }
        uint32_t cut = search(bests, each, order_word(&values, type, i), after);
        stretches[i] = cuts_end ? (stretch){each.first, cut} : (stretch){cut, each.end};
    }
}

cube_status candidates_narrow(workspace *work, const candidates *all, const frame *left, stretch *stretches)
{
    for (size_t i = 0; i < all->inequality_count; i++) {
        vector values;
        TRY(try_side(work, all->inequalities[i].left, left, &values));
        if (values.words)
            narrow_by(&all->inequalities[i], values, left->rows, stretches);
    }
    return CUBE_OK;
}
