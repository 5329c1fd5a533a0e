/* What the host's threads share. All but `stopping` and the guesses is fixed before the first starts. */
#ifndef DASHBOARD_HOST_H
#define DASHBOARD_HOST_H

#include <cube/cube.h>

typedef struct project {
    char *name;
    const char *path;
    cube_store *store;
} project;

typedef struct account {
    char *name;
    char *password;
    bool is_admin; /* an analyst only queries */
    /* The wrong passwords of late. A lock in accounts.c guards these two. */
    int guess_count;
    int64_t first_guess; /* in seconds */
} account;

enum {
    MOST_PROJECTS = 64,
    MOST_ACCOUNTS = 256,
    MOST_HOST_NAMES = 16
};

typedef struct host {
    project projects[MOST_PROJECTS];
    size_t project_count;
    account accounts[MOST_ACCOUNTS];
    size_t account_count;
    const char *names[MOST_HOST_NAMES]; /* that a Host header may have */
    size_t name_count;

    const char *address;
    long port;
    long query_seconds;
    long most_rows;
    long memory_mebibytes;
    const char *users_path;
    const char *warm_users; /* JSON, as cube_store_warm takes it */
    const char *smtp_url;
    const char *smtp_authorities; /* a file, or NULL for the system's */
    const char *sender;

    volatile bool stopping;
} host;

/* Fills `error` and returns false, as the host's own functions do when they fail. */
__attribute__((format(printf, 2, 3))) bool fail(cube_error *error, const char *format, ...);

/* Writes one line to standard error. */
__attribute__((format(printf, 1, 2))) void report(const char *format, ...);

/* Microseconds since 1970-01-01 00:00 UTC. */
int64_t clock_now(void);

/* With the host's time limit and time zones. Warming and clients must agree on these to share the cache. */
cube_query_options host_query_options(host *host);

/* Ignores case, as Kylin does. NULL if there is none. */
project *host_find_project(host *host, const char *name);

#endif
