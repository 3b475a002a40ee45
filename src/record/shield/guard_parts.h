/* The guard's parts, one for each kind of call. */
#pragma once

#include "record/shield/guard.h"

void guard_set_refusal(struct guard *guard, const char *wanted);
/* Fails the call with `cause`, and remembers what the program wanted. */
enum call_verdict guard_refuse(struct guard *guard, struct call *call, int cause,
                               const char *wanted);
/* NULL unless it is, or was, a thread of the run. */
struct task *guard_task(const struct guard *guard, pid_t tid);
/* Whether the run itself made this pipe or socket. */
bool guard_made_node(const struct guard *guard, const struct stat *info);
void guard_note_node(const struct guard *guard, const struct location *location);

enum call_verdict files_on_entry(struct guard *guard, struct call *call);
void files_on_exit(struct guard *guard, struct call *call);
/* Where the kernel is to open a file that is to be written or created. False with errno. */
bool files_prepare_open(const struct guard *guard, const struct location *at, int flags,
                        char host[PATH_MAX]);

/* Lets a call that changes nothing go to where its path leads in the view. */
enum call_verdict files_leave(const struct guard *guard, struct call *call,
                              const struct location *at);
enum call_verdict files_redirect(struct call *call, const char *path);

/* The process that a path under /proc belongs to, or 0. */
pid_t special_files_process(const struct location *at);
/* For a named pipe, a device, or anything under /proc or /sys. */
enum call_verdict special_files_open(struct guard *guard, struct call *call,
                                     const struct location *at, int flags);
void special_files_opened(struct guard *guard, const struct call *call);

enum call_verdict sockets_on_entry(struct guard *guard, struct call *call);
void sockets_on_exit(struct guard *guard, const struct call *call);

/* Makes private copies of the objects that the first run used. */
void ipc_copy_earlier_objects(struct guard *guard, const struct journal *journal);
enum call_verdict ipc_on_entry(struct guard *guard, struct call *call);
void ipc_on_exit(struct guard *guard, struct call *call);

enum call_verdict processes_on_entry(struct guard *guard, struct call *call);
void processes_on_exit(struct guard *guard, struct call *call);
/* For `struct view`. */
pid_t processes_real_id(const void *guard, pid_t alias);

enum call_verdict replay_clock(struct guard *guard, struct call *call);
enum call_verdict replay_random(struct guard *guard, struct call *call);
enum call_verdict replay_deadline(struct guard *guard, struct call *call);
