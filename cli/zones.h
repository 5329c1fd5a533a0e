/* The system's time zones. */
#ifndef CLI_ZONES_H
#define CLI_ZONES_H

#include <cube/query.h>

/* A cube_zone_offset. It changes the process's own zone, which the command has no other use for. */
bool cli_zone_offset(void *context, const char *zone, int64_t seconds, int32_t *offset);

#endif
