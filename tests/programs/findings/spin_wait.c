// The threads take turns at 4 units of work, and spin meanwhile. -DYIELD and -DLOCK wait in other ways.
#include "planted.h"
#include <sched.h>

static volatile int turn;

static FRAME void sweep(void) {
#pragma omp parallel
    for (int step = omp_get_thread_num(); step < 40; step += omp_get_num_threads()) {
#if defined(YIELD)
        while (turn != step) sched_yield(); // @yield
#elif defined(LOCK)
        while (__atomic_exchange_n(&turn, 1, __ATOMIC_ACQUIRE)) continue; // @lock
#elif !defined(FIXED)
        while (turn != step) { // @cause
#pragma omp flush
        }
#endif
        WORK(0.1);
#ifdef LOCK
        __atomic_store_n(&turn, 0, __ATOMIC_RELEASE);
        WORK(0.001);
#else
        turn = step + 1;
#endif
    }
}

int main(void) {
    sweep();
    return print_run_delay();
}
