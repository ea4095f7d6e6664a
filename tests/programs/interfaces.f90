! FFTW's legacy Fortran interface, and LAPACK through a real Fortran call.
program interfaces
  implicit none
  integer, parameter :: estimate = 64
  integer(8) :: plan
  complex(8) :: input(64, 8) = 1, output(64, 8)
  real(8) :: samples(16, 4) = 1, matrix(3, 3) = reshape([4, 1, 1, 1, 4, 1, 1, 1, 4], [3, 3])
  integer :: info

  call dfftw_plan_dft_r2c_2d(plan, 16, 4, samples, output, estimate)
  call dfftw_execute_dft_r2c(plan, samples, output)
  call dfftw_destroy_plan(plan)
  call dfftw_plan_guru_dft(plan, 1, [64], [1], [1], 1, [8], [64], [64], input, output, 1, estimate)
  call dfftw_execute(plan)
  call dpotrf('Lower', 3, matrix, 3, info)
  print '(a, es24.16)', 'corner ', matrix(3, 3)
end program
