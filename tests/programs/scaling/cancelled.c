// Prints how many of a cancelled group's waiting tasks ran.
#include <stdio.h>

int main(void) {
    int ran = 0;
    static char gate;
#pragma omp parallel
#pragma omp single
#pragma omp taskgroup
    {
#pragma omp task depend(out : gate)
        {
#pragma omp cancel taskgroup
        }
        for (int i = 0; i < 50; i++) {
#pragma omp task depend(in : gate)
#pragma omp atomic
            ran++;
        }
    }
    (void)gate;
    printf("%d\n", ran);
}
