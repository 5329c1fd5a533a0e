#include "editor.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* From histedit.h, and fixed by the library's ABI. */
enum {
    EL_PROMPT = 0,
    EL_EDITOR = 2,
    EL_SIGNAL = 3,
    EL_HIST = 10,
    H_SETSIZE = 1,
    H_ENTER = 10,
    H_LOAD = 17,
    H_SAVE = 18,
    H_SETUNIQUE = 20
};

typedef struct history_event {
    int number;
    const char *text;
} history_event;

enum {
    HISTORY_LINES = 1000
};

struct cli_editor {
    void *(*el_init)(const char *program, FILE *input, FILE *output, FILE *errors);
    int (*el_set)(void *line, int operation, ...);
    const char *(*el_gets)(void *line, int *count);
    void (*el_end)(void *line);
    void *(*history_init)(void);
    int (*history)(void *entries, history_event *event, int operation, ...);
    void (*history_end)(void *entries);

    void *line;
    void *entries;
    history_event event;
    char history_path[PATH_MAX]; /* empty: the history is not kept */
};

/* libedit asks for the prompt through a function that takes no context of ours. */
static const char *current_prompt = "";

static const char *give_prompt(void *line)
{
    (void)line;
    return current_prompt;
}

/* ISO C has no cast from an object pointer to a function pointer, so the bytes are copied. */
static bool find_function(void *library, const char *name, void *function)
{
    void *address = dlsym(library, name);
    memcpy(function, &address, sizeof address);
    return address != NULL;
}

static bool load_library(cli_editor *editor)
{
    void *library = dlopen("libedit.so.2", RTLD_NOW | RTLD_LOCAL);
#define FIND(name) find_function(library, #name, &editor->name)
    return library && FIND(el_init) && FIND(el_set) && FIND(el_gets) && FIND(el_end) && FIND(history_init) &&
           FIND(history) && FIND(history_end);
#undef FIND
}

static void load_history(cli_editor *editor)
{
    const char *chosen = getenv("CUBE_HISTORY");
    const char *home = getenv("HOME");
    if (chosen)
        (void)snprintf(editor->history_path, sizeof editor->history_path, "%s", chosen);
    else if (home)
        (void)snprintf(editor->history_path, sizeof editor->history_path, "%s/.cube_history", home);
    editor->history(editor->entries, &editor->event, H_SETSIZE, HISTORY_LINES);
    editor->history(editor->entries, &editor->event, H_SETUNIQUE, 1);
    if (editor->history_path[0])
        editor->history(editor->entries, &editor->event, H_LOAD, editor->history_path);
}

cli_editor *cli_editor_open(void)
{
    cli_editor *editor = calloc(1, sizeof *editor);
    if (editor && load_library(editor)) {
        editor->entries = editor->history_init();
        editor->line = editor->el_init("cube", stdin, stdout, stderr);
    }
    if (!editor || !editor->entries || !editor->line) {
        cli_editor_close(editor);
        return NULL;
    }
    load_history(editor);
    editor->el_set(editor->line, EL_EDITOR, "emacs");
    editor->el_set(editor->line, EL_SIGNAL, 1);
    editor->el_set(editor->line, EL_PROMPT, give_prompt);
    editor->el_set(editor->line, EL_HIST, editor->history, editor->entries);
    return editor;
}

const char *cli_editor_read(cli_editor *editor, const char *prompt)
{
    int count;
    current_prompt = prompt;
    const char *line = editor->el_gets(editor->line, &count);
    if (line && line[strspn(line, " \t\n")])
        editor->history(editor->entries, &editor->event, H_ENTER, line);
    return line;
}

void cli_editor_close(cli_editor *editor)
{
    if (!editor)
        return;
    if (editor->history_path[0])
        editor->history(editor->entries, &editor->event, H_SAVE, editor->history_path);
    if (editor->line)
        editor->el_end(editor->line);
    if (editor->entries)
        editor->history_end(editor->entries);
    free(editor);
}
