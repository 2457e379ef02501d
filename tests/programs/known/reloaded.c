// A plugin with 512 contexts that create a task.
#include "work.h"

static _Atomic int finished;

static FRAME void branch(int levels) {
    if (levels == 0) {
#pragma omp task
        finished++;
        return;
    }
    branch(levels - 1);
    __asm__ volatile("");
    branch(levels - 1);
}

int plugin_run(void) {
    finished = 0;
#pragma omp parallel num_threads(2)
#pragma omp master
    branch(9);
    return finished;
}
