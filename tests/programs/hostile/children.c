// Starts copies of itself in each way there is. They say what environment, signals and descriptors they got.
#include "hostile.h"
#include <spawn.h>

static FRAME void in_child(const char *how) {
    sigset_t blocked;
    struct sigaction urgent;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    sigaction(SIGURG, NULL, &urgent);
    printf("%s: blocked %d, default %d, descriptor %d, variables", how, sigismember(&blocked, SIGURG),
           urgent.sa_handler == SIG_DFL, dup(1));
    for (char **variable = environ; *variable; variable++)
        if (strstr(*variable, "OMPRUN") == *variable || strstr(*variable, "LD_") == *variable) printf(" %s", *variable);
    puts(*environ ? "" : " cleared");
    burn(size);
}

int main(int argc, char **argv) {
    if (argc > 2) return in_child(argv[2]), 5;
    stress_all_threads(compute);

    pid_t child = vfork();
    if (!child) execl(argv[0], argv[0], argv[1], "vfork", NULL), _exit(1);
    printf("%x\n", wait_for(child));
    if (!(child = vfork())) execl("/no/such/program", "missing", NULL), _exit(errno);
    printf("%x\n", wait_for(child));

    CHECK(!posix_spawn(&child, argv[0], NULL, NULL, (char *[]){argv[0], argv[1], "spawn", NULL}, (char *[]){NULL}));
    printf("%x\n", wait_for(child));

    char line[400];
    setenv("SELF", argv[0], 1);
    setenv("SIZE", argv[1], 1);
    printf("%x\n", system("\"$SELF\" $SIZE system"));
    FILE *pipe = popen("\"$SELF\" $SIZE popen", "r");
    fputs(fgets(line, sizeof line, pipe), stdout);
    printf("%x\n", pclose(pipe));
    stress_all_threads(compute);
}
