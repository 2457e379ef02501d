// The threads share the state of rand, and so its lock.
#include "planted.h"

int main(void) {
    long heads = 0, tosses = unit * 50000;
#pragma omp parallel reduction(+ : heads)
    {
        __attribute__((unused)) unsigned seed = omp_get_thread_num();
#pragma omp for
        for (long i = 0; i < tosses; i++) {
#ifdef FIXED
            heads += rand_r(&seed) & 1;
#else
            heads += rand() & 1; // @cause
#endif
        }
        WORK(1);
    }
    CHECK(heads > 0);
    return print_run_delay();
}
