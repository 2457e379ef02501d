// A plain longjmp does not restore the signal mask, so whatever was added for the handler stays blocked.
#include "work.h"
#include <setjmp.h>
#include <signal.h>

static jmp_buf back;

static void leave(int number) { longjmp(back, 1); }

int main(void) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = leave, .sa_flags = SA_ONSTACK | SA_NODEFER}, NULL);
    if (!setjmp(back)) raise(SIGUSR1);
    burn(100);
}
