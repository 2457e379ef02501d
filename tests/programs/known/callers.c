// One region and one function, each reached from several callers.
#include "work.h"

static FRAME void kernel(double milliseconds) { burn(milliseconds); }

static FRAME void solve(double milliseconds) {
#pragma omp parallel // @solve
    kernel(milliseconds);
}

static FRAME void coarse(void) { solve(30); }

static FRAME void fine(void) { solve(90); }

static inline __attribute__((always_inline)) void inlined(void) { kernel(10); }

static FRAME void smooth(void) {
#pragma omp parallel for // @smooth
    for (int i = 0; i < 8; i++) inlined();
}

int main(void) {
    kernel(50);
    coarse();
    fine();
    smooth();
}
