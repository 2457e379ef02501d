// Three functions take 200 ms each: in system calls, in page faults, and in the program's own code.
#include "work.h"
#include <fcntl.h>
#include <sys/mman.h>

static FRAME void calls(void) {
    static char buffer[1 << 20];
    int zeros = open("/dev/urandom", O_RDONLY);
    FOR_CPU_TIME(200) CHECK(read(zeros, buffer, sizeof buffer) > 0);
}

static FRAME void faults(void) {
    enum { BYTES = 256 << 20 };
    char *fresh = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(fresh, BYTES, MADV_NOHUGEPAGE);
    long at = 0;
    FOR_CPU_TIME(200) {
        for (int page = 0; page < 64; page++) fresh[at++ * 4096 % BYTES + 2048] = 1;
        if (at * 4096 % (16 << 20) == 0) madvise(fresh, BYTES, MADV_DONTNEED);
    }
}

int main(void) {
    calls();
    faults();
    burn(200);
}
