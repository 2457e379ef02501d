// Workers wait for dependences in a later region, and in tasks that they run at a region's closing barrier.
#include "work.h"

static void await_dependence(void) {
    int value = 0;
#pragma omp task depend(out : value) shared(value)
    value = 1;
#pragma omp taskwait depend(in : value)
    CHECK(value == 1);
}

int main(void) {
    for (int round = 0; round < 3; round++) {
#pragma omp parallel
        await_dependence();
#pragma omp parallel
#pragma omp master
        for (int task = 0; task < 8; task++) {
#pragma omp task
            {
                rest(1);
                await_dependence();
            }
        }
    }
}
