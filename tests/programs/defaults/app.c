// A program with a library that it links, and one that it opens. With an argument, it is killed at its end.
#include "work.h"
#include <dlfcn.h>
#include <signal.h>

void in_linked(void);

static FRAME void read_input(void) {
    FOR_CPU_TIME(150) SPIN(200000); // the measured text
}

int main(int count, char **arguments) {
    read_input();
#pragma omp parallel
    in_linked();
    void (*in_opened)(void) = dlsym(dlopen("./libopened.so", RTLD_NOW), "in_opened");
    in_opened();
    if (count > 1) raise(SIGKILL);
    return 0;
}

// What follows is never called, and is far enough from all that is.
//
//
//
//
//
//
//
//
const char *unsampled(void) { return "a trade secret"; }
