executable('gpu-executor', 'gpu_executor.c', dependencies: [symcheck_dep, cc.find_library('dl', required: false)])
if with_llvm['flags'].length() > 0
  executable('plain-executor', 'executor.c', dependencies: llvm_shared)
  executable('executor', 'executor.c', c_args: '-DWITH_SYMCHECK', dependencies: [llvm_shared, symcheck_core_dep])
endif
