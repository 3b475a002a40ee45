/*
 * A pipe, socket or terminal that can be read only once. A thread passes it on to the first run and
 * keeps a copy, in a file that has no name, from which later runs are fed.
 */
#pragma once

#include <stdbool.h>

struct relay;

/* Starts to pass on `source`, of which it takes its own copy, and sets `*fd` to the end that the
 * program is to read. The caller closes that. NULL with errno. */
struct relay *relay_record(int source, int *fd);
/* Starts to write the copy to a new pipe, and returns its other end. -1 with errno, also if the
 * copy is incomplete. */
int relay_replay(struct relay *relay);
/* The same to a pipe that is open for writing, which the relay then closes. */
bool relay_replay_to(struct relay *relay, int sink);
/* Ends the recording or the replay. */
void relay_stop(struct relay *relay);
void relay_destroy(struct relay *relay);
