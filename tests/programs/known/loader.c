// Has no OpenMP itself. Opens each argument privately, as Python does, and runs it.
#include "work.h"
#include <dlfcn.h>

static FRAME void call(const char *path) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    CHECK(library);
    ((void (*)(void))dlsym(library, "plugin_run"))();
}

static FRAME void first(const char *path) { call(path); }

static FRAME void second(const char *path) { call(path); }

int main(int argc, char **argv) {
    first(argv[1]);
    if (argc > 2) second(argv[2]);
}
