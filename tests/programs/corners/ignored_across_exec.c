// An ignored signal stays ignored in the next program.
#include "work.h"
#include <signal.h>

int main(int argc, char **argv) {
    CHECK(signal(SIGURG, SIG_IGN) == (argc > 1 ? SIG_IGN : SIG_DFL));
    if (argc == 1) return execl(argv[0], argv[0], "again", NULL);
}
