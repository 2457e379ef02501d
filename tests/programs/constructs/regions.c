// Parallel regions, with the forms that combine one with a loop or with sections.
#include <omp.h>
#include <stdio.h>

enum { N = 1000 };
static long cells[N];

#define COMBINED(pragma) _Pragma(pragma) for (int i = 0; i < N; i++) cells[i] = cells[i] * 3 + i;

int main(void) {
    long sum = 0;
#pragma omp parallel num_threads(3) proc_bind(spread) reduction(+ : sum)
    sum += omp_get_num_threads() * 10 + omp_get_thread_num();
    printf("team %ld\n", sum);

    COMBINED("omp parallel for schedule(static, 7)")
    COMBINED("omp parallel for schedule(auto)")
    COMBINED("omp parallel for schedule(monotonic : dynamic, 3)")
    COMBINED("omp parallel for schedule(nonmonotonic : dynamic)")
    COMBINED("omp parallel for schedule(monotonic : guided, 2)")
    COMBINED("omp parallel for schedule(nonmonotonic : guided)")
    COMBINED("omp parallel for schedule(runtime)")
    COMBINED("omp parallel for schedule(monotonic : runtime)")
    COMBINED("omp parallel for schedule(nonmonotonic : runtime)")
#pragma omp parallel sections
    {
#pragma omp section
        cells[0] += 5;
#pragma omp section
        cells[1] += 7;
    }
    for (int i = 0; i < N; i++) sum += cells[i];
    printf("cells %ld\n", sum);

    omp_set_max_active_levels(2);
#pragma omp parallel reduction(+ : sum)
#pragma omp parallel num_threads(2) reduction(+ : sum)
    sum += omp_get_level() + omp_get_ancestor_thread_num(1);
    printf("nested %ld\n", sum);
}
