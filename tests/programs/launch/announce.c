// A library for LD_PRELOAD that shows that it was loaded.
#include <errno.h>
#include <stdio.h>

__attribute__((constructor)) static void announce(void) {
    printf("preloaded into %s\n", program_invocation_short_name);
}
