# Meson's own search knows only the LLVM releases that came before it. The newest comes first: LLVM 19 takes
# minutes over an object that later ones link in a tenth of a second.
names = ['llvm-config-22', 'llvm-config-21', 'llvm-config-20', 'llvm-config-19', 'llvm-config']
llvm_config = find_program(get_option('llvm_config') == '' ? names : get_option('llvm_config'), version: '>= 19', required: false)
if not llvm_config.found()
  error('LLVM 19 or later was not found: install llvm-22-dev, name its llvm-config with -Dllvm_config, or go without the ORC link with -Dllvm=none')
endif

components = ['orcjit', 'native', 'irreader']
llvm_headers = declare_dependency(compile_args: ['-isystem', run_command(llvm_config, '--includedir', check: true).stdout().strip()])
llvm_directory = run_command(llvm_config, '--libdir', check: true).stdout().strip()
answer = run_command(llvm_config, '--link-shared', '--libs', components, check: false)
shared_flags = answer.returncode() == 0 ? ['-L' + llvm_directory, '-Wl,-rpath,' + llvm_directory] + answer.stdout().split() : []
llvm_shared = declare_dependency(dependencies: llvm_headers, link_args: shared_flags)

if get_option('llvm') == 'static'
  archives = run_command(llvm_config, '--link-static', '--libfiles', components, check: true).stdout().split()
  if cc.get_linker_id() in ['ld.bfd', 'ld.lld'] and not sanitized
    archives += '-Wl,-T,' + meson.current_source_dir() / 'deferred.ld'
  endif
  llvm_link = declare_dependency(link_args: archives + ['-l:libstdc++.a', '-lm', '-lrt'])
else
  llvm_link = llvm_shared
endif

with_llvm = {
  'seam': static_library('orc', 'compile.c', 'ir_signatures.c', 'isolate.c', 'jit.c', dependencies: llvm_headers, kwargs: part),
  'linked_in': llvm_link,
  'flags': shared_flags,
}
