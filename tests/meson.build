custom_target(
  input: 'support/opener.c',
  output: 'opener',
  command: [cc.cmd_array(), '@INPUT@', '-o', '@OUTPUT@', '-ldl'],
  build_by_default: true,
)
executable('load-and-call', 'support/load_and_call.c', dependencies: symcheck_dep)
if has_cxx and with_llvm['flags'].length() > 0
  executable('lljit-runner', 'support/lljit_runner.cpp', dependencies: [llvm_shared, symcheck_core_dep], kwargs: llvm_cxx)
  executable('guard-cases', 'support/guard_cases.cpp', dependencies: [llvm_shared, symcheck_core_dep], kwargs: llvm_cxx)
  executable('session-runner', 'support/session_runner.cpp', dependencies: [llvm_shared, symcheck_core_dep], kwargs: llvm_cxx)
endif
if with_llvm['flags'].length() > 0
  executable('c-runner', 'support/c_runner.c', dependencies: [llvm_shared, symcheck_core_dep, dependency('threads')])
endif
libdl = cc.find_library('dl', required: false)
core_archive = declare_dependency(sources: generated_headers, link_with: libraries['inner.a'], dependencies: [linked_in, compile_with], include_directories: all_headers)

executable('x86-sizes', 'support/x86_sizes.c', dependencies: core_archive)
executable('timed-checks', 'support/timed_checks.c', dependencies: symcheck_dep)
executable('python-reader', 'support/python_reader.c', dependencies: core_archive)

python = find_program('python3', required: get_option('tests'), disabler: true)
runtime = fixtures.get('libcute_dsl_runtime.so')
samples = custom_target(
  input: ['unit/samples.py', runtime],
  output: 'samples',
  command: [python, '-B', '@INPUT0@', '@OUTPUT@', '@INPUT1@'],
  build_by_default: true,
)

cunit = dependency('cunit', required: get_option('tests'))
units = {
  'check': ['check', symcheck_dep],
  'stages': ['stage', core_archive],
  'check-without-llvm': ['check', declare_dependency(dependencies: symcheck_core_dep, compile_args: '-DWITH_CORE')],
  'faults': ['fault', declare_dependency(dependencies: core_archive, link_args: '-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free,--wrap=strdup,--wrap=json_tokener_parse_ex,--wrap=archive_read_next_header2')],
}
if get_option('llvm') != 'none'
  units += {'load': ['load', symcheck_dep]}
endif
foreach name, unit : cunit.found() ? units : {}
  program = executable(
    'test-' + name,
    'unit/@0@_test.c'.format(unit[0]),
    'unit/unit.c',
    c_args: [
      '-DFIXTURES="@0@"'.format(fixture_directory),
      '-DSTORED="@0@"'.format(meson.current_source_dir() / 'stored'),
      '-DSAMPLES="@0@"'.format(meson.current_build_dir() / 'samples'),
      '-DSANITIZED=@0@'.format(sanitized.to_int()),
    ],
    dependencies: [unit[1], cunit, libdl, dependency('threads')],
  )
  test(name, program, depends: fixtures.get('add_one.o'), suite: 'unit', timeout: 300, env: {'UBSAN_OPTIONS': 'halt_on_error=1'})
endforeach

stored = '-DSTORED="@0@"'.format(meson.current_source_dir() / 'stored')
executable('fuzz', 'fuzz/fuzz.c', c_args: stored, dependencies: core_archive, link_args: '-fsanitize=fuzzer', build_by_default: get_option('fuzzers'))

parse = executable('parse-snapshots', 'benchmark/parse_snapshots.c', dependencies: core_archive)
kept_target = executable('kept-target', 'benchmark/kept_target.c', dependencies: [symcheck_dep, dependency('threads')])
in_process = executable('in-process', 'benchmark/in_process.c', dependencies: symcheck_dep)
benchmark(
  'peers',
  python,
  args: files('benchmark/run.py'),
  env: {'SYMCHECK_BUILD': meson.project_build_root()},
  depends: [symcheck, in_process, parse, kept_target],
  timeout: 3600,
  verbose: true,
)
