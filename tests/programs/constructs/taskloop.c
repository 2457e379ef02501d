#include <stdio.h>

static volatile unsigned long long far = 1ULL << 63;
static volatile int none;

int main(void) {
    long sum = 0, last = 0, grouped = 0;
    _Atomic long shared = 0;
#pragma omp parallel
#pragma omp single
    {
#pragma omp taskloop grainsize(7) reduction(+ : sum) lastprivate(last)
        for (long i = 900; i > -50; i -= 3) sum += i, last = i;
#pragma omp taskloop num_tasks(9) reduction(+ : sum)
        for (unsigned long long i = far; i < far + 500; i += 2) sum += i % 1000;
#pragma omp taskloop reduction(+ : sum)
        for (int i = 0; i < none; i++) sum += 1000;
#pragma omp taskloop reduction(+ : sum) if (none) collapse(2)
        for (int i = 0; i < 10; i++)
            for (int j = 0; j < 10; j++) sum += i * j;
#pragma omp taskloop num_tasks(500) nogroup untied
        for (int i = 0; i < 1000; i++) shared += i;
#pragma omp taskgroup task_reduction(+ : grouped)
#pragma omp taskloop in_reduction(+ : grouped)
        for (int i = 0; i < 100; i++) grouped += i;
    }
    printf("%ld %ld %ld %ld\n", sum, last, (long)shared, grouped);
}
