// A handler on the program's own alternate stack takes a lock at calls that have never been seen before.
#include "work.h"
#include <omp.h>
#include <signal.h>

#define TEN(it) it it it it it it it it it it

static omp_lock_t lock;

static void handler(int number) {
    volatile int locals[2048];
    for (int at = 0; at < 2048; at++) locals[at] = at;
    TEN(TEN(TEN(omp_set_lock(&lock); omp_unset_lock(&lock);)))
    for (int at = 0; at < 2048; at++) CHECK(locals[at] == at);
}

int main(void) {
    static char stack[1 << 17];
    omp_init_lock(&lock);
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
}
