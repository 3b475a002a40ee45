/* Without an IPC namespace, the run's System V objects and POSIX queues go under keys and names of
 * their own. */
#include "record/shield/guard_parts.h"

#include "util/text.h"

#include <errno.h>
#include <string.h>
#include <sys/ipc.h>
#include <unistd.h>

static const char *const id_notes[IPC_KINDS] = {"shmid", "semid", "msgid"};

/* The same on every rank, and for every other run something else. */
static uint64_t disguise(const struct guard *guard, uint64_t value)
{
    const char *base = guard->view.mirror->base;
    return hash_mix(hash_bytes(base, strlen(base)) ^ hash_mix(value));
}

/* Even an object that is to have no key gets one, by which it can be removed after a kill. */
static key_t private_key(struct guard *guard, enum ipc_kind kind, key_t key)
{
    uint64_t value = key == IPC_PRIVATE ? (uint64_t)clock_nanoseconds(CLOCK_REALTIME) ^
                                              hash_mix((uint64_t)getpid())
                                        : (uint32_t)key;
    uint32_t disguised = (uint32_t)disguise(guard, value) | 1;
    scratch_note(guard->scratch, ipc_key_notes[kind], disguised);
    return (key_t)disguised;
}

void ipc_copy_earlier_objects(struct guard *guard, const struct journal *journal)
{
    char path[PATH_MAX];
    ipc_object_list objects = journal_ipc_objects(journal);
    VEC_EACH (object, objects) {
        key_t key = private_key(guard, object->kind,
                                object->key == IPC_PRIVATE ? ~object->id : object->key);
        int copy = ipc_object_find(object->kind, key); /* another rank's */
        copy = copy >= 0 ? copy
                         : ipc_object_copy(object, key, journal_ipc_path(journal, object, path));
        VEC_PUSH(guard->ipc_copies, (struct ipc_copy){object->kind, object->id, copy});
    }
    VEC_FREE(objects);
}

static enum call_verdict on_use(struct guard *guard, struct call *call)
{
    int id = (int)call->argument[1];
    VEC_EACH (copy, guard->ipc_copies) {
        if (copy->kind == call->is->ipc && (copy->real == id || copy->copy == id)) {
            call->argument[1] = (uint64_t)copy->copy;
            return CALL_FOLLOWED;
        }
    }
    return scratch_has_note(guard->scratch, id_notes[call->is->ipc], (uint32_t)id)
               ? CALL_PASSES
               : call_answer(call, -EINVAL);
}

enum call_verdict ipc_on_entry(struct guard *guard, struct call *call)
{
    char name[PATH_MAX];
    if (guard->has_private_ipc)
        return CALL_PASSES;
    if (call->is->kind == CALL_IPC_USE)
        return on_use(guard, call);
    if (call->is->kind == CALL_IPC_GET) {
        key_t key = (key_t)call->argument[1];
        call->argument[1] = (uint32_t)private_key(guard, call->is->ipc, key);
        call->argument[call->is->flags] |= key == IPC_PRIVATE ? IPC_CREAT | IPC_EXCL : 0;
        return CALL_FOLLOWED;
    }
    int failure = call_read_path(call, call->is->path, name);
    if (failure)
        return call_answer(call, -failure);
    uint64_t number = disguise(guard, hash_bytes(name, strlen(name)));
    scratch_note(guard->scratch, QUEUE_NOTE, number);
    return call_replace_path(call, call->is->path,
                             path_print(name, QUEUE_NAME_FORMAT, (unsigned long long)number));
}

void ipc_on_exit(struct guard *guard, struct call *call)
{
    if (call->is->kind == CALL_IPC_GET)
        scratch_note(guard->scratch, id_notes[call->is->ipc], (uint64_t)call->result);
}
