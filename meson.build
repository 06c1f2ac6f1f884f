project(
  'symcheck',
  'c',
  version: '0.3.0',
  license: 'Apache-2.0',
  meson_version: '>= 0.64',
  default_options: ['c_std=c17', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
fs = import('fs')
wheel = get_option('wheel')
sanitized = get_option('b_sanitize') != 'none'
add_project_arguments(
  '-D_GNU_SOURCE',
  cc.get_supported_arguments('-Wno-missing-field-initializers', '-Wshadow', '-Wformat=2', '-Wno-format-nonliteral', '-Wvla', '-Wstrict-prototypes', '-ffunction-sections', '-fdata-sections'),
  language: 'c',
)
public_headers = include_directories('include')
all_headers = include_directories('include', 'src')

subdir('src')
if host_machine.system() == 'windows'
  subdir_done()
endif

# The products are defined here, so that they lie at the top of the build directory.
version_script = meson.current_source_dir() / 'src/symcheck.map'
slim = ['-Wl,--gc-sections'] + (wheel ? ['-s'] : [])
# The tables' relocations are a fifth of libsymcheck-core unless they are packed, which glibc reads since 2.36.
can_pack = cc.get_linker_id() == 'ld.bfd' and cc.get_define('__GLIBC_MINOR__', prefix: '#include <features.h>').to_int() >= 36
packed = can_pack ? cc.get_supported_link_arguments('-Wl,-z,pack-relative-relocs') : []
flavours = {
  'symcheck': {
    'description': 'Names every failure between compiled and launched',
    'parts': [core_part, later_part, with_llvm['seam']],
    'needs': [linked_to, with_llvm['linked_in']],
    'private_flags': private_flags + with_llvm['flags'],
  },
  'symcheck-core': {
    'description': 'The checks, the guard and the reports of symcheck, without LLVM',
    'parts': [core_part, later_stand_ins, without_llvm['seam']],
    'needs': core_linked_to,
    'private_flags': core_private_flags,
  },
}
objcopy = run_command(cc.cmd_array(), '-print-prog-name=objcopy', check: true).stdout().strip()
libraries = {}
foreach name, flavour : flavours
  objects = []
  foreach part : flavour['parts']
    objects += part.extract_all_objects(recursive: false)
  endforeach
  libraries += {
    name: shared_library(
      name,
      objects: objects,
      dependencies: flavour['needs'],
      link_args: ['-Wl,--version-script=' + version_script, '-Wl,--exclude-libs,ALL'] + slim + packed,
      link_depends: version_script,
      kwargs: wheel ? {} : {'version': meson.project_version(), 'soversion': 0},
      build_by_default: not wheel or name == 'symcheck',
      install: not wheel or name == 'symcheck',
      install_dir: wheel ? python_package_dir : get_option('libdir'),
    ),
  }
  meson.override_dependency(name, declare_dependency(link_with: libraries[name], include_directories: public_headers))
  if not wheel
    custom_target(
      input: objects,
      output: 'lib@0@.a'.format(name),
      command: [files('src/api/archive.sh'), objcopy, '@OUTPUT@', '@INPUT@'],
      install: true,
      install_dir: get_option('libdir'),
    )
    import('pkgconfig').generate(
      name: name,
      description: flavour['description'],
      libraries: ['-L${libdir}', '-l' + name],
      libraries_private: flavour['private_flags'],
    )
  endif
endforeach
# For tests: all but LLVM, with its inner names.
libraries += {'inner.a': static_library('inner', link_whole: [core_part, later_part, without_llvm['seam']], build_by_default: false)}
symcheck_dep = declare_dependency(link_with: libraries['symcheck'], include_directories: public_headers)
symcheck_core_dep = declare_dependency(link_with: libraries['symcheck-core'], include_directories: public_headers)

# Start-up is most of a command's cost: a fixed address spares LLVM's relocations. Only here is libgcc linked
# in: a library must register the unwind tables of what it loads with the process's own.
symcheck = executable(
  'symcheck',
  cli_sources,
  c_args: ['-DSC_PYTHON_FROM_BIN="@0@"'.format(python_from_bin), '-DSC_SANITIZED=@0@'.format(sanitized.to_int())],
  include_directories: all_headers,
  link_whole: flavours['symcheck']['parts'],
  dependencies: [linked_in, with_llvm['linked_in']],
  link_args: slim + (sanitized ? [] : ['-no-pie', '-static-libgcc']),
  install: true,
)

if not wheel
  foreach name : ['symcheckConfig.cmake', 'symcheckConfigVersion.cmake']
    configure_file(
      input: 'src/api' / name + '.in',
      output: name,
      configuration: {
        'version': meson.project_version(),
        'libdir': get_option('prefix') / get_option('libdir'),
        'includedir': get_option('prefix') / get_option('includedir'),
        'needs': ';'.join(flavours['symcheck']['private_flags']),
        'core_needs': ';'.join(flavours['symcheck-core']['private_flags']),
      },
      install_dir: get_option('libdir') / 'cmake/symcheck',
    )
  endforeach
  install_headers('include/symcheck/symcheck.h', 'include/symcheck/lljit.h', 'include/symcheck/lljit_guard.h', subdir: 'symcheck')
  install_man('docs/symcheck.1')
  install_data('src/cli/completions/symcheck.bash', rename: 'symcheck', install_dir: get_option('datadir') / 'bash-completion/completions')
  install_data('src/cli/completions/_symcheck', install_dir: get_option('datadir') / 'zsh/site-functions')
  install_data('src/cli/completions/symcheck.fish', install_dir: get_option('datadir') / 'fish/vendor_completions.d')
endif

if not get_option('tests').disabled() and not meson.is_subproject()
  subdir('fixtures')
  subdir('examples')
  subdir('tests')
endif
