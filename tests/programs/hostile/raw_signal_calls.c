// Starts a thread with all signals blocked, which lets them in by a raw system call and waits for a SIGURG, as Go's do.
#include "hostile.h"
#include <stdatomic.h>
#include <sys/syscall.h>

static atomic_int is_open, was_signalled;

static void on_signal(int number) { was_signalled = 1; }

static FRAME void *run(void *unused) {
    unsigned long none = 0;
    CHECK(syscall(SYS_rt_sigprocmask, SIG_SETMASK, &none, NULL, 8) == 0);
    is_open = 1;
    while (!was_signalled) rest(1);
    stress(compute);
    return NULL;
}

int main(int argc, char **argv) {
    sigset_t all, before;
    pthread_t thread;
    sigaction(SIGURG, &(struct sigaction){.sa_handler = on_signal}, NULL);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    CHECK(pthread_create(&thread, NULL, run, NULL) == 0);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    while (!is_open) rest(1);
    pthread_kill(thread, SIGURG);
    pthread_join(thread, NULL);
    stress_all_threads(compute);

    // A handler that is put in by a raw call is the one that the C library then reports.
    unsigned long ignore[4] = {(unsigned long)SIG_IGN};
    struct sigaction now;
    CHECK(syscall(SYS_rt_sigaction, SIGURG, ignore, NULL, 8) == 0);
    CHECK(sigaction(SIGURG, NULL, &now) == 0 && now.sa_handler == SIG_IGN);
}
