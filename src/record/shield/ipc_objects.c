#include "record/shield/ipc_objects.h"

#include "util/file.h"
#include "util/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_MESSAGE_BYTES 65536

const char *const ipc_key_notes[IPC_KINDS] = {"shm", "sem", "msg"};

struct message {
    size_t length;
    long type;
    char text[MAX_MESSAGE_BYTES];
};

/* Each line of these files but the first begins: key id mode size. */
ipc_object_list ipc_objects_list(void)
{
    ipc_object_list list = {0};
    for (int kind = 0; kind < IPC_KINDS; kind++) {
        char line[512];
        snprintf(line, sizeof line, "/proc/sysvipc/%s", ipc_key_notes[kind]);
        FILE *table = fopen(line, "re");
        for (int number = 0; table && fgets(line, sizeof line, table); number++) {
            struct ipc_object object = {(enum ipc_kind)kind};
            char *at = line;
            object.key = (key_t)strtol(at, &at, 10);
            object.id = (int)strtol(at, &at, 10);
            object.mode = (unsigned)strtoul(at, &at, 8) & 0777;
            object.size = strtoull(at, &at, 10);
            if (number)
                VEC_PUSH(list, object);
        }
        if (table)
            fclose(table);
    }
    return list;
}

/* Both directions: `file` is written if `saves`, and else read. */
static bool transfer(void *bytes, size_t length, FILE *file, bool saves)
{
    return (saves ? fwrite(bytes, 1, length, file) : fread(bytes, 1, length, file)) == length;
}

static bool transfer_memory(int id, size_t size, FILE *file, bool saves)
{
    void *memory = shmat(id, NULL, saves ? SHM_RDONLY : 0);
    return (intptr_t)memory != -1 && transfer(memory, size, file, saves) + !shmdt(memory) == 2;
}

static bool transfer_semaphores(int id, size_t count, FILE *file, bool saves)
{
    unsigned short *values = alloc_zeroed(count, sizeof *values);
    bool ok = (!saves || !semctl(id, 0, GETALL, values)) &&
              transfer(values, count * sizeof *values, file, saves) &&
              (saves || !semctl(id, 0, SETALL, values));
    free(values);
    return ok;
}

/* MSG_COPY reads a message, by its position, and leaves it in the queue. */
static bool transfer_messages(int id, FILE *file, bool saves)
{
    struct message message = {0};
    const size_t header = offsetof(struct message, text);
    for (long position = 0;; position++) {
        ssize_t got =
            saves ? msgrcv(id, &message.type, sizeof message.text, position, IPC_NOWAIT | MSG_COPY)
                  : 0;
        message.length = (size_t)got;
        if (got < 0 || !transfer(&message, header, file, saves))
            return true;
        if (message.length > sizeof message.text ||
            !transfer(message.text, message.length, file, saves) ||
            (!saves && msgsnd(id, &message.type, message.length, IPC_NOWAIT)))
            return false;
    }
}

static bool transfer_content(const struct ipc_object *object, int id, const char *path, bool saves)
{
    FILE *file = fopen(path, saves ? "we" : "re");
    bool ok = file &&
              (object->kind == IPC_MEMORY       ? transfer_memory(id, object->size, file, saves)
               : object->kind == IPC_SEMAPHORES ? transfer_semaphores(id, object->size, file, saves)
                                                : transfer_messages(id, file, saves));
    return file && !fclose(file) && ok;
}

bool ipc_object_save(const struct ipc_object *object, const char *path)
{
    return transfer_content(object, object->id, path, true);
}

static int get(enum ipc_kind kind, key_t key, size_t size, int flags)
{
    return kind == IPC_MEMORY       ? shmget(key, size, flags)
           : kind == IPC_SEMAPHORES ? semget(key, (int)size, flags)
                                    : msgget(key, flags);
}

int ipc_object_copy(const struct ipc_object *object, key_t key, const char *path)
{
    int id = get(object->kind, key, object->size, IPC_CREAT | IPC_EXCL | 0600 | (int)object->mode);
    return id >= 0 && transfer_content(object, id, path, false) ? id : -1;
}

int ipc_object_find(enum ipc_kind kind, key_t key)
{
    return get(kind, key, 0, 0);
}

static void remove_object(enum ipc_kind kind, int id)
{
    if (id >= 0 && kind == IPC_MEMORY)
        shmctl(id, IPC_RMID, NULL);
    else if (id >= 0 && kind == IPC_SEMAPHORES)
        semctl(id, 0, IPC_RMID);
    else if (id >= 0)
        msgctl(id, IPC_RMID, NULL);
}

/* They go by their keys, which are random, since an id may be another object's by now. */
void ipc_objects_remove_noted(const char *notes)
{
    DIR *listing = opendir(notes);
    for (struct dirent *entry; listing && (entry = readdir(listing));) {
        char *digits = entry->d_name, name[64];
        const char *kind = strsep(&digits, "-");
        unsigned long long number = digits ? strtoull(digits, NULL, 10) : 0;
        for (int i = 0; i < IPC_KINDS; i++)
            if (number && text_equal(kind, ipc_key_notes[i]))
                remove_object((enum ipc_kind)i, ipc_object_find((enum ipc_kind)i, (key_t)number));
        snprintf(name, sizeof name, QUEUE_NAME_FORMAT, number);
        if (text_equal(kind, QUEUE_NOTE))
            syscall(SYS_mq_unlink, name);
    }
    if (listing)
        closedir(listing);
}
