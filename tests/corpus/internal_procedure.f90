subroutine twice(action)
  external action
  call action()
  call action()
end subroutine

integer(c_int) function entry() bind(c, name="entry")
  use iso_c_binding
  integer :: total
  total = 0
  call twice(add)
  entry = total
contains
  subroutine add()
    total = total + 21
  end subroutine
end function
