#include "record/papi/agent/markers.h"

#define ROOFLINE_LAYOUT_ONLY_
#include "roofline.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static const volatile struct roofline_file_ *file;

void markers_open(void)
{
    const char *path = getenv(ROOFLINE_VARIABLE_);
    int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return;
    void *memory = mmap(NULL, sizeof *file, PROT_READ, MAP_SHARED, fd, 0);
    file = memory == MAP_FAILED ? NULL : memory;
    close(fd);
}

uint32_t markers_current(struct marker_search *search, int32_t tid)
{
    for (; file && search->next < file->threads && search->next < ROOFLINE_THREADS_;
         search->next++) {
        int32_t owner = file->thread[search->next].tid;
        if (owner == tid || !owner) /* with no owner yet, it may be about to be ours */
            return owner ? file->thread[search->next].current : 0;
    }
    return 0;
}
