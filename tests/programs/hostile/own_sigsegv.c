// Takes page faults on purpose and repairs them, as a garbage collector does.
#include "hostile.h"
#include <sys/mman.h>

static _Thread_local char *page;
static _Thread_local volatile int faults;

static void repair(int number, siginfo_t *info, void *context) {
    CHECK(info->si_addr == page);
    mprotect(page, 1, PROT_READ | PROT_WRITE);
    faults++;
}

static void fault(void) {
    if (!page) page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int before = faults;
    *(volatile char *)page = 1;
    CHECK(faults == before + 1);
    mprotect(page, 1, PROT_NONE);
    SPIN(20000);
}

int main(void) {
    struct sigaction old;
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = repair, .sa_flags = SA_SIGINFO}, &old);
    CHECK(old.sa_handler == SIG_DFL);
    stress_all_threads(fault);
}
