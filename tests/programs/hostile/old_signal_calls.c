// The BSD and System V calls, mixed with the modern ones as dash does. Inside glibc they bypass any wrapper of those.
#include "hostile.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

enum { URGENT = 1 << (SIGURG - 1) };

static int is_blocked(void) {
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    return sigismember(&blocked, SIGURG);
}

static void unexpected(int number) { CHECK(!"a signal that the program did not send"); }

int main(void) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    CHECK(sigsetmask(0) & URGENT && !is_blocked());
    CHECK(sighold(SIGURG) == 0 && is_blocked());
    CHECK(sigrelse(SIGURG) == 0 && !is_blocked());
    CHECK(sigset(SIGURG, unexpected) == SIG_DFL);
    stress_all_threads(compute);

    CHECK(sigignore(SIGURG) == 0);
    CHECK(!(sigblock(~0) & URGENT) && is_blocked());
    stress_all_threads(compute);
}
