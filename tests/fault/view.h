/* What a user can see of a store, as texts that can be compared. */
#ifndef FAULT_VIEW_H
#define FAULT_VIEW_H

#include <cube/cube.h>

typedef enum view_part {
    VIEW_TOTALS,
    VIEW_GROUPS, /* from cuboids */
    VIEW_ROWS,
    VIEW_LOOKUP,
    VIEW_CUBES,
    VIEW_SEGMENTS,
    VIEW_JOBS,
    VIEW_PARTS,
    VIEW_ANSWERS = VIEW_SEGMENTS /* the parts before this do not depend on how the rows came to be stored */
} view_part;

typedef struct view_text {
    char text[2048]; /* empty after an error */
    cube_error error;
} view_text;

typedef struct view {
    view_text parts[VIEW_PARTS];
} view;

/* Jobs after `last_old_job` are shown only if they are done, so a view is the same after one has failed. */
void view_take(cube_store *store, int64_t last_old_job, view *view);
void view_take_part(cube_store *store, view_part part, int64_t last_old_job, view_text *seen);

/* Compares the first `part_count` parts. */
bool view_equal(const view *a, const view *b, view_part part_count);
void view_print_differences(const view *seen, const view *expected, const char *expected_name);

/* A result as lines of cells with spaces between them. */
void view_format(const cube_result *result, view_text *seen);

#endif
