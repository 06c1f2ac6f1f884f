#include "core/format/readers.h"

#include <gelf.h>

/* DT_RELR, which older headers lack. */
enum { DT_PACKED_RELATIVE = 36 };

/* The wheel is built with the headers of glibc 2.28. */
#ifndef PT_GNU_PROPERTY
#define PT_GNU_PROPERTY 0x6474e553
#endif

typedef struct image {
    sc_bytes bytes;
    size_t word;
    SC_VEC(GElf_Phdr) loads;
    SC_VEC(Elf64_Dyn) tags;
    GElf_Phdr tls;
    bool is_static;
} image;

/* No Linux has smaller pages. */
enum { PAGE = 4096 };

/* Whole pages are mapped, so the file's next bytes are there too unless the segment goes on in zeros; a file
 * that was stripped after patchelf relies on that. */
static uint64_t mapped_end(const GElf_Phdr *load)
{
    uint64_t end = load->p_vaddr + load->p_filesz;
    return load->p_memsz > load->p_filesz ? end : (end + PAGE - 1) / PAGE * PAGE;
}

/* To the loader, segments that follow each other in the file and in memory are one stretch of bytes. patchelf
 * lays a table across two when it makes room in a program of fixed address. */
static uint64_t stretch_end(const image *file, const GElf_Phdr *load)
{
    uint64_t end = mapped_end(load);
    for (const GElf_Phdr *next = load + 1; next < file->loads.at + file->loads.count; next++) {
        if (next->p_vaddr - next->p_offset != load->p_vaddr - load->p_offset ||
            next->p_vaddr / PAGE * PAGE > end || mapped_end(next) < end || !(next->p_flags & PF_R))
            break;
        end = mapped_end(next);
    }
    return end;
}

/* A segment's own bytes come before the rest of another's last page. */
static const GElf_Phdr *segment_at(const image *file, uint64_t address)
{
    const GElf_Phdr *in_last_page = NULL;
    SC_EACH (load, file->loads) {
        if (address < load->p_vaddr || address >= mapped_end(load))
            continue;
        if (address < load->p_vaddr + load->p_filesz)
            return load;
        in_last_page = load;
    }
    return in_last_page;
}

/* From an address to the end of what is mapped there without a gap. */
static sc_bytes at_address(const image *file, uint64_t address)
{
    const GElf_Phdr *holder = segment_at(file, address);
    if (!holder)
        return (sc_bytes){0};
    sc_bytes rest = sc_from(sc_from(file->bytes, holder->p_offset), address - holder->p_vaddr);
    return sc_slice(rest, 0, SC_MIN(rest.size, stretch_end(file, holder) - address));
}

/* The last one counts, as in the loader. Without one, its tag is DT_NULL. */
static Elf64_Dyn find_tag(const image *file, int64_t wanted)
{
    Elf64_Dyn found = {DT_NULL};
    SC_EACH (entry, file->tags)
        found = entry->d_tag == wanted ? *entry : found;
    return found;
}

static uint64_t tag_value(const image *file, int64_t tag)
{
    return find_tag(file, tag).d_un.d_val;
}

static sc_bytes tag_table(const image *file, int64_t tag)
{
    return find_tag(file, tag).d_tag ? at_address(file, tag_value(file, tag)) : (sc_bytes){0};
}

/* open_verify in glibc's dl-load.c. */
static bool is_odd(const GElf_Ehdr *header, size_t word)
{
    enum { HIGHEST_GNU_ABI = 3 };
    static const char padding[EI_NIDENT - EI_PAD] = {0};
    const unsigned char *ident = header->e_ident;
    bool known_abi = ident[EI_OSABI] == ELFOSABI_GNU
                         ? ident[EI_ABIVERSION] <= HIGHEST_GNU_ABI
                         : ident[EI_OSABI] == ELFOSABI_SYSV && !ident[EI_ABIVERSION];
    return !known_abi || memcmp(ident + EI_PAD, padding, sizeof padding) != 0 ||
           header->e_version != EV_CURRENT ||
           header->e_phentsize != (word == 8 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr));
}

/* A segment must lie alike in a page of the file and of memory. And the loader protects the gap between the
 * first segment's last page and the last one's first, and refuses a file in which that gap is negative. */
