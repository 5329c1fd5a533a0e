/* Window functions, as far as binding knows them: their arguments, types and frames. lib/exec computes them.
 */
#ifndef EXPR_WINDOW_CALL_H
#define EXPR_WINDOW_CALL_H

#include "expr/function.h"

/* In the order of the rows that they stand for. */
typedef enum edge_kind {
    EDGE_UNBOUNDED_PRECEDING,
    EDGE_PRECEDING,
    EDGE_CURRENT_ROW,
    EDGE_FOLLOWING,
    EDGE_UNBOUNDED_FOLLOWING
} edge_kind;

typedef struct window_edge {
    edge_kind kind;
    const expr *offset; /* for EDGE_PRECEDING and EDGE_FOLLOWING: a constant */
    const char *unit;   /* if the offset is that of an interval, such as "day"; else NULL */
} window_edge;

typedef enum window_measure {
    WINDOW_RANGE,
    WINDOW_ROWS,
    WINDOW_GROUPS
} window_measure;

typedef struct window_frame {
    window_measure measure;
    window_edge start;
    window_edge end;
} window_frame;

#define WINDOW_DEFAULT_FRAME ((window_frame){.end.kind = EDGE_CURRENT_ROW})

static inline bool window_frame_is_whole(const window_frame *frame)
{
    return frame->start.kind == EDGE_UNBOUNDED_PRECEDING && frame->end.kind == EDGE_UNBOUNDED_FOLLOWING;
}

typedef struct window_key {
    const expr *value;
    bool descending;
    bool nulls_first;
} window_key;

typedef enum window_kind {
    WINDOW_ROW_NUMBER,
    WINDOW_RANK,
    WINDOW_DENSE_RANK,
    WINDOW_PERCENT_RANK,
    WINDOW_CUME_DIST,
    WINDOW_NTILE,
    WINDOW_LAG,
    WINDOW_LEAD,
    /* From here on the frame counts. */
    WINDOW_FIRST_VALUE,
    WINDOW_LAST_VALUE,
    WINDOW_NTH_VALUE,
    WINDOW_COUNT,
    WINDOW_COUNT_DISTINCT,
    WINDOW_SUM,
    WINDOW_MIN,
    WINDOW_MAX,
    WINDOW_MOMENT,
    WINDOW_OTHER_AGGREGATE /* whose frame is always the whole partition */
} window_kind;

/* One column for lib/exec to compute. A planner may rewrite the arguments, to others of the same types. */
typedef struct window_call {
    window_kind kind;
    data_type type;
    const expr *arguments[3];
    size_t argument_count;
    bool ignores_nulls;
    window_frame frame;
    const function *aggregate; /* the entry, if it is one; a moment's variant is the word that it gives */
} window_call;

/* `name(arguments) FILTER (WHERE filter) OVER (... ORDER BY order frame)`, with its parts bound. They may
 * hold the aggregates of a grouped query, as in sum(sum(x)) OVER (). */
typedef struct window_request {
    const char *name;
    const expr *const *arguments;
    size_t argument_count;
    bool distinct;
    bool ignores_nulls;
    const expr *filter; /* a bool, or NULL */
    const window_key *order;
    size_t order_count;
    window_frame frame;
} window_request;

/* Keeps a copy of the call, and gives an expression of its type that stands for its values. */
typedef cube_status (*window_registrar)(void *context, const window_call *call, const expr **values);

/* Checks the request, registers the calls that it needs (for avg, a sum and a count), and gives its value in
 * terms of them. Failures are CUBE_ERROR_QUERY. */
cube_status window_bind(workspace *work, const window_request *request, window_registrar registrar,
                        void *context, const expr **bound);

/* True for a function, such as rank, that makes no sense without OVER. */
bool is_window_name(const char *name);

/* For an edge of RANGE with an offset: the key, and the value of the key at which the edge lies, in one type.
 */
cube_status window_range_limit(workspace *work, const window_key *key, const window_edge *edge,
                               const expr *pair[2]);

/* Equal calls over the same partitions and order give equal values. */
bool window_call_equal(const window_call *a, const window_call *b);

#endif
