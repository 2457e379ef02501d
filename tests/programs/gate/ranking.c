// Ranks the nodes of a random graph: a sparse product, a reduction, and a sort with tasks.
#include "planted.h"

enum { NODES = 60000, LINKS = 16, STEPS = 30 * LENGTH, TOP = 16384 };
static int links[NODES][LINKS];
static double rank[NODES], gathered[NODES], sorted[TOP], spare[TOP], entropy;

static KERNEL void gather(void) {
#pragma omp parallel for schedule(dynamic, 2000)
    for (int i = 0; i < NODES; i++) {
        double sum = 0;
        for (int k = 0; k < LINKS; k++) sum += rank[links[i][k]];
        gathered[i] = 0.15 * (i % 7 + 1) + 0.85 * sum / LINKS;
    }
}

static KERNEL void measure_entropy(void) {
    double sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < NODES; i++) sum -= gathered[i] * log(gathered[i]) / sqrt(1 + gathered[i]);
    entropy = sum;
}

static KERNEL void merge_sort(double *values, double *work, int count) {
    if (count < 2) return;
    int half = count / 2;
    if (count > 2048) {
#pragma omp task
        merge_sort(values, work, half);
        merge_sort(values + half, work + half, count - half);
#pragma omp taskwait
    } else {
        merge_sort(values, work, half);
        merge_sort(values + half, work + half, count - half);
    }
    for (int left = 0, right = half, out = 0; out < count; out++)
        work[out] = right == count || (left < half && values[left] <= values[right]) ? values[left++] : values[right++];
    for (int i = 0; i < count; i++) values[i] = work[i];
}

static KERNEL void sort_top(void) {
    memcpy(sorted, gathered, sizeof sorted);
#pragma omp parallel
#pragma omp single
    merge_sort(sorted, spare, TOP);
}

int main(void) {
    for (int i = 0; i < NODES; i++) {
        rank[i] = next_random();
        for (int k = 0; k < LINKS; k++) links[i][k] = next_random() * NODES;
    }
    for (int step = 0; step < STEPS; step++) {
        RUN(0, step, gather());
        RUN(1, step, measure_entropy());
        RUN(2, step, sort_top());
        memcpy(rank, gathered, sizeof rank);
    }
    printf("%.6g %.6g\n", entropy, sorted[TOP / 2]);
}
