// Sleeps on a descriptor that takes every signal.
#include "work.h"
#include <signal.h>
#include <sys/signalfd.h>

int main(void) {
    sigset_t all;
    struct signalfd_siginfo info;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    int descriptor = signalfd(-1, &all, 0);
    ualarm(100000, 0);
    CHECK(read(descriptor, &info, sizeof info) == sizeof info && info.ssi_signo == SIGALRM);
}
