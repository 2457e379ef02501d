// Runs a command as if no file system had writable shared mappings.
#include "work.h"
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define REQUIRE(field, mask, value)                                                                                    \
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field)), BPF_STMT(BPF_ALU | BPF_AND, mask),       \
        BPF_JUMP(BPF_JMP | BPF_JEQ, value, 1, 0), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)

int main(int argc, char **argv) {
    struct sock_filter rules[] = {
        REQUIRE(nr, ~0u, SYS_mmap),
        REQUIRE(args[2], PROT_WRITE, PROT_WRITE),
        REQUIRE(args[3], MAP_SHARED | MAP_ANONYMOUS, MAP_SHARED),
        BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | ENODEV),
    };
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){sizeof rules / sizeof *rules, rules}) == 0);
    return execvp(argv[1], argv + 1);
}
