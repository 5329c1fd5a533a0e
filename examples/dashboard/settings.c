#include "settings.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

const char settings_usage[] =
    "usage: dashboard [OPTION]... [PROJECT=]STORE...\n"
    "\n"
    "Serves each store as a project, which by default has the store's name.\n"
    "\n"
    "  --listen ADDRESS   the IP address to listen on (127.0.0.1)\n"
    "  --port N           the port, or 0 for any free one (7070)\n"
    "  --name HOST        a further name by which clients may reach this server\n"
    "  --users FILE       lines of name:role:password, where the role is admin or analyst;\n"
    "                     without it, admin gets a new password at each start\n"
    "  --timeout SECONDS  the longest that a query may run (30)\n"
    "  --rows N           the most rows in a reply (100000)\n"
    "  --memory MIB       the working memory of each project (2048)\n"
    "  --warm USERS       fill the result cache at the start with the dashboards of all users, '{}',\n"
    "                     of '{\"users\": [\"ann\"]}', or of '{\"most_active\": 10}'\n"
    "  --smtp URL         send the outbox to smtp://HOST:PORT or smtps://HOST:PORT,\n"
    "                     as SMTP_USER with SMTP_PASSWORD if those are set\n"
    "  --smtp-ca FILE     the authorities that may sign its certificate (the system's)\n"
    "  --from ADDRESS     the sender of that mail (libcube@localhost)\n";

typedef struct setting {
    const char *option;
    const char **text;
    long *number;
    long least, most;
} setting;

static bool set(const setting *setting, const char *value, cube_error *error)
{
    if (setting->text) {
        *setting->text = value;
        return true;
    }
    char *end;
    *setting->number = strtol(value, &end, 10);
    if (end == value || *end || *setting->number < setting->least || *setting->number > setting->most)
        return fail(error, "%s takes a whole number from %ld to %ld, not \"%s\"", setting->option,
                    setting->least, setting->most, value);
    return true;
}

static bool add_name(host *host, const char *name, cube_error *error)
{
    if (host->name_count == MOST_HOST_NAMES)
        return fail(error, "a server has at most %d names", MOST_HOST_NAMES);
    host->names[host->name_count++] = name;
    return true;
}

static bool read_option(host *host, const char *option, const char *value, cube_error *error)
{
    const setting settings[] = {
        {"--listen", .text = &host->address},
        {"--port", .number = &host->port, 0, 65535},
        {"--users", .text = &host->users_path},
        {"--timeout", .number = &host->query_seconds, 1, 86400},
        {"--rows", .number = &host->most_rows, 1, 10000000},
        {"--memory", .number = &host->memory_mebibytes, 16, INT_MAX},
        {"--warm", .text = &host->warm_users},
        {"--smtp", .text = &host->smtp_url},
        {"--smtp-ca", .text = &host->smtp_authorities},
        {"--from", .text = &host->sender},
    };
    const setting *found = NULL;
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
        if (strcmp(option, settings[i].option) == 0)
            found = &settings[i];
    if (!found && strcmp(option, "--name") != 0)
        return fail(error, "there is no option %s", option);
    if (!value)
        return fail(error, "%s needs a value", option);
    return found ? set(found, value, error) : add_name(host, value, error);
}

/* "data/shop.cube/" gives "shop". */
static char *name_of_store(const char *path)
{
    size_t end = strlen(path);
    while (end && path[end - 1] == '/')
        end--;
    size_t start = end;
    while (start && path[start - 1] != '/')
        start--;
    return strndup(path + start, strcspn(path + start, "./"));
}

static bool add_project(host *host, const char *word, cube_error *error)
{
    if (host->project_count == MOST_PROJECTS)
        return fail(error, "a server has at most %d projects", MOST_PROJECTS);
    size_t length = strcspn(word, "=/");
    bool is_named = word[length] == '=';
    char *name = is_named ? strndup(word, length) : name_of_store(word);
    if (!name)
        return fail(error, "out of memory");
    bool is_usable = *name && !host_find_project(host, name);
    host->projects[host->project_count++] =
        (project){.name = name, .path = is_named ? word + length + 1 : word};
    return is_usable || fail(error, "%s needs a name of its own; write PROJECT=STORE", word);
}

bool settings_read(host *host, int count, char **words, cube_error *error)
{
    *host = (struct host){.names = {"localhost", "127.0.0.1", "::1"},
                          .name_count = 3,
                          .address = "127.0.0.1",
                          .port = 7070,
                          .query_seconds = 30,
                          .most_rows = 100000,
                          .memory_mebibytes = 2048,
                          .sender = "libcube@localhost"};
    for (int i = 1; i < count; i++) {
        bool is_option = words[i][0] == '-';
        if (!(is_option ? read_option(host, words[i], words[i + 1], error)
                        : add_project(host, words[i], error)))
            return false;
        i += is_option;
    }
    if (!host->project_count)
        return fail(error, "name a store to serve");
    /* A page of another origin can have a browser send to 0.0.0.0, so that is nobody's name. */
    bool is_any = strcmp(host->address, "0.0.0.0") == 0 || strcmp(host->address, "::") == 0;
    return is_any || add_name(host, host->address, error);
}
