sources += files(
  'archive.c',
  'coff.c',
  'coff_object.c',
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
)
# libdw brings three more libraries, so libsymcheck-core goes without.
dwarf_sources = files(
  'dwarf.c',
  'dwarf_types.c',
)
