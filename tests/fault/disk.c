/* A function that the program defines takes the place of the C library's, in shared libraries too. */
#undef _FORTIFY_SOURCE

#include "disk.h"

#include "power.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))
#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

typedef enum verdict {
    ALLOWED,
    CUT_SHORT,
    DONE_IN_VAIN,
    REFUSED
} verdict;

/* With no plan no lock is taken, since ThreadSanitizer would take it for an order between the threads. */
static atomic_bool has_plan;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static disk_plan plan;
static size_t calls;

void disk_start(disk_plan new_plan)
{
    plan = new_plan;
    calls = 0;
    has_plan = true;
}

size_t disk_stop(void)
{
    has_plan = false;
    return calls;
}

const char *disk_call_name(disk_call call)
{
    static const char *const names[] = {"create", "write", "truncate", "sync", "rename", "unlink"};
    return names[call];
}

static verdict apply_plan(disk_call call, size_t number)
{
    if ((plan.fault == DISK_FAILS_ONCE || plan.fault == DISK_FAILS_LATE) && number == plan.number) {
        errno = EIO;
        return plan.fault == DISK_FAILS_LATE && call == DISK_SYNC ? DONE_IN_VAIN : REFUSED;
    }
    if (plan.fault != DISK_FILLS_UP || number < plan.number || call == DISK_UNLINK || call == DISK_TRUNCATE)
        return ALLOWED;
    errno = ENOSPC;
    return call == DISK_WRITE && number == plan.number ? CUT_SHORT : REFUSED;
}

static verdict judge(disk_call call)
{
    if (!has_plan)
        return ALLOWED;
    pthread_mutex_lock(&lock);
    size_t number = calls++;
    if (plan.watch)
        plan.watch(call, number);
    pthread_mutex_unlock(&lock);
    return apply_plan(call, number);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved */
EXPORTED int open(const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    if (flags & O_CREAT && access(path, F_OK) != 0 && judge(DISK_CREATE) == REFUSED)
        return -1;
    return REAL(open)(path, flags, mode);
}

EXPORTED int mkdir(const char *path, mode_t mode)
{
    return access(path, F_OK) != 0 && judge(DISK_CREATE) == REFUSED ? -1 : REAL(mkdir)(path, mode);
}

EXPORTED ssize_t pwrite(int file, const void *bytes, size_t size, off_t offset)
{
    verdict verdict = judge(DISK_WRITE);
    if (verdict == REFUSED || (verdict == CUT_SHORT && size < 2))
        return -1;
    return REAL(pwrite)(file, bytes, verdict == CUT_SHORT ? size / 2 : size, offset);
}

EXPORTED int ftruncate(int file, off_t size)
{
    return judge(DISK_TRUNCATE) == REFUSED ? -1 : REAL(ftruncate)(file, size);
}

EXPORTED int fsync(int file)
{
    verdict verdict = judge(DISK_SYNC);
    int cause = errno;
    if (has_plan && verdict != REFUSED) {
        pthread_mutex_lock(&lock);
        power_note_sync(file);
        pthread_mutex_unlock(&lock);
    }
    errno = cause;
    return verdict == ALLOWED ? 0 : -1;
}

EXPORTED int rename(const char *from, const char *to)
{
    return judge(DISK_RENAME) == REFUSED ? -1 : REAL(rename)(from, to);
}

EXPORTED int unlink(const char *path)
{
    return judge(DISK_UNLINK) == REFUSED ? -1 : REAL(unlink)(path);
}

EXPORTED int open64(const char *path, int flags, ...) __attribute__((alias("open")));
EXPORTED ssize_t pwrite64(int file, const void *bytes, size_t size, off_t offset)
    __attribute__((alias("pwrite")));
EXPORTED int ftruncate64(int file, off_t size) __attribute__((alias("ftruncate")));
EXPORTED int fdatasync(int file) __attribute__((alias("fsync")));
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
