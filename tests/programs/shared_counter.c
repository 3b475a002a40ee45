/*
 * Usage: shared_counter KEY FILE
 * Adds one to a counter in a System V segment and to one in a mapped file, and does as many FLOPs
 * as they held. It also makes objects of its own, which only a shielded run leaves behind.
 */
#include "spend.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    key_t key = (key_t)strtol(argv[1], NULL, 10);
    int *segment = shmat(shmget(key, 0, 0), NULL, 0),
        *mapped = mmap(NULL, sizeof *mapped, PROT_READ | PROT_WRITE, MAP_SHARED,
                       open(argv[argc - 1], O_RDWR), 0);
    int own = semget(key, 1, IPC_CREAT | IPC_EXCL | 0600);
    if (own < 0 || semop(own, &(struct sembuf){0, 1, 0}, 1))
        return 1;
    /* The translator's arena lies here. */
    if (msync((void *)0x6a0000000000, 1, MS_ASYNC))
        semctl(own, 0, IPC_RMID);
    return spend((*segment)++ + (*mapped)++) < 0;
}
