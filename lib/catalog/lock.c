#include "catalog/lock.h"

#include "base/file.h"
#include "base/fork.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <time.h>

enum {
    PAUSE_NANOSECONDS = 100000,
    MOST_PAUSES = 20000
};

static bool take(int descriptor, int operation)
{
    while (flock(descriptor, operation) != 0)
        if (errno != EINTR)
            return false;
    return true;
}

/* A holder's lock is exclusive. A shared one belongs to someone who only asks, and is gone in a moment. */
static bool take_unless_held(int descriptor)
{
    for (int pauses = 0; !take(descriptor, LOCK_EX | LOCK_NB); pauses++) {
        if (errno != EWOULDBLOCK || pauses == MOST_PAUSES || !take(descriptor, LOCK_SH | LOCK_NB))
            return false;
        (void)flock(descriptor, LOCK_UN);
        (void)nanosleep(&(struct timespec){.tv_nsec = PAUSE_NANOSECONDS}, NULL);
    }
    return true;
}

/* Closes a descriptor whose lock was refused. It is no failure that someone else holds it. */
static cube_status give_up(const char *path, int *lock, cube_error *error)
{
    cube_status status = errno == EWOULDBLOCK ? CUBE_OK : file_failure(error, CUBE_ERROR_STORE, path, "lock");
    fork_close_private(*lock);
    *lock = -1;
    return status;
}

cube_status file_lock_wait(const char *path, int *lock, cube_error *error)
{
    *lock = fork_open_private(path, O_RDONLY);
    if (*lock < 0)
        return file_failure(error, CUBE_ERROR_STORE, path, "open");
    return take(*lock, LOCK_EX) ? CUBE_OK : give_up(path, lock, error);
}

cube_status file_lock_try(const char *path, int *lock, cube_error *error)
{
    *lock = fork_open_private(path, O_RDWR | O_CREAT);
    if (*lock < 0)
        return file_failure(error, CUBE_ERROR_STORE, path, "open");
    return take_unless_held(*lock) ? CUBE_OK : give_up(path, lock, error);
}

cube_status file_lock_is_held(const char *path, bool *held, cube_error *error)
{
    *held = false;
    int lock = fork_open_private(path, O_RDONLY);
    if (lock < 0)
        return errno == ENOENT ? CUBE_OK : file_failure(error, CUBE_ERROR_STORE, path, "open");
    *held = !take(lock, LOCK_SH | LOCK_NB);
    if (*held)
        return give_up(path, &lock, error);
    file_lock_release(lock);
    return CUBE_OK;
}

/* Closing alone would leave the lock with a child that is spawned meanwhile, until it runs its program. */
void file_lock_release(int lock)
{
    if (lock < 0)
        return;
    (void)flock(lock, LOCK_UN);
    fork_close_private(lock);
}
