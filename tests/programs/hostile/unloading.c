// Loads and unloads two libraries on all threads, so that each gets the addresses that the other had.
#include "hostile.h"
#include <dlfcn.h>

static char **paths;

static FRAME void use(const char *path, const char *name) {
    void *library = dlopen(path, RTLD_NOW);
    CHECK(library);
    ((void (*)(void))dlsym(library, name))();
    CHECK(dlclose(library) == 0);
}

static FRAME void use_alpha(void) { use(paths[0], "alpha"); }

static FRAME void use_beta(void) { use(paths[1], "beta"); }

static void use_both(void) {
    use_alpha();
    use_beta();
}

int main(int argc, char **argv) {
    paths = argv + 2;
    stress_all_threads(use_both);
}
