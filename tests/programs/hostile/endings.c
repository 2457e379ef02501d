// Ends inside a region, in the way that the second argument names. With "wait", somebody else has to end it.
#include "hostile.h"
#include <omp.h>

static void end(const char *how) {
    if (!strcmp(how, "exit")) exit(3);
    if (!strcmp(how, "_exit")) _exit(4);
    if (!strcmp(how, "quick_exit")) quick_exit(5);
    if (!strcmp(how, "exec")) execlp("true", "true", NULL);
    if (!strcmp(how, "abort")) abort();
    if (!strcmp(how, "crash")) *(volatile int *)(long)size = 0;
    if (!strcmp(how, "interrupt")) signal(SIGINT, SIG_DFL), kill(getpid(), SIGINT);
    if (!strcmp(how, "terminate")) kill(getpid(), SIGTERM);
    if (!strcmp(how, "kill")) kill(getpid(), SIGKILL);
}

int main(int argc, char **argv) {
#pragma omp parallel // @unended
    {
        stress(compute);
#pragma omp barrier
        if (omp_get_thread_num() == 1) {
            puts("the work is done");
            end(argv[2]);
        }
        for (;;) pause();
    }
}
