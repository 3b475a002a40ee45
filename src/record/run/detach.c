#include "record/run/detach.h"

#include <dirent.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void detach_from_roofline(int kept, bool keeps_memory_files)
{
    static const char memory[] = "/memfd:";
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    setsid();
    DIR *listing = opendir("/proc/self/fd");
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        char target[sizeof memory] = "";
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (readlinkat(dirfd(listing), entry->d_name, target, sizeof target - 1) > 0 &&
            fd != kept && fd != dirfd(listing) &&
            (!keeps_memory_files || strcmp(target, memory) != 0))
            close(fd);
    }
    if (listing)
        closedir(listing);
}
