// Forks with gigabytes mapped, also while the other thread is being sampled.
#include "hostile.h"
#include <omp.h>
#include <sys/mman.h>

static FRAME void in_child(void) { burn(size); }

int main(void) {
    size_t bytes = 8UL << 30;
    char *heap = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(heap != MAP_FAILED);
    madvise(heap, bytes, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < bytes; at += 128 << 20) heap[at] = 7;
    pid_t child = fork();
    if (!child) {
        in_child();
        exit(heap[128 << 20]);
    }
    printf("%x\n", wait_for(child));

#pragma omp parallel
    {
        if (omp_get_thread_num() == 0) {
            if (!(child = fork())) _exit(3);
            printf("%x\n", wait_for(child));
        }
        stress(compute);
    }
}
