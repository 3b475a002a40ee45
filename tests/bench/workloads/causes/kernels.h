/* Kernels with one known cause each, and their fixed forms. A call does the same work every time.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define KERNEL(name)                                               \
    static void name(void);                                        \
    __attribute__((constructor)) static void register_##name(void) \
    {                                                              \
        kernel_register(#name, name);                              \
    }                                                              \
    __attribute__((noinline)) static void name(void)

/* The compiler is to know nothing of a value, and to think that it is used. */
#define HIDE(value) __asm__ volatile("" : "+r"(value) : : "memory")

/* clang takes a global pointer to change with every store, and then vectorises nothing. */
#define ARRAYS(a, b, c) double *a = first, *b = second, *c = third

#define SMALL 1024       /* doubles, of which L1 holds three arrays */
#define RANDOM (1 << 17) /* values, which no branch predictor learns */
#define HUGE_BYTES ((size_t)256 << 20)

void kernel_register(const char *name, void (*run)(void));

/* Each has HUGE_BYTES, and starts on a page. The first three hold values between 1 and 2. */
extern double *restrict first, *restrict second, *restrict third;
extern uint32_t *restrict randoms;
extern size_t l2_bytes, l3_bytes; /* that those levels hold with ease */
extern volatile double factor, result;
extern volatile uint64_t divisor, integer_result;

/* One cycle through so many bytes, a line at a time, in random order. */
void **kernel_chain(size_t bytes);
