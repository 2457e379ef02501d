// The calls that GCC made before 4.9, where the primary thread runs the body itself.
#include <omp.h>
#include <stdbool.h>
#include <stdio.h>

typedef void body(void *);
void GOMP_parallel_start(body *, void *, unsigned threads);
void GOMP_parallel_sections_start(body *, void *, unsigned threads, unsigned count);
void GOMP_parallel_loop_static_start(body *, void *, unsigned threads, long start, long end, long step, long chunk);
void GOMP_parallel_loop_dynamic_start(body *, void *, unsigned threads, long start, long end, long step, long chunk);
void GOMP_parallel_loop_guided_start(body *, void *, unsigned threads, long start, long end, long step, long chunk);
void GOMP_parallel_loop_runtime_start(body *, void *, unsigned threads, long start, long end, long step);
void GOMP_parallel_end(void);
typedef bool next_chunk(long *, long *);
next_chunk GOMP_loop_static_next, GOMP_loop_dynamic_next, GOMP_loop_guided_next, GOMP_loop_runtime_next;
void GOMP_loop_end_nowait(void);
unsigned GOMP_sections_next(void);
void GOMP_sections_end_nowait(void);

static _Atomic long sum;

static void plain(void *weight) { sum += *(int *)weight * (omp_get_thread_num() + 1); }

static void sections(void *unused) {
    for (unsigned section; (section = GOMP_sections_next());) sum += section;
    GOMP_sections_end_nowait();
}

static void loop(void *next) {
    for (long start, end; ((next_chunk *)next)(&start, &end);)
        for (long i = start; i < end; i += 2) sum += i;
    GOMP_loop_end_nowait();
}

static void join(body *share, void *data) {
    share(data);
    GOMP_parallel_end();
    printf("%ld\n", sum);
}

int main(void) {
    int weight = 7;
    GOMP_parallel_start(plain, &weight, 3);
    join(plain, &weight);
    GOMP_parallel_sections_start(sections, NULL, 2, 5);
    join(sections, NULL);
    GOMP_parallel_loop_static_start(loop, GOMP_loop_static_next, 2, 1, 100, 2, 3);
    join(loop, GOMP_loop_static_next);
    GOMP_parallel_loop_dynamic_start(loop, GOMP_loop_dynamic_next, 2, 1, 200, 2, 3);
    join(loop, GOMP_loop_dynamic_next);
    GOMP_parallel_loop_guided_start(loop, GOMP_loop_guided_next, 2, 1, 300, 2, 3);
    join(loop, GOMP_loop_guided_next);
    GOMP_parallel_loop_runtime_start(loop, GOMP_loop_runtime_next, 2, 1, 400, 2);
    join(loop, GOMP_loop_runtime_next);
}
