// All 4 units are spent holding the lock, so 2 could be saved.
#include "planted.h"

static FRAME int classify(void) {
    WORK(0.25);
    return 1;
}

static FRAME void tally(void) {
    static int total;
#pragma omp parallel for
    for (int i = 0; i < 16; i++) {
#ifdef FIXED
        int count = classify();
#pragma omp critical
        total += count;
#else
#pragma omp critical // @cause
        total += classify();
#endif
    }
}

int main(void) {
    tally();
#pragma omp parallel
    WORK(1);
    return print_run_delay();
}
