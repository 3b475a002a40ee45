#include "record/shield/listener.h"

#include "record/run/detach.h"
#include "util/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

/* What the headers of older systems lack, with the kernel that brought it. */
#define FLAG_ONLY_KILLS_INTERRUPT (1U << 5)      /* 5.19 */
#define REQUEST_SET_FLAGS _IOW('!', 4, uint64_t) /* 6.6 */
#define FLAG_WAKE_ON_THIS_CPU 1UL

union passed_descriptor {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

static void send_descriptor(int socket, int fd)
{
    union passed_descriptor control = {{CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS}};
    struct iovec byte = {"", 1};
    memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
    sendmsg(socket,
            &(struct msghdr){.msg_iov = &byte,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = fd < 0 ? 0 : sizeof control},
            MSG_NOSIGNAL);
}

static int receive_descriptor(int socket)
{
    union passed_descriptor control = {0};
    char ignored;
    int fd = -1;
    struct iovec byte = {&ignored, 1};
    struct msghdr message = {.msg_iov = &byte,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    if (recvmsg(socket, &message, MSG_CMSG_CLOEXEC) > 0 && control.header.cmsg_type == SCM_RIGHTS)
        memcpy(&fd, CMSG_DATA(&control.header), sizeof fd);
    return fd;
}

static void let_through(int fd, uint64_t id)
{
    ioctl(fd, SECCOMP_IOCTL_NOTIF_SEND,
          &(struct seccomp_notif_resp){id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE});
}

/* The descriptor reports a hang-up once no process has the filter any longer. */
static bool take_next(int fd, int stop, struct seccomp_notif *held)
{
    for (;;) {
        struct pollfd fds[] = {{fd, POLLIN, 0}, {stop, POLLIN, 0}};
        if (poll(fds, COUNT_OF(fds), -1) < 0 || fds[1].revents || !(fds[0].revents & POLLIN))
            return false;
        memset(held, 0, sizeof *held);
        if (!ioctl(fd, SECCOMP_IOCTL_NOTIF_RECV, held))
            return true;
    }
}

static _Noreturn void stand_by(int socket, struct seccomp_notif *held)
{
    detach_from_roofline(socket, false);
    prctl(PR_SET_NAME, "seccomp-standby"); /* so that `pkill roofline` spares it */
    (void)!chdir("/");
    int fd = receive_descriptor(socket);
    receive_descriptor(socket); /* which ends when roofline closes its side */
    do
        let_through(fd, held->id);
    while (fd >= 0 && take_next(fd, -1, held));
    _exit(0);
}

/* 5.5 could first let a call go on, 5.8 said when the last process had gone, and 5.9 could add a
 * descriptor. */
static bool kernel_suffices(void)
{
    struct utsname system;
    return !uname(&system) && strverscmp(system.release, "5.9") >= 0;
}

bool listener_open(struct listener *listener, seccomp_filter filter)
{
    void *held = mmap(NULL, sizeof *listener->held, PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    *listener =
        (struct listener){filter, {-1, -1}, {-1, -1}, -1, .held = held == MAP_FAILED ? NULL : held};
    if (!kernel_suffices() || !listener->held ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, listener->to_us) ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, listener->to_standby))
        return false;
    listener->standby = fork();
    if (!listener->standby)
        stand_by(listener->to_standby[1], listener->held);
    return listener->standby > 0;
}

void listener_install(struct listener *listener)
{
    /* A signal that comes while a call is held makes it fail with EINTR, unless its handler
     * restarts calls. The second flag ends that risk as soon as we have taken the call. */
    int fd = seccomp_install(&listener->filter,
                             SECCOMP_FILTER_FLAG_NEW_LISTENER | FLAG_ONLY_KILLS_INTERRUPT);
    if (fd < 0)
        fd = seccomp_install(&listener->filter, SECCOMP_FILTER_FLAG_NEW_LISTENER);
    send_descriptor(listener->to_standby[0], fd);
    send_descriptor(listener->to_us[1], fd);
}

static bool await_descriptor(struct listener *listener, int stop)
{
    struct pollfd fds[] = {{listener->to_us[0], POLLIN, 0}, {stop, POLLIN, 0}};
    if (poll(fds, COUNT_OF(fds), -1) > 0 && fds[0].revents)
        listener->fd = receive_descriptor(listener->to_us[0]);
    /* To wake an idle CPU takes far longer than most calls do, in a virtual machine above all. */
    ioctl(listener->fd, REQUEST_SET_FLAGS, FLAG_WAKE_ON_THIS_CPU);
    return listener->fd >= 0;
}

bool listener_receive(struct listener *listener, int stop, struct call *call)
{
    const struct seccomp_notif *held = listener->held;
    if ((listener->fd < 0 && !await_descriptor(listener, stop)) ||
        !take_next(listener->fd, stop, listener->held))
        return false;
    *call = (struct call){(pid_t)held->pid, (pid_t)held->pid, -1, held->data.nr,
                          system_call_find(held->data.nr)};
    memcpy(call->argument + 1, held->data.args, sizeof held->data.args);
    return true;
}

void listener_answer(struct listener *listener, const struct call *call, enum call_verdict verdict)
{
    if (verdict == CALL_ANSWERED)
        ioctl(listener->fd, SECCOMP_IOCTL_NOTIF_SEND,
              &(struct seccomp_notif_resp){listener->held->id, .val = call->result});
    else
        let_through(listener->fd, listener->held->id);
}

int listener_give(const struct listener *listener, int fd, bool close_on_exec)
{
    return ioctl(listener->fd, SECCOMP_IOCTL_NOTIF_ADDFD,
                 &(struct seccomp_notif_addfd){listener->held->id, .srcfd = (uint32_t)fd,
                                               .newfd_flags = close_on_exec ? O_CLOEXEC : 0});
}

void listener_close(struct listener *listener)
{
    struct pollfd users = {listener->fd, POLLIN, 0};
    bool unused = listener->fd < 0 || (poll(&users, 1, 0) > 0 && users.revents & POLLHUP);
    int *const fds[] = {&listener->fd, listener->to_us, listener->to_us + 1, listener->to_standby,
                        listener->to_standby + 1};
    ARRAY_EACH (fd, fds)
        file_close(*fd);
    if (unused && listener->standby > 0)
        TEMP_FAILURE_RETRY(waitpid(listener->standby, NULL, 0));
    if (listener->held)
        munmap(listener->held, sizeof *listener->held);
    VEC_FREE(listener->filter);
}
