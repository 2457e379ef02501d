// Two ranks work and then meet, in each of 20 steps. The argument says who does how much: see plan.c.
#include <mpi.h>
#include <string.h>

#include "work.h"

double planned_ms(int plan, int rank, int step);
double run_delay_s(void);
void work(double milliseconds);

static FRAME void meet_in_a_tail_call(void) { MPI_Barrier(MPI_COMM_WORLD); }

static FRAME void slow_sum(void *in, void *sum, int *count, MPI_Datatype *type) {
    work(5);
    *(double *)sum += *(double *)in;
}

int main(int count, char **words) {
    int rank, provided, plan = atoi(words[1]);
    const char *meeting = count > 2 ? words[2] : "";
    MPI_Init_thread(&count, &words, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Op sum = MPI_SUM;
    if (!strcmp(meeting, "callback")) MPI_Op_create(slow_sum, 1, &sum);
    double own = 1, all, delay = -run_delay_s(), start = MPI_Wtime();
    for (int step = 0; step < 20; step++) {
#pragma omp parallel // @region
        {
            work(planned_ms(plan, rank, step));
            if (!strcmp(meeting, "masked")) {
#pragma omp barrier
#pragma omp master
                MPI_Allreduce(&own, &all, 1, MPI_DOUBLE, sum, MPI_COMM_WORLD); // @masked
#pragma omp barrier
            }
        }
        if (!strcmp(meeting, "tail")) meet_in_a_tail_call();           // @tail
        MPI_Allreduce(&own, &all, 1, MPI_DOUBLE, sum, MPI_COMM_WORLD); // @meet
    }
    double elapsed = MPI_Wtime() - start;
    delay += run_delay_s();
    MPI_Reduce(&delay, &all, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0) printf("%f", all), fprintf(stderr, "steps: %f\n", elapsed);
    MPI_Finalize();
}
