// The kernel undoes a handler's change of the mask, without any call into libc.
#include "work.h"
#include <signal.h>

static volatile sig_atomic_t received;

static void count(int number) { received++; }

static void block_all(int number) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
}

int main(void) {
    signal(SIGURG, count);
    signal(SIGUSR1, block_all);
    raise(SIGUSR1);
    raise(SIGURG);
    CHECK(received == 1);
}
