// Has code that runs before its libraries' constructors, as a sanitizer does. That code ends the process by a raw call
// if there is an argument. Otherwise the program prints its environment, and is killed.
#include "work.h"
#include <signal.h>
#include <sys/syscall.h>

static void early(int argc, char **argv, char **envp) {
    if (argc > 1) syscall(SYS_exit_group, 66);
}

__attribute__((section(".preinit_array"), used)) static void (*entry)(int, char **, char **) = early;

int main(int argc, char **argv, char **envp) {
    while (*envp) puts(*envp++);
    fflush(stdout);
    burn(30);
    raise(SIGKILL);
}
