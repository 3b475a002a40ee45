/* overheads refaults|calls|sleeps: spends most of its time outside its own code. */
#include <fcntl.h>

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define BYTES ((size_t)16 << 20)

int main(int argc, char **argv)
{
    const char *how = argc > 1 ? argv[1] : "";
    for (int round = 0; !strcmp(how, "refaults") && round < 40; round++) {
        volatile char *buffer =
            mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        madvise((void *)buffer, BYTES, MADV_NOHUGEPAGE);
        for (size_t at = 0; at < BYTES; at += 4096)
            buffer[at] = 1;
        munmap((void *)buffer, BYTES);
    }
    static char zeros[4096];
    int source = open("/dev/zero", O_RDONLY);
    for (int call = 0; !strcmp(how, "calls") && call < 300000; call++)
        if (read(source, zeros, sizeof zeros) < 0)
            return 1;
    if (!strcmp(how, "sleeps"))
        usleep(400000);
    return 0;
}
