! Measures only its second phase, through the omprun module.
program control_module
  use omprun
  implicit none
  integer :: status
  call set_up()
  status = omprun_control(omprun_start)
  call solve()
  status = omprun_control(omprun_pause)
  call set_up()
  print *, "done"
contains
  subroutine spin()
    integer, volatile :: turn
    real :: start, now
    call cpu_time(start)
    now = start
    do while (now < start + 0.1)
      do turn = 1, 5000000
      end do
      call cpu_time(now)
    end do
  end subroutine

  subroutine set_up()
    call spin()
  end subroutine

  subroutine solve()
    call spin()
  end subroutine
end program
