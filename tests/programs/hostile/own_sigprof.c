// Profiles itself, as gprof does.
#include "hostile.h"
#include <sys/time.h>

static volatile sig_atomic_t ticks;

static void tick(int number, siginfo_t *info, void *context) {
    CHECK(info->si_code == SI_KERNEL);
    ticks = 1;
}

int main(void) {
    struct sigaction old;
    sigaction(SIGPROF, &(struct sigaction){.sa_sigaction = tick, .sa_flags = SA_SIGINFO | SA_RESTART}, &old);
    CHECK(old.sa_handler == SIG_DFL);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
    stress_all_threads(compute);
    while (!ticks) compute();
    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
}
