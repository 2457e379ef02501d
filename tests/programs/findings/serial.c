// Of 4 units of set-up, 2 could be saved.
#include "planted.h"

static FRAME void prepare(void) {
#ifdef FIXED
#pragma omp parallel for
#endif
    for (int i = 0; i < 2; i++) WORK(2); // @cause
}

static FRAME void solve(void) {
#pragma omp parallel
    WORK(1);
}

int main(void) {
    // The balanced region before the serial code must not get the blame.
    solve();
    prepare();
    solve();
    return print_run_delay();
}
