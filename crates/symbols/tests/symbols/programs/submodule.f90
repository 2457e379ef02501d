module field
  interface
    module subroutine advance(s)
      real(8) :: s
    end subroutine
  end interface
end module

submodule (field) field_impl
contains
  module procedure advance
    !$omp parallel
    call helper(s)
    call inner()
    !$omp end parallel
  contains
    subroutine inner()
      print *, s
    end subroutine
  end procedure

  subroutine helper(s)
    real(8) :: s
    !$omp parallel
    print *, s
    !$omp end parallel
  end subroutine
end submodule

subroutine legacy(s)
  real(8) :: s
  s = 1
entry resume(s)
  !$omp parallel
  print *, s
  !$omp end parallel
end

program driver
  use field
  real(8) :: s
  call legacy(s)
  call resume(s)
  call advance(s)
end program
