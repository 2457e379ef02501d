#include <stdio.h>

int main(void) {
    int sum = 0, runs = 0, masters = 0;
#pragma omp parallel reduction(+ : sum)
    for (int round = 0; round < 20; round++) {
        int value;
#pragma omp single copyprivate(value)
        value = round * round;
        sum += value;
#pragma omp single
        runs++;
#pragma omp single nowait
        runs++;
#pragma omp master
        masters++;
#pragma omp barrier
    }
    printf("%d %d %d\n", sum, runs, masters);
}
