#include "record/translator/thread.h"

#include "record/translator/block_counts.h"
#include "record/translator/replay.h"
#include "record/run/trace.h"
#include "util/file.h"
#include "util/text.h"

#define FLAGS_IN_AH (FLAGS_ARITHMETIC & 0xff)

bool thread_read_registers(struct thread *thread)
{
    return !ptrace(PTRACE_GETREGS, thread->tid, 0L, &thread->registers);
}

void thread_write_registers(const struct thread *thread)
{
    ptrace(PTRACE_SETREGS, thread->tid, 0L, &thread->registers);
}

bool thread_at_trap(const struct thread *thread)
{
    return thread->area &&
           thread->registers.rip == ARENA_ADDRESS + thread->space->cache.writer.trap_return;
}

bool thread_is_stepping(const struct thread *thread)
{
    return thread->state == THREAD_ENTERING_HANDLER || thread->state == THREAD_TRYING_INSTRUCTION;
}

uint64_t thread_area_address(const struct thread *thread)
{
    return ARENA_ADDRESS + thread_area_offset(thread->area_index);
}

static bool is_translated(const struct thread *thread)
{
    return thread->area &&
           thread->registers.rip - ARENA_ADDRESS - CODE_OFFSET < CODE_END_OFFSET - CODE_OFFSET;
}

uint64_t thread_original_address(const struct thread *thread)
{
    if (!is_translated(thread))
        return thread->registers.rip;
    struct mark mark = writer_mark_at(&thread->space->cache.writer,
                                      (uint32_t)(thread->registers.rip - ARENA_ADDRESS));
    return mark.flags & MARK_PC_IN_RAX    ? thread->registers.rax
           : mark.flags & MARK_PC_IN_AREA ? thread->area->target
                                          : mark.pc;
}

static struct trace_batch take_trace(struct thread *thread)
{
    struct trace_batch batch = {.tid = thread->tid, .origin = thread->origin};
    replay_take(thread->space, thread->area, &batch);
    return batch;
}

void thread_replay_trace(struct thread *thread)
{
    if (!thread->area)
        return;
    struct trace_batch batch = take_trace(thread);
    replay_batch(thread->space, &batch);
}

void thread_replay_trace_so_far(struct thread *thread)
{
    struct trace_batch batch = {.tid = thread->tid, .origin = thread->origin};
    if (thread->area)
        replay_take_so_far(thread->space, thread->area, &batch);
    replay_batch(thread->space, &batch);
}

bool thread_trace_is_full(const struct thread *thread)
{
    return thread->area && thread->area->trace_cursor >= TRACE_END;
}

static void restore_spills(struct user_regs_struct *r, const struct thread_area *area,
                           unsigned spilled)
{
    unsigned long long *const by_number[] = {&r->rax, &r->rcx, &r->rdx, &r->rbx, &r->rsp, &r->rbp,
                                             &r->rsi, &r->rdi, &r->r8,  &r->r9,  &r->r10, &r->r11,
                                             &r->r12, &r->r13, &r->r14, &r->r15};
    for (size_t reg = 0; reg < COUNT_OF(by_number); reg++)
        if (spilled >> reg & 1)
            *by_number[reg] = area->spills[reg];
}

void thread_leave_translation(struct thread *thread)
{
    struct user_regs_struct *registers = &thread->registers;
    struct thread_area *area = thread->area;
    uint64_t host = registers->rip - ARENA_ADDRESS;
    if (!is_translated(thread))
        return;
    struct mark mark = writer_mark_at(&thread->space->cache.writer, (uint32_t)host);
    registers->rip = thread_original_address(thread);
    restore_spills(registers, area, mark.spilled);
    if (mark.flags & MARK_PC_IN_AREA)
        registers->orig_rax = (uint64_t)-1; /* the trap's system call is not the program's */
    if (mark.flags & MARK_AFTER_SYSCALL)
        registers->rcx = mark.pc;
    if (mark.flags & MARK_FLAGS_SAVED)
        registers->eflags = (registers->eflags & ~FLAGS_ARITHMETIC) |
                            (area->flags >> 8 & FLAGS_IN_AH) |
                            (area->flags & 1 ? ZYDIS_CPUFLAG_OF : 0);
    if (!(mark.flags & MARK_IN_BLOCK))
        return;
    const struct block *block = codecache_block_at(&thread->space->cache, (uint32_t)host);
    if (mark.flags & (MARK_UNDO_UNITS | MARK_UNDO_RCX))
        area->counters[block->counter + mark.slot] -=
            mark.flags & MARK_UNDO_RCX ? registers->rcx : area->last_units;
    block_counts_correct(thread->space, block, mark.pc, mark.flags & MARK_COUNTED);
}

bool thread_refuse(const struct thread *thread, uint64_t pc, const char *what, const char *remedy,
                   struct error *error)
{
    struct space *space = thread->space;
    struct place place = mappings_place(&space->mappings, space->run->modules, pc);
    uint8_t bytes[10];
    const char *hex = "";
    for (size_t i = 0, count = space_read(space, pc, bytes, sizeof bytes); i < count; i++)
        hex = text_format("%s %02x", hex, bytes[i]);
    return FAIL(error, "the program %s, at %s+0x%llx (bytes%s). %s", what,
                path_base(space->run->modules->list.items[place.module].path),
                (unsigned long long)place.offset, hex, remedy);
}

bool thread_enter_translation(struct thread *thread, bool indirect, struct error *error)
{
    static const char *const use_counters = "Only hardware counters can count it.";
    uint64_t pc = thread->registers.rip;
    struct lookup lookup = space_look_up(thread->space, thread->tid, pc, indirect);
    if (lookup.result == LOOKUP_FULL)
        return FAIL(
            error,
            "the program ran more code than the translator has room for. Profile a shorter run.");
    if (lookup.refusal == REFUSAL_USES_GS)
        return thread_refuse(thread, pc, "uses the gs register, which the translator needs",
                             use_counters, error);
    if (lookup.refusal == REFUSAL_FAR_BRANCH)
        return thread_refuse(thread, pc, "makes a far jump", use_counters, error);

    /* What is no code, or no instruction, is left to the CPU, so that the fault is the real one. */
    bool found = lookup.result == LOOKUP_FOUND;
    thread->state = found ? THREAD_RUNNING : THREAD_TRYING_INSTRUCTION;
    thread->range_start = pc;
    thread->registers.rip = found ? ARENA_ADDRESS + lookup.host : pc;
    thread->registers.orig_rax = (uint64_t)-1;
    thread->registers.gs_base = thread_area_address(thread);
    struct trace_batch batch =
        thread_trace_is_full(thread) ? take_trace(thread) : (struct trace_batch){0};
    thread_write_registers(thread);
    trace_request(found ? PTRACE_CONT : PTRACE_SINGLESTEP, thread->tid, 0);
    replay_batch(thread->space, &batch);
    return true;
}

bool thread_settle(struct thread *thread, struct error *error)
{
    if (!space_take_area(thread->space, thread->tid, &thread->area_index, error))
        return false;
    thread->area = thread->space->areas.items[thread->area_index].memory;
    return true;
}

void thread_vacate(struct thread *thread)
{
    thread_replay_trace(thread);
    if (thread->area)
        thread->space->areas.items[thread->area_index].in_use = false;
    if (thread->space)
        space_leave(thread->space);
    thread->space = NULL;
    thread->area = NULL;
}
