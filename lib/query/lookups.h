/* A cube's stored lookup tables, read into memory column by column as they are needed, and the joins to them.
 */
#ifndef QUERY_LOOKUPS_H
#define QUERY_LOOKUPS_H

#include "expr/lookup.h"
#include "query/cache.h"
#include "query/star.h"
#include "segment/reader.h"

typedef struct lookups {
    const star *star;
    const segment *tables; /* by the model's number, so the first is unused */
    cache *cache;
    cache_slot **columns; /* by table and field */
    cache_slot *indexes;  /* by role */
    cache_slot *versions; /* by table */
} lookups;

cube_status lookups_start(lookups *lookups, const star *star, const segment *tables, cache *cache,
                          arena *arena);

/* The rows that are stored: the current ones, and then the versions of them that facts keep. */
size_t lookups_rows(const lookups *lookups, size_t role);
size_t lookups_current_rows(const lookups *lookups, size_t role);

/* `column` is the star's. */
cube_status lookups_column(const lookups *lookups, size_t column, const lookup_column **found,
                           cube_error *error);
/* The current rows, and a column, of any stored table but the fact, which need have no role. */
size_t lookups_table_rows(const lookups *lookups, size_t table);
cube_status lookups_table_column(const lookups *lookups, size_t table, size_t field,
                                 const lookup_column **found, cube_error *error);

bool lookups_column_has_nulls(const lookups *lookups, size_t column);

/* A row's version is a number from 1 that stays with it. Without a stored one, it is the row's own number. */
typedef struct lookup_versions {
    lookup_column of_rows;
    lookup_column rows;
} lookup_versions;

/* `found` is NULL if the table stores none. */
cube_status lookups_versions(const lookups *lookups, size_t role, const lookup_versions **found,
                             cube_error *error);

/* The role's key in each row of a frame that has its table's columns, or at least those of the key. */
cube_status lookup_keys(workspace *work, const star *star, size_t role, const frame *table, vector **keys);

/* A key that stands twice is a CUBE_ERROR_SOURCE that shows it. */
cube_status lookup_keys_index(workspace *work, const star *star, size_t role, const vector *keys,
                              size_t count, const key_index **index);

/* The same for the current rows. */
cube_status lookups_index(const lookups *lookups, size_t role, const key_index **found, cube_error *error);

/* Turns expressions over the star into ones over a scan, which joins the lookups as they are needed. */
typedef struct lowering {
    workspace *work;
    const lookups *lookups;
    /* Gives what the scan has for a part of an expression, if anything. It must have the fact's columns. */
    cube_status (*provide)(struct lowering *lowering, const expr *node, const expr **provided);
    /* May be NULL. Gives the version that a fact keeps in an as_loaded role, if the scan has one. */
    cube_status (*provide_version)(struct lowering *lowering, size_t role, const expr **version);
    const expr *rows[MAX_LOOKUPS + 1];
} lowering;

cube_status lower(lowering *lowering, const expr *root, const expr **lowered);

/* Which row of a role's table a fact matches. */
cube_status lower_row(lowering *lowering, size_t role, const expr **row);

/* Which of the current rows has the fact's key, whatever it matched when it was loaded. */
cube_status lower_current_row(lowering *lowering, size_t role, const expr **row);

/* From a row of a role's table to its version. */
cube_status lower_version(lowering *lowering, size_t role, const expr *row, const expr **version);

/* Appends the conditions that a fact has a match in each of these roles. */
cube_status lower_matches(lowering *lowering, uint64_t roles, expr_list *conditions);

#endif
