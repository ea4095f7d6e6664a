! The Fortran module.
program marked
  use flopwatch
  implicit none
  type(fw_region) :: step, loop
  type(fw_event) :: product
  character(20) :: padded = "push"
  integer :: i

  product = fw_event_new("algebra", "product", fw_flops_matrix_product(FW_COMPLEX, 2, 3, 4))
  do i = 1, 3
    call fw_begin(step, "solver", "step", level=2)
    call fw_begin(loop, "particles", padded)
    call fw_end(loop, flops=9, bytes=48, items=1000000000)
    call fw_event_begin(product, loop)
    call fw_event_end(product, loop)
    call fw_counter_add("solver", "steps", 1, 0.5d0)
    call fw_end(step, fw_flops_fft(FW_C2C, [4, 8]))
  end do
  call fw_instant("io", "done")
  print '(a, i0)', "calls ", fw_event_calls(product)
  call fw_event_free(product)
end program
