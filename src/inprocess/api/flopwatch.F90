! <flopwatch.h> for Fortran. Compile this file with the program, since a compiled module suits only
! one compiler. Names lose their trailing blanks. With -DFLOPWATCH_DISABLE every procedure is empty,
! and no library is needed.
#ifndef FLOPWATCH_CATEGORIES
#define FLOPWATCH_CATEGORIES -1
#endif
module flopwatch
  use, intrinsic :: iso_c_binding
  implicit none
  private

  integer, parameter, public :: fw_count = c_int64_t ! the kind of flops, bytes, sizes and times
  integer, parameter, public :: FW_CATEGORY_DEFAULT = 1, FW_CATEGORY_ALL = -1
  integer, parameter, public :: FW_ACCUMULATE = 1, FW_TRACE = 2
  integer, parameter, public :: FW_FORMAT_FLOPWATCH = 0, FW_FORMAT_NESO = 1, &
                                FW_FORMAT_VSIPL_ACCUM = 2, FW_FORMAT_VSIPL_TRACE = 3, &
                                FW_FORMAT_COUNTERS = 4
  integer, parameter, public :: FW_REAL = 0, FW_COMPLEX = 1
  integer, parameter, public :: FW_C2C = 0, FW_R2C = 1, FW_C2R = 2
  integer, parameter, public :: FW_FULL = 0, FW_SAME = 1, FW_MINIMAL = 2

  ! It has no default value, which would make a local variable static and so shared by threads.
  type, bind(c), public :: fw_region
    integer(c_int64_t), private :: words(8)
  end type

  type, public :: fw_event
    type(c_ptr), private :: handle = c_null_ptr
  end type

  public :: fw_begin, fw_end, fw_now, fw_add_region, fw_instant
  public :: fw_counter_set, fw_counter_add, fw_counter_integer, fw_counter_real
  public :: fw_event_new, fw_event_free, fw_event_begin, fw_event_end
  public :: fw_event_calls, fw_event_seconds, fw_event_mflops
  public :: fw_enable, fw_disable, fw_set_categories, fw_reset, fw_start, fw_write
  public :: fw_flops_fft, fw_flops_convolution, fw_flops_correlation, fw_flops_fir, fw_flops_iir
  public :: fw_flops_dot, fw_flops_matrix_product

  ! A constant condition removes the calls, and leaves every argument used.
#ifdef FLOPWATCH_DISABLE
  logical, parameter :: on = .false.
#else
  logical, parameter :: on = .true.
