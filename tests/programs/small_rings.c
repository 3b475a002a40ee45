/* Preloaded, it refuses a perf ring of over RING_BYTES, as the kernel does at the memlock limit. */
#include <errno.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved */
void *mmap(void *address, size_t bytes, int protection, int flags, int fd, off_t offset)
{
    uint64_t id;
    const char *limit = fd < 0 ? NULL : getenv("RING_BYTES");
    if (limit && bytes > strtoul(limit, NULL, 10) && !ioctl(fd, PERF_EVENT_IOC_ID, &id)) {
        errno = EPERM;
        return MAP_FAILED;
    }
    return mmap64(address, bytes, protection, flags, fd, offset);
}
