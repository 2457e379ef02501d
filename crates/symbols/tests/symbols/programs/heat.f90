module solver
contains
  subroutine sweep(a, n)
    real :: a(n)
    print *, n

    !$omp parallel ! body

    print *, n
    !$omp end parallel
    !$omp parallel do ! body
    do i = 1, n
      a(i) = a(i) + 1
    end do
    !$omp parallel ! body
    !$omp single
    !$omp task ! body
    call inner(n)
    !$omp end task
    !$omp taskloop ! body
    do i = 1, n
      a(i) = a(i) + 1
    end do
    !$omp end single
    !$omp end parallel
    !$omp teams ! body
    print *, n
    !$omp end teams
  contains
    subroutine inner(m)
      print *, m
      !$omp parallel ! body
      print *, m
      !$omp end parallel
    end subroutine
  end subroutine
end module

subroutine report(n)
  print *, n
  !$omp parallel ! body
  print *, n
  !$omp end parallel
end subroutine

program heat
  use solver
  real :: a(10)
  a = 0
  call sweep(a, 10)
  !$omp parallel ! body
  call report(1)
  !$omp end parallel
end program
