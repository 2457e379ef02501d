// One thread gets 4 units and the other 1, so 1.5 could be saved.
#include "planted.h"

static FRAME void dense(void) { WORK(2); }

static FRAME void sparse(void) { WORK(0.5); }

static FRAME void sweep(void) {
#ifdef FIXED
#pragma omp parallel for schedule(static, 1)
#else
#pragma omp parallel for // @cause
#endif
    for (int row = 0; row < 4; row++) row < 2 ? dense() : sparse();
}

int main(void) {
    sweep();
#pragma omp parallel
    WORK(1);
    return print_run_delay();
}