#endif

  abstract interface
    subroutine action() bind(c)
    end subroutine
    subroutine counter_change(group, name, whole, part) bind(c)
      import
      character(kind=c_char), intent(in) :: group(*), name(*)
      integer(c_int64_t), value :: whole
      real(c_double), value :: part
    end subroutine
    subroutine event_edge(event, region) bind(c)
      import
      type(c_ptr), value :: event
      type(fw_region) :: region
    end subroutine
    real(c_double) function event_figure(event) bind(c)
      import
      type(c_ptr), value :: event
    end function
    integer(c_int64_t) function count_of_three(kind, a, b, c) bind(c)
      import
      integer(c_int), value :: kind
      integer(c_int64_t), value :: a, b, c
    end function
  end interface

  procedure(action), bind(c, name="fw_enable") :: c_enable
  procedure(action), bind(c, name="fw_disable") :: c_disable
  procedure(action), bind(c, name="fw_reset") :: c_reset
  procedure(counter_change), bind(c, name="fw_counter_set") :: c_counter_set
  procedure(counter_change), bind(c, name="fw_counter_add") :: c_counter_add
  procedure(event_edge), bind(c, name="fw_event_begin") :: c_event_begin
  procedure(event_edge), bind(c, name="fw_event_end") :: c_event_end
  procedure(event_figure), bind(c, name="fw_event_seconds") :: c_event_seconds
  procedure(event_figure), bind(c, name="fw_event_mflops") :: c_event_mflops
  procedure(count_of_three), bind(c, name="fw_flops_fir") :: c_flops_fir
  procedure(count_of_three), bind(c, name="fw_flops_matrix_product") :: c_flops_matrix_product

  interface
    subroutine c_begin(region, category, level, group, name) bind(c, name="fw_begin")
      import
      type(fw_region) :: region
      integer(c_int), value :: category, level
      character(kind=c_char), intent(in) :: group(*), name(*)
    end subroutine
    subroutine c_end(region, flops, bytes) bind(c, name="fw_end")
      import
      type(fw_region) :: region
      integer(c_int64_t), value :: flops, bytes
    end subroutine
    integer(c_int64_t) function c_now() bind(c, name="fw_now")
      import
    end function
    subroutine c_add_region(category, level, group, name, start_ns, end_ns, flops, bytes) &
      bind(c, name="fw_add_region")
      import
      integer(c_int), value :: category, level
      character(kind=c_char), intent(in) :: group(*), name(*)
      integer(c_int64_t), value :: start_ns, end_ns, flops, bytes
    end subroutine
    subroutine c_instant(category, group, name, amount) bind(c, name="fw_instant")
      import
      integer(c_int), value :: category
      character(kind=c_char), intent(in) :: group(*), name(*)
      integer(c_int64_t), value :: amount
    end subroutine
    integer(c_int64_t) function c_counter_integer(group, name) bind(c, name="fw_counter_integer")
      import
      character(kind=c_char), intent(in) :: group(*), name(*)
    end function
    real(c_double) function c_counter_real(group, name) bind(c, name="fw_counter_real")
      import
      character(kind=c_char), intent(in) :: group(*), name(*)
    end function
    type(c_ptr) function c_event_new(category, group, name, flops, bytes) &
      bind(c, name="fw_event_new")
      import
      integer(c_int), value :: category
      character(kind=c_char), intent(in) :: group(*), name(*)
      integer(c_int64_t), value :: flops, bytes
    end function
    subroutine c_event_free(event) bind(c, name="fw_event_free")
      import
      type(c_ptr), value :: event
    end subroutine
    integer(c_int64_t) function c_event_calls(event) bind(c, name="fw_event_calls")
      import
      type(c_ptr), value :: event
    end function
    integer(c_int) function c_set_categories(mask) bind(c, name="fw_set_categories")
      import
      integer(c_int), value :: mask
    end function
    integer(c_int) function c_start(mode) bind(c, name="fw_start")
      import
      integer(c_int), value :: mode
    end function
    integer(c_int) function c_write(format, path, rank) bind(c, name="fw_write")
      import
      integer(c_int), value :: format, rank
      character(kind=c_char), intent(in) :: path(*)
    end function
    integer(c_int64_t) function c_flops_fft(transform, dimensions, sizes, batch) &
      bind(c, name="fw_flops_fft")
      import
      integer(c_int), value :: transform, dimensions
      integer(c_int64_t), intent(in) :: sizes(*)
      integer(c_int64_t), value :: batch
    end function
    integer(c_int64_t) function c_flops_convolution(kind, support, dimensions, input, kernel, &
                                                    decimation) bind(c, name="fw_flops_convolution")
      import
      integer(c_int), value :: kind, support, dimensions
      integer(c_int64_t), intent(in) :: input(*), kernel(*)
      integer(c_int64_t), value :: decimation
    end function
    integer(c_int64_t) function c_flops_iir(kind, input, sections) bind(c, name="fw_flops_iir")
      import
      integer(c_int), value :: kind
      integer(c_int64_t), value :: input, sections
    end function
  end interface

