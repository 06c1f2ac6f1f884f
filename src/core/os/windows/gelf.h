/* The part of libelf that symcheck calls, for cubins: libelf does not build for Windows. It reads 64-bit
 * files in this host's byte order. */
#pragma once

#include "core/base/bytes.h"

#include <elf.h>

typedef Elf64_Ehdr GElf_Ehdr;
typedef Elf64_Shdr GElf_Shdr;
typedef Elf64_Phdr GElf_Phdr;
typedef struct Elf {
    sc_bytes segments, sections; /* from the start of each table on */
    GElf_Ehdr header;
} Elf;

#define elf_version(version) ((void)0)
#define elf_end free
#define gelf_getehdr(file, copy) memcpy(copy, &(file)->header, sizeof(GElf_Ehdr))
#define elf_getscn(file, index) sc_from((file)->sections, (index) * sizeof(GElf_Shdr))
#define gelf_getshdr(place, copy) sc_copy_start(place, copy, sizeof(GElf_Shdr))
#define gelf_getphdr(file, index, copy)                                                                      \
    sc_copy_start(sc_from((file)->segments, (index) * sizeof(GElf_Phdr)), copy, sizeof(GElf_Phdr))

static inline void *sc_copy_start(sc_bytes bytes, void *copy, size_t size)
{
    return sc_has(bytes, 0, size) ? memcpy(copy, bytes.data, size) : NULL;
}

static inline Elf *elf_memory(char *data, size_t size)
{
    sc_bytes bytes = {(const uint8_t *)data, size};
    Elf file = {0};
    if (!sc_copy_start(bytes, &file.header, sizeof file.header) || data[EI_CLASS] != ELFCLASS64 ||
        data[EI_DATA] != ELFDATA2LSB)
        return NULL;
    file.segments = sc_from(bytes, file.header.e_phoff);
    file.sections = sc_from(bytes, file.header.e_shoff ? file.header.e_shoff : size);
    Elf *copy = malloc(sizeof file);
    return copy ? memcpy(copy, &file, sizeof file) : NULL;
}

/* The first section holds the numbers that are too large for the header. */
static inline int elf_getshdrnum(Elf *file, size_t *count)
{
    *count = file->header.e_shnum ?: sc_uint(file->sections, offsetof(GElf_Shdr, sh_size), 8);
    return *count > file->sections.size / sizeof(GElf_Shdr) ? -1 : 0;
}

static inline int elf_getshdrstrndx(Elf *file, size_t *index)
{
    bool is_large = file->header.e_shstrndx == SHN_XINDEX;
    *index = is_large ? sc_uint(file->sections, offsetof(GElf_Shdr, sh_link), 4) : file->header.e_shstrndx;
    return 0;
}
