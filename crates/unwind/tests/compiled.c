/* Ordinary code, which without_tables.rs builds without unwind tables. */
#include <stdlib.h>

#define KEEP __attribute__((noipa))

static volatile double sink;

KEEP static void use(double *values, int count) {
    for (int i = 0; i < count; i++) sink += values[i];
}

KEEP static long recurse(int depth) { return depth < 2 ? depth : recurse(depth - 1) * recurse(depth - 2) + depth; }

KEEP static void variable_length(int count) {
    if (count < 0) abort();
    double values[count];
    for (int i = 0; i < count; i++) values[i] = i;
    use(values, count);
}

KEEP static void realigned(int count) {
    _Alignas(64) double aligned[8] = {1, 2, 3};
    double values[count];
    for (int i = 0; i < count; i++) values[i] = aligned[i % 8] * i;
    use(aligned, 8);
    use(values, count);
}

KEEP static long on_the_stack(long a, long b, long c, long d, long e, long f, long g, long h) {
    return recurse(a) + b + c + d + e + f + g * h;
}

KEEP static void choose(int which) {
    switch (which) {
    case 0:
        sink = recurse(7);
        break;
    case 1:
        variable_length(9);
        break;
    case 2:
        realigned(12);
        break;
    case 3:
        sink = on_the_stack(3, 2, 3, 4, 5, 6, 7, 8);
        break;
    case 4:
        sink *= 2;
        break;
    default:
        exit(1);
    }
}

static int compare(const void *left, const void *right) { return *(const int *)left - *(const int *)right; }

void compiled(void) {
    int numbers[] = {4, 3, 0, 1, 2};
    qsort(numbers, 5, sizeof *numbers, compare);
    for (int i = 0; i < 5; i++) choose(numbers[i]);
}
