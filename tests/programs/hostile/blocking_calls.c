// Never retries after EINTR.
#include "hostile.h"
#include <poll.h>
#include <sys/select.h>

static void block_briefly(void) {
    static _Thread_local int calls;
    SPIN(100000);
    if (calls++ % 16 == 0) CHECK(poll(NULL, 0, 1) == 0);
    CHECK(select(0, NULL, NULL, NULL, &(struct timeval){.tv_usec = 10}) == 0);
    CHECK(nanosleep(&(struct timespec){.tv_nsec = 10000}, NULL) == 0);
}

int main(void) { stress_all_threads(block_briefly); }
