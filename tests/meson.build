custom_target(
  input: 'support/opener.c',
  output: 'opener',
  command: [cc.cmd_array(), '@INPUT@', '-o', '@OUTPUT@', '-ldl'],
  build_by_default: true,
)
executable('load-and-call', 'support/load_and_call.c', dependencies: symcheck_dep)
