#include "hostile.h"

static void churn(void) {
    static _Thread_local char *blocks[64];
    static _Thread_local unsigned seed;
    for (int i = 0; i < 64; i++) {
        CHECK(!blocks[i] || blocks[i][0] == i);
        free(blocks[i]);
        blocks[i] = malloc(1 + rand_r(&seed) % 5000);
        blocks[i][0] = i;
    }
}

int main(void) { stress_all_threads(churn); }
