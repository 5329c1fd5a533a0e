#include "script.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static void drop_finished_text(cli_script *script)
{
    if (cli_script_is_idle(script))
        script->start = script->scanned;
    if (script->start == 0)
        return;
    script->length -= script->start;
    script->scanned -= script->start;
    memmove(script->text, script->text + script->start, script->length + 1);
    script->start = 0;
}

bool cli_script_add(cli_script *script, const char *line)
{
    drop_finished_text(script);
    size_t length = strlen(line);
    size_t needed = script->length + length + 1;
    if (needed > script->capacity) {
        char *grown = realloc(script->text, 2 * needed);
        if (!grown)
            return false;
        script->text = grown;
        script->capacity = 2 * needed;
    }
    memcpy(script->text + script->length, line, length + 1);
    script->length += length;
    return true;
}

/* Returns how many bytes it passed. A doubled quote needs no case of its own: it closes and opens again. */
static size_t scan(cli_script *script, const char *next)
{
    if (script->quote) {
        if (*next == script->quote)
            script->quote = 0;
        return 1;
    }
    if (next[0] == '/' && next[1] == '*') {
        script->comment_depth++;
        return 2;
    }
    if (script->comment_depth) {
        bool closes = next[0] == '*' && next[1] == '/';
        script->comment_depth -= closes;
        return closes ? 2 : 1;
    }
    if (next[0] == '-' && next[1] == '-')
        return strcspn(next, "\r\n");
    if (*next == '\'' || *next == '"' || *next == '`')
        script->quote = *next;
    script->pending |= !isspace((unsigned char)*next);
    return 1;
}

const char *cli_script_next(cli_script *script)
{
    while (script->scanned < script->length) {
        char *next = script->text + script->scanned;
        if (*next != ';' || script->quote || script->comment_depth) {
            script->scanned += scan(script, next);
            continue;
        }
        const char *statement = script->pending ? script->text + script->start : NULL;
        *next = '\0';
        script->start = ++script->scanned;
        script->pending = false;
        if (statement)
            return statement;
    }
    return NULL;
}

bool cli_script_is_idle(const cli_script *script)
{
    return !script->pending && !script->comment_depth;
}

const char *cli_script_rest(const cli_script *script)
{
    return cli_script_is_idle(script) ? NULL : script->text + script->start;
}

void cli_script_free(cli_script *script)
{
    free(script->text);
    *script = (cli_script){0};
}
