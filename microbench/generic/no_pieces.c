#include "pieces.h"

#ifndef __x86_64__
const struct piece_set *microbench_pieces(void)
{
    return NULL;
}
#endif
