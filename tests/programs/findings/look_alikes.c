// Loops that resemble spinning, contended atomics or false sharing, and are none of them. Each takes one unit.
#include "planted.h"

enum { COUNT = 1 << 20 };
static int values[COUNT], bins[COUNT], locks[COUNT];
static _Alignas(128) volatile long own[128], common[16];
static volatile long sink;

#define REPEAT for (double end = wall_ms() + unit; wall_ms() < end;)
#define EACH                                                                                                           \
    for (unsigned i = 0, random = wall_ms() * 1000 + me; random = random * 1664525 + 1013904223, i < 50000; i++)

static FRAME int search(int wanted) {
    int i = 0;
    while (values[i] != wanted) i++;
    return i;
}

static FRAME long sum(void) {
    long total = 0;
    for (int i = 0; i < COUNT; i++) total += values[i];
    return total;
}

int main(void) {
    values[COUNT - 1] = 1;
#pragma omp parallel
    {
        int me = omp_get_thread_num();
        REPEAT sink = search(1);
        REPEAT sink = sum();
        // Atomics that are rare, spread out, or on a line of the thread's own.
        REPEAT EACH if (random >> 18 == 0) __atomic_fetch_add(&common[0], 1, __ATOMIC_RELAXED);
        REPEAT EACH __atomic_fetch_add(&bins[random >> 12], 1, __ATOMIC_RELAXED);
        REPEAT EACH __atomic_fetch_add(&own[me * 32], 1, __ATOMIC_RELAXED);
        // Spin locks that are nearly always free.
        REPEAT EACH {
            while (__atomic_exchange_n(&locks[random >> 12], 1, __ATOMIC_ACQUIRE)) continue;
            __atomic_store_n(&locks[random >> 12], 0, __ATOMIC_RELEASE);
        }
        // True sharing.
        REPEAT EACH common[0] = common[0] + 1;
        // Neighbouring words, which are seldom written or only read.
        REPEAT EACH if (__builtin_expect(values[random >> 12] == 1, 1)) own[me] = i;
        REPEAT EACH if (common[8 + me] < 0) sink = i;
    }
    return print_run_delay();
}
