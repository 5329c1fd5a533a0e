/* Who may sign in. */
#ifndef DASHBOARD_ACCOUNTS_H
#define DASHBOARD_ACCOUNTS_H

#include "host.h"

/* Reads the file of users. Without one it adds the account "admin", with a random password. */
bool accounts_load(host *host, cube_error *error);

/* NULL unless both match. After too many wrong passwords the user is barred for a while, and none is tried.
 */
const account *accounts_check(host *host, const char *name, const char *password, bool *is_barred);

void accounts_free(host *host);

#endif
