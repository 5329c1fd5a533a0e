#include "program.h"

#include <errno.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Returns an errno. */
static int run(char *const *words, FILE *input, int *status)
{
    posix_spawn_file_actions_t actions;
    pid_t child = 0;
    int cause = posix_spawn_file_actions_init(&actions);
    if (cause)
        return cause;
    if (input)
        cause = posix_spawn_file_actions_adddup2(&actions, fileno(input), STDIN_FILENO);
    cause = cause ? cause : posix_spawnp(&child, words[0], &actions, NULL, words, environ);
    (void)posix_spawn_file_actions_destroy(&actions);
    while (!cause && waitpid(child, status, 0) < 0)
        cause = errno == EINTR ? 0 : errno;
    return cause;
}

bool cli_program_run(const char *const *words, FILE *input, cube_error *why)
{
    int status = 0;
    int cause = run((char *const *)words, input, &status);
    if (cause)
        (void)snprintf(why->message, sizeof why->message, "cannot run %s: %s", words[0], strerror(cause));
    else if (status)
        (void)snprintf(why->message, sizeof why->message, "%s ended with %s %d", words[0],
                       WIFEXITED(status) ? "exit status" : "signal",
                       WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
    return !cause && !status;
}
