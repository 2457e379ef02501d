// Holds the loader's lock nearly all the time.
#include "hostile.h"
#include <link.h>

static int count(struct dl_phdr_info *module, size_t bytes, void *modules) {
    SPIN(1000);
    ++*(int *)modules;
    return 0;
}

static void list_modules(void) {
    int modules = 0;
    dl_iterate_phdr(count, &modules);
    CHECK(modules >= 4);
}

int main(void) { stress_all_threads(list_modules); }
