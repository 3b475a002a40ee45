#include "record/shield/call.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

bool call_read(const struct call *call, uint64_t address, void *bytes, size_t length)
{
    return pread(call->memory, bytes, length, (off_t)address) == (ssize_t)length;
}

bool call_write(const struct call *call, uint64_t address, const void *bytes, size_t length)
{
    return pwrite(call->memory, bytes, length, (off_t)address) == (ssize_t)length;
}

/* A read that runs into unmapped memory gives what came before it. */
int call_read_path(const struct call *call, int argument, char path[PATH_MAX])
{
    enum { USUAL_BYTES = 256 };
    ssize_t length = pread(call->memory, path, USUAL_BYTES, (off_t)call->argument[argument]);
    if (length == USUAL_BYTES && !memchr(path, 0, USUAL_BYTES))
        length = pread(call->memory, path, PATH_MAX, (off_t)call->argument[argument]);
    return length > 0 && memchr(path, 0, (size_t)length) ? 0
           : length == PATH_MAX                          ? ENAMETOOLONG
                                                         : EFAULT;
}

int call_open_flags(const struct call *call)
{
    uint64_t flags =
        call->is->flags ? call->argument[call->is->flags] : O_WRONLY | O_CREAT | O_TRUNC;
    if (call->is->kind == CALL_OPEN_HOW && !call_read(call, flags, &flags, sizeof flags))
        return O_RDONLY;
    return flags & O_PATH ? (int)flags & (O_PATH | O_NOFOLLOW) : (int)flags;
}

bool open_flags_write(int flags)
{
    return (flags & O_ACCMODE) != O_RDONLY || flags & O_TRUNC;
}

uint64_t call_place(struct call *call, const void *bytes, size_t length)
{
    size_t at = call->buffer_used;
    memcpy(call->buffer + at, bytes, length);
    call->buffer_used += (length + 7) & ~(size_t)7;
    return call->buffer_address + at;
}

enum call_verdict call_replace(struct call *call, int argument, const void *bytes, size_t length)
{
    call->argument[argument] = call_place(call, bytes, length);
    return CALL_FOLLOWED;
}

enum call_verdict call_replace_path(struct call *call, int argument, const char *path)
{
    return call_replace(call, argument, path, strlen(path) + 1);
}
