/* A model describes one cube. docs/model.md is the reference for its fields. */
#ifndef CUBE_MODEL_H
#define CUBE_MODEL_H

#include <cube/base.h>

typedef struct cube_model cube_model;

/* Parses and checks a JSON document. Relative source paths start at `directory`, or at the working directory
 * if that is NULL. Column names are checked when the cube is built, since only then are the tables known. */
CUBE_API cube_status cube_model_parse(const char *json, const char *directory, cube_model **model,
                                      cube_error *error);

/* The same for a file. Relative source paths start at its directory. */
CUBE_API cube_status cube_model_read(const char *path, cube_model **model, cube_error *error);

/* The cube's name. It lives as long as the model. */
CUBE_API const char *cube_model_name(const cube_model *model);

CUBE_API void cube_model_free(cube_model *model);

#endif