static bool is_misaligned(const image *file)
{
    bool has_holes = false;
    uint64_t first_end = 0, end = 0, start = 0;
    SC_EACH (load, file->loads) {
        if ((load->p_vaddr - load->p_offset) % PAGE)
            return true;
        start = load->p_vaddr / PAGE;
        has_holes |= load != file->loads.at && start != end;
        end = (load->p_vaddr + load->p_filesz + PAGE - 1) / PAGE;
        first_end = load == file->loads.at ? end : first_end;
    }
    return has_holes && start < first_end;
}

/* A note has the sizes of its name and of its text, its type, and then those two, each padded to 4 bytes. */
static void read_dlopen_notes(sc_arena *arena, sc_bytes notes, sc_dso *dso)
{
    enum { HEADER_SIZE = 12, DLOPEN_METADATA = 0x407c0c0a };
    while (notes.size >= HEADER_SIZE) {
        uint64_t start = HEADER_SIZE + (sc_uint(notes, 0, 4) + 3) / 4 * 4, size = sc_uint(notes, 4, 4);
        sc_bytes text = sc_slice(notes, start, size);
        if (text.data && sc_uint(notes, 8, 4) == DLOPEN_METADATA &&
            sc_begins(sc_from(notes, HEADER_SIZE), "FDO"))
            SC_PUSH(arena, dso->dlopen_notes, sc_dup_n(arena, text.data, text.size));
        notes = sc_from(notes, start + (size + 3) / 4 * 4);
    }
}

static const char *read_segments(sc_arena *arena, image *file, sc_dso *dso)
{
    Elf *handle = sc_libelf_open(arena, file->bytes);
    GElf_Ehdr header;
    if (!handle || !gelf_getehdr(handle, &header))
        return sc_libelf_problem(arena, "its ELF header is damaged or cut short");
    dso->is_program = header.e_type == ET_EXEC;
    dso->has_odd_header = is_odd(&header, file->word);
    /* Without PT_GNU_STACK, x86 takes the stack to be executable. */
    dso->wants_executable_stack = dso->machine != EM_AARCH64;
    GElf_Phdr dynamic = {0};
    for (int i = 0; i < header.e_phnum; i++) {
        GElf_Phdr segment;
        if (!gelf_getphdr(handle, i, &segment))
            return sc_libelf_problem(arena, "its program headers are damaged or cut short");
        sc_bytes contents = sc_slice(file->bytes, segment.p_offset, segment.p_filesz);
        if (segment.p_type == PT_LOAD && segment.p_filesz && !contents.data)
            return "a segment lies past its end: it is truncated";
        if (segment.p_type == PT_LOAD)
            SC_PUSH(arena, file->loads, segment);
        else if (segment.p_type == PT_DYNAMIC)
            dynamic = segment;
        else if (segment.p_type == PT_TLS)
            file->tls = segment;
        else if (segment.p_type == PT_GNU_STACK)
            dso->wants_executable_stack = segment.p_flags & PF_X;
        else if (segment.p_type == PT_GNU_PROPERTY && dso->machine == EM_X86_64)
            dso->isa_level = sc_isa_level_in(contents, file->word);
        else if (segment.p_type == PT_NOTE)
            read_dlopen_notes(arena, contents, dso);
        else if (segment.p_type == PT_INTERP && contents.size)
            dso->interpreter = sc_dup_n(arena, contents.data, contents.size);
    }
    dso->is_misaligned = is_misaligned(file);
    sc_bytes table = dynamic.p_filesz ? at_address(file, dynamic.p_vaddr) : (sc_bytes){0};
    file->is_static = dso->is_program && !dynamic.p_type;
    for (size_t at = 0, word = file->word; sc_uint(table, at, word) != DT_NULL; at += 2 * word)
        SC_PUSH(arena, file->tags, {(int64_t)sc_uint(table, at, word), {sc_uint(table, at + word, word)}});
    return table.data || file->is_static ? NULL : "it has no dynamic section";
}

