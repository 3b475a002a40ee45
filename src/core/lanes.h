/* A figure under every scenario at once. Compilers turn these loops into vector instructions. */
#pragma once

#include "recording/costs.h"

#define LANES 24
_Static_assert(SCENARIO_COUNT <= LANES, "each scenario has one");

typedef struct {
    _Alignas(16) float of[LANES];
} lanes;

#ifdef __clang__
#define INDEPENDENT_ROUNDS
#else
#define INDEPENDENT_ROUNDS _Pragma("GCC ivdep") _Pragma("GCC unroll 6")
#endif
#define EACH_LANE(lane) INDEPENDENT_ROUNDS for (int lane = 0; lane < LANES; lane++)

static inline float later(float a, float b)
{
    return a > b ? a : b;
}
