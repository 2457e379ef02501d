// Bodies under gravity: all pairs' forces, their energy, and a count of close neighbours.
#include "planted.h"

enum { BODIES = 560, STEPS = 40 * LENGTH };
static double position[BODIES][3], force[BODIES][3], energy;
static int neighbours[BODIES];

#define SQUARED(i, j)                                                                                                  \
    (pow(position[i][0] - position[j][0], 2) + pow(position[i][1] - position[j][1], 2) +                               \
     pow(position[i][2] - position[j][2], 2) + 1e-3)

static KERNEL void forces(void) {
#pragma omp parallel for
    for (int i = 0; i < BODIES; i++) {
        double sum[3] = {0, 0, 0};
        for (int j = 0; j < BODIES; j++) {
            double squared = SQUARED(i, j), pull = 1 / (squared * sqrt(squared));
            for (int axis = 0; axis < 3; axis++) sum[axis] += pull * (position[j][axis] - position[i][axis]);
        }
        memcpy(force[i], sum, sizeof sum);
    }
}

static KERNEL void potential(void) {
    double sum = 0;
#pragma omp parallel for schedule(dynamic, 16) reduction(+ : sum)
    for (int i = 0; i < BODIES; i++)
        for (int j = 0; j < i; j++) sum -= 1 / sqrt(SQUARED(i, j));
    energy = sum;
}

static KERNEL void count_neighbours(void) {
#pragma omp parallel for
    for (int i = 0; i < BODIES; i++) {
        int count = 0;
        for (int j = 0; j < BODIES; j++) count += SQUARED(i, j) < 0.05;
        neighbours[i] = count;
    }
}

int main(void) {
    for (int i = 0; i < BODIES; i++)
        for (int axis = 0; axis < 3; axis++) position[i][axis] = next_random();
    for (int step = 0; step < STEPS; step++) {
        RUN(0, step, forces());
        RUN(1, step, potential());
        RUN(2, step, count_neighbours());
        for (int i = 0; i < BODIES; i++)
            for (int axis = 0; axis < 3; axis++) position[i][axis] += 1e-7 * force[i][axis];
    }
    printf("%.6g %d\n", energy, neighbours[0]);
}
