// Runs a plugin 40 times: loaded at a new address each time or, given "twice", from two namespaces in turn.
#include "work.h"
#include <dlfcn.h>
#include <omp.h>
#include <sys/mman.h>

int main(int argc, char **argv) {
    int tasks = 0, stays_loaded = argc > 2;
    void *libraries[2] = {NULL, NULL};
    // This keeps the runtime loaded.
    CHECK(omp_get_max_threads() > 0);
    for (int round = 0; round < 40; round++) {
        void **library = &libraries[round % 2];
        if (!*library) *library = stays_loaded ? dlmopen(LM_ID_NEWLM, argv[1], RTLD_NOW) : dlopen(argv[1], RTLD_NOW);
        CHECK(*library);
        int (*run)(void) = dlsym(*library, "plugin_run");
        tasks += run();
        if (stays_loaded) continue;
        Dl_info place;
        CHECK(dladdr(run, &place) && !dlclose(*library));
        *library = NULL;
        // Keeps the next load away from this address.
        mmap(place.dli_fbase, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    }
    printf("%d\n", tasks);
}
