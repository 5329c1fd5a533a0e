/* Drafting a model from the data. docs/init.md tells what is drafted, and by which rules. */
#ifndef CUBE_INFER_H
#define CUBE_INFER_H

#include <cube/base.h>
#include <cube/store.h>
#include <cube/tables.h>

typedef struct cube_inference cube_inference;

/* Start from CUBE_INFER_OPTIONS_INIT. Any field but `version` may be NULL, and all are borrowed for the call.
 * A list ends in NULL, as CUBE_NAMES writes it. */
typedef struct cube_infer_options {
    uint32_t version;
    const char *const *paths;   /* CSV files, globs, SQLite databases, and folders of them */
    const char *csv;            /* options for all CSV files in `paths`, as JSON: {"decimal": ","} */
    const char *const *columns; /* each names the columns of a CSV file with no header: "city=id,name" */
    const char *name;           /* of the cube */
    const char *fact;           /* the table that holds the facts */
    const char *date;           /* the column to partition by, as "day" or "orders.day" */
    const char *const *joins;   /* to make besides those found: "orders.buyer=account.id", "t.a,b=u.x,y" */
    const char *directory;      /* where the model will be saved; without it, source paths are absolute */
    const volatile bool *cancelled; /* another thread or a signal handler sets it to stop the call */
    /* Since version 2. With a reader, `paths` and sources may be Parquet too. */
    cube_parquet_reader read_parquet;
    void *context; /* for the reader */
} cube_infer_options;

#define CUBE_INFER_OPTIONS_INIT                                             \
    {                                                                       \
        2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL \
    }

/* Reads `tables` and options->paths, either of which may be NULL, and drafts a model. A table of the set
 * stands in for a file of the same name. Streams are used up, so the build needs new ones. */
CUBE_API cube_status cube_model_infer(cube_tables *tables, const cube_options *resources,
                                      const cube_infer_options *options, cube_inference **inference,
                                      cube_error *error);

/* The texts below live as long as the inference. */

/* The model, laid out for people to edit, and ready for cube_model_parse with options->directory. */
CUBE_API const char *cube_inference_json(const cube_inference *inference);

/* The cube's name. */
CUBE_API const char *cube_inference_name(const cube_inference *inference);

/* A few lines that say what the model has. Each ends in a line break. */
CUBE_API const char *cube_inference_summary(const cube_inference *inference);

/* A line on something that was left out or guessed, with the way to settle it. NULL past the last. */
CUBE_API const char *cube_inference_note(const cube_inference *inference, size_t index);

CUBE_API void cube_inference_free(cube_inference *inference);

#endif
