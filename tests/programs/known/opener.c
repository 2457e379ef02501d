// Opens a plugin in the way that the first argument names, runs it, and then works a little itself.
#include "work.h"
#include <dlfcn.h>
#include <string.h>

static FRAME void call(const char *how, const char *path) {
    int flags = (strstr(how, "lazy") ? RTLD_LAZY : RTLD_NOW) | (strstr(how, "deep") ? RTLD_DEEPBIND : 0);
    void *library = strstr(how, "apart") ? dlmopen(LM_ID_NEWLM, path, flags) : dlopen(path, flags);
    CHECK(library);
    ((void (*)(void))dlsym(library, "plugin_run"))();
    // A namespace has a stdout of its own.
    ((int (*)(FILE *))dlsym(library, "fflush"))(NULL);
}

static FRAME void first(const char *how, const char *path) { call(how, path); }

int main(int argc, char **argv) {
#pragma omp parallel
    SPIN(1);
    first(argv[1], argv[2]);
}
