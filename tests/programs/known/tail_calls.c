// Built with tail calls: opener() jumps into the runtime, and each body jumps to its one callee.
#include "work.h"

static FRAME void in_region(void) {
    burn(50);
    __asm__ volatile("");
}

static FRAME void in_task(void) {
    burn(60);
    __asm__ volatile("");
}

static FRAME void opener(void) {
#pragma omp parallel // @opener
    in_region();
}

static FRAME void creator(void) {
#pragma omp task // @task
    in_task();
}

static FRAME void caller(void) {
    opener();
#pragma omp parallel // @team
    {
#pragma omp master
        creator();
#pragma omp barrier
    }
    __asm__ volatile("");
}

int main(void) {
    caller();
    return 0;
}
