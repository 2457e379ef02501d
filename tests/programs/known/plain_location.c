// Starts a static loop as Flang does, with a location that does not say what kind of construct it is.
#include "work.h"

struct location {
    int reserved, flags, more_reserved[2];
    const char *text;
};

int __kmpc_global_thread_num(const struct location *);
void __kmpc_for_static_init_4u(const struct location *, int thread, int schedule, int *is_last, unsigned *first,
                               unsigned *last, int *stride, int step, int chunk);
void __kmpc_for_static_fini(const struct location *, int thread);

static FRAME int share(const struct location *where) {
    enum { STATIC = 34 };
    int thread = __kmpc_global_thread_num(where), is_last = 0, stride = 1;
    unsigned first = 0, last = 9;
    __kmpc_for_static_init_4u(where, thread, STATIC, &is_last, &first, &last, &stride, 1, 0);
    __kmpc_for_static_fini(where, thread);
    return last + 1 - first;
}

int main(void) {
    static const struct location of_a_loop = {.flags = 0x202, .text = ";unknown;unknown;0;0;;"};
    static const struct location plain = {.flags = 0x2, .text = ";unknown;unknown;0;0;;"};
    int turns = 0;
#pragma omp parallel reduction(+ : turns)
    turns += share(&of_a_loop) + share(&plain) + share(&plain);
    printf("%d\n", turns);
}
