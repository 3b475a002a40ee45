#include "record/mpi/rank.h"

#include "util/hashmap.h"
#include "util/text.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

static const struct {
    const char *number, *count, *on_node;
    int fewest; /* a shell or a script under Slurm is a step of one task, and not a rank */
} launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", 1},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS", 1},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_TASKS_PER_NODE", 2},
};

static int number_in(const char *variable)
{
    const char *text = getenv(variable);
    long number = text && *text ? strtol(text, NULL, 10) : -1;
    return number > INT_MAX ? -1 : (int)number;
}

static const char *job_name(void)
{
    static const char *const variables[] = {
        "PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "PMI_JOBID", "PMI_KVSNAME",
        "SLURM_JOB_ID",   "SLURM_STEP_ID",           "PBS_JOBID"};
    const char *all = "";
    ARRAY_EACH (variable, variables)
        if (getenv(*variable))
            all = text_format("%s/%s", all, getenv(*variable));
    /* With no name from the launcher, the ranks of one node at least share their parent. */
    return text_format(
        "%016llx", (unsigned long long)(*all ? hash_bytes(all, strlen(all)) : (uint64_t)getppid()));
}

bool rank_detect(struct rank *rank)
{
    ARRAY_EACH (launcher, launchers) {
        *rank = (struct rank){number_in(launcher->number), number_in(launcher->count),
                              MAX(number_in(launcher->on_node), 1), job_name()};
        if (rank->number >= 0 && rank->count >= launcher->fewest)
            return true;
    }
    *rank = (struct rank){0, 1, 1, NULL};
    return false;
}
