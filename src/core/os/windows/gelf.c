#include "core/os/windows/gelf.h"

#include "core/base/bytes.h"

struct Elf {
    sc_bytes bytes;
    GElf_Ehdr header;
    GElf_Shdr first; /* holds the numbers that are too large for the header */
};

Elf *elf_memory(char *data, size_t size)
{
    Elf *file = size >= sizeof(GElf_Ehdr) && data[EI_CLASS] == ELFCLASS64 && data[EI_DATA] == ELFDATA2LSB
                    ? calloc(1, sizeof *file)
                    : NULL;
    if (file) {
        file->bytes = (sc_bytes){(const uint8_t *)data, size};
        memcpy(&file->header, data, sizeof file->header);
        gelf_getshdr(elf_getscn(file, 0), &file->first);
    }
    return file;
}

int elf_end(Elf *file)
{
    free(file);
    return 0;
}

GElf_Ehdr *gelf_getehdr(Elf *file, GElf_Ehdr *header)
{
    return memcpy(header, &file->header, sizeof *header);
}

GElf_Phdr *gelf_getphdr(Elf *file, int index, GElf_Phdr *segment)
{
    sc_bytes entry =
        sc_slice(sc_from(file->bytes, file->header.e_phoff), index * sizeof *segment, sizeof *segment);
    return entry.data ? memcpy(segment, entry.data, sizeof *segment) : NULL;
}

int elf_getshdrnum(Elf *file, size_t *count)
{
    *count = file->header.e_shnum ? file->header.e_shnum : file->first.sh_size;
    return *count > sc_from(file->bytes, file->header.e_shoff).size / sizeof(GElf_Shdr) ? -1 : 0;
}

int elf_getshdrstrndx(Elf *file, size_t *index)
{
    *index = file->header.e_shstrndx == SHN_XINDEX ? file->first.sh_link : file->header.e_shstrndx;
    return 0;
}

Elf_Scn *elf_getscn(Elf *file, size_t index)
{
    sc_bytes table = file->header.e_shoff ? sc_from(file->bytes, file->header.e_shoff) : (sc_bytes){0};
    return (Elf_Scn *)sc_slice(table, index * sizeof(GElf_Shdr), sizeof(GElf_Shdr)).data;
}

GElf_Shdr *gelf_getshdr(Elf_Scn *place, GElf_Shdr *section)
{
    return place ? memcpy(section, place, sizeof *section) : NULL;
}
