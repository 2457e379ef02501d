// Regions far shorter than the sampling period. Random lengths keep them out of step with the timer.
#include "work.h"

static FRAME void spin(long turns) { SPIN(turns); }

static FRAME void step(long turns) {
#pragma omp parallel // @step
    spin(turns);
}

static FRAME void light(long turns) { step(turns); }

static FRAME void heavy(long turns) { step(3 * turns); }

int main(void) {
    while (cpu_ms() < 500) {
        light(rand() % 200000);
        heavy(rand() % 200000);
    }
}
