#include <stdio.h>

int main(void) {
    long sum = 0, product = 1, in_region = 0;
#pragma omp parallel
#pragma omp single
#pragma omp taskgroup task_reduction(+ : sum) task_reduction(* : product)
    for (int i = 1; i < 15; i++) {
#pragma omp task in_reduction(+ : sum) in_reduction(* : product)
        sum += i, product *= i;
    }
#pragma omp parallel reduction(task, + : in_region)
    for (int i = 0; i < 100; i++) {
#pragma omp task in_reduction(+ : in_region)
        in_region += i;
    }
    printf("%ld %ld %ld\n", sum, product, in_region);
}
