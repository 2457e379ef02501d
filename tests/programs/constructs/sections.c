#include <stdio.h>

int main(void) {
    int sum = 0, last = 0, runs[2] = {0};
#pragma omp parallel
    for (int round = 0; round < 20; round++) {
#pragma omp sections reduction(task, + : sum) lastprivate(last)
        {
#pragma omp section
            sum += 1;
#pragma omp section
            sum += 10, last = round;
        }
#pragma omp sections nowait
        {
#pragma omp section
            runs[0]++;
#pragma omp section
            runs[1] += 2;
        }
    }
    printf("%d %d %d %d\n", sum, last, runs[0], runs[1]);
}
