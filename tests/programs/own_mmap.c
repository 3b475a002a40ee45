/* Linked into a program, it comes before any preloaded mmap, as an allocator's own may. */
#include <sys/mman.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved */
void *mmap(void *address, size_t bytes, int protection, int flags, int fd, off_t offset)
{
    return mmap64(address, bytes, protection, flags, fd, offset);
}
