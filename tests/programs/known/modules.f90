! Regions and tasks in a module procedure, a contained procedure and the main program.
module solver
  use, intrinsic :: iso_c_binding
  implicit none
  interface
    subroutine clock_gettime(clock, now) bind(c)
      import
      integer(c_int), value :: clock
      integer(c_long) :: now(2)
    end subroutine
  end interface
contains
  real(8) function cpu_ms()
    integer(c_int), parameter :: thread_cpu_clock = 3
    integer(c_long) :: now(2)
    call clock_gettime(thread_cpu_clock, now)
    cpu_ms = now(1) * 1d3 + now(2) / 1d6
  end function

  subroutine burn(milliseconds)
    integer, value :: milliseconds
    integer, volatile :: turn
    real(8) :: finish
    finish = cpu_ms() + milliseconds
    do while (cpu_ms() < finish)
      do turn = 1, 50000
      end do
    end do
  end subroutine

  subroutine sweep(milliseconds)
    integer, value :: milliseconds
    integer :: i
    !$omp parallel do ! @sweep
    do i = 1, 4
      call burn(milliseconds)
    end do
  end subroutine
end module

program heat
  use solver
  implicit none
  call sweep(15)
  call refine()
  !$omp parallel ! @team
  !$omp single
  !$omp task ! @task
  call burn(70)
  !$omp end task
  !$omp end single
  !$omp end parallel
contains
  subroutine refine()
    call sweep(40)
  end subroutine
end program
