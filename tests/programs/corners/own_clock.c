// Wraps clock_gettime, in a way that works only once its constructor has run.
#include "work.h"
#include <dlfcn.h>

static __typeof__(clock_gettime) *real;

static __attribute__((constructor)) void find_real(void) { real = dlsym(RTLD_NEXT, "clock_gettime"); }

int clock_gettime(clockid_t clock, struct timespec *now) { return real(clock, now); }

int main(void) { burn(50); }
