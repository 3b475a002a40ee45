/*
 * The host's system calls, by what they can do outside the process. A call that is not listed is
 * not known to be harmless. Arguments are numbered from 1, so that 0 means that there is none.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum call_kind {
    CALL_HARMLESS, /* it acts only on the process and on descriptors that it has */

    /* These name a file by `path`, relative to the descriptor `folder`; or by `folder` alone. */
    CALL_LOOK,
    CALL_EXEC,
    CALL_READ_LINK, /* the buffer and its size follow the path */
    CALL_OPEN,      /* with no `flags`, as creat does */
    CALL_OPEN_HOW,  /* `flags` is a struct open_how */
    CALL_CHANGE,    /* of size, mode, owner, times or extended attributes */
    CALL_RESIZE,    /* through a descriptor that is open for writing */
    CALL_CREATE,
    CALL_REMOVE,
    CALL_RENAME,
    CALL_LINK,
    CALL_GET_FOLDER,
    CALL_IOCTL,

    CALL_SOCKET,
    CALL_BIND,
    CALL_LISTEN,
    CALL_CONNECT,
    CALL_SEND_TO,
    CALL_SEND_MESSAGE,
    CALL_SEND_MESSAGES,

    /* System V's: a key or an id comes first. */
    CALL_IPC_GET,
    CALL_IPC_USE,
    CALL_QUEUE_NAME, /* of a POSIX message queue */

    /* These name processes or threads by `pid` and `second_pid`, and may return one. */
    CALL_ASK_PROCESS,
    CALL_CHANGE_PROCESS,
    CALL_WRITE_PROCESS,
    CALL_SIGNAL,
    CALL_SIGNAL_BY_FD,
    CALL_WAIT_ID,

    CALL_RANDOM,
    /* These may wait until the absolute time at `deadline`, if `flags` says so or is 0. */
    CALL_DEADLINE,
    CALL_SET_TIMER,
    CALL_FUTEX,
};

enum ipc_kind { IPC_MEMORY, IPC_SEMAPHORES, IPC_MESSAGES, IPC_KINDS };

struct system_call {
    int number;
    enum call_kind kind;
    uint8_t folder, path, flags, second_folder, second_path, mode;
    bool no_follow; /* it acts on a symbolic link itself */
    int by_path;    /* the number of the call that takes a path in place of the descriptor */
    enum ipc_kind ipc;
    uint8_t pid, second_pid;
    bool returns_pid;
    uint8_t deadline;
};

/* Empty where there is no translator. */
extern const struct system_call system_calls[];
extern const size_t system_call_count;
/* What a seccomp filter sees in `arch`. */
extern const uint32_t system_call_architecture;

static inline const struct system_call *system_call_find(long number)
{
    for (size_t i = 0; i < system_call_count; i++)
        if (system_calls[i].number == number)
            return &system_calls[i];
    return NULL;
}
