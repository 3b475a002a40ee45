#include "record/translator/gap.h"

#include <math.h>

#define MAX_MOMENTS 1024
/* The pace has changed if the work strays from a straight line by this share of all of it. */
#define CHANGE_OF_PACE 0.15

void gap_add(moment_list *gap, struct moment moment)
{
    if (gap->count == MAX_MOMENTS) {
        for (size_t i = 0; i < MAX_MOMENTS / 2; i++)
            gap->items[i] = gap->items[2 * i];
        gap->count = MAX_MOMENTS / 2;
    }
    VEC_PUSH(*gap, moment);
}

/* Where a loop's data outgrow a cache, its pace changes too. So that is where one phase ends. */
double gap_divide(const moment_list *gap)
{
    struct moment first = gap->items[0], last = VEC_LAST(*gap);
    double work = last.work - first.work, widest = CHANGE_OF_PACE * work,
           division = first.work + work / 2;
    VEC_EACH (moment, *gap) {
        double distance =
            fabs(moment->work - first.work -
                 work * (moment->seconds - first.seconds) / (last.seconds - first.seconds));
        if (distance > widest) {
            widest = distance;
            division = moment->work;
        }
    }
    return division;
}
