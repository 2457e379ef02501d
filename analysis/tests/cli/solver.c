// clang-format off: tests name these lines. It is never run, but gives synthetic measurements real code.
#include <omp.h>

static double sum;
static omp_lock_t lock;

static inline __attribute__((always_inline)) void flux(int cell) {
    sum += cell;
}

void kernel(int cell) {
    flux(cell);
    _Pragma("omp parallel") sum++;
}
void read_mesh(void) {
    sum = 1;
}

void solve(void) {
#pragma omp parallel
    {
        kernel(1);
#pragma omp for schedule(dynamic)
        for (int cell = 0; cell < 8; cell++)
            kernel(cell);
        omp_set_lock(&lock);
        kernel(2);
        omp_unset_lock(&lock);
    }
}

void spawn(int depth) {
#pragma omp task
    kernel(depth);
    if (depth > 0)
        spawn(depth - 1);
}

void walk(void) {
#pragma omp parallel
    spawn(3);
}

int main(void) {
    read_mesh();
    solve();
    walk();
    kernel(0);
    return 0;
}

void book(void) {
    sum = 2;
}

void step(void) {
#pragma omp parallel
    for (int turn = 0; turn < 8; turn++) {
#pragma omp for
        for (int cell = 0; cell < 8; cell++) {
            kernel(cell);
            book();
        }
#pragma omp for
        for (int cell = 0; cell < 8; cell++)
            kernel(cell);
#pragma omp single
        book();
    }
}

void drive(void) {
    read_mesh();
    for (int turn = 0; turn < 8; turn++)
        solve();
    book();
}

void each(void (*body)(void)) {
#pragma omp parallel
    body();
}

void use_each(void) {
    each(read_mesh);
    each(book);
}

void PMPI_Init(void) {}
void PMPI_Allreduce(void) {}
