/*
 * narrow KIND ROUNDS: runs `wide`, a loop of fp64, and then one of another kind of arithmetic.
 * The kind "generated" is a copy of the int8 loop, made at run time; "unreadable" is one that
 * can only be executed.
 */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REQUEST_PERMISSION 0x1023
#define TILE_DATA 18
#define LOOP_BYTES 64

#define LOOP(name, instruction)                                                 \
    void name(long rounds);                                                     \
    __asm__(".text; .globl " #name "; .type " #name ", @function\n" #name ":\n" \
            "1: " instruction "\n dec %rdi; jnz 1b; ret\n.size " #name ", . - " #name)
LOOP(wide, "addsd %xmm1, %xmm0");
LOOP(fp16, "vfmadd231ph %zmm2, %zmm1, %zmm0");
LOOP(complex_fp16, "vfmaddcph %zmm2, %zmm1, %zmm0");
LOOP(bf16, "vdpbf16ps %zmm2, %zmm1, %zmm0");
LOOP(int8, "vpdpbusd %zmm2, %zmm1, %zmm0");
LOOP(int8_pairs, "vpmaddubsw %ymm2, %ymm1, %ymm0");
LOOP(int16, "vpmaddwd %ymm2, %ymm1, %ymm0");
LOOP(amx, "tdpbf16ps %tmm2, %tmm1, %tmm0");
LOOP(x87, "fldz; fadd %st(0), %st(0); fstp %st(0)");

static void configure_tiles(void)
{
    struct {
        uint8_t palette, reserved[15];
        uint16_t row_bytes[16];
        uint8_t rows[16];
    } shapes = {.palette = 1, .row_bytes = {64, 64, 64}, .rows = {16, 16, 16}};
    if (syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA))
        exit(1);
    __asm__ volatile("ldtilecfg %0" : : "m"(shapes));
}

static void run_copy(long rounds, int protection)
{
    void *code = mmap(NULL, LOOP_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, (void *)int8, LOOP_BYTES);
    mprotect(code, LOOP_BYTES, protection);
    ((void (*)(long))code)(rounds);
}

static void generated(long rounds)
{
    run_copy(rounds, PROT_READ | PROT_EXEC);
}

static void unreadable(long rounds)
{
    run_copy(rounds, PROT_EXEC);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(long);
    } kinds[] = {{"fp16", fp16},
                 {"complex_fp16", complex_fp16},
                 {"bf16", bf16},
                 {"int8", int8},
                 {"int8_pairs", int8_pairs},
                 {"int16", int16},
                 {"amx", amx},
                 {"x87", x87},
                 {"generated", generated},
                 {"unreadable", unreadable}};
    if (argc < 3)
        return 2;
    long rounds = strtol(argv[2], NULL, 10);
    wide(rounds);
    if (!strcmp(argv[1], "amx")) {
        configure_tiles();
        rounds /= 8;
    }
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (!strcmp(argv[1], kinds[i].name))
            kinds[i].run(rounds);
    return 0;
}
