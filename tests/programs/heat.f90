! Each kind of Fortran procedure, one inside the next.
module heat
  implicit none
contains
  subroutine solve(x)
    real(8), intent(inout) :: x
    integer :: i
    !$omp parallel do reduction(+:x) num_threads(2) ! directive
    do i = 1, 60000000
      x = x + sqrt(1d0 / i) ! hot
    end do
  end subroutine
end module

subroutine advance(x)
  use heat
  real(8), intent(inout) :: x
  call solve(x)
  x = x / 2
end subroutine

program model
  real(8) :: x = 0
  call step()
  print *, x
contains
  subroutine step()
    call advance(x)
    x = x + 1
  end subroutine
end program
