#include "record/run/inherited.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

/* All that roofline opens itself is closed on exec. */
inherited_list inherited_survey(void)
{
    inherited_list list = {0};
    DIR *listing = opendir("/proc/self/fd");
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        struct inherited found = {(int)strtol(entry->d_name, NULL, 10)};
        if (entry->d_name[0] == '.' || found.fd == STDOUT_FILENO || found.fd == STDERR_FILENO ||
            fcntl(found.fd, F_GETFD) || fstat(found.fd, &found.info))
            continue;
        found.flags = fcntl(found.fd, F_GETFL);
        found.offset = S_ISCHR(found.info.st_mode) ? -1 : lseek(found.fd, 0, SEEK_CUR);
        VEC_PUSH(list, found);
    }
    if (listing)
        closedir(listing);
    return list;
}
