// Opens a library in each way from a coroutine that has little more stack than the loader needs.
#define _GNU_SOURCE
#include "work.h"
#include <dlfcn.h>
#include <sys/mman.h>
#include <ucontext.h>

static void open_all(void) {
    CHECK(dlopen("libm.so.6", RTLD_NOW | RTLD_DEEPBIND));
    CHECK(dlmopen(LM_ID_NEWLM, "libm.so.6", RTLD_NOW));
}

int main(void) {
    enum { GUARD = 64 << 10, BYTES = 20 << 10 };
    ucontext_t back, small;
    char *stack = mmap(NULL, GUARD + BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(stack + GUARD, BYTES, PROT_READ | PROT_WRITE) == 0 && getcontext(&small) == 0);
    small.uc_stack = (stack_t){.ss_sp = stack + GUARD, .ss_size = BYTES};
    small.uc_link = &back;
    makecontext(&small, open_all, 0);
    CHECK(swapcontext(&back, &small) == 0);
}
