// Opens a region, and only then offloads.
#include <stdio.h>

int main(void) {
    int count = 0;
#pragma omp parallel reduction(+ : count)
    count++;
#pragma omp target map(tofrom : count)
    count++;
    printf("%d\n", count);
    return 0;
}
