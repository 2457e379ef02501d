#include "work.h"

// With this many tasks libomp hands the splitting itself to other threads.
static FRAME void sweep(int tasks, double milliseconds) {
#pragma omp taskloop num_tasks(tasks) // @taskloop
    for (int i = 0; i < tasks; i++) burn(milliseconds / tasks);
}

static FRAME void few(void) { sweep(4, 80); }

static FRAME void many(void) { sweep(64, 192); }

int main(void) {
#pragma omp parallel // @team
#pragma omp single
    {
        few();
        many();
    }
}
