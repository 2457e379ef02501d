// A reaction and diffusion on a grid: a stencil, a loop of library calls, and a serial histogram.
#include "planted.h"

enum { SIDE = 400, STEPS = 40 * LENGTH, BINS = 64 };
static double now[SIDE][SIDE], next[SIDE][SIDE], source[SIDE][SIDE];
static long bins[BINS];

static KERNEL void react(void) {
#pragma omp parallel for
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++) source[i][j] = 0.01 * exp(-1 / (0.1 + now[i][j]));
}

static KERNEL void diffuse(void) {
#pragma omp parallel for
    for (int i = 2; i < SIDE - 2; i++)
        for (int j = 2; j < SIDE - 2; j++) {
            double sum = 0;
            for (int di = -2; di <= 2; di++)
                for (int dj = -1; dj <= 1; dj++) sum += now[i + di][j + dj];
            next[i][j] = sum / 15.2 + source[i][j];
        }
}

static KERNEL void histogram(void) {
    memset(bins, 0, sizeof bins);
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++) bins[(int)(next[i][j] * BINS) % BINS]++;
}

int main(void) {
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++) now[i][j] = next_random();
    for (int step = 0; step < STEPS; step++) {
        RUN(0, step, react());
        RUN(1, step, diffuse());
        RUN(2, step, histogram());
        memcpy(now, next, sizeof now);
    }
    printf("%ld\n", bins[BINS / 2]);
}
