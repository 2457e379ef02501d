! Fortran has its own lock routines, and copies array descriptors into tasks.
program fortran
  use omp_lib
  implicit none
  integer(omp_lock_kind) :: lock
  integer(omp_nest_lock_kind) :: nest
  integer :: i, locked, depths, total, looped, cells(100)
  integer, allocatable :: values(:)

  locked = 0; depths = 0; total = 0; looped = 0
  values = [(i, i = 1, 10)]
  call omp_init_lock(lock)
  call omp_init_nest_lock(nest)
  !$omp parallel
  !$omp do schedule(dynamic)
  do i = 1, 500
    call omp_set_lock(lock)
    locked = locked + i
    call omp_unset_lock(lock)
    call omp_set_nest_lock(nest)
    depths = depths + omp_test_nest_lock(nest)
    call omp_unset_nest_lock(nest)
    call omp_unset_nest_lock(nest)
  end do
  !$omp workshare
  cells = 3
  !$omp end workshare
  !$omp single
  do i = 1, 10
    values(i) = values(i) * 2
    !$omp task firstprivate(values)
    !$omp critical
    total = total + sum(values)
    !$omp end critical
    !$omp end task
  end do
  !$omp taskloop reduction(+:looped)
  do i = 1, 100
    looped = looped + i * cells(i)
  end do
  !$omp end single
  !$omp end parallel
  print *, locked, depths, total, looped, omp_test_lock(lock)
end program
