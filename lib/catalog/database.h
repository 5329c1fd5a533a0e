/* One SQLite connection, with failures worded for the user of a store. One thread uses it at a time.
 *
 * None may cross a fork: SQLite would take the parent's locks for the child's, and lock nothing on that file
 * again. So it holds the fork gate while it is open, unless it is kept, and then its owner sees to that. */
#ifndef CATALOG_DATABASE_H
#define CATALOG_DATABASE_H

#include "base/memory.h"

#include <sqlite3.h>

enum {
    KEPT_STATEMENTS = 48
};

typedef struct database {
    const char *path; /* absolute */
    bool is_kept;
    bool holds_gate;
    sqlite3 *handle;                     /* NULL while closed */
    sqlite3_stmt *kept[KEPT_STATEMENTS]; /* a small job would spend much of its time parsing them again */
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
    span bytes;
} database_value;

typedef struct database_statement {
    const char *sql;
    database_value parameters[12];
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

/* For a statement that gives no rows. */
#define DATABASE_CHANGE(database, error, statement, ...) \
    database_run(database, &(database_statement){.sql = (statement), .parameters = {__VA_ARGS__}}, error)

/* These two take a column that an older format lacks for NULL. */
int64_t database_column_integer(sqlite3_stmt *row, int column);

/* Gives `otherwise` for NULL. */
cube_status database_copy_text(sqlite3_stmt *row, int column, arena *arena, const char *otherwise,
                               const char **text);

/* A take_row that stores the first column in the int64_t at `context`. */
cube_status database_take_integer(void *context, sqlite3_stmt *row);

/* Rolls back the open transaction, if there is one. */
void database_abandon(database *database);

/* Makes every transaction in the write-ahead log durable, whoever wrote it. */
cube_status database_sync(database *database, cube_error *error);

/* Moves the log into the main file and empties it. Unless it `waits`, any other connection's work stops that.
 */
cube_status database_fold_log(database *database, bool waits, cube_error *error);

/* Copies the whole database, as of one commit, over `target`. */
cube_status database_copy(database *source, database *target, cube_error *error);

cube_status database_damaged(const database *database, const char *cause, cube_error *error);

#endif
