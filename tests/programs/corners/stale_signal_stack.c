// Leaves a dead local registered as its alternate stack, which is harmless while no handler uses that.
#include "work.h"
#include <signal.h>

static FRAME void register_local(void) {
    char stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
}

static FRAME void reuse_the_memory(void) {
    volatile char data[70000];
    for (size_t at = 0; at < sizeof data; at++) data[at] = 7;
    burn(50);
    for (size_t at = 0; at < sizeof data; at++) CHECK(data[at] == 7);
}

int main(void) {
    register_local();
    reuse_the_memory();
}
