everywhere = {
  'base': [
    'arena.c',
    'demangle.c',
    'document.c',
    'encoding.c',
    'json.c',
    'map.c',
    'quote.c',
    'text.c',
    'value.c',
  ],
  'os': ['file.c', 'parallel.c'],
  'format': [
    'archive.c',
    'coff.c',
    'csv.c',
    'cuda_names.c',
    'device_code.c',
    'dso.c',
    'dso_read.c',
    'dso_store.c',
    'elf.c',
    'file_names.c',
    'identify.c',
    'ldcache.c',
    'machine.c',
    'object.c',
    'pe.c',
    'signature.c',
    'unpack.c',
    'x86.c',
  ],
  'knowledge': ['packages.c', 'profile.c', 'windows.c'],
  'loader': [
    'bind.c',
    'library.c',
    'locate.c',
    'open.c',
    'process.c',
    'refusals.c',
    'windows.c',
  ],
  'resolve': ['module.c', 'resolve.c', 'search_path.c', 'sources.c'],
  'orc': ['check.c', 'ir.c'],
}
on_linux = {
  'os': ['host.c', 'scratch.c', 'subprocess.c'],
  'orc': [
    'edit.c',
    'far_data.c',
    'load.c',
    'loaded.c',
    'plan.c',
    'thread_locals.c',
    'thread_storage.c',
  ],
}
foreach folder, names : everywhere
  foreach name : names
    sources += files(folder / name)
  endforeach
  foreach name : on_linux.get(folder, [])
    linux_sources += files(folder / name)
  endforeach
endforeach
subdir('fs')
subdir('report')
# libdw brings three more libraries, so libsymcheck-core goes without.
dwarf_sources = files('format/dwarf.c')

# A later profile claims a symbol before an earlier one.
profiles = [
  'reports',
  'nvjitlink',
  'deep-gemm',
  'onnxruntime',
  'quack',
  'warp',
  'pocl',
  'tilelang',
  'tensorflow',
  'jax',
  'numba',
  'numba-cuda',
  'torch',
  'cupy',
  'flashinfer',
  'triton',
  'mlir',
  'cutile',
  'tvm-ffi',
  'cute-dsl',
]
knowledge = custom_target(
  output: ['known.h', 'known.c'],
  depfile: 'known.d',
  command: [find_program('knowledge/compile.py'), '@OUTPUT@', '@DEPFILE@', profiles],
)
