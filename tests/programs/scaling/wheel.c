// Built twice, each time with a runtime of its own. One's region calls the other's function, which ends in a release.
static int counter;

__attribute__((noinline)) void count(void) {
#pragma omp critical
    counter++;
}

int run(void (*other)(void)) {
#pragma omp parallel
    for (int i = 0; i < 3; i++) other();
    return counter;
}
