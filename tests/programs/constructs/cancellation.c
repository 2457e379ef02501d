// Each kind of cancellation has a region of its own, as libomp can lose a request that closely follows another.
#include <omp.h>
#include <sched.h>
#include <stdio.h>

int main(void) {
    int passed = 0;
#pragma omp parallel
#pragma omp for schedule(dynamic)
    for (int i = 0; i < 2; i++) {
#pragma omp cancel for if (i == 0)
        for (;; sched_yield()) {
#pragma omp cancellation point for
        }
    }

#pragma omp parallel
#pragma omp sections
    {
#pragma omp section
        {
#pragma omp cancel sections
            passed += 1;
        }
    }

#pragma omp parallel
#pragma omp single
#pragma omp taskgroup
    {
#pragma omp task
        {
#pragma omp cancel taskgroup
            passed += 10;
        }
#pragma omp taskwait
#pragma omp task
        passed += 100;
    }

#pragma omp parallel
    {
#pragma omp cancel parallel if (omp_get_thread_num() == 0)
#pragma omp barrier
        passed += 1000;
    }

#pragma omp parallel reduction(+ : passed)
    passed += 10000;
    printf("%d %d\n", omp_get_cancellation(), passed);
}
