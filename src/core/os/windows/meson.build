# build.sh makes the libraries and the cross file that this needs.
own_headers = [all_headers, include_directories('.')]
flags = [
  '-include', meson.current_source_dir() / 'posix.h', '-D_FILE_OFFSET_BITS=64', '-DLIBARCHIVE_STATIC', '-D__USE_MINGW_SETJMP_NON_SEH',
  # It would take each format for one of Microsoft's printf, and COFF has no visibility.
  '-Wno-format', '-Wno-format-security', '-Wno-format-y2k', '-Wno-attributes',
]
linked = ['-static', '-s', '-Wl,--gc-sections', '-larchive', '-ljson-c', '-lzstd', '-lz', '-lmusl', '-lsupc++', '-lpthread', '-ladvapi32']
core = static_library(
  'core',
  [embedded_stamp, knowledge, causes, core_sources, sources, '../../orc/absent.c', 'absent.c', 'files.c', 'host.c', 'subprocess.c', 'wide.c'],
  c_args: flags + build_facts,
  include_directories: own_headers,
)
shared_library('symcheck', objects: core.extract_all_objects(recursive: false), link_args: linked + ['-Wl,--export-all-symbols', '-Wl,--version-script=' + meson.project_source_root() / 'src/symcheck.map'])
executable(
  'symcheck',
  [cli_sources, 'main.c', '../../helper/probe.c'],
  c_args: flags + ['-DSC_SANITIZED=0', '-Dmain=symcheck_main'],
  include_directories: own_headers,
  link_with: core,
  link_args: linked + ['-municode', '-Wl,--stack,8388608'],
)
