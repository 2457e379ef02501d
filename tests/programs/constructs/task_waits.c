// Each kind of wait for tasks, followed at once by a look at what it waited for.
#include <stdio.h>
#include <unistd.h>

static void slowly_set(int *flag, int value) {
    usleep(2000);
    *flag = value;
}

int main(void) {
    int child = 0, grandchild = 0, dependence = 0;
#pragma omp parallel
#pragma omp single
    {
#pragma omp task
        slowly_set(&child, 1);
#pragma omp taskyield
#pragma omp taskwait
        printf("taskwait %d\n", child);
#pragma omp taskgroup
#pragma omp task
#pragma omp task
        slowly_set(&grandchild, 2);
        printf("taskgroup %d\n", grandchild);
#pragma omp task depend(out : dependence)
        slowly_set(&dependence, 3);
#pragma omp taskwait depend(in : dependence)
        printf("taskwait depend %d\n", dependence);
    }
}
