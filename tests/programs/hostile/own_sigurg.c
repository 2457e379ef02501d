// Owns the signal that omprun samples with, and must get exactly the ones that it sends.
#include "hostile.h"

static _Thread_local volatile int sent, received;

static void count(int number) { received++; }

static void send_one(void) {
    compute();
    sent++;
    raise(SIGURG);
    CHECK(received == sent);
}

int main(void) {
    struct sigaction old;
    sigaction(SIGURG, &(struct sigaction){.sa_handler = count}, &old);
    CHECK(old.sa_handler == SIG_DFL);
    stress_all_threads(send_one);

    CHECK(signal(SIGURG, SIG_IGN) == count);
    raise(SIGURG);
    sigaction(SIGURG, &(struct sigaction){.sa_handler = count, .sa_flags = SA_RESETHAND}, &old);
    CHECK(old.sa_handler == SIG_IGN);
    send_one();
    raise(SIGURG);
    CHECK(received == sent);

    // As a daemon does at its start.
    for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);
    stress_all_threads(compute);
}
