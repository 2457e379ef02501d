// Every iteration adds to one total. -DREAL makes that a compare-and-swap loop.
#include "planted.h"

#ifdef REAL
double total;
#else
long total;
#endif

static FRAME void tally(long count) {
#ifdef FIXED
#pragma omp parallel for reduction(+ : total)
    for (long i = 0; i < count; i++) total += i * i % 7;
#else
#pragma omp parallel for
    for (long i = 0; i < count; i++) {
        long amount = i * i % 7;
#pragma omp atomic // @pragma
        total += amount; // @cause
    }
#endif
}

int main(void) {
    tally(unit * 200000);
    return print_run_delay();
}
