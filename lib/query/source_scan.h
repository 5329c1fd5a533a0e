/* Reading the facts of a cube that keeps only its metadata, from their source. */
#ifndef QUERY_SOURCE_SCAN_H
#define QUERY_SOURCE_SCAN_H

#include "query/query.h"
#include "query/route.h"

/* Gives the request's values, and then its calls' arguments. */
cube_status source_scan_open(query *query, const star_request *request, pipeline *rows);

#endif
