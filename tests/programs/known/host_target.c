// Target regions that no device takes.
#include "work.h"

static FRAME void deferred(void) {
    for (int i = 0; i < 2; i++) {
#pragma omp target nowait // @deferred
        burn(60);
    }
}

static FRAME int dependent(void) {
    int value = 1;
#pragma omp task shared(value) depend(out : value) // @producer
    {
        burn(40);
        value += 2;
    }
#pragma omp target map(value) depend(in : value) // @consumer
    {
        burn(50);
        value *= 7;
    }
    return value;
}

static FRAME int in_place(void) {
    int sum = 0;
#pragma omp target map(sum) // @in_place
    {
        burn(40);
#pragma omp parallel num_threads(2) reduction(+ : sum) // @inner
        {
            burn(40);
            sum++;
        }
    }
    return sum;
}

int main(void) {
    int value = 0;
#pragma omp parallel num_threads(2) // @team
    {
#pragma omp single
        deferred();
#pragma omp single
        value = dependent();
    }
    printf("%d %d\n", value, in_place());
}
