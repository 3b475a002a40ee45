#include "record/shield/guard_parts.h"

#include <errno.h>

#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A program that tries again and again would never end. */
#define MAX_REFUSALS 1000

static void allow(seccomp_filter *filter, const struct system_call *call)
{
    seccomp_return_if(filter, BPF_JEQ, (uint32_t)call->number, true, SECCOMP_RET_ALLOW);
}

/* An address could have 32 low bits of zero, so the high ones must be tested first. */
static void allow_if_null(seccomp_filter *filter, const struct system_call *call, int argument)
{
    seccomp_return_if_field(filter, call->number, SECCOMP_ARGUMENT(argument) + 4, BPF_JEQ, 0, false,
                            SECCOMP_RET_TRACE);
    seccomp_return_if_field(filter, call->number, SECCOMP_ARGUMENT(argument), BPF_JEQ, 0, true,
                            SECCOMP_RET_ALLOW);
}

static void add_rule(const struct guard *guard, seccomp_filter *filter,
                     const struct system_call *call)
{

    enum call_kind kind = call->kind;
    bool replays = kind == CALL_ASK_PROCESS || kind == CALL_WAIT_ID || kind >= CALL_RANDOM,
         is_ipc = kind >= CALL_IPC_GET && kind <= CALL_QUEUE_NAME;
    if (kind == CALL_HARMLESS || kind == CALL_RESIZE || (replays && !guard->seeds) ||
        (is_ipc && guard->has_private_ipc) ||
        (!guard->view.mirror && (kind == CALL_GET_FOLDER || kind == CALL_IOCTL)))
        allow(filter, call);
    else if (kind == CALL_SEND_TO)
        allow_if_null(filter, call, 5);
    else if (call->deadline)
        allow_if_null(filter, call, call->deadline);
    else if (kind == CALL_IOCTL)
        seccomp_return_if_field(filter, call->number, SECCOMP_ARGUMENT(2), BPF_JSET, IOC_IN, false,
                                SECCOMP_RET_ALLOW);
}

void guard_end_filter(const struct guard *guard, seccomp_filter *filter)
{
    for (size_t i = 0; i < system_call_count; i++)
        add_rule(guard, filter, &system_calls[i]);
    seccomp_return(filter, SECCOMP_RET_TRACE);
}

void guard_set_refusal(struct guard *guard, const char *wanted)
{
    guard->refusal = wanted;
    guard->refused_network = guard->refusal_is_routine = false;
}

enum call_verdict guard_refuse(struct guard *guard, struct call *call, int cause,
                               const char *wanted)
{
    if (wanted && (!guard->refusal || guard->refusal_is_routine))
        guard_set_refusal(guard, wanted);
    return !guard->refusal_is_routine && ++guard->refusals > MAX_REFUSALS
               ? CALL_ENDS_RUN
               : call_answer(call, -cause);
}

enum call_verdict guard_on_entry(struct guard *guard, struct call *call)
{
    call->is = system_call_find(call->number);
    /* Libraries try new calls, and do without them when the kernel seems to lack them. */
    if (!call->is) {
        guard->unknown_call = guard->unknown_call ? guard->unknown_call : call->number;
        return call_answer(call, -ENOSYS);
    }
    enum call_kind kind = call->is->kind;
    if (call->number == SYS_prctl)
        return call->argument[1] == CLOCK_STUB_REQUEST && guard->seeds ? replay_clock(guard, call)
                                                                       : CALL_PASSES;
    if (kind == CALL_HARMLESS ||
        kind == CALL_RESIZE) /* the program's own filter asks for a tracer */
        return call_answer(call, -ENOSYS);
    if (kind <= CALL_IOCTL)
        return files_on_entry(guard, call);
    if (kind <= CALL_SEND_MESSAGES)
        return sockets_on_entry(guard, call);
    if (kind <= CALL_QUEUE_NAME)
        return ipc_on_entry(guard, call);
    if (kind <= CALL_WAIT_ID)
        return processes_on_entry(guard, call);
    if (!guard->seeds)
        return CALL_PASSES;
    return kind == CALL_RANDOM ? replay_random(guard, call) : replay_deadline(guard, call);
}

void guard_on_exit(struct guard *guard, struct call *call)
{
    call->is = system_call_find(call->number);
    enum call_kind kind = call->is->kind;
    if (kind <= CALL_IOCTL)
        files_on_exit(guard, call);
    else if (call->result < 0)
        return;
    else if (kind <= CALL_SEND_MESSAGES)
        sockets_on_exit(guard, call);
    else if (kind <= CALL_QUEUE_NAME)
        ipc_on_exit(guard, call);
    else if (kind <= CALL_WAIT_ID)
        processes_on_exit(guard, call);
}

static uint64_t number_of(const struct stat *info)
{
    return hash_mix(info->st_dev) ^ info->st_ino;
}

bool guard_made_node(const struct guard *guard, const struct stat *info)
{
    return scratch_has_note(guard->scratch, "node", number_of(info));
}

void guard_note_node(const struct guard *guard, const struct location *location)
{
    if (location->node.exists &&
        (S_ISFIFO(location->node.info.st_mode) || S_ISSOCK(location->node.info.st_mode)))
        scratch_note(guard->scratch, "node", number_of(&location->node.info));
}

void guard_free(struct guard *guard)
{
    VEC_EACH (fd, guard->held)
        close(*fd);
    VEC_FREE(guard->held);
    VEC_FREE(guard->tasks);
    VEC_FREE(guard->ipc_copies);
    hashmap_free(&guard->by_tid);
    hashmap_free(&guard->by_alias);
}
