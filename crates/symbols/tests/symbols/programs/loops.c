// A loop's first line ends with `loop NAME`. A line that ends with `in NAME...` is inside exactly those loops.
#include <stdlib.h>
#include <string.h>

#define KEEP __attribute__((noinline))

volatile int sink;

KEEP void use(int value) { sink = value; }

KEEP __attribute__((cold)) void complain(int value) { sink = -value; }

KEEP __attribute__((noreturn)) void give_up(void) { exit(sink); }

KEEP void scale(double *a, const double *b, int n) {
    use(0);                       // in
    for (int i = 0; i < n; i++) { // loop scale
        a[i] = 3 * b[i] + a[i];   // in scale
    }
    use(1); // in
}

KEEP double sum(const double *a, int n) {
    double total = 0;
    for (int i = 0; i < n; i++) {   // loop sum
        total = total * 0.5 + a[i]; // in sum
    }
    return total;
}

KEEP void multiply(double *restrict c, const double *a, const double *b, int n) {
    for (int i = 0; i < n; i++) {                            // loop rows
        for (int k = 0; k < n; k++) {                        // loop terms
            for (int j = 0; j < n; j++) {                    // loop columns
                c[i * n + j] += a[i * n + k] * b[k * n + j]; // in rows terms columns
            }
        }
        use(i); // in rows
    }
}

KEEP void siblings(int n) {
    for (int step = 0; step < n; step++) { // loop steps
        for (int i = 0; i < step; i++) {   // loop first
            use(i);                        // in steps first
        }
        use(2);                          // in steps
        for (int i = step; i < n; i++) { // loop second
            use(-i);                     // in steps second
        }
    }
}

KEEP void conditions(int n) {
    while (sink < n) { // loop while
        use(3);        // in while
        use(4);        // in while
    }
    use(5); // in
    do {
        use(6); // in do
        use(7); // in do
    } while (sink > n); // loop do
    use(8); // in
}

KEEP int search(const int *a, int n) {
    int i;
    for (i = 0; i < n; i++) { // loop search
        if (a[i] < 0) continue;
        use(a[i]); // in search
        if (sink == 7) break;
        use(9); // in search
    }
    use(10); // in
    return i;
}

KEEP void interpret(const int *code, int n) {
    for (int i = 0; i < n; i++) { // loop interpret
        switch (code[i]) {
        case 0:
            sink += 11; // in interpret
            break;
        case 1:
            sink *= 13; // in interpret
            break;
        case 2:
            for (int j = 0; j < i; j++) { // loop case
                use(j);                   // in interpret case
            }
            break;
        case 3:
            sink ^= 17; // in interpret
            break;
        case 4:
            sink |= 19; // in interpret
            break;
        case 5:
            sink /= 23; // in interpret
            break;
        }
    }
}

KEEP void rare(const int *a, int n) {
    for (int i = 0; i < n; i++) { // loop rare
        if (a[i] < 0) {
            complain(i); // in rare
        }
        use(a[i]); // in rare
    }
}

KEEP void straight(int n) {
    use(20); // in
    if (sink == n) goto fail;
again:
    use(21); // in
    if (sink == 1) abort();
    if (sink == 2) give_up();
    use(22); // in
    return;
fail:
    complain(0);
    goto again;
}

static inline __attribute__((always_inline)) void visit(int i) {
    use(30);                      // in outer
    for (int j = 0; j < i; j++) { // loop inlined
        use(j);                   // in outer inlined
    }
}

KEEP void inlining(int n) {
    for (int i = 0; i < n; i++) { // loop outer
        visit(i);
    }
}

KEEP void sharing(double *a, int n) {
#pragma omp parallel
    {
        use(40); // in
#pragma omp for
        for (int i = 0; i < n; i++) { // loop static
            a[i] = a[i] * 3 + 1;      // in static
        }
#pragma omp for schedule(dynamic, 4)
        for (int i = 0; i < n; i++) { // loop dynamic
            use(i);                   // in dynamic
            use(41);                  // in dynamic
        }
#pragma omp for schedule(static, 4)
        for (int i = 0; i < n; i++) { // loop chunked
            use(i);                   // in chunked
        }
#pragma omp for collapse(2)
        for (int i = 0; i < n; i++) { // loop collapsed
            for (int j = 0; j < n; j++) {
                use(i + j); // in collapsed
            }
        }
#pragma omp for simd
        for (int i = 0; i < n; i++) { // loop simd
            a[i] = a[i] * 5 + 2;      // in simd
        }
        for (int step = 0; step < n; step++) { // loop time
#pragma omp for
            for (int i = 0; i < n; i++) {     // loop shared
                for (int j = 0; j < i; j++) { // loop private
                    use(j);                   // in time shared private
                }
            }
        }
    }
}

KEEP double combined(double *a, int n) {
    double total = 0;
#pragma omp parallel for reduction(+ : total)
    for (int i = 0; i < n; i++) { // loop reduction
        total += a[i] * a[i];     // in reduction
    }
#pragma omp parallel for schedule(guided)
    for (int i = 0; i < n; i++) { // loop guided
        a[i] = a[i] * 7 + 1;      // in guided
    }
#pragma omp simd
    for (int i = 0; i < n; i++) { // loop lanes
        a[i] = a[i] * 9 + 1;      // in lanes
    }
    return total;
}

KEEP void declared_before(double *a, int n) {
    int i, j;
#pragma omp parallel private(j)
    {
#pragma omp for
        for (i = 0; i < n; i++) {     // loop before
            for (j = 0; j < i; j++) { // loop below
                a[j] = a[j] * 11 + 1; // in before below
            }
        }
#pragma omp for
        for (i = 1; i < n; i++) { // loop again
            a[i] = a[i] * 13 + 1; // in again
        }
    }
#pragma omp parallel for
    for (i = 0; i < n; i++) { // loop last
        a[i] = a[i] * 15 + 1; // in last
    }
}

int main(void) { return 0; }
