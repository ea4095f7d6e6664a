! As counted.c, in Fortran's own idioms. Compile it with -fno-inline.
module counted_kernels
  implicit none
  integer, parameter :: dp = kind(1.0d0)
contains
  subroutine dense(left, right, product)
    real(dp), intent(in) :: left(:, :), right(:, :)
    real(dp), intent(inout) :: product(:, :)
    integer :: j, k
    do j = 1, 2
      do k = 1, size(left, 2)
        product(:, j) = product(:, j) + left(:, k) * right(k, j)
      end do
    end do
  end subroutine

  subroutine stencil(n, old, new)
    integer, intent(in) :: n
    real(dp), intent(in) :: old(n, 3)
    real(dp), intent(inout) :: new(n, 3)
    new(2:n - 1, 2) = 0.25_dp * (old(1:n - 2, 2) + old(3:n, 2) + old(2:n - 1, 1) + old(2:n - 1, 3))
  end subroutine

  real(dp) function sparse(n, values, columns, x)
    integer, intent(in) :: n, columns(n)
    real(dp), intent(in) :: values(n), x(n)
    sparse = sum(values * x(columns))
  end function

  subroutine branchy(n, x, y)
    integer, intent(in) :: n
    real(dp), intent(in) :: x(n)
    real(dp), intent(inout) :: y(n)
    where (x > 0.5_dp)
      y = y / x
    elsewhere
      y = sqrt(x)
    end where
  end subroutine

  real(dp) function ratio(x)
    real(dp), intent(in) :: x
    ratio = (x - 1) / (x + 1)
  end function

  real(dp) function through_pointers(f, x)
    procedure(ratio) :: f
    real(dp), intent(in) :: x(:)
    integer :: i
    through_pointers = 0
    do i = size(x), 1, -2
      through_pointers = through_pointers + f(x(i))
    end do
  end function

  real(dp) function library(x)
    real(dp), intent(in) :: x(:)
    library = sum(exp(x) + sin(9 * x) * log(x) + x**1.7_dp)
  end function

  real function reduction(n, x)
    integer, intent(in) :: n
    real, intent(in) :: x(n)
    reduction = dot_product(x, x) / maxval(x)
  end function

  real(dp) function rotation(n, z)
    integer, intent(in) :: n
    complex(dp), intent(inout) :: z(n)
    z = z * conjg(z(1)) + (0.5_dp, 0.25_dp)
    rotation = real(z(n) / z(2))
  end function

  subroutine threads(n, x)
    integer, intent(in) :: n
    real(dp), intent(inout) :: x(n, 3)
    integer :: half
    !$omp parallel do num_threads(2) schedule(static)
    do half = 1, 2
      x(:, half) = x(:, half) * x(:, 3) + 1
    end do
  end subroutine
end module

program counted
  use counted_kernels
  implicit none
  interface
    subroutine mark() bind(c, name="getppid")
    end subroutine
  end interface
  integer, parameter :: most = 43
  integer, volatile :: length = most
  integer :: n, i, columns(most)
  real(dp) :: a(most, 3), b(most, 3), c(most, 3), total
  real :: narrow(most)
  complex(dp) :: waves(most)

  n = length
  a = reshape([((mod(i * 37, 101) + 1) / 102.0_dp, i = 1, 3 * most)], shape(a))
  b = a
  c = 0
  narrow = real(a(:, 1))
  waves = cmplx(a(:, 1), a(:, 2), dp)
  columns = [(mod(i * 29, most) + 1, i = 1, most)]
  !$omp parallel num_threads(2)
  length = n
  !$omp end parallel

  call mark()
  call dense(a(:n, :), b, c(:n, :))
  call stencil(n, c, b)
  call branchy(n, a, c)
  call threads(n, c)
  total = sparse(n, b, columns, c) + through_pointers(ratio, a(:n, 1)) + library(a(:n:9, 1))
  total = total + reduction(n, narrow) + rotation(n, waves)
  call mark()
  print *, total
end program
