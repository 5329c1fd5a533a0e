/* SHOW TABLES and DESCRIBE. Each fills an empty block with VALUES. */
#ifndef QUERY_LISTINGS_H
#define QUERY_LISTINGS_H

#include "query/block.h"

cube_status list_tables(query *query, block *values);
cube_status list_fields(workspace *work, const block *described, block *values);

#endif
