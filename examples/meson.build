executable('gpu-executor', 'gpu_executor.c', dependencies: [symcheck_dep, cc.find_library('dl', required: false)])
if with_llvm['flags'].length() > 0
  executable('plain-executor', 'executor.c', dependencies: llvm_shared)
  executable('executor', 'executor.c', c_args: '-DWITH_SYMCHECK', dependencies: [llvm_shared, symcheck_core_dep])
endif


# The sanitizers' builds are of symcheck's own code.
has_cxx = not sanitized and add_languages('cpp', native: false, required: get_option('tests'))
# LLVM's C++ headers are slow to optimise, and its libraries have no type information.
llvm_cxx = {'override_options': ['cpp_std=c++17', 'cpp_rtti=false', 'optimization=0', 'debug=false']}
if with_llvm['flags'].length() > 0
  executable('calculator', 'calculator.c', dependencies: [llvm_shared, symcheck_core_dep, dependency('threads')])
  if has_cxx and fs.exists(llvm_directory / 'libMLIRExecutionEngine.a')
    executable(
      'mlir-engine',
      'mlir_engine.cpp',
      link_args: ['-L' + llvm_directory, '-lMLIRExecutionEngine', '-lMLIRExecutionEngineUtils', '-lMLIR'],
      dependencies: [llvm_shared, symcheck_core_dep],
      kwargs: llvm_cxx,
    )
  endif
endif
