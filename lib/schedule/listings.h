/* The listings of cube/workflow.h. It fills an empty table. */
#ifndef SCHEDULE_LISTINGS_H
#define SCHEDULE_LISTINGS_H

#include "column/table.h"
#include "schedule/scheduler.h"

typedef struct listing_choice {
    const char *workflow; /* NULL: all, in a listing of workflows */
    bool lists_runs;
    int64_t run; /* 0: all */
} listing_choice;

cube_status scheduler_list(const scheduler *scheduler, listing_choice choice, table *rows, cube_error *error);

#endif
