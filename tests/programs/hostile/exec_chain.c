// Survives an exec that fails, then replaces itself with a cleared environment.
#include "hostile.h"

int main(int argc, char **argv) {
    if (argc > 2) CHECK(!*environ);
    CHECK(execlp("no-such-program", "missing", NULL) == -1 && errno == ENOENT);
#pragma omp parallel num_threads(2)
    stress(compute);
    if (argc > 2) return 4;
    execve(argv[0], (char *[]){argv[0], argv[1], "again", NULL}, (char *[]){NULL});
}
