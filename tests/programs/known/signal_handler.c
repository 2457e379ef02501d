// Works inside a signal handler, so every walk crosses a signal frame.
#include "work.h"
#include <signal.h>

static FRAME void handler(int number) { burn(60); }

static FRAME void interrupted(void) { raise(SIGUSR1); }

int main(void) {
    signal(SIGUSR1, handler);
#pragma omp parallel // @team
    interrupted();
}
