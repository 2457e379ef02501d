// Leagues on the host, and in a target region that falls back to the host.
#include <stdio.h>

int main(void) {
    long host = 0, fallback = 0;
#pragma omp teams distribute parallel for num_teams(2) thread_limit(2) reduction(+ : host)
    for (int i = 0; i < 1000; i++) host += i;
#pragma omp target teams distribute parallel for num_teams(2) reduction(+ : fallback) map(tofrom : fallback)
    for (int i = 0; i < 1000; i++) fallback += i;
#pragma omp target nowait map(tofrom : fallback)
    fallback *= 3;
#pragma omp taskwait
    printf("%ld %ld\n", host, fallback);
}
