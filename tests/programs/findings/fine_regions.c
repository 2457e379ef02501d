// Opens a region for every few additions.
#include "planted.h"

static FRAME void add(void) { SPIN(20); }

int main(void) {
    double end = wall_ms() + 4 * unit;
#ifdef FIXED
#pragma omp parallel
#endif
    while (wall_ms() < end)
        for (int step = 0; step < 20; step++) {
#ifndef FIXED
#pragma omp parallel // @cause
#endif
            add();
        }
    return print_run_delay();
}
