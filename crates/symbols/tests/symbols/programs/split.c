#include <stdio.h>

static void report(int rank, const char *name) {
    if (rank == 0) {
        printf("%s 1\n", name); // prints
        printf("%s 2\n", name);
        printf("%s 3\n", name);
        printf("%s 4\n", name);
    }
}

void finish(int rank, int failed) {
    if (failed)
        report(rank, "failed");
    else
        report(rank + 1, "done");
}
