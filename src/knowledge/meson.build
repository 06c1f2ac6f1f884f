knowledge = custom_target(
  input: [
    # A later profile claims a symbol before an earlier one.
    'profiles/mlir.json',
    'profiles/cutile.json',
    'profiles/tvm-ffi.json',
    'profiles/cute-dsl.json',
    'tables/cuda_libraries.json',
    'tables/device_functions.json',
    'tables/driver_symbols.json',
    'tables/drivers.json',
    'tables/fatbin_features.json',
    'tables/gpus.json',
    'tables/log_messages.json',
    'tables/outside_libraries.json',
    'tables/ptx_versions.json',
    'tables/python_packages.json',
    'tables/symbol_hints.json',
    'tables/system_libraries.json',
  ],
  output: 'tables.c',
  command: [find_program('compile.py'), '@OUTPUT@', '@INPUT@'],
)
