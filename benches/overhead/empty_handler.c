// The floor for any sampler: a signal for every 4 ms of CPU time, and a handler that does nothing.
#include <signal.h>
#include <stddef.h>
#include <sys/time.h>

static void nothing(int signal) {}

__attribute__((constructor)) static void start(void) {
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = nothing, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 4000}, {0, 4000}}, NULL);
}
