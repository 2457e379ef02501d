! Measures only its second phase, through the omprun module.
program control_module
  use omprun
  implicit none
  call set_up()
  call omprun_control(OMPRUN_START)
  call solve()
  call omprun_control(OMPRUN_PAUSE)
  call set_up()
  print *, "done"
contains
  subroutine spin()
    integer, volatile :: turn
    real :: start, now
    call cpu_time(start)
    now = start
    do while (now < start + 0.1)
      do turn = 1, 50000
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
