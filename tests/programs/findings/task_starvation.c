// The one thread that creates tasks takes far longer to make each than the other takes to run it.
#include "planted.h"

static FRAME void consume(void) { WORK(0.05); }

static FRAME void produce(void) {
    for (int item = 0; item < 8; item++) {
#ifndef FIXED
        WORK(0.5); // @cause
#endif
#pragma omp task // @task
        {
#ifdef FIXED
            WORK(0.5);
#endif
            consume();
        }
    }
}

int main(void) {
#pragma omp parallel
#pragma omp single
    produce();
#pragma omp parallel
    WORK(1);
    return print_run_delay();
}
