/* Running another program, with no shell between. */
#ifndef CLI_PROGRAM_H
#define CLI_PROGRAM_H

#include <cube/cube.h>

#include <stdio.h>

/* `words` end in NULL, and `input` may be NULL. Unless the program exits with 0, this fails and says why. */
bool cli_program_run(const char *const *words, FILE *input, cube_error *why);

#endif
