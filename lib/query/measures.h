/* What a cube stores for its measures: parts, unnamed dimensions, and the companions that hold those. */
#ifndef QUERY_MEASURES_H
#define QUERY_MEASURES_H

#include "query/star.h"

/* Adds what the measures need and the star lacks, once every named dimension is added. */
cube_status schema_add_measures(workspace *work, star *star);

/* Sets the meaning of an item that was read back, from its `sql` and `piece`. */
cube_status measures_bind_item(workspace *work, const star *star, star_item *item);

/* Sets the star's companions, for those measures whose dimensions and parts it has. */
cube_status measures_find_companions(workspace *work, star *star);

#endif
