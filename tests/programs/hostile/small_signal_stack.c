// Works in a handler on an alternate stack that has room for one signal frame, not for two.
#include "hostile.h"
#include <sys/mman.h>

static _Thread_local char *stack;
static _Thread_local volatile size_t frame_bytes;
static _Thread_local size_t stack_bytes = 1 << 16;

static void handler(int number) {
    char *here = __builtin_frame_address(0);
    CHECK(here > stack && here < stack + stack_bytes);
    frame_bytes = stack + stack_bytes - here;
    compute();
}

static void install_stack(void) {
    size_t guard = getpagesize();
    char *mapping = mmap(NULL, guard + stack_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(mapping, guard, PROT_NONE);
    stack = mapping + guard;
    CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = stack_bytes}, NULL) == 0);
}

static void handle_one(void) {
    stack_t current;
    sigaltstack(NULL, &current);
    CHECK(stack ? current.ss_sp == stack : current.ss_flags == SS_DISABLE);
    if (!stack) {
        // A roomy stack first, to learn how large this processor's signal frame is.
        install_stack();
        raise(SIGUSR1);
        stack_bytes = frame_bytes + 1024;
        install_stack();
    }
    raise(SIGUSR1);
    SPIN(50000);
}

int main(void) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    stress_all_threads(handle_one);
}
