#include "record/shield/peers.h"

#include "util/hashmap.h"
#include "util/text.h"

#include <ctype.h>
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define DNS_PORT 53

bool peer_has_path(const struct peer *peer)
{
    return peer->any.sa_family == AF_UNIX && *peer->local.sun_path;
}

static bool is_internet(const struct peer *peer)
{
    return peer->any.sa_family == AF_INET || peer->any.sa_family == AF_INET6;
}

/* Both families have the port in the same place. */
int peer_port(const struct peer *peer)
{
    return ntohs(peer->v4.sin_port);
}

void peer_set_loopback(struct peer *peer, int port)
{
    if (peer->any.sa_family == AF_INET)
        *peer = (struct peer){.v4 = {AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}},
                              sizeof peer->v4};
    else
        *peer = (struct peer){.v6 = {AF_INET6, htons((uint16_t)port), 0, IN6ADDR_LOOPBACK_INIT},
                              sizeof peer->v6};
}

const char *peer_describe(const struct peer *peer)
{
    char host[NI_MAXHOST];
    if (peer->any.sa_family == AF_UNIX)
        return text_format("%s%.107s", peer_has_path(peer) ? "" : "@",
                           peer->local.sun_path + !peer_has_path(peer));
    return getnameinfo(&peer->any, peer->length, host, sizeof host, NULL, 0, NI_NUMERICHOST)
               ? "another machine"
               : text_format("%s port %d", host, peer_port(peer));
}

/* A launcher tells its ranks in their environment where it listens. */
static bool launcher_mentions(const char *text)
{
    static const char *const variables[] = {"PMI*",       "OMPI_*",  "PRTE_*", "SLURM_*PORT*",
                                            "I_MPI_*",    "HYDRA_*", "HYDI_*", "PALS_*",
                                            "FLUX_URI=*", NULL};
    for (char **variable = environ; *variable; variable++) {
        for (const char *found = *variable;
             text_matches_any(*variable, variables) && (found = strstr(found + 1, text));)
            if (!isalnum((unsigned char)found[-1]) && !isalnum((unsigned char)found[strlen(text)]))
                return true;
    }
    return false;
}

/* The services that look up hosts and users, and those of a GPU's driver. */
bool peer_path_is_harmless(const char *path, bool is_rank)
{
    static const char *const services[] = {"*/run/nscd/socket",     "/var/lib/sss/pipes/nss",
                                           "*/run/nslcd/socket",    "/run/systemd/resolve/*",
                                           "/run/systemd/userdb/*", "*/run/avahi-daemon/socket",
                                           "*/winbindd/pipe",       "*/run/nvidia-*",
                                           "/tmp/nvidia-mps/*",     NULL};
    return text_matches_any(path, services) || (is_rank && launcher_mentions(path));
}

static uint64_t abstract_name(const struct peer *peer)
{
    return hash_bytes(&peer->local, peer->length);
}

/* Only an address of this machine can be bound to, and so can a group's, which is not ours alone.
 */
static bool is_this_machine(struct peer peer)
{
    bool group = peer.any.sa_family == AF_INET ? IN_MULTICAST(ntohl(peer.v4.sin_addr.s_addr)) ||
                                                     peer.v4.sin_addr.s_addr == INADDR_BROADCAST
                                               : IN6_IS_ADDR_MULTICAST(&peer.v6.sin6_addr);
    int probe = socket(peer.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    peer.v4.sin_port = 0;
    bool bound = !group && !bind(probe, &peer.any, peer.length);
    close(probe);
    return bound;
}

bool peer_is_harmless(const struct peer *peer, const struct scratch *scratch, bool is_rank)
{
    /* The kernel gives a socket that asks for no name one of five hexadecimal digits. */
    enum { AUTOMATIC_NAME_BYTES = sizeof(sa_family_t) + 6 };
    if (peer->any.sa_family == AF_UNIX)
        return peer->length == AUTOMATIC_NAME_BYTES ||
               scratch_has_note(scratch, "name", abstract_name(peer));
    if (!is_internet(peer))
        return true;
    int port = peer_port(peer);
    return port == DNS_PORT || (is_rank && launcher_mentions(text_format("%d", port))) ||
           (scratch_has_note(scratch, "port", (uint64_t)port) &&
            (is_rank || is_this_machine(*peer)));
}

/* Each line of /proc/net/tcp begins: number address:port peer state queues timer retries user
 * timeout inode. */
static int port_in_table(pid_t tid, const char *table, ino_t inode)
{
    enum { ADDRESS = 1, INODE = 9 };
    char path[PATH_MAX], line[512];
    int port = 0;
    FILE *file = fopen(path_print(path, "/proc/%d/net/%s", tid, table), "re");
    while (file && !port && fgets(line, sizeof line, file)) {
        const char *fields[INODE + 1] = {0};
        char *rest = NULL;
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            fields[i] = strtok_r(i ? NULL : line, " ", &rest);
        if (fields[INODE] && strtoull(fields[INODE], NULL, 10) == inode &&
            strchr(fields[ADDRESS], ':'))
            port = (int)strtol(strchr(fields[ADDRESS], ':') + 1, NULL, 16);
    }
    if (file)
        fclose(file);
    return port;
}

/* A port that the kernel chose shows in its tables: for UDP once it is bound, for TCP once it
 * listens. */
void peer_note_own(const struct peer *peer, const struct scratch *scratch, pid_t tid, int fd)
{
    static const char *const tables[] = {"tcp", "udp", "tcp6", "udp6"};
    char path[PATH_MAX];
    struct stat info;
    if (peer->any.sa_family == AF_UNIX) {
        scratch_note(scratch, "name", abstract_name(peer));
        return;
    }
    int port = is_internet(peer) ? peer_port(peer) : 0;
    if ((peer->length && !is_internet(peer)) ||
        stat(path_print(path, "/proc/%d/fd/%d", tid, fd), &info))
        return;
    ARRAY_EACH (table, tables)
        port = port ? port : port_in_table(tid, *table, info.st_ino);
    if (port)
        scratch_note(scratch, "port", (uint64_t)port);
}
