// A worker with nothing to do between two regions. Prints how many milliseconds that lasted.
#include "work.h"

static FRAME void team(void) {
#pragma omp parallel
    burn(20);
}

static FRAME void alone(void) { burn(300); }

int main(void) {
    team();
    double start = wall_ms();
    alone();
    printf("%f", wall_ms() - start);
    team();
}
