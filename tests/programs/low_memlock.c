/* low_memlock PROGRAM...: runs a program, even as root, with the 64 KiB limit of many systems. */
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc < 2 || setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){65536, 65536}))
        return 2;
    prctl(PR_CAPBSET_DROP, CAP_IPC_LOCK, 0, 0, 0); /* fails for a user, who lacks it anyway */
    execvp(argv[1], argv + 1);
    return 127;
}
