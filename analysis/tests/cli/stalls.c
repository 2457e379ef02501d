// stalls.rs names these lines by number.
#include <sched.h>

static volatile int turn;
static long counts[8];

int main(void) {
#pragma omp parallel
    {
        counts[0] = 1;
        while (turn != 1) continue;
        while (turn != 2) sched_yield();
        while (__atomic_exchange_n(&turn, 1, __ATOMIC_ACQUIRE)) continue;
        __atomic_fetch_add(&counts[1], 1, __ATOMIC_RELAXED);
        counts[2] = 2;
        counts[3] = 3;
    }
}
