/* A function of as many FLOPs as it is told, by which a program shows what it saw in its counted
 * run. */
#pragma once

__attribute__((noinline)) static double spend(long additions)
{
    volatile double sum = 0;
    for (long i = 0; i < additions; i++)
        sum += 1;
    return sum;
}
