// Asks for an alternate stack but sets none, so its handler may count on the thread's whole stack.
#include "work.h"
#include <signal.h>

static void handler(int number) {
    char frame[600000];
    for (int at = sizeof frame - 1; at >= 0; at -= 512) ((volatile char *)frame)[at] = 1;
}

int main(void) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
}
