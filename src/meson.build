subdir('knowledge')
sources = files(
  'api/commands.c',
  'api/report.c',
  'api/target.c',
  'base/arena.c',
  'base/demangle.c',
  'base/document.c',
  'base/encoding.c',
  'base/json.c',
  'base/map.c',
  'base/quote.c',
  'base/text.c',
  'base/value.c',
  'checks/calls.c',
  'checks/compilers.c',
  'checks/contradictions.c',
  'checks/cuda_libraries.c',
  'checks/devices.c',
  'checks/dll_copies.c',
  'checks/driver_state.c',
  'checks/entry_points.c',
  'checks/environments.c',
  'checks/extensions.c',
  'checks/extensions_of_x86.c',
  'checks/files.c',
  'checks/floors.c',
  'checks/gpu_parts.c',
  'checks/import_order.c',
  'checks/installed_files.c',
  'checks/jits.c',
  'checks/known_issues.c',
  'checks/mapped.c',
  'checks/node.c',
  'checks/parts.c',
  'checks/picks.c',
  'checks/pipeline.c',
  'checks/platforms.c',
  'checks/plugins.c',
  'checks/processor.c',
  'checks/release_pairs.c',
  'checks/toolchain.c',
  'checks/trace.c',
  'checks/unloadable.c',
  'commands/check.c',
  'commands/doctor.c',
  'commands/explain.c',
  'commands/fix.c',
  'commands/fleet.c',
  'commands/rules.c',
  'commands/run.c',
  'commands/scan.c',
  'commands/snapshot.c',
  'commands/supports.c',
  'commands/suspects.c',
  'cuda/choice.c',
  'cuda/constraints.c',
  'cuda/driver.c',
  'cuda/examine.c',
  'cuda/flow.c',
  'cuda/judge.c',
  'cuda/limits.c',
  'cuda/probe.c',
  'cuda/products.c',
  'cuda/ptx.c',
  'cuda/sass.c',
  'cuda/summary.c',
  'cuda/versions.c',
  'diagnose/bindings.c',
  'diagnose/broken_entries.c',
  'diagnose/cuda_symbols.c',
  'diagnose/diagnose.c',
  'diagnose/diagnosis.c',
  'diagnose/fixes.c',
  'diagnose/jit_runtimes.c',
  'diagnose/link.c',
  'diagnose/loader_faults.c',
  'diagnose/lookalikes.c',
  'diagnose/nearby.c',
  'diagnose/opened_by_name.c',
  'diagnose/packages.c',
  'diagnose/refusals.c',
  'diagnose/system_libraries.c',
  'diagnose/unresolved.c',
  'diagnose/windows.c',
  'explain/ending.c',
  'explain/explain.c',
  'explain/journal.c',
  'explain/log.c',
  'explain/messages.c',
  'fix/command_line.c',
  'fix/installers.c',
  'fix/requirements.c',
  'fix/search.c',
  'fix/steps.c',
  'fix/variant.c',
  'fix/workshop.c',
  'format/archive.c',
  'format/coff.c',
  'format/coff_object.c',
  'format/compressed.c',
  'format/csv.c',
  'format/cuda_names.c',
  'format/device_code.c',
  'format/dso.c',
  'format/dso_read.c',
  'format/dso_store.c',
  'format/elf.c',
  'format/file_names.c',
  'format/identify.c',
  'format/ldcache.c',
  'format/machine.c',
  'format/object.c',
  'format/pe.c',
  'format/signature.c',
  'format/unpack.c',
  'format/zip.c',
  'fs/any_tree.c',
  'fs/backing.c',
  'fs/disk_tree.c',
  'fs/layers.c',
  'fs/memory_tree.c',
  'fs/overlay.c',
  'fs/spool.c',
  'fs/tree_cache.c',
  'fs/wheel.c',
  'graph/code.c',
  'graph/graph.c',
  'graph/loads.c',
  'graph/modules.c',
  'graph/opens.c',
  'graph/references.c',
  'graph/roots.c',
  'imports/blocks.c',
  'imports/conditions.c',
  'imports/source.c',
  'imports/statements.c',
  'imports/strings.c',
  'imports/tokens.c',
  'knowledge/profile.c',
  'knowledge/windows.c',
  'loader/bind.c',
  'loader/library.c',
  'loader/locate.c',
  'loader/open.c',
  'loader/process.c',
  'loader/refusals.c',
  'loader/windows.c',
  'model/command.c',
  'model/gpu_packages.c',
  'model/model.c',
  'model/nodes.c',
  'model/selection.c',
  'model/settings.c',
  'orc/ir.c',
  'orc/obstacles.c',
  'os/file.c',
  'os/parallel.c',
  'os/request.c',
  'packages/catalog.c',
  'packages/distributions.c',
  'packages/editable.c',
  'packages/installed.c',
  'packages/installer.c',
  'packages/manifests.c',
  'packages/record.c',
  'packages/releases.c',
  'packages/requirement.c',
  'packages/roots.c',
  'packages/sources.c',
  'packages/version.c',
  'report/as_json.c',
  'report/as_markdown.c',
  'report/as_sarif.c',
  'report/as_text.c',
  'report/baseline.c',
  'report/codes.c',
  'report/compare.c',
  'report/finding.c',
  'report/group.c',
  'report/hostlist.c',
  'report/policy.c',
  'report/prose.c',
  'report/report.c',
  'report/stack.c',
  'report/support_table.c',
  'report/template.c',
  'resolve/module.c',
  'resolve/resolve.c',
  'resolve/search_path.c',
  'resolve/sources.c',
  'snapshot/diff.c',
  'snapshot/find.c',
  'snapshot/read.c',
  'snapshot/take.c',
  'snapshot/traits.c',
  'target/active.c',
  'target/caches.c',
  'target/dsl_releases.c',
  'target/environment.c',
  'target/interpreter.c',
  'target/node.c',
  'target/python.c',
  'target/runtimes.c',
  'target/setup.c',
  'target/sites.c',
  'target/system.c',
  'target/target.c',
  'target/tools.c',
  'target/variables.c',
  'target/windows.c',
  'target/windows_paths.c',
  'verdict/caches.c',
  'verdict/kernels.c',
  'verdict/loading.c',
  'verdict/packages.c',
  'verdict/remedies.c',
  'verdict/verdict.c',
)
# os/windows has its own, or does without.
linux_sources = files(
  'api/helper.c',
  'api/job.c',
  'commands/job.c',
  'format/dwarf.c',
  'format/dwarf_types.c',
  'image/cache.c',
  'image/container.c',
  'image/digest.c',
  'image/inflate.c',
  'image/listing.c',
  'image/runtime.c',
  'image/source.c',
  'image/squashfs.c',
  'image/store.c',
  'image/tar.c',
  'image/unpack.c',
  'orc/check.c',
  'orc/edit.c',
  'orc/far_data.c',
  'orc/isolate.c',
  'orc/load.c',
  'orc/loaded.c',
  'orc/plan.c',
  'orc/thread_locals.c',
  'orc/thread_storage.c',
  'os/host.c',
  'os/program.c',
  'os/scratch.c',
  'os/subprocess.c',
)
causes_tool = find_program('report/causes.py')
causes = custom_target(
  output: ['causes.h', 'causes.c'],
  depend_files: 'report/causes.json',
  command: [causes_tool, 'c', '@OUTPUT@'],
)
custom_target(
  input: [sources, linux_sources, 'report/causes.json'],
  output: 'causes_checked',
  command: [causes_tool, 'check', '@OUTPUT@', '@INPUT@'],
  build_by_default: true,
)
build_facts = [
  '-DSC_VERSION="@0@"'.format(meson.project_version()),
  '-DSC_SOURCE_ROOT="@0@"'.format(meson.project_source_root()),
  '-DSC_BUILD_ROOT="@0@"'.format(meson.current_build_dir()),
]
cli_sources = files('cli/arguments.c', 'cli/help.c', 'cli/main.c', 'cli/output.c', 'cli/progress.c')
stamp = {'output': 'embedded_stamp.h', 'command': ['sh', '-c', 'echo "/* $(cat "$@" | cksum) */"', 'sh', '@INPUT@'], 'capture': true}
if host_machine.system() == 'windows'
  embedded_stamp = custom_target(input: '../docs/findings.md', kwargs: stamp)
  subdir('os/windows')
  subdir_done()
