/* SQL on a store or on plain tables. docs/sql.md describes the language. */
#ifndef CUBE_QUERY_H
#define CUBE_QUERY_H

#include <cube/base.h>
#include <cube/result.h>
#include <cube/store.h>
#include <cube/tables.h>

typedef struct cube_statement cube_statement;

/* Confines a query to the facts whose column equals one of the values, and to the lookup rows that they use.
 * A cube that lacks the column cannot be seen at all. */
typedef struct cube_scope {
    const char *column;
    const cube_value *values;
    size_t value_count;
} cube_scope;

/* Sets `offset` to the seconds by which a zone, such as "Europe/Berlin", is ahead of UTC at `seconds` after
 * 1970-01-01 00:00 UTC. Returns false if it does not know the zone. A query calls it from any of its threads,
 * but from one at a time. */
typedef bool (*cube_zone_offset)(void *context, const char *zone, int64_t seconds, int32_t *offset);

/* Start from CUBE_QUERY_OPTIONS_INIT. NULL means all defaults. */
typedef struct cube_query_options {
    uint32_t version;
    bool rows_only;               /* ignores the cuboids; the answer is the same, only slower */
    bool explain;                 /* gives the plan in place of the answer: one text column, a row a line */
    double timeout;               /* seconds, after which the query fails with CUBE_CANCELLED; 0: none */
    const cube_value *parameters; /* one for each ? in the SQL, in order; borrowed for the call */
    size_t parameter_count;
    const volatile bool
        *cancelled; /* another thread or a signal handler sets it to stop the query; or NULL */

    /* Since version 2. All are borrowed for the call. */
    const cube_scope *scope; /* a fact must meet every one; plain tables take none */
    size_t scope_count;
    const char *user; /* who asks, as current_user gives it; it grants and denies nothing; or NULL */
    cube_zone_offset zone_offset; /* without it, AT TIME ZONE knows only UTC and offsets such as +05:30 */
    /* May be NULL. Called once, on the calling thread, if the query turns out not to be small. That is the
     * time to start what would cost a small one too much, such as watching for Ctrl-C. */
    void (*on_long_query)(void *context);
    void *context; /* for both callbacks */

    /* Since version 3. Both are borrowed for the call, and may be NULL. */
    /* A name for each of `parameters`. The SQL then has :name in place of ?, and need not use them all. Names
     * ignore case. A prepared statement takes none. */
    const char *const *parameter_names;
    /* Plain tables to query beside the store's. Each hides a table of the store that has its name. Such a
     * query is neither cached nor recorded in the history. */
    cube_tables *tables;
} cube_query_options;

#define CUBE_QUERY_OPTIONS_INIT                                                        \
    {                                                                                  \
        3, false, false, 0, NULL, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL \
    }

/* Answers one SELECT from the latest commit, which it sees from start to end. */
CUBE_API cube_status cube_store_query(cube_store *store, const char *sql, const cube_query_options *options,
                                      cube_result **result, cube_error *error);

/* Answers one SELECT from plain tables, and keeps nothing. `tables` may be NULL if the SQL names none. The
 * result does not depend on them. */
CUBE_API cube_status cube_tables_query(cube_tables *tables, const char *sql, const cube_options *resources,
                                       const cube_query_options *options, cube_result **result,
                                       cube_error *error);

/* Parses the SQL once, for many runs. A statement stays valid when its cube is rebuilt. */
CUBE_API cube_status cube_statement_prepare(cube_store *store, const char *sql, cube_statement **statement,
                                            cube_error *error);

CUBE_API size_t cube_statement_parameter_count(const cube_statement *statement);

/* Binds options->parameters and answers as cube_store_query does. */
CUBE_API cube_status cube_statement_run(cube_statement *statement, const cube_query_options *options,
                                        cube_result **result, cube_error *error);

CUBE_API void cube_statement_free(cube_statement *statement);

#endif
