#include "recording/recording.h"

void recording_free(struct recording *recording)
{
    VEC_EACH (timing, recording->timings)
        samples_free(&timing->samples);
    VEC_FREE(recording->timings);
    VEC_FREE(recording->counted_runs);
    VEC_FREE(recording->opencl);
    regions_free(&recording->regions);
    tally_free(&recording->tally);
    modules_free(&recording->modules);
}
