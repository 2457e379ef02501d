! The markers are explained in loops.c.
module kernels
  implicit none
  integer, volatile :: sink
contains
  subroutine nest(a, b, n)
    integer :: n, i, j
    real(8) :: a(n, n), b(n, n)
    do j = 1, n ! loop columns
      do i = 1, n ! loop rows
        a(i, j) = a(i, j) + 3 * b(i, j) ! in columns rows
      end do
      sink = j ! in columns
    end do
    sink = 1 ! in
  end subroutine

  subroutine arrays(a, b, n)
    integer :: n, step
    real(8) :: a(n, n), b(n, n)
    do step = 1, n ! loop steps
      sink = step ! in steps
      a(2:, :) = a(2:, :) * 0.5d0 + b(2:, :) ! loop array ! in steps array
      sink = 2 ! in steps
    end do
  end subroutine

  subroutine conditions(n)
    integer :: n, i
    do while (sink < n) ! loop while
      sink = sink + 3 ! in while
      sink = sink * 5 ! in while
    end do
    do i = n, 1, -3 ! loop strided
      if (sink == 4) cycle
      sink = sink + i ! in strided
      if (sink == 9) exit
      if (sink == 11) stop 3
      sink = sink * 7 ! in strided
    end do
  end subroutine

  subroutine sharing(a, n)
    integer :: n, i, j, step
    real(8) :: a(n, n), total
    !$omp parallel private(step)
    !$omp do
    do j = 1, n ! loop static
      do i = 1, n ! loop private
        a(i, j) = a(i, j) * 3 + 1 ! in static private
      end do
    end do
    !$omp do schedule(dynamic)
    do j = 1, n ! loop dynamic
      sink = j ! in dynamic
      sink = sink + 2 ! in dynamic
    end do
    !$omp do collapse(2)
    do j = 1, n ! loop collapsed
      do i = 1, n
        a(i, j) = a(i, j) * 5 + 1 ! in collapsed
      end do
    end do
    do step = 1, n ! loop time
      !$omp do simd
      do i = 1, n ! loop simd
        a(i, 1) = a(i, 1) * 7 + 1 ! in time simd
      end do
    end do
    !$omp end parallel
    total = 0
    !$omp parallel do reduction(+:total)
    do i = 1, n ! loop reduction
      total = total + a(i, 1) * a(i, 2) ! in reduction
    end do
    a(1, 1) = total
  end subroutine
end module

program main
end program
