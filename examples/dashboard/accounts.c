#include "accounts.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>

enum {
    SHORTEST_PASSWORD = 8,
    RANDOM_PASSWORD = 24, /* letters of five bits each */
    MOST_GUESSES = 10,    /* at one user's password, within this time: */
    GUESSING_SECONDS = 60
};

static pthread_mutex_t guess_lock = PTHREAD_MUTEX_INITIALIZER;

static bool add_account(host *host, const char *name, const char *password, bool is_admin, cube_error *error)
{
    if (host->account_count == MOST_ACCOUNTS)
        return fail(error, "a server has at most %d users", MOST_ACCOUNTS);
    account *added = &host->accounts[host->account_count++];
    *added = (account){strdup(name), strdup(password), .is_admin = is_admin};
    return (added->name && added->password) || fail(error, "out of memory");
}

static bool invent_admin(host *host, cube_error *error)
{
    char password[RANDOM_PASSWORD + 1] = {0};
    if (getentropy(password, RANDOM_PASSWORD) != 0)
        return fail(error, "cannot draw a password: %s", strerror(errno));
    for (size_t i = 0; i < RANDOM_PASSWORD; i++)
        password[i] = "abcdefghijkmnpqrstuvwxyz23456789"[password[i] & 31];
    return add_account(host, "admin", password, true, error);
}

static account *find_account(host *host, const char *name)
{
    for (size_t i = 0; i < host->account_count; i++)
        if (strcmp(host->accounts[i].name, name) == 0)
            return &host->accounts[i];
    return NULL;
}

static bool read_line(host *host, char *line, size_t number, cube_error *error)
{
    line[strcspn(line, "\r\n")] = '\0';
    if (!*line || *line == '#')
        return true;
    const char *name = strsep(&line, ":");
    const char *role = strsep(&line, ":");
    const char *password = line;
    const char *fault = NULL;
    if (!password || !*name)
        fault = "write name:role:password";
    else if (strcmp(role, "admin") != 0 && strcmp(role, "analyst") != 0)
        fault = "the role must be admin or analyst";
    else if (strlen(password) < SHORTEST_PASSWORD)
        fault = "a password needs at least 8 characters";
    else if (find_account(host, name))
        fault = "this name is taken";
    if (fault)
        return fail(error, "%s:%zu: %s", host->users_path, number, fault);
    return add_account(host, name, password, strcmp(role, "admin") == 0, error);
}

static bool read_file(host *host, FILE *file, cube_error *error)
{
    struct stat status;
    if (fstat(fileno(file), &status) != 0 || status.st_mode & S_IRWXO)
        return fail(error, "%s holds passwords, and is open to everybody; run chmod 600 on it",
                    host->users_path);
    char *line = NULL;
    size_t capacity = 0;
    bool is_good = true;
    for (size_t number = 1; is_good && getline(&line, &capacity, file) > 0; number++)
        is_good = read_line(host, line, number, error);
    free(line);
    return is_good && (host->account_count || fail(error, "%s names no user", host->users_path));
}

bool accounts_load(host *host, cube_error *error)
{
    if (!host->users_path)
        return invent_admin(host, error);
    FILE *file = fopen(host->users_path, "r");
    if (!file)
        return fail(error, "%s: %s", host->users_path, strerror(errno));
    bool is_read = read_file(host, file, error);
    (void)fclose(file);
    return is_read;
}

/* Takes as long wherever the first difference is. */
static bool is_password(const char *secret, const char *given)
{
    size_t secret_length = strlen(secret);
    size_t given_length = strlen(given);
    volatile size_t difference = secret_length ^ given_length;
    for (size_t i = 0; i < given_length; i++)
        difference |= (unsigned char)(given[i] ^ secret[i % secret_length]);
    return difference == 0;
}

/* The right password clears no count, or a user at work would win a guesser new tries. */
const account *accounts_check(host *host, const char *name, const char *password, bool *is_barred)
{
    account *found = find_account(host, name);
    *is_barred = false;
    if (!found)
        return NULL;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    pthread_mutex_lock(&guess_lock);
    if (now.tv_sec - found->first_guess >= GUESSING_SECONDS)
        found->guess_count = 0;
    *is_barred = found->guess_count == MOST_GUESSES;
    bool is_right = !*is_barred && is_password(found->password, password);
    if (!is_right && !*is_barred && found->guess_count++ == 0)
        found->first_guess = now.tv_sec;
    pthread_mutex_unlock(&guess_lock);
    return is_right ? found : NULL;
}

void accounts_free(host *host)
{
    for (size_t i = 0; i < host->account_count; i++) {
        free(host->accounts[i].name);
        free(host->accounts[i].password);
    }
}