endif

# Each dependency is there twice: to be linked to, and to be linked in where its archive is installed.
compile_with = [dependency('threads')]
linked_to = [dependency('threads'), cc.find_library('dl', required: false)]
linked_in = linked_to
private_flags = []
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
endforeach
# Without its archive, image/inflate.c opens ISA-L when it is needed.
cc.has_header('isa-l/igzip_lib.h', required: true)
if get_option('isal_archive') != ''
  isal = declare_dependency(compile_args: '-DSC_LINKS_ISAL', link_args: get_option('isal_archive'))
  compile_with += isal.partial_dependency(compile_args: true)
  linked_to += isal
  linked_in += isal
endif
# For the demangler alone.
demangler = declare_dependency(link_args: '-lsupc++')
linked_to += demangler
linked_in += demangler
private_flags += ['-lsupc++', '-ldl', '-pthread']

# What the library embeds. The support object is linked by a JIT, so no sanitizer may instrument it.
support_object = custom_target(
  input: 'orc/support.c',
  output: 'support.o',
  command: [cc.cmd_array(), '-O2', '-fPIC', '-c', '@INPUT@', '-o', '@OUTPUT@'],
)
helper_program = custom_target(
  input: ['helper/main.c', 'helper/probe.c'],
  output: 'symcheck-helper',
  depend_files: ['os/helper_protocol.h', 'helper/probe.h'],
  command: [cc.cmd_array(), '-std=c17', '-D_GNU_SOURCE', '-O2', '-s', sanitized ? '-fsanitize=' + get_option('b_sanitize') : [], '-I', meson.current_source_dir(), '@INPUT@', '-o', '@OUTPUT@', '-ldl'],
)
embedded_stamp = custom_target(input: [support_object, helper_program, '../docs/findings.md'], kwargs: stamp)

part = {'include_directories': all_headers, 'gnu_symbol_visibility': 'hidden', 'pic': true}
common = static_library(
  'common',
  embedded_stamp,
  knowledge,
  causes,
  sources,
  linux_sources,
  c_args: build_facts,
  dependencies: compile_with,
  kwargs: part,
)
cli_sources += files('cli/run.c', 'cli/supervise.c')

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