static void read_names_and_flags(sc_arena *arena, const image *file, sc_dso *dso)
{
    SC_EACH (entry, file->tags) {
        int64_t tag = entry->d_tag;
        const char *text = sc_table_string(dso->symbols.strings, entry->d_un.d_val);
        if (tag == DT_SONAME)
            dso->soname = text;
        else if (tag == DT_RPATH)
            dso->rpath = text;
        else if (tag == DT_RUNPATH)
            dso->runpath = text;
        else if (tag == DT_AUXILIARY)
            SC_PUSH(arena, dso->auxiliary, text);
        else if ((tag == DT_NEEDED || tag == DT_FILTER) &&
                 *text) /* to glibc, an empty name is that of the program */
            SC_PUSH(arena, dso->needed, text);
    }
    /* glibc skips DT_RPATH once DT_RUNPATH is present. */
    if (dso->runpath)
        dso->rpath = NULL;
    uint64_t flags = tag_value(file, DT_FLAGS_1);
    dso->binds_now =
        (flags & DF_1_NOW) || (tag_value(file, DT_FLAGS) & DF_BIND_NOW) || find_tag(file, DT_BIND_NOW).d_tag;
    dso->skips_default_directories = flags & DF_1_NODEFLIB;
    dso->has_relr = find_tag(file, DT_PACKED_RELATIVE).d_tag;
    dso->refuses_dlopen = flags & DF_1_NOOPEN;
    /* Older linkers mark a position-independent program only by DT_DEBUG. */
    dso->is_program |= (flags & DF_1_PIE) || (dso->interpreter && find_tag(file, DT_DEBUG).d_tag);
}

/* Returns whether it is sound. */
static bool read_hash(const image *file, sc_dso *dso)
{
    sc_bytes table = tag_table(file, DT_GNU_HASH);
    if (table.data) {
        uint64_t buckets = sc_uint(table, 0, 4) * 4, words = sc_uint(table, 8, 4), bloom = words * file->word;
        dso->gnu_hash.first_symbol = (uint32_t)sc_uint(table, 4, 4);
        dso->gnu_hash.shift = (uint32_t)sc_uint(table, 12, 4) % 32;
        dso->gnu_hash.bloom = sc_slice(table, 16, bloom);
        dso->gnu_hash.buckets = sc_slice(table, 16 + bloom, buckets);
        dso->gnu_hash.chains = sc_from(table, 16 + bloom + buckets);
        return dso->gnu_hash.chains.data && words && !(words & (words - 1));
    }
    table = tag_table(file, DT_HASH);
    uint64_t buckets = sc_uint(table, 0, 4) * 4;
    dso->sysv_hash.buckets = sc_slice(table, 8, buckets);
    dso->sysv_hash.chains = sc_slice(table, 8 + buckets, sc_uint(table, 4, 4) * 4);
    return !table.data || dso->sysv_hash.chains.data;
}

#define FIELD(bytes, type, member) sc_uint(bytes, offsetof(type, member), sizeof(((type *)0)->member))

static sc_bytes follow(sc_bytes record, uint64_t step)
{
    return step ? sc_from(record, step) : (sc_bytes){0};
}

static void read_versions(sc_arena *arena, const image *file, sc_dso *dso)
{
    sc_bytes strings = dso->symbols.strings;
    dso->version_indices = tag_table(file, DT_VERSYM);
    /* An index has 15 bits, so more records than that are a damaged chain. */
    unsigned budget = 0x8000;
    for (sc_bytes own = tag_table(file, DT_VERDEF); own.size && budget;
         own = follow(own, FIELD(own, Elf64_Verdef, vd_next)), budget--) {
        dso->defines_versions = true;
        uint64_t name = FIELD(sc_from(own, FIELD(own, Elf64_Verdef, vd_aux)), Elf64_Verdaux, vda_name);
        if (!(FIELD(own, Elf64_Verdef, vd_flags) & VER_FLG_BASE))
            sc_dso_set_version(arena, dso, FIELD(own, Elf64_Verdef, vd_ndx),
                               (sc_version){.name = sc_table_string(strings, name)});
    }
    for (sc_bytes library = tag_table(file, DT_VERNEED); library.size && budget;
         library = follow(library, FIELD(library, Elf64_Verneed, vn_next))) {
        const char *from = sc_table_string(strings, FIELD(library, Elf64_Verneed, vn_file));
        for (sc_bytes need = follow(library, FIELD(library, Elf64_Verneed, vn_aux)); need.size && budget;
             need = follow(need, FIELD(need, Elf64_Vernaux, vna_next)), budget--)
            sc_dso_set_version(arena, dso, FIELD(need, Elf64_Vernaux, vna_other),
                               (sc_version){sc_table_string(strings, FIELD(need, Elf64_Vernaux, vna_name)),
                                            from, FIELD(need, Elf64_Vernaux, vna_flags) & VER_FLG_WEAK});
    }
}

