/* System V's shared memory, semaphores and message queues, as they exist on this machine. */
#pragma once

#include "arch/system_calls.h"
#include "util/alloc.h"

#include <sys/types.h>

/* The kinds of note under which a run's private objects are listed, by key, so that they can be
 * removed. */
extern const char *const ipc_key_notes[IPC_KINDS];
#define QUEUE_NOTE "queue"
/* The private name of a POSIX message queue, without its slash, from the number of its note. */
#define QUEUE_NAME_FORMAT "roofline-%llu"

struct ipc_object {
    enum ipc_kind kind;
    key_t key;
    int id;
    unsigned mode;
    size_t size; /* in bytes, or in semaphores */
};

typedef VEC(struct ipc_object) ipc_object_list;

ipc_object_list ipc_objects_list(void);
/* Writes what it holds to a new file. */
bool ipc_object_save(const struct ipc_object *object, const char *path);
/* Makes one like it under another key, with what that file holds. Returns its id, or -1. */
int ipc_object_copy(const struct ipc_object *object, key_t key, const char *path);
/* The id of the object with this key, or -1. */
int ipc_object_find(enum ipc_kind kind, key_t key);
void ipc_objects_remove_noted(const char *notes);
