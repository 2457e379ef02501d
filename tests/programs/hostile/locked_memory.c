// Locks all its memory as an ordinary user, under a limit that it nearly fills.
#include "hostile.h"
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/syscall.h>

static char untouched[1 << 20];

int main(int argc, char **argv) {
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[2] = {0};
    // Each mapping is rounded up to pages, and each stack has one as its guard.
    rlim_t limit = (5 << 20) + 64 * (getpagesize() - 4096);
    CHECK(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){1 << 20, limit}) == 0);
    CHECK(syscall(SYS_capset, &header, none) == 0);
    CHECK(mlockall(MCL_CURRENT) == -1 && errno == ENOMEM && status_kb("VmLck") == 0);
    CHECK(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){limit, limit}) == 0);
    CHECK(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);

    unsigned char is_resident;
    CHECK(mincore((void *)((long)&untouched[1 << 19] & -getpagesize()), 1, &is_resident) == 0 && is_resident);
    long before = status_kb("VmLck");
    CHECK(mmap(NULL, 64 << 10, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
    CHECK(status_kb("VmLck") == before + 64);
#pragma omp parallel num_threads(8)
    stress(compute);
}
