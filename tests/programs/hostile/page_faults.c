// Makes glibc map and unmap its blocks again and again. One large free by anyone else would end that.
#include "hostile.h"

int main(void) {
    for (int round = 0; round < 400; round++) {
        char *volatile blocks[8];
        for (int i = 0; i < 8; i++) blocks[i] = memset(malloc(100 << 10), 1, 100 << 10);
        for (int i = 0; i < 8; i++) free(blocks[i]);
    }
    stress_all_threads(compute);
}
