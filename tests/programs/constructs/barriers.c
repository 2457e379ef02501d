#include <omp.h>
#include <stdio.h>

static void orphaned(void) {
#pragma omp barrier
}

int main(void) {
    long slots[3] = {1, 2, 3};
    orphaned();
#pragma omp parallel num_threads(3)
    for (int round = 0, me = omp_get_thread_num(); round < 30; round++) {
        long next = slots[(me + 1) % 3];
#pragma omp barrier
        slots[me] = slots[me] * 2 + next;
        orphaned();
    }
    printf("%ld %ld %ld\n", slots[0], slots[1], slots[2]);
}
