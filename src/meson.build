sources = []
# core/os/windows has its own, or does without.
linux_sources = []
core_folders = ['core', 'gpu', 'check/packages', 'check/target', 'check/diagnose', 'check/rules', 'check']
foreach folder : core_folders
  subdir(folder)
endforeach
# So far, libsymcheck-core.
core_sources = sources
core_linux_sources = linux_sources
sources = []
linux_sources = dwarf_sources
later_folders = [
  'environment/imports',
  'environment/model',
  'environment/graph',
  'environment/rules',
  'environment/verdict',
  'sources',
  'sources/archive',
  'sources/image',
  'sources/snapshot',
  'observe/logs',
  'observe/trials',
  'commands/fix',
  'commands',
]
foreach folder : later_folders
  subdir(folder)
endforeach
core_sources += files('api/check.c', 'api/report.c', 'api/target.c')
sources += files('api/commands.c')
linux_sources += files('api/job.c')
catalogues = []
foreach folder : ['core/report'] + core_folders + later_folders
  catalogues += fs.exists(folder / 'causes.json') ? files(folder / 'causes.json') : []
endforeach
causes_tool = find_program('core/report/causes.py')
causes = custom_target(
  output: ['causes.h', 'causes.c'],
  depend_files: catalogues,
  command: [causes_tool, 'c', '@OUTPUT@'],
)
custom_target(
  input: [core_sources, core_linux_sources, sources, linux_sources, catalogues],
  output: 'causes_checked',
  command: [causes_tool, 'check', '@OUTPUT@', '@INPUT@'],
  build_by_default: true,
)
generated_headers = [causes[0], knowledge[0]]
build_facts = [
  '-DSC_VERSION="@0@"'.format(meson.project_version()),
  '-DSC_SOURCE_ROOT="@0@"'.format(meson.project_source_root()),
  '-DSC_BUILD_ROOT="@0@"'.format(meson.current_build_dir()),
]
cli_sources = files('cli/arguments.c', 'cli/help.c', 'cli/main.c', 'cli/output.c', 'cli/progress.c')
stamp = {'output': 'embedded_stamp.h', 'command': ['sh', '-c', 'echo "/* $(cat "$@" | cksum) */"', 'sh', '@INPUT@'], 'capture': true}
if host_machine.system() == 'windows'
  embedded_stamp = custom_target(input: '../docs/findings.md', kwargs: stamp)
  subdir('core/os/windows')
  subdir_done()
endif

# Each dependency is there twice: to be linked to, and to be linked in where its archive is installed.
compile_with = [dependency('threads')]
# libsupc++ is for the demangler alone.
linked_to = [dependency('threads'), cc.find_library('dl', required: false), declare_dependency(link_args: '-lsupc++')]
linked_in = linked_to
core_linked_to = linked_to
private_flags = ['-lsupc++', '-ldl', '-pthread']
core_private_flags = private_flags
core_packages = ['json-c', 'libelf', 'liblz4', 'libzstd', 'zlib']
# An archive comes before those that it needs; lzma and bz2 are here for libarchive and libsquashfs alone.
packages = {'libsquashfs1': 'squashfs', 'libarchive': 'archive', 'json-c': 'json-c', 'libdw': 'dw', 'libelf': 'elf', 'nettle': 'nettle', 'liblz4': 'lz4', 'libzstd': 'zstd', 'zlib': 'z', 'liblzma': 'lzma', 'bzip2': 'bz2'}
foreach package, name : packages
  # Debian's bzip2 has no pkg-config file.
  found = package == 'bzip2' ? cc.find_library(name) : dependency(package)
  if package != 'bzip2'
    directory = found.get_variable(pkgconfig: 'libdir')
    multiarch = directory / host_machine.cpu_family() + '-linux-gnu'
    directory = fs.is_dir(multiarch) ? multiarch : directory
    compile_with += found.partial_dependency(compile_args: true, includes: true)
  endif
  archive = directory / 'lib@0@.a'.format(name)
  linked_to += found
  linked_in += fs.exists(archive) ? declare_dependency(link_args: archive) : found
  private_flags += '-l' + name
  if package in core_packages
    core_linked_to += found
    core_private_flags += '-l' + name
  endif
endforeach
# Debian 13's libelf.a lacks parts of itself.
if not cc.has_function('elf_begin', dependencies: linked_in)
  linked_in = linked_to
endif
# Without its archive, image/inflate.c opens ISA-L when it is needed.
cc.has_header('isa-l/igzip_lib.h', required: true)
if get_option('isal_archive') != ''
  isal = declare_dependency(compile_args: '-DSC_LINKS_ISAL', link_args: get_option('isal_archive'))
  compile_with += isal.partial_dependency(compile_args: true)
  linked_to += isal
  linked_in += isal
endif

# What the library embeds. The support object is linked by a JIT, so no sanitizer may instrument it.
support_object = custom_target(
  input: 'core/orc/support.c',
  output: 'support.o',
  command: [cc.cmd_array(), '-O2', '-fPIC', '-c', '@INPUT@', '-o', '@OUTPUT@'],
)
helper_program = custom_target(
  input: ['core/helper/main.c', 'core/helper/probe.c'],
  output: 'symcheck-helper',
  depend_files: 'core/os/helper_protocol.h',
  command: [cc.cmd_array(), '-std=c17', '-D_GNU_SOURCE', '-O2', '-s', sanitized ? '-fsanitize=' + get_option('b_sanitize') : [], '-I', meson.current_source_dir(), '@INPUT@', '-o', '@OUTPUT@', '-ldl'],
)
embedded_stamp = custom_target(input: [support_object, helper_program, trial_scripts, 'commands/fix/settings.py', '../docs/findings.md'], kwargs: stamp)

part = {'include_directories': all_headers, 'gnu_symbol_visibility': 'hidden', 'pic': true}
own_part = part + {'c_args': build_facts, 'dependencies': compile_with}
core_part = static_library('core', embedded_stamp, knowledge, causes, core_sources, core_linux_sources, kwargs: own_part)
later_part = static_library('later', embedded_stamp, generated_headers, sources, linux_sources, kwargs: own_part)
later_stand_ins = static_library('later-absent', generated_headers, 'check/absent.c', kwargs: own_part)
cli_sources += files('cli/relay.c', 'cli/run.c', 'cli/supervise.c')

without_llvm = {'seam': static_library('absent', 'core/orc/absent.c', kwargs: part), 'linked_in': [], 'flags': []}
with_llvm = without_llvm
if get_option('llvm') != 'none'
  subdir('core/orc/llvm')
endif
subdir('python')