contains

  pure function text(string)
    character(*), intent(in) :: string
    character(len_trim(string) + 1, c_char) :: text
    text = trim(string)//c_null_char
  end function

  ! An optional number of any usual kind, or `usual`.
  pure integer(fw_count) function given(number, usual)
    class(*), intent(in), optional :: number
    integer, intent(in) :: usual
    given = usual
    if (.not. present(number)) return
    select type (number)
    type is (integer(c_int32_t))
      given = number
    type is (integer(c_int64_t))
      given = number
    type is (real(c_float))
      given = nint(number, fw_count)
    type is (real(c_double))
      given = nint(number, fw_count)
    end select
  end function

  pure integer(c_int) function small(number, usual)
    integer, intent(in), optional :: number
    integer, intent(in) :: usual
    small = int(usual, c_int)
    if (present(number)) small = int(number, c_int)
  end function

  pure integer(c_int) function masked(category)
    integer, intent(in), optional :: category
    masked = iand(small(category, FW_CATEGORY_DEFAULT), int(FLOPWATCH_CATEGORIES, c_int))
  end function

  subroutine fw_begin(region, group, name, level, category)
    type(fw_region), intent(out) :: region
    character(*), intent(in) :: group, name
    integer, intent(in), optional :: level, category
    region%words(1) = 0
    if (on) call c_begin(region, masked(category), small(level, 0), text(group), text(name))
  end subroutine

  ! With `items`, flops and bytes are for each item.
  subroutine fw_end(region, flops, bytes, items)
    type(fw_region), intent(inout) :: region
    class(*), intent(in), optional :: flops, bytes, items
    if (on) call c_end(region, given(flops, 0)*given(items, 1), given(bytes, 0)*given(items, 1))
  end subroutine

  integer(fw_count) function fw_now()
    fw_now = 0
    if (on) fw_now = c_now()
  end function

  subroutine fw_add_region(group, name, start_ns, end_ns, flops, bytes, level, category)
    character(*), intent(in) :: group, name
    integer(fw_count), intent(in) :: start_ns, end_ns
    class(*), intent(in), optional :: flops, bytes
    integer, intent(in), optional :: level, category
    if (on) call c_add_region(masked(category), small(level, 0), text(group), text(name), &
                              start_ns, end_ns, given(flops, 0), given(bytes, 0))
  end subroutine

  subroutine fw_instant(group, name, value, category)
    character(*), intent(in) :: group, name
    class(*), intent(in), optional :: value
    integer, intent(in), optional :: category
    if (on) call c_instant(masked(category), text(group), text(name), given(value, 0))
  end subroutine

  subroutine fw_counter_set(group, name, integer, real)
    character(*), intent(in) :: group, name
    class(*), intent(in) :: integer
    real(c_double), intent(in) :: real
    if (on) call c_counter_set(text(group), text(name), given(integer, 0), real)
  end subroutine

  subroutine fw_counter_add(group, name, integer, real)
    character(*), intent(in) :: group, name
    class(*), intent(in) :: integer
    real(c_double), intent(in) :: real
    if (on) call c_counter_add(text(group), text(name), given(integer, 0), real)
  end subroutine

  integer(fw_count) function fw_counter_integer(group, name)
    character(*), intent(in) :: group, name
    fw_counter_integer = 0
    if (on) fw_counter_integer = c_counter_integer(text(group), text(name))
  end function

  real(c_double) function fw_counter_real(group, name)
    character(*), intent(in) :: group, name
    fw_counter_real = 0
    if (on) fw_counter_real = c_counter_real(text(group), text(name))
  end function

  type(fw_event) function fw_event_new(group, name, flops, bytes, category) result(event)
    character(*), intent(in) :: group, name
    class(*), intent(in), optional :: flops, bytes
    integer, intent(in), optional :: category
    event%handle = c_null_ptr
    if (on) event%handle = c_event_new(masked(category), text(group), text(name), &
                                       given(flops, 0), given(bytes, 0))
  end function

  subroutine fw_event_free(event)
    type(fw_event), intent(inout) :: event
    if (on) call c_event_free(event%handle)
    event%handle = c_null_ptr
  end subroutine

  subroutine fw_event_begin(event, region)
    type(fw_event), intent(in) :: event
    type(fw_region), intent(out) :: region
    region%words(1) = 0
    if (on) call c_event_begin(event%handle, region)
  end subroutine

  subroutine fw_event_end(event, region)
    type(fw_event), intent(in) :: event
    type(fw_region), intent(inout) :: region
    if (on) call c_event_end(event%handle, region)
  end subroutine

  integer(fw_count) function fw_event_calls(event)
    type(fw_event), intent(in) :: event
    fw_event_calls = 0
    if (on) fw_event_calls = c_event_calls(event%handle)
  end function

  real(c_double) function fw_event_seconds(event)
    type(fw_event), intent(in) :: event
    fw_event_seconds = 0
    if (on) fw_event_seconds = c_event_seconds(event%handle)
  end function

  real(c_double) function fw_event_mflops(event)
    type(fw_event), intent(in) :: event
    fw_event_mflops = 0
    if (on) fw_event_mflops = c_event_mflops(event%handle)
  end function

  subroutine fw_enable()
    if (on) call c_enable()
  end subroutine

  subroutine fw_disable()
    if (on) call c_disable()
  end subroutine

  subroutine fw_reset()
    if (on) call c_reset()
  end subroutine

  ! Returns the mask that it replaces.
  integer function fw_set_categories(mask)
    integer, intent(in) :: mask
    fw_set_categories = 0
    if (on) fw_set_categories = c_set_categories(small(mask, 0))
  end function

  ! This and fw_write return 0, or an errno value.
  integer function fw_start(mode)
    integer, intent(in) :: mode
    fw_start = 0
    if (on) fw_start = c_start(small(mode, 0))
  end function

  integer function fw_write(format, path, rank)
    integer, intent(in) :: format
    character(*), intent(in) :: path
    integer, intent(in), optional :: rank
    fw_write = 0
    if (on) fw_write = c_write(small(format, 0), text(path), small(rank, -1))
  end function

  integer(fw_count) function fw_flops_fft(transform, sizes, batch) result(flops)
    integer, intent(in) :: transform, sizes(:)
    class(*), intent(in), optional :: batch
    flops = 0
    if (on) flops = c_flops_fft(small(transform, 0), size(sizes, kind=c_int), &
                                int(sizes, fw_count), given(batch, 1))
  end function

  integer(fw_count) function fw_flops_convolution(type, support, input, kernel, decimation) &
    result(flops)
    integer, intent(in) :: type, support, input(:), kernel(size(input))
    class(*), intent(in), optional :: decimation
    flops = 0
    if (on) flops = c_flops_convolution(small(type, 0), small(support, 0), &
                                        size(input, kind=c_int), int(input, fw_count), &
                                        int(kernel, fw_count), given(decimation, 1))
  end function

  integer(fw_count) function fw_flops_correlation(type, support, input, kernel) result(flops)
    integer, intent(in) :: type, support, input(:), kernel(size(input))
    flops = fw_flops_convolution(type, support, input, kernel)
  end function

  integer(fw_count) function fw_flops_fir(type, input, taps, decimation) result(flops)
    integer, intent(in) :: type
    class(*), intent(in) :: input, taps
    class(*), intent(in), optional :: decimation
    flops = 0
    if (on) flops = c_flops_fir(small(type, 0), given(input, 0), given(taps, 0), given(decimation, 1))
  end function

  integer(fw_count) function fw_flops_iir(type, input, sections) result(flops)
    integer, intent(in) :: type
    class(*), intent(in) :: input, sections
    flops = 0
    if (on) flops = c_flops_iir(small(type, 0), given(input, 0), given(sections, 0))
  end function

  integer(fw_count) function fw_flops_dot(type, n) result(flops)
    integer, intent(in) :: type
    class(*), intent(in) :: n
    flops = fw_flops_matrix_product(type, 1, 1, n)
  end function

  integer(fw_count) function fw_flops_matrix_product(type, m, n, k) result(flops)
    integer, intent(in) :: type
    class(*), intent(in) :: m, n, k
    flops = 0
    if (on) flops = c_flops_matrix_product(small(type, 0), given(m, 0), given(n, 0), given(k, 0))
  end function
end module
