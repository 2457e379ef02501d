// Blocks every signal, and expects to find them blocked and none pending.
#include "hostile.h"

static void check_mask(void) {
    sigset_t blocked, pending;
    SPIN(20000);
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    sigpending(&pending);
    for (int number = 1; number <= SIGSYS; number++) {
        CHECK(sigismember(&blocked, number) == (number != SIGKILL && number != SIGSTOP));
        CHECK(!sigismember(&pending, number));
    }
}

int main(void) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    stress_all_threads(check_mask);
}
