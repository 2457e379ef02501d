// Opens a library that binds past every preloaded one, and whose constructor opens a region.
#define _GNU_SOURCE
#include "hostile.h"
#include <dlfcn.h>

int main(int argc, char **argv) {
    stress_all_threads(compute);
    void *library = dlopen(argv[2], RTLD_LAZY | RTLD_DEEPBIND);
    CHECK(library && dlclose(library) == 0);
    stress_all_threads(compute);
}
