# Each dependency is there twice: to be linked to, and to be linked in where its archive is installed.
compile_with = [dependency('threads')]
linked_to = [dependency('threads'), cc.find_library('dl', required: false)]
linked_in = linked_to
private_flags = []
foreach package, name : {'libelf': 'elf', 'nettle': 'nettle', 'liblz4': 'lz4', 'libzstd': 'zstd', 'zlib': 'z'}
  found = dependency(package)
  directory = found.get_variable(pkgconfig: 'libdir')
  multiarch = directory / host_machine.cpu_family() + '-linux-gnu'
  archive = (fs.is_dir(multiarch) ? multiarch : directory) / 'lib@0@.a'.format(name)
  compile_with += found.partial_dependency(compile_args: true, includes: true)
  linked_to += found
  linked_in += fs.exists(archive) ? declare_dependency(link_args: archive) : found
  private_flags += '-l' + name
endforeach
# For the demangler alone.
demangler = declare_dependency(link_args: '-lsupc++')
linked_to += demangler
linked_in += demangler
private_flags += ['-lsupc++', '-ldl', '-pthread']

# What the library embeds. A sanitizer must not instrument these, so they are built by hand.
support_object = custom_target(
  input: 'orc/support.c',
  output: 'support.o',
  command: [cc.cmd_array(), '-O2', '-fPIC', '-c', '@INPUT@', '-o', '@OUTPUT@'],
)
probe_program = custom_target(
  input: 'cuda/probe_main.c',
  output: 'symcheck-probe',
  depend_files: 'base/child.h',
  command: [cc.cmd_array(), '-std=c17', '-D_GNU_SOURCE', '-O2', '-s', '-I', meson.current_source_dir(), '@INPUT@', '-o', '@OUTPUT@', '-ldl'],
)
embedded_stamp = custom_target(
  input: [support_object, probe_program, '../docs/findings.md', 'stack/profiles/cute-dsl.json', 'stack/profiles/cutile.json', 'stack/profiles/mlir.json', 'stack/profiles/tvm-ffi.json'],
  output: 'embedded_stamp.h',
  command: ['sh', '-c', 'echo "/* $(cat "$@" | cksum) */"', 'sh', '@INPUT@'],
  capture: true,
)

part = {'include_directories': all_headers, 'gnu_symbol_visibility': 'hidden', 'pic': true}
common = static_library(
  'common',
  embedded_stamp,
  files(
    'api/check.c',
    'api/commands.c',
    'api/fleet.c',
    'api/inventory.c',
    'api/modules.c',
    'api/question.c',
    'api/scan.c',
    'api/target.c',
    'base/arena.c',
    'base/child.c',
    'base/demangle.c',
    'base/escape.c',
    'base/file.c',
    'base/json_read.c',
    'base/json_write.c',
    'base/map.c',
    'base/parallel.c',
    'base/text.c',
    'base/unicode.c',
    'base/value.c',
    'base/zip.c',
    'cuda/driver.c',
    'cuda/flow.c',
    'cuda/images.c',
    'cuda/judge.c',
    'cuda/probe.c',
    'cuda/ptx.c',
    'cuda/sass.c',
    'cuda/unpack.c',
    'cuda/versions.c',
    'elf/archive.c',
    'elf/dso_lookup.c',
    'elf/dso_read.c',
    'elf/dso_store.c',
    'elf/identify.c',
    'elf/machine.c',
    'elf/object.c',
    'elf/sections.c',
    'explain/explain.c',
    'explain/log.c',
    'explain/signs.c',
    'link/bind.c',
    'link/causes.c',
    'link/diagnose.c',
    'link/entries.c',
    'link/faults.c',
    'link/fixes.c',
    'link/ldcache.c',
    'link/locate.c',
    'link/lookalikes.c',
    'link/module.c',
    'link/process.c',
    'link/record.c',
    'link/resolve.c',
    'link/search_path.c',
    'link/sources.c',
    'link/trace.c',
    'link/tree.c',
    'orc/check.c',
    'orc/ir.c',
    'orc/load.c',
    'orc/plan.c',
    'report/as_json.c',
    'report/as_sarif.c',
    'report/as_text.c',
    'report/fold.c',
    'report/pages.c',
    'report/policy.c',
    'report/report.c',
    'stack/cuda_libraries.c',
    'stack/diff.c',
    'stack/doctor.c',
    'stack/driver_state.c',
    'stack/floors.c',
    'stack/known.c',
    'stack/mapped.c',
    'stack/packages.c',
    'stack/profile.c',
    'stack/python.c',
    'stack/records.c',
    'stack/runtimes.c',
    'stack/search.c',
    'stack/sites.c',
    'stack/snapshot_read.c',
    'stack/snapshot_take.c',
    'stack/toolkit.c',
    'stack/variables.c',
    'stack/world.c',
  ),
  c_args: [
    '-DSC_VERSION="@0@"'.format(meson.project_version()),
    '-DSC_SOURCE_ROOT="@0@"'.format(meson.project_source_root()),
    '-DSC_BUILD_ROOT="@0@"'.format(meson.current_build_dir()),
  ],
  dependencies: compile_with,
  kwargs: part,
)
cli_sources = files('cli/arguments.c', 'cli/help.c', 'cli/main.c', 'cli/run.c', 'cli/trial.c')

without_llvm = {
  'seam': static_library('absent', 'orc/absent.c', kwargs: part),
  'linked_in': [],
  'flags': [],
  'note': ', without LLVM',
}
with_llvm = without_llvm
if get_option('llvm') != 'none'
  subdir('orc')
endif
subdir('python')
