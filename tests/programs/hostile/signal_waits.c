// Waits for any signal at all, and must get only the one that it sent.
#include "hostile.h"
#include <sys/signalfd.h>

static sigset_t all;
static int descriptor;

static void take_signals(void) {
    int number;
    struct signalfd_siginfo info;
    SPIN(20000);
    CHECK(sigtimedwait(&all, NULL, &(struct timespec){0}) == -1 && errno == EAGAIN);
    CHECK(read(descriptor, &info, sizeof info) == -1 && errno == EAGAIN);
    raise(SIGXCPU);
    CHECK(sigwait(&all, &number) == 0 && number == SIGXCPU);
}

int main(void) {
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    descriptor = signalfd(-1, &all, SFD_NONBLOCK);
    stress_all_threads(take_signals);
}
