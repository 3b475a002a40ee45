#include "record/shield/vdso.h"

#include "record/shield/nodes.h"
#include "util/text.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <time.h>
#include <unistd.h>

enum clock_family clock_family_of(uint64_t clock)
{
    switch (clock) {
    case CLOCK_REALTIME:
    case CLOCK_REALTIME_COARSE:
    case CLOCK_TAI:
        return WALL_CLOCKS;
    case CLOCK_MONOTONIC:
    case CLOCK_MONOTONIC_RAW:
    case CLOCK_MONOTONIC_COARSE:
    case CLOCK_BOOTTIME:
        return STEADY_CLOCKS;
    default:
        return CLOCK_FAMILIES;
    }
}

/* A function has two names, with and without "__vdso_". Returns whether all of ours were there. */
static bool redirect_symbols(struct vdso *vdso, const struct clock_stub *stub,
                             struct clock_stub_data *data)
{
    const ElfW(Ehdr) *header = (const void *)vdso->original;
    const ElfW(Shdr) *sections = (const void *)(vdso->original + header->e_shoff),
                     *table = sections;
    while (table < sections + header->e_shnum && table->sh_type != SHT_DYNSYM)
        table++;
    if (table == sections + header->e_shnum)
        return false;
    const char *names = (const char *)vdso->original + sections[table->sh_link].sh_offset;
    ElfW(Sym) *symbols = (void *)(vdso->patched + table->sh_offset);
    for (ElfW(Sym) *symbol = symbols; symbol < symbols + table->sh_size / sizeof *symbol;
         symbol++) {
        for (int function = 0; function < STUB_FUNCTIONS; function++) {
            const char *name = names + symbol->st_name, *wanted = stub->symbol[function];
            if (!text_equal(name, wanted) && !text_equal(name, wanted + strlen("__vdso_")))
                continue;
            data->original[function] = (int32_t)(symbol->st_value - vdso->stub_offset);
            symbol->st_value = vdso->stub_offset + stub->entry[function];
        }
    }
    return data->original[STUB_CLOCK_GETTIME] && data->original[STUB_GETTIMEOFDAY] &&
           data->original[STUB_TIME];
}

/* The vDSO is a whole ELF file, linked at address 0 and mapped in whole pages. What follows its
 * loaded part is padding and section headers, which nothing needs at run time. */
void vdso_open(struct vdso *vdso)
{
    const struct clock_stub stub = clock_stub_of_host();
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    struct clock_stub_data data = {0};
    *vdso = (struct vdso){(const uint8_t *)header};
    if (!header || !stub.length)
        return;
    const ElfW(Phdr) *loaded = (const void *)(vdso->original + header->e_phoff);
    size_t page = (size_t)getpagesize(),
           end = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    vdso->length = (end + page - 1) / page * page;
    vdso->stub_offset = (vdso->length - stub.length) & ~(size_t)15;
    if (loaded->p_type != PT_LOAD || loaded->p_vaddr || vdso->stub_offset < loaded->p_memsz)
        return;
    vdso->patched = memcpy(alloc_zeroed(vdso->length, 1), vdso->original, vdso->length);
    for (uint64_t clock = 0; clock < STUB_CLOCKS; clock++)
        data.mode[clock] = clock_family_of(clock) == CLOCK_FAMILIES ? CLOCK_AS_IT_IS : CLOCK_ASKS;
    if (!redirect_symbols(vdso, &stub, &data)) {
        vdso_close(vdso);
        return;
    }
    memcpy(vdso->patched + vdso->stub_offset, stub.bytes, stub.length);
    memcpy(vdso->patched + vdso->stub_offset, &data, sizeof data);
}

void vdso_close(struct vdso *vdso)
{
    free(vdso->patched);
    vdso->patched = NULL;
}

static off_t address_in(pid_t tid)
{
    char path[PATH_MAX];
    ElfW(auxv_t) vector[64] = {0};
    int fd = open(path_print(path, "/proc/%d/auxv", tid), O_RDONLY | O_CLOEXEC);
    bool ok = fd >= 0 && read(fd, vector, sizeof vector) > 0;
    close(fd);
    ARRAY_EACH (entry, vector)
        if (ok && entry->a_type == AT_SYSINFO_EHDR)
            return (off_t)entry->a_un.a_val;
    return 0;
}

/* A write through /proc/PID/mem gives the process its own copy of the page, as for a breakpoint. */
void vdso_patch(const struct vdso *vdso, pid_t tid, int memory)
{
    off_t address = vdso->patched ? address_in(tid) : 0;
    uint8_t *found = alloc_zeroed(vdso->length + 1, 1);
    if (address && pread(memory, found, vdso->length, address) == (ssize_t)vdso->length &&
        !memcmp(found, vdso->original, vdso->length))
        (void)!pwrite(memory, vdso->patched, vdso->length, address);
    free(found);
}

void vdso_release(const struct vdso *vdso, pid_t tid, int memory, enum clock_family family,
                  int64_t shift)
{
    off_t address = vdso->patched ? address_in(tid) : 0, stub = address + (off_t)vdso->stub_offset;
    uint8_t mode = shift ? CLOCK_SHIFTED : CLOCK_AS_IT_IS, now;
    for (size_t clock = 0; address && clock < STUB_CLOCKS; clock++) {
        off_t at = stub + (off_t)(offsetof(struct clock_stub_data, mode) + clock);
        /* The shift comes first, since other threads go on reading the clock meanwhile. */
        if (clock_family_of(clock) == family && pread(memory, &now, 1, at) == 1 &&
            now == CLOCK_ASKS &&
            pwrite(memory, &shift, sizeof shift, stub + (off_t)(clock * sizeof shift)) > 0)
            (void)!pwrite(memory, &mode, 1, at);
    }
}
