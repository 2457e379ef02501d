// Runs half of the time on a stack of its own making.
#include "hostile.h"
#include <ucontext.h>

static _Thread_local ucontext_t home, away;
static _Thread_local long visits;

static void coroutine(void) {
    for (;; swapcontext(&away, &home)) compute(), visits++;
}

static void visit(void) {
    long before = visits;
    if (!visits) {
        getcontext(&away);
        away.uc_stack = (stack_t){.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
        makecontext(&away, coroutine, 0);
    }
    compute();
    swapcontext(&home, &away);
    CHECK(visits == before + 1);
}

int main(void) { stress_all_threads(visit); }
