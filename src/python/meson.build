python_files = {
  '': ['__init__.py', '__main__.py', '_commands.py', '_hooks.py', '_native.py', '_report.py', '_target.py', 'cute.py', 'py.typed'],
  '_guards': ['__init__.py', 'cute_dsl.py', 'cutile.py', 'imports.py', 'llvmlite.py', 'tvm_ffi.py', 'tvm_ffi_orcjit.py'],
  '_boot': ['sitecustomize.py'],
}
if wheel
  python_package_dir = import('python').find_installation(pure: false).get_install_dir() / 'symcheck'
  python_from_bin = '.'
else
  python_package_dir = get_option('libdir') / 'symcheck/python/symcheck'
  python_from_bin = '..' / python_package_dir
endif

python_sources = []
foreach directory, names : python_files
  foreach name : names
    python_sources += files('symcheck' / directory / name)
    install_data('symcheck' / directory / name, install_dir: python_package_dir / directory)
  endforeach
endforeach

# It lies in the package, which `symcheck run` has to find in any case.
listener = shared_module(
  'symcheck-listener',
  '../observe/listener/auditor.c',
  '../observe/listener/listener.c',
  include_directories: '..',
  dependencies: meson.get_compiler('c').find_library('dl'),
  override_options: ['b_sanitize=none'],
  c_args: sanitized ? ['-fno-sanitize=all'] : [],
  install: true,
  install_dir: python_package_dir,
)

# A copy beside the built library, so that `symcheck run` and the tests work before an install.
custom_target(
  input: [listener, python_sources],
  output: 'package.stamp',
  command: ['sh', '-c', 'cp -R "$1" "$2" && cp -f "$4" "$2/symcheck" && touch "$3"', 'sh', meson.current_source_dir() / 'symcheck', meson.current_build_dir(), '@OUTPUT@', '@INPUT0@'],
  build_by_default: not wheel,
)
