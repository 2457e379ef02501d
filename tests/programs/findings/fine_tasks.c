// Creates a task for every few additions.
#include "planted.h"

#ifdef FIXED
enum { GRAIN = 20000 };
#else
enum { GRAIN = 1 };
#endif

static FRAME void add(void) { SPIN(20); }

int main(void) {
    double end = wall_ms() + 4 * unit;
#pragma omp parallel
    while (wall_ms() < end) {
        for (int task = 0; task < 8; task++) {
#pragma omp task // @cause
            for (int i = 0; i < GRAIN; i++) add();
        }
#pragma omp taskwait
    }
    return print_run_delay();
}
