// Stands in for glibc 2.39, whose pidfd_spawn reaches the kernel without any function that can be interposed.
#include <spawn.h>
#include <sys/syscall.h>
#include <unistd.h>

int pidfd_spawn(int *descriptor, const char *path, const posix_spawn_file_actions_t *actions,
                const posix_spawnattr_t *attributes, char *const *arguments, char *const *environment) {
    if (vfork() == 0) {
        syscall(SYS_execve, path, arguments, environment);
        _exit(127);
    }
    *descriptor = -1;
    return 0;
}

extern __typeof__(pidfd_spawn) pidfd_spawnp __attribute__((alias("pidfd_spawn")));
