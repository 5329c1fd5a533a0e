/* Drafting a model from tables. See README.md. */
#ifndef ADVISOR_INFER_H
#define ADVISOR_INFER_H

#include "base/workspace.h"

#include <cube/infer.h>

typedef struct inferred_model {
    const char *name;
    const char *json;
    const char *summary;
    const char **notes;
    size_t note_count;
} inferred_model;

/* The result lives in `kept`. */
cube_status infer_model(workspace *work, cube_tables *tables, const cube_infer_options *options, arena *kept,
                        inferred_model *model);

#endif
