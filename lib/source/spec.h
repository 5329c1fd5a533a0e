/* A parsed "source". */
#ifndef SOURCE_SPEC_H
#define SOURCE_SPEC_H

#include "source/kind.h"

typedef struct text_list {
    const char **items;
    size_t count;
} text_list;

/* An option that the file decides unless it is set. */
typedef enum csv_switch {
    SWITCH_UNSET,
    SWITCH_OFF,
    SWITCH_ON
} csv_switch;

typedef struct csv_options {
    int64_t header; /* rows, of which the first has the names */
    char delimiter; /* 0: detected */
    int64_t skip;   /* lines; negative if a title is to be detected */
    int64_t footer; /* lines that are not blank */
    csv_switch skip_total;
    csv_switch trim;
    text_list nulls;
    text_list units;
    bool has_serial_dates;
    const char *encoding;    /* may be NULL */
    const char *date_format; /* may be NULL */
    char decimal;            /* 0 if not given, and so is `thousands` */
    char thousands;
} csv_options;

struct source_spec {
    const source_kind *kind;
    const char *path;       /* absolute */
    const char *json;       /* the object with that path */
    const char *connection; /* may be NULL */
    csv_options csv;
    const char *table; /* SQLite has one of these two, and a store the second */
    const char *query;
    const char *condition; /* on the rows of either; may be NULL, and is not in `json` */
};

/* A relative path starts at `directory`, which may be NULL, and that at the working directory. */
cube_status source_make_absolute(const char *directory, arena *arena, const char **path, cube_error *error);

#endif
