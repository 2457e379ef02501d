// Opens its first region after unloading the library that the argument names.
#include "work.h"
#include <dlfcn.h>

static FRAME void solve(void) {
#pragma omp parallel // @region
    burn(50);
}

int main(int argc, char **argv) {
    void *library = dlopen(argv[1], RTLD_NOW);
    CHECK(library);
    ((void (*)(void))dlsym(library, "plugin_run"))();
    dlclose(library);
    solve();
}
