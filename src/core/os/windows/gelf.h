/* The part of libelf that symcheck calls, for cubins: libelf does not build for Windows. It reads 64-bit
 * files in this host's byte order. */
#pragma once

#include <elf.h>

typedef Elf64_Ehdr GElf_Ehdr;
typedef Elf64_Shdr GElf_Shdr;
typedef Elf64_Phdr GElf_Phdr;
typedef struct Elf Elf;
typedef struct Elf_Scn Elf_Scn;

#define elf_version(version) ((void)0)
Elf *elf_memory(char *data, size_t size);
int elf_end(Elf *file);
GElf_Ehdr *gelf_getehdr(Elf *file, GElf_Ehdr *header);
GElf_Phdr *gelf_getphdr(Elf *file, int index, GElf_Phdr *segment);
int elf_getshdrnum(Elf *file, size_t *count);
int elf_getshdrstrndx(Elf *file, size_t *index);
Elf_Scn *elf_getscn(Elf *file, size_t index);
GElf_Shdr *gelf_getshdr(Elf_Scn *place, GElf_Shdr *section);
