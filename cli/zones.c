#include "zones.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* The C library takes a zone that it cannot find for UTC, and says nothing. */
static bool is_zone_file(const char *path)
{
    char magic[4];
    FILE *file = fopen(path, "rb");
    if (!file)
        return false;
    bool matches = fread(magic, sizeof magic, 1, file) == 1 && memcmp(magic, "TZif", sizeof magic) == 0;
    (void)fclose(file);
    return matches;
}

static bool choose_zone(const char *zone)
{
    const char *folder = getenv("TZDIR");
    char setting[PATH_MAX];
    int length = snprintf(setting, sizeof setting, ":%s/%s", folder ? folder : "/usr/share/zoneinfo", zone);
    const char *current = getenv("TZ");
    if (current && strcmp(current, setting) == 0)
        return true;
    if (length >= (int)sizeof setting || strchr(zone, '.') || !is_zone_file(setting + 1) ||
        setenv("TZ", setting, true) != 0)
        return false;
    tzset();
    return true;
}

bool cli_zone_offset(void *context, const char *zone, int64_t seconds, int32_t *offset)
{
    (void)context;
    struct tm local;
    if (!choose_zone(zone) || !localtime_r(&(time_t){seconds}, &local))
        return false;
    *offset = (int32_t)local.tm_gmtoff;
    return true;
}
