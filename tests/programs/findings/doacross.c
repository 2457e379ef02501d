// Each iteration tells the next one only at its end that it may start, so 2 of the 4 units could be saved.
#include "planted.h"

static FRAME void finish(void) { WORK(0.125); }

int main(void) {
#pragma omp parallel for ordered(1) schedule(static, 1)
    for (int i = 0; i < 32; i++) {
#pragma omp ordered depend(sink : i - 1) // @cause
#ifdef FIXED
#pragma omp ordered depend(source)
        finish();
#else
        finish();
#pragma omp ordered depend(source)
#endif
    }
#pragma omp parallel
    WORK(1);
    return print_run_delay();
}
