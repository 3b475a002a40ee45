/* Socket addresses, and which of them belong to the job or only answer questions. */
#pragma once

#include "record/shield/scratch.h"

#include <netinet/in.h>
#include <sys/un.h>

struct peer {
    union {
        struct sockaddr_storage storage;
        struct sockaddr any;
        struct sockaddr_un local;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    };
    socklen_t length;
};

/* Whether it is a Unix socket with a file. Those have their own test. */
bool peer_has_path(const struct peer *peer);
bool peer_path_is_harmless(const char *path, bool is_rank);
bool peer_is_harmless(const struct peer *peer, const struct scratch *scratch, bool is_rank);
/* Once the program has bound its socket `fd` to `peer`, or begun to listen on it. */
void peer_note_own(const struct peer *peer, const struct scratch *scratch, pid_t tid, int fd);

int peer_port(const struct peer *peer);
/* The family stays. */
void peer_set_loopback(struct peer *peer, int port);
const char *peer_describe(const struct peer *peer);
