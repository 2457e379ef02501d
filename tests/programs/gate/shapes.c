// Two halves of a job, arranged as the first argument says. The second is each half's milliseconds of CPU time.
#include "work.h"
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>

static double size;

static FRAME void *half(void *unused) {
    FOR_CPU_TIME(size) SPIN(200000);
    return unused;
}

static FRAME void finish(void) {
#pragma omp parallel
    FOR_CPU_TIME(40) SPIN(200001);
}

int main(int count, char **arguments) {
    if (count < 3) return 2;
    const char *shape = arguments[1];
    size = atof(arguments[2]);
    pthread_t threads[2];
    if (!strcmp(shape, "in_turn")) {
        half(NULL), half(NULL);
    } else if (!strcmp(shape, "pthreads")) {
        for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, half, NULL);
        for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
    } else if (!strcmp(shape, "children")) {
        for (int i = 0; i < 2; i++)
            if (fork() == 0) half(NULL), exit(0);
        while (wait(NULL) > 0) {
        }
    } else if (!strcmp(shape, "team")) {
#pragma omp parallel
        half(NULL);
    } else if (!strcmp(shape, "steps")) {
        for (int step = 0; step < 20 * size; step++) {
#pragma omp parallel for
            for (int i = 0; i < 64; i++) SPIN(2000);
        }
    }
    finish();
    return getenv("STATUS") ? atoi(getenv("STATUS")) : 0;
}
