/* One SQLite connection, with failures worded for the user of a store. One thread uses it at a time. */
#ifndef CATALOG_DATABASE_H
#define CATALOG_DATABASE_H

#include "base/memory.h"

#include <sqlite3.h>

typedef struct database {
    const char *path; /* absolute */
    sqlite3 *handle;  /* NULL while closed */
} database;

typedef enum database_mode {
    DATABASE_READ,
    DATABASE_READ_IMMUTABLE, /* needs no other file, takes no lock, and sees no later change */
    DATABASE_WRITE,
    DATABASE_CREATE
} database_mode;

/* Zero is NULL. */
typedef struct database_value {
    bool is_integer;
    int64_t integer;
    const char *text;
} database_value;

typedef struct database_statement {
    const char *sql;
    database_value parameters[8];
    cube_status (*take_row)(void *context, sqlite3_stmt *row); /* may be NULL; fails only for memory */
    void *context;
} database_statement;

static inline database_value database_integer(int64_t integer)
{
    return (database_value){.is_integer = true, .integer = integer};
}

static inline database_value database_text(const char *text)
{
    return (database_value){.text = text};
}

/* Close it after a failure too. */
cube_status database_open(database *database, database_mode mode, cube_error *error);
void database_close(database *database);

/* Runs statements that have no parameters. */
cube_status database_execute(database *database, const char *script, cube_error *error);

cube_status database_run(database *database, const database_statement *statement, cube_error *error);

/* A take_row that stores the first column in the int64_t at `context`. */
cube_status database_take_integer(void *context, sqlite3_stmt *row);

/* Gives `otherwise` for NULL. */
cube_status database_copy_text(sqlite3_stmt *row, int column, arena *arena, const char *otherwise,
                               const char **text);

/* Rolls back the open transaction, if there is one. */
void database_abandon(database *database);

/* Makes every transaction in the write-ahead log durable, whoever wrote it. */
cube_status database_sync(database *database, cube_error *error);

/* Moves the log into the main file and empties it, unless that means waiting for another connection. */
void database_fold_log(database *database);

cube_status database_damaged(const database *database, const char *cause, cube_error *error);

#endif
