/* Lets a program say which part of its run omprun measures, on any OpenMP runtime.
 *
 * Nothing has to be linked: without omprun, omprun_control does nothing and returns OMPRUN_NO_TOOL.
 * The commands and results have the values of omp_control_tool's. */
#ifndef OMPRUN_H
#define OMPRUN_H

#include <dlfcn.h>

enum omprun_command {
    OMPRUN_START = 1, /* start or resume measuring */
    OMPRUN_PAUSE = 2,
    OMPRUN_FLUSH = 3, /* write what has been measured to disk */
    OMPRUN_END = 4    /* finish the profile; the measurement cannot be started again */
};

enum omprun_result { OMPRUN_NO_TOOL = -2, OMPRUN_SUCCESS = 0, OMPRUN_IGNORED = 1 };

/* Looked up at run time, because a weak symbol is resolved at link time in a non-PIE program.
 * Before glibc 2.34 this needs -ldl. */
static inline int omprun_control(int command) {
    union {
        void *address;
        int (*function)(int);
    } control;
    control.address = dlsym((void *)0 /* RTLD_DEFAULT */, "omprun_control");
    if (!control.address) {
        dlerror();
        return OMPRUN_NO_TOOL;
    }
    return control.function(command);
}

#endif
