// A plugin that works in its constructor, if asked to, and on threads of its own.
#include "work.h"
#include <pthread.h>

__attribute__((constructor)) static void set_up(void) {
    if (!getenv("SET_UP")) return;
#pragma omp parallel // @set_up
    burn(40);
}

static FRAME void *own_thread(void *unused) {
    burn(50);
    return unused;
}

void plugin_run(void) {
    pthread_key_t key;
    CHECK(!pthread_key_create(&key, NULL) && !pthread_getspecific(key));
    for (int turn = 0; turn < 2; turn++) {
        pthread_t thread;
        CHECK(!pthread_create(&thread, NULL, own_thread, NULL) && !pthread_join(thread, NULL));
    }
    rest(200);
}
