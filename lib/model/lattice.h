/* The cuboids that a model's aggregation groups allow. */
#ifndef MODEL_LATTICE_H
#define MODEL_LATTICE_H

#include "model/model.h"

/* Gives the number of the dimension that a name means, or fails with CUBE_ERROR_MODEL. */
typedef cube_status (*dimension_resolver)(void *context, const column_name *name, size_t *dimension,
                                          cube_error *error);

/* Checks the hierarchies and the groups' rules, and lists each cuboid of the groups and of "cuboids" once.
 * The empty set is never listed. */
cube_status lattice_list_cuboids(const cube_model *model, dimension_resolver resolve, void *context,
                                 arena *arena, dimension_set **cuboids, size_t *count, cube_error *error);

#endif
