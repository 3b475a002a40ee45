/*
 * A long generated block that runs hot, and is changed at each of its instructions in turn: first
 * at once, then by a child after it has run for long, then by its maker. It does 6,000,600 times
 * 50 additions.
 */
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define STEPS 50
#define HOT_CALLS 3000000

__asm__(".pushsection .rodata\n"
        "first: xor %eax, %eax\n"
        "step: addsd %xmm0, %xmm0\n add $1000, %eax\n"
        "last: ret\n end:\n.popsection");
extern const char first[], step[], last[], end[];

static char *code;

static void set_term(int index, int32_t value)
{
    memcpy(code + (step - first) + (index + 1) * (last - step) - sizeof value, &value,
           sizeof value);
}

static int is_wrong(long calls, int expected)
{
    int wrong = 0;
    while (calls--)
        wrong |= ((int (*)(void))code)() != expected;
    return wrong;
}

/* 200 calls. Each term has its lowest and its highest byte changed. */
static int misses_a_change(void)
{
    static const int32_t terms[] = {1001, 1000, 1000 + (1 << 24), 1000};
    int wrong = 0;
    for (int i = 0; i < 4 * STEPS; i++) {
        set_term(i / 4, terms[i % 4]);
        wrong |= is_wrong(1, 1000 * (STEPS - 1) + terms[i % 4]);
    }
    return wrong;
}

int main(void)
{
    char *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *at = mempcpy(code = page + 3, first, (size_t)(step - first));
    for (int i = 0; i < STEPS; i++)
        at = mempcpy(at, step, (size_t)(last - step));
    memcpy(at, last, (size_t)(end - last));
    int wrong = misses_a_change() | is_wrong(HOT_CALLS, 1000 * STEPS), status;
    if (!fork())
        _exit(misses_a_change());
    wait(&status);
    return wrong | misses_a_change() | is_wrong(HOT_CALLS, 1000 * STEPS) || status;
}
