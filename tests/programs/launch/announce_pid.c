// A library that writes its process's id to a file as it starts. With AT_START, it then fails or hangs.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

__attribute__((constructor)) static void start(void) {
    FILE *file = fopen("pid", "w");
    fprintf(file, "%d", getpid());
    fclose(file);
    const char *how = getenv("AT_START");
    if (how && !strcmp(how, "fail")) fputs("no licence\n", stderr), _exit(3);
    while (how) pause();
}