static const char *read_relocations(const image *file, sc_dso *dso)
{
    bool narrow = dso->symbols.is_32_bit, addends = tag_table(file, DT_RELA).data;
    uint64_t size = tag_value(file, addends ? DT_RELASZ : DT_RELSZ), plt_size = tag_value(file, DT_PLTRELSZ);
    sc_bytes table = sc_slice(tag_table(file, addends ? DT_RELA : DT_REL), 0, size);
    sc_bytes plt = sc_slice(tag_table(file, DT_JMPREL), 0, plt_size);
    /* Relative relocations come first and name no symbol; they are most of a large library's. */
    uint64_t relative =
        tag_value(file, addends ? DT_RELACOUNT : DT_RELCOUNT) * file->word * (addends ? 3 : 2);
    dso->relocations = (sc_relocations){sc_from(table, SC_MIN(relative, size)), narrow, addends};
    dso->plt_relocations = (sc_relocations){plt, narrow, tag_value(file, DT_PLTREL) == DT_RELA};
    return table.size == size && plt.size == plt_size ? NULL : "its relocations lie outside its segments";
}

/* DF_STATIC_TLS is also set for a use of another library's variable, such as errno, so the relocations
 * decide. */
static void read_static_tls(const image *file, sc_dso *dso)
{
    const sc_abi *abi = sc_abi_of(dso->machine);
    bool may_use = dso->machine == EM_AARCH64 || (tag_value(file, DT_FLAGS) & DF_STATIC_TLS);
    for (size_t i = 0; abi && may_use && file->tls.p_memsz && i < sc_relocation_count(&dso->relocations);
         i++) {
        sc_relocation relocation = sc_relocation_at(&dso->relocations, i);
        if (relocation.type == abi->static_tls &&
            (!relocation.symbol || sc_symbol_at(&dso->symbols, relocation.symbol).section != SHN_UNDEF)) {
            dso->static_tls_size = file->tls.p_memsz;
            dso->static_tls_align = file->tls.p_align;
            return;
        }
    }
}

static size_t find_needs_end(sc_arena *arena, const sc_dso *dso)
{
    /* GNU ld leaves an empty hash table's first index at 1, whatever the symbol table holds. */
    size_t at = 0;
    while (at < dso->gnu_hash.buckets.size && !sc_uint(dso->gnu_hash.buckets, at, 4))
        at += 4;
    if (at == dso->gnu_hash.buckets.size && !dso->sysv_hash.chains.data)
        return sc_dso_uses(arena, dso).count;
    /* Only a program hashes symbols that it takes from elsewhere. */
    return dso->gnu_hash.chains.data && !dso->is_program ? dso->gnu_hash.first_symbol
                                                         : sc_dso_symbol_count(dso);
}

const char *sc_dso_read(sc_arena *arena, sc_bytes bytes, sc_dso *dso)
{
    *dso = (sc_dso){.machine = sc_machine_of(bytes)};
    image file = {.bytes = bytes, .word = dso->machine & SC_32_BIT ? 4 : 8};
    const char *problem = read_segments(arena, &file, dso);
    if (problem || file.is_static)
        return problem;
    dso->symbols = (sc_symbol_table){
        .entries = tag_table(&file, DT_SYMTAB),
        .strings = sc_string_table(sc_slice(tag_table(&file, DT_STRTAB), 0, tag_value(&file, DT_STRSZ))),
        .is_32_bit = file.word == 4,
    };
    if (!dso->symbols.entries.data || !dso->symbols.strings.data)
        return "its dynamic symbol table is missing or damaged";
    read_names_and_flags(arena, &file, dso);
    read_versions(arena, &file, dso);
    problem = read_hash(&file, dso) ? read_relocations(&file, dso) : "its hash table is damaged";
    if (problem)
        return problem;
    read_static_tls(&file, dso);
    dso->needs_end = find_needs_end(arena, dso);
    if (dso->needs_end > sc_symbol_count(&dso->symbols))
        return "its hash table counts more symbols than it has";
    sc_symbol last = sc_symbol_at(&dso->symbols, dso->needs_end - 1);
    if (last.bind != STB_LOCAL && !*last.name)
        return "the names of its symbols are zeros";
    sc_limit_symbols(arena, dso->needs_end);
    return NULL;
}
