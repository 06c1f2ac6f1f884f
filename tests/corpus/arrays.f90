integer(c_int) function entry() bind(c, name="entry")
  use iso_c_binding
  integer, allocatable :: numbers(:)
  character(len=8) :: text
  integer :: i
  numbers = [(i, i = 1, 6)]
  write (text, "(i0)") 2 * sum(numbers)
  read (text, *) entry
end function
