// Prints what a program inherits through exec. Given a command, it first sets all that up oddly, and runs the command.
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static int run_oddly(char **command) {
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    dup2(1, 7);
    close(0);
    close(2);
    execvp(command[0], command);
    return 1;
}

int main(int argc, char **argv) {
    if (argc > 1) return run_oddly(argv + 1);
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    printf("name %s\n", argv[0]);
    for (int number = 1; number < 32; number++) {
        struct sigaction action;
        sigaction(number, NULL, &action);
        if (action.sa_handler == SIG_IGN) printf("ignored %d\n", number);
        if (sigismember(&blocked, number)) printf("blocked %d\n", number);
    }
    for (int descriptor = 0; descriptor < 16; descriptor++)
        if (fcntl(descriptor, F_GETFD) != -1) printf("open %d\n", descriptor);
    return 0;
}
