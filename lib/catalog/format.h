/* The catalog's tables, and their versions. docs/storage.md describes them. */
#ifndef CATALOG_FORMAT_H
#define CATALOG_FORMAT_H

#include "catalog/database.h"

/* Makes the tables of the latest format in an empty database that nobody else has open. */
cube_status catalog_format_create(database *database, cube_error *error);

/* Refuses a database that is no catalog, or is one of a later format. */
cube_status catalog_format_read(database *database, int64_t *version, cube_error *error);

/* Brings an earlier format up to date, within the caller's transaction. */
cube_status catalog_format_migrate(database *database, cube_error *error);

#endif
