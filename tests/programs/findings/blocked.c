// Both threads sleep for 2 units, as if they waited for a file server.
#include "planted.h"

static FRAME void fetch(void) {
#ifndef FIXED
    rest(0.25 * unit);
#endif
}

int main(void) {
#pragma omp parallel // @cause
    for (int i = 0; i < 8; i++) {
        fetch();
        WORK(0.25);
    }
    return print_run_delay();
}
