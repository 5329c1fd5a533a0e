/* A parsed "source". */
#ifndef SOURCE_SPEC_H
#define SOURCE_SPEC_H

#include "source/kind.h"

typedef struct csv_options {
    bool header;
    char delimiter; /* 0: detected */
    int64_t skip;   /* lines; negative if a title is to be detected */
    const char **nulls;
    size_t null_count;
    const char *encoding;    /* may be NULL */
    const char *date_format; /* may be NULL */
    char decimal;            /* 0 if not given, and so is `thousands` */
    char thousands;
} csv_options;

struct source_spec {
    const source_kind *kind;
    const char *path; /* absolute */
    const char *json; /* the object with that path */
    csv_options csv;
    const char *table; /* SQLite has one of these two */
    const char *query;
};

#endif
