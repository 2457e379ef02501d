// Recursion through two task constructs: every instance has a different chain of creators.
#include "work.h"

static FRAME void leaf(void) { SPIN(20000); }

static FRAME long fib(int n) {
    long a, b;
    if (n < 2) {
        leaf();
        return n;
    }
#pragma omp task shared(a) // @left
    a = fib(n - 1);
#pragma omp task shared(b) // @right
    b = fib(n - 2);
#pragma omp taskwait
    return a + b;
}

int main(int argc, char **argv) {
#pragma omp parallel // @team
#pragma omp single
    printf("%ld\n", fib(atoi(argv[1])));
}
