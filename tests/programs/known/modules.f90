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
  real(8) function clock_ms(clock)
    integer(c_int), value :: clock
    integer(c_long) :: now(2)
    call clock_gettime(clock, now)
    clock_ms = now(1) * 1d3 + now(2) / 1d6
  end function

  ! As burn in work.h.
  subroutine burn(milliseconds)
    integer, value :: milliseconds
    integer(c_int), parameter :: wall = 1, cpu = 3
    integer, volatile :: turn
    real(8) :: finish, until
    finish = clock_ms(cpu) + milliseconds
    do while (clock_ms(cpu) < finish)
      until = clock_ms(wall) + finish - clock_ms(cpu)
      do while (clock_ms(wall) < until)
        do turn = 1, 50000
        end do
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
