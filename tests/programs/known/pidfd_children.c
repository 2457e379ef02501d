// Starts itself twice through the functions that glibc 2.39 added, or says that they are not there.
#include "work.h"
#include <errno.h>
#include <spawn.h>
#include <sys/wait.h>

typedef int spawner(int *, const char *, const posix_spawn_file_actions_t *, const posix_spawnattr_t *, char *const *,
                    char *const *);
__attribute__((weak)) spawner pidfd_spawn, pidfd_spawnp;

static FRAME void by_path(void) { burn(60); }

static FRAME void by_name(void) { burn(90); }

static void run(spawner *spawn, char *program, char *role) {
    int descriptor, status;
    int error = spawn ? spawn(&descriptor, program, NULL, NULL, (char *[]){program, role, NULL}, environ) : ENOSYS;
    CHECK(error == ENOSYS || (!error && wait(&status) > 0 && status == 0));
    puts(error ? "absent" : "ran");
}

int main(int argc, char **argv) {
    if (argc == 1) {
        run(pidfd_spawn, argv[0], "path");
        run(pidfd_spawnp, argv[0], "name");
    } else if (argv[1][0] == 'p') {
        by_path();
    } else {
        by_name();
    }
}
