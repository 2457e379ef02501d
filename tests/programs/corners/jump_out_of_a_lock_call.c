// Timers interrupt a loop of lock calls, and never return to it.
#include "work.h"
#include <omp.h>
#include <setjmp.h>
#include <signal.h>

static sigjmp_buf back;

static void leave(int number) { siglongjmp(back, 1); }

int main(void) {
    static omp_lock_t lock;
    static volatile int jumps;
    signal(SIGALRM, leave);
    sigsetjmp(back, 1);
    if (jumps++ < 10) {
        omp_init_lock(&lock);
        ualarm(2000, 0);
        for (;; omp_unset_lock(&lock)) omp_set_lock(&lock);
    }
#pragma omp parallel // @region
    burn(50);
}
