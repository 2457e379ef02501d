// Opens a library while it runs, and a region after that.
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
    if (argc < 2 || !dlopen(argv[1], RTLD_NOW)) return 1;
#pragma omp parallel
    puts("in the region");
    return 0;
}
