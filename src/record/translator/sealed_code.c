#include "record/translator/sealed_code.h"

#include "record/run/trace.h"
#include "record/translator/inject.h"

#include <sys/mman.h>
#include <sys/syscall.h>

#define PAGE_BYTES (1ULL << PAGE_SHIFT)
/* The kernel's own writes to a sealed page would fail. Pages with such blocks hold no buffers. */
#define LEAST_BLOCK_BYTES 128
#define MAX_PAGES 4096

static bool was_sealed(const struct space *space, uint64_t page)
{
    VEC_EACH (sealed, space->sealed_pages)
        if (*sealed == page)
            return true;
    return false;
}

static bool may_seal(struct thread *thread, uint64_t page)
{
    struct space *space = thread->space;
    const struct mapping *mapping = mappings_find(&space->mappings, page);
    return mapping && mapping->changeable && !mapping->shared &&
           space->run->modules->list.items[mapping->module].kind == MODULE_GENERATED &&
           space->sealed_pages.count < MAX_PAGES && !was_sealed(space, page);
}

void sealed_code_on_sample(struct thread *thread, uint64_t address)
{
    const struct block *block = codecache_block_running(&thread->space->cache, address);
    if (!block || !block->changeable || block->dead || block->length < LEAST_BLOCK_BYTES ||
        !may_seal(thread, block->pc & -PAGE_BYTES))
        return;
    thread->page_to_seal = block->pc & -PAGE_BYTES;
    if (thread_is_on_cpu(thread))
        trace_request(PTRACE_INTERRUPT, thread->tid, 0);
}

static bool protect(struct thread *thread, uint64_t page, uint64_t protection)
{
    struct injection injection;
    space_forget(thread->space, page, PAGE_BYTES);
    thread_write_registers(thread);
    if (!inject_begin(&injection, thread->tid, ARENA_ADDRESS + BARE_SYSCALL_OFFSET))
        return false;
    long result = INJECT(&injection, SYS_mprotect, page, PAGE_BYTES, protection);
    inject_end(&injection);
    return !result;
}

void sealed_code_seal(struct thread *thread)
{
    uint64_t page = thread->page_to_seal;
    thread->page_to_seal = 0;
    if (page && may_seal(thread, page) && protect(thread, page, PROT_READ | PROT_EXEC))
        VEC_PUSH(thread->space->sealed_pages, page);
}

bool sealed_code_on_signal(struct thread *thread, int number)
{
    siginfo_t info;
    if (number != SIGSEGV || !thread->area || ptrace(PTRACE_GETSIGINFO, thread->tid, 0L, &info) ||
        info.si_code != SEGV_ACCERR)
        return false;
    uint64_t page = (uintptr_t)info.si_addr & -PAGE_BYTES;
    if (!was_sealed(thread->space, page))
        return false;
    thread_leave_translation(thread);
    return protect(thread, page, PROT_READ | PROT_WRITE | PROT_EXEC);
}

void sealed_code_drop(struct space *space, uint64_t start, uint64_t length)
{
    size_t kept = 0;
    VEC_EACH (page, space->sealed_pages)
        if (*page - start >= length)
            space->sealed_pages.items[kept++] = *page;
    space->sealed_pages.count = kept;
}

void sealed_code_inherit(struct space *child, const struct space *parent)
{
    VEC_EACH (page, parent->sealed_pages)
        VEC_PUSH(child->sealed_pages, *page);
}
