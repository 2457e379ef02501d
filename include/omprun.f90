! Lets a program say which part of its run omprun measures, on any OpenMP runtime.
!
! Compile this file with the program. Without omprun, omprun_control does nothing and returns omprun_no_tool.
! The commands and results have the values of omp_control_tool's. Before glibc 2.34, link with -ldl.
module omprun
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: omprun_control

  integer, parameter, public :: omprun_start = 1, omprun_pause = 2, omprun_flush = 3, omprun_end = 4
  integer, parameter, public :: omprun_no_tool = -2, omprun_success = 0, omprun_ignored = 1

  interface
    type(c_funptr) function dlsym(handle, name) bind(c)
      import
      type(c_ptr), value :: handle
      character(kind=c_char), intent(in) :: name(*)
    end function
  end interface

  abstract interface
    integer(c_int) function control_function(command) bind(c)
      import
      integer(c_int), value :: command
    end function
  end interface

contains

  integer function omprun_control(command)
    integer, intent(in) :: command
    type(c_funptr) :: address
    procedure(control_function), pointer :: control

    omprun_control = omprun_no_tool
    address = dlsym(c_null_ptr, "omprun_control"//c_null_char)
    if (c_associated(address)) then
      call c_f_procpointer(address, control)
      omprun_control = control(int(command, c_int))
    end if
  end function

end module
