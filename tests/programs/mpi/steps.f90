! As steps.c, through the binding that BINDING chooses.
program steps
    use iso_c_binding
#if BINDING == 90
    use mpi
#elif BINDING == 2008
    use mpi_f08
#endif
    implicit none
#if BINDING == 77
    include 'mpif.h'
#endif
    interface
        real(c_double) function planned_ms(plan, rank, step) bind(c)
            import
            integer(c_int), value :: plan, rank, step
        end function
        real(c_double) function run_delay_s() bind(c)
            import
        end function
        subroutine work(milliseconds) bind(c)
            import
            real(c_double), value :: milliseconds
        end subroutine
    end interface
    integer :: rank, provided, plan, step, error
    real(c_double) :: own, total, delay, start, elapsed
    character(8) :: word

    call get_command_argument(1, word)
    read (word, *) plan
    call mpi_init_thread(MPI_THREAD_FUNNELED, provided, error)
    call mpi_comm_rank(MPI_COMM_WORLD, rank, error)
    own = 1
    delay = -run_delay_s()
    start = mpi_wtime()
    do step = 0, 19
        !$omp parallel ! @region
        call work(planned_ms(plan, rank, step))
        !$omp end parallel
        call mpi_allreduce(own, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error) ! @meet
    end do
    elapsed = mpi_wtime() - start
    delay = delay + run_delay_s()
    call mpi_reduce(delay, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, 0, MPI_COMM_WORLD, error)
    if (rank == 0) then
        write (*, '(f8.6)', advance='no') total
        write (0, '(a, f8.6)') 'steps: ', elapsed
    end if
    call mpi_finalize(error)
end program
