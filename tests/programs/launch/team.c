// Opens a region and prints its size. Given a file name, it writes its process id there first, and never ends.
#include <omp.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv) {
    if (argc > 1) {
        FILE *file = fopen(argv[1], "w");
        fprintf(file, "%d", getpid());
        fclose(file);
    }
    int threads = 0;
#pragma omp parallel reduction(+ : threads)
    threads++;
    printf("%d threads, %d processors\n", threads, omp_get_num_procs());
    while (argc > 1) pause();
    return 0;
}
