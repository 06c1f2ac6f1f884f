/* NVIDIA documents neither format. The offsets here agree with cuobjdump, which the tests compare with. */
#include "core/format/device_code.h"

#include <ctype.h>

enum {
    FATBIN_VERSION = 4,
    FATBIN_HEADER_SIZE = 6,
    FATBIN_SIZE = 8,
    FATBIN_HEADER = 16,
    ENTRY_HEADER_SIZE = 4,
    ENTRY_SIZE = 8,
    ENTRY_PACKED_SIZE = 16,
    ENTRY_MINOR = 24,
    ENTRY_MAJOR = 26,
    ENTRY_ARCH = 28,
    ENTRY_FLAGS = 40,
    ENTRY_UNPACKED_SIZE = 56,
    ENTRY_HEADER = 48,
    /* Its header goes on with a count, and a header of 64 bytes for each image. */
    KIND_CONCATENATED = 0x100,
    CONCATENATED_COUNT = 64,
    CONCATENATED_HEADERS = 72,
    CONCATENATED_HEADER = 64,
    CONCATENATED_OFFSET = 4,
    FLAG_LZ4 = 0x2000,
    FLAG_ZSTD = 0x8000,
    FLAG_ARCH_SPECIFIC = 0x100000,
    FLAG_FAMILY = 0x200000,
    /* Cubins of CUDA 13, and of Blackwell before it, have the later layout. */
    LATER_OS_ABI = 0x41,
    EARLIER_ARCH_SPECIFIC = 0x800,
    /* CUDA 12.8 and 12.9 mark an `a` target in e_flags. CUDA 13 uses that bit otherwise, and .nv.compat for
       this. */
    CUDA_12_ARCH_SPECIFIC = 0x8,
    COMPAT_ARCH_SPECIFIC = 9,
};

#define CUBIN_MAGIC ELFMAG "\x02\x01"

static sc_image entry_image(sc_bytes header, sc_bytes payload)
{
    static const uint64_t kinds[] = {
        [SC_IMAGE_CUBIN] = 2, [SC_IMAGE_PTX] = 1, [SC_IMAGE_TILE_IR] = 0x80, [SC_IMAGE_LTO] = 8};
    unsigned flags = (unsigned)sc_uint(header, ENTRY_FLAGS, 4),
             major = (unsigned)sc_uint(header, ENTRY_MAJOR, 2);
    sc_image image = {.arch = {(unsigned)sc_uint(header, ENTRY_ARCH, 4)},
                      .payload = payload,
                      .unpacked_size = payload.size};
    while (image.kind < SC_IMAGE_OTHER && kinds[image.kind] != sc_uint(header, 0, 2))
        image.kind++;
    if (image.kind == SC_IMAGE_TILE_IR)
        image.cuda = (major >> 8) * 1000 + (major & 0xff) * 10;
    if (image.kind == SC_IMAGE_PTX)
        image.isa = major * 10 + (unsigned)sc_uint(header, ENTRY_MINOR, 2);
    if (flags & (FLAG_ARCH_SPECIFIC | FLAG_FAMILY))
        image.arch.suffix = flags & FLAG_ARCH_SPECIFIC ? 'a' : 'f';
    if (flags & (FLAG_LZ4 | FLAG_ZSTD)) {
        image.packing = flags & FLAG_ZSTD ? SC_ZSTD : SC_LZ4;
        image.payload = sc_slice(payload, 0, sc_uint(header, ENTRY_PACKED_SIZE, 4));
        image.unpacked_size = sc_uint(header, ENTRY_UNPACKED_SIZE, 8);
    }
    return image;
}

static void add_concatenated(sc_arena *arena, sc_bytes header, sc_bytes payload, sc_bundle *bundle)
{
    sc_image whole = entry_image(header, payload);
    for (uint64_t i = 0; i < sc_uint(header, CONCATENATED_COUNT, 4); i++) {
        sc_bytes own = sc_slice(header, CONCATENATED_HEADERS + i * CONCATENATED_HEADER, CONCATENATED_HEADER);
        if (!own.data)
            return;
        sc_image image = entry_image(own, whole.payload);
        image.packing = whole.packing;
        image.payload = whole.payload;
        image.concatenated = true;
        image.offset = sc_uint(own, CONCATENATED_OFFSET, 4);
        image.unpacked_size = sc_uint(own, ENTRY_SIZE, 8);
        SC_PUSH(arena, bundle->images, image);
    }
}

/* The bundle has no bytes unless the fatbin is whole. */
static sc_bundle read_fatbin(sc_arena *arena, sc_bytes bytes)
{
    uint64_t start = sc_uint(bytes, FATBIN_HEADER_SIZE, 2);
    sc_bytes rest = sc_slice(bytes, start, sc_uint(bytes, FATBIN_SIZE, 8));
    if (sc_uint(bytes, FATBIN_VERSION, 2) != 1 || start < FATBIN_HEADER || !rest.data)
        return (sc_bundle){0};
    sc_bundle bundle = {.bytes = sc_slice(bytes, 0, start + rest.size)};
    while (rest.size) {
        sc_bytes header = sc_slice(rest, 0, sc_uint(rest, ENTRY_HEADER_SIZE, 4));
        sc_bytes payload = sc_slice(rest, header.size, sc_uint(rest, ENTRY_SIZE, 8));
        if (header.size < ENTRY_HEADER || !payload.data)
            return (sc_bundle){0};
        if (sc_uint(header, 0, 2) == KIND_CONCATENATED)
            add_concatenated(arena, header, payload, &bundle);
        else
            SC_PUSH(arena, bundle.images, entry_image(header, payload));
        rest = sc_from(rest, header.size + payload.size);
    }
    return bundle;
}

#define HEADER(bytes, member) sc_uint(bytes, offsetof(Elf64_Ehdr, member), sizeof(((Elf64_Ehdr *)0)->member))

static sc_bundle bundle_of(sc_arena *arena, sc_image image)
{
    image.unpacked_size = image.payload.size;
    return (sc_bundle){image.payload, {SC_COPY(arena, image), 1, 1}};
}

/* Each record has a format, an attribute and two bytes, which in one format count the value that follows. */
sc_cubin_values sc_cubin_attributes(sc_arena *arena, const sc_section *section, uint8_t attribute)
{
    enum { HEADER_SIZE = 4, SIZED = 4 };
    sc_cubin_values values = {0};
    for (sc_bytes rest = section ? section->bytes : (sc_bytes){0}; rest.size >= HEADER_SIZE;) {
        size_t size = rest.data[0] == SIZED ? sc_uint(rest, 2, 2) : 0;
        if (rest.data[1] == attribute)
            SC_PUSH(arena, values, size ? sc_slice(rest, HEADER_SIZE, size) : sc_slice(rest, 2, 2));
        rest = sc_from(rest, HEADER_SIZE + size);
    }
    return values;
}

static sc_bundle read_cubin(sc_arena *arena, sc_bytes bytes)
{
    if (HEADER(bytes, e_machine) != EM_CUDA)
        return (sc_bundle){0};
    /* One of the two header tables ends the file. */
    uint64_t sections = HEADER(bytes, e_shoff) + HEADER(bytes, e_shnum) * sizeof(Elf64_Shdr);
    uint64_t segments = HEADER(bytes, e_phoff) + HEADER(bytes, e_phnum) * sizeof(Elf64_Phdr),
             flags = HEADER(bytes, e_flags);
    sc_image image = {.kind = SC_IMAGE_CUBIN, .payload = sc_slice(bytes, 0, SC_MAX(sections, segments))};
    sc_elf elf;
    if (sc_elf_read(arena, image.payload, &elf))
        return (sc_bundle){0};
    sc_cubin_values marks =
        sc_cubin_attributes(arena, sc_elf_section(&elf, ".nv.compat"), COMPAT_ARCH_SPECIFIC);
    if (bytes.data[EI_OSABI] != LATER_OS_ABI)
        image.arch = (sc_arch){flags & 0xff, flags & EARLIER_ARCH_SPECIFIC ? 'a' : 0};
    else if (sc_cubin_toolkit(image.payload) / 1000 == 12)
        image.arch = (sc_arch){flags >> 8 & 0xff, flags & CUDA_12_ARCH_SPECIFIC ? 'a' : 0};
    else
        image.arch = (sc_arch){flags >> 8 & 0xff, marks.count && sc_uint(marks.at[0], 0, 1) ? 'a' : 0};
    return bundle_of(arena, image);
}

/* The section headers come last, so a note is found by its owner's name, which follows its type. */
static sc_bytes note_in(sc_bytes cubin, uint32_t type)
{
    static const char owner[] = "NVIDIA Corp";
    size_t at = sc_find(cubin, 0, owner);
    while (at < cubin.size && sc_uint(cubin, at - sizeof type, sizeof type) != type)
        at = sc_find(cubin, at + 1, owner);
    return sc_from(cubin, at + sizeof owner);
}

unsigned sc_cubin_toolkit(sc_bytes start)
{
    enum { CUINFO = 1000, CUINFO_TOOLKIT = 4, TKINFO = 2000 };
    uint64_t version = HEADER(start, e_version);
    /* CUDA 12.8 and 12.9 have no cuinfo note yet, and start the tkinfo note with their version. */
    if (sc_uint(start, EI_OSABI, 1) == LATER_OS_ABI)
        version = sc_holds(start, ".note.nv.cuinfo") ? sc_uint(note_in(start, CUINFO), CUINFO_TOOLKIT, 2)
                                                     : sc_uint(note_in(start, TKINFO), 0, 2);
    return version < 100 || version > 999 ? 0 : (unsigned)(version / 10 * 1000 + version % 10 * 10);
}

/* The word after a directive that starts a line. */
static const char *directive(sc_arena *arena, sc_bytes text, const char *name)
{
    for (size_t at = sc_find(text, 0, name); at < text.size; at = sc_find(text, at + 1, name)) {
        size_t start = at;
        while (start && (text.data[start - 1] == ' ' || text.data[start - 1] == '\t'))
            start--;
        if (start && text.data[start - 1] != '\n')
            continue;
        sc_bytes rest = sc_from(text, at + strlen(name));
        sc_strings words = sc_words(arena, sc_dup_n(arena, rest.data, SC_MIN(rest.size, 64)), " \t\r\n,/");
        return words.count ? words.at[0] : "";
    }
    return "";
}

static sc_bundle read_ptx(sc_arena *arena, sc_bytes text)
{
    sc_image image = {.kind = SC_IMAGE_PTX,
                      .arch = sc_arch_parse(directive(arena, text, ".target")),
                      .isa = sc_isa_parse(directive(arena, text, ".version")),
                      .payload = text};
    return image.isa && image.arch.number ? bundle_of(arena, image) : (sc_bundle){0};
}

/* PTX among data is text that ends at the first byte that is none. A template for it has no kernel, or has
 * fields to be filled in. */
static void search_for_ptx(sc_arena *arena, sc_bytes bytes, sc_device_code *code)
{
    for (size_t at = sc_find(bytes, 0, ".version "), end; at < bytes.size;
         at = sc_find(bytes, end, ".version ")) {
        for (end = at; end < bytes.size && (isprint(bytes.data[end]) || isspace(bytes.data[end]));)
            end++;
        sc_bytes text = sc_slice(bytes, at, end - at);
        while (text.data[text.size - 1] != '}' && text.size > 1)
            text.size--;
        if (!sc_holds(text, ".entry") || sc_holds(text, "%s(") || sc_holds(text, "{}("))
            continue;
        sc_bundle bundle = read_ptx(arena, sc_text_bytes(sc_dup_n(arena, text.data, text.size)));
        if (bundle.bytes.data)
            SC_PUSH(arena, code->bundles, bundle);
    }
}

typedef enum { AMONG_DATA, ALONE, FOR_RUNTIME, FOR_LINKER } setting;

/* Where the bytes hold other data too, a magic number without a whole image behind it is chance. */
static void search(sc_arena *arena, sc_bytes bytes, setting where, sc_device_code *code)
{
    bool only_fatbins = where != AMONG_DATA, with_ptx = !only_fatbins && code->stands_alone;
    size_t gap = 0, cubin = only_fatbins ? bytes.size : sc_find(bytes, 0, CUBIN_MAGIC),
           fatbin = sc_find(bytes, 0, SC_FATBIN_MAGIC);
    while (SC_MIN(cubin, fatbin) < bytes.size) {
        size_t at = SC_MIN(cubin, fatbin);
        sc_bundle bundle = (at == fatbin ? read_fatbin : read_cubin)(arena, sc_from(bytes, at));
        bundle.registered = where == FOR_RUNTIME;
        bundle.relocatable = where == FOR_LINKER;
        if (bundle.bytes.data) {
            search_for_ptx(arena, sc_slice(bytes, gap, with_ptx ? at - gap : 0), code);
            SC_PUSH(arena, code->bundles, bundle);
            gap = at + bundle.bytes.size;
        } else if (only_fatbins) {
            code->damage = "a fatbin in it is cut short or damaged";
        }
        at += bundle.bytes.data ? bundle.bytes.size : 1;
        fatbin = fatbin < at ? sc_find(bytes, at, SC_FATBIN_MAGIC) : fatbin;
        cubin = cubin < at ? sc_find(bytes, at, CUBIN_MAGIC) : cubin;
    }
    search_for_ptx(arena, sc_from(bytes, with_ptx ? gap : bytes.size), code);
}

void sc_device_code_in_elf(sc_arena *arena, const sc_elf *elf, bool in_data, sc_device_code *code)
{
    SC_EACH (section, elf->sections) {
        bool relocatable = sc_equal(section->name, "__nv_relfatbin");
        /* What the device link has made of it replaces it. */
        if (relocatable && sc_elf_section(elf, ".nv_fatbin"))
            continue;
        if (relocatable || sc_equal(section->name, ".nv_fatbin"))
            search(arena, section->bytes, relocatable ? FOR_LINKER : FOR_RUNTIME, code);
        else if (sc_starts(section->name, ".lrodata") ||
                 (in_data && section->type == SHT_PROGBITS &&
                  (section->flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC))
            search(arena, section->bytes, AMONG_DATA, code);
    }
}

/* A compiler or a profiler also carries images in its data, which it never loads as they stand. */
static bool loads_images_itself(const sc_dso *dso)
{
    /* TVM's runtime loads what a module keeps under one of these names. */
    sc_name blob = sc_name_of("__tvm_ffi__library_bin", NULL, true),
            older = sc_name_of("__tvm_dev_mblob", NULL, true);
    if (sc_dso_defines(dso, &blob) || sc_dso_defines(dso, &older))
        return true;
    for (size_t i = 1; i < dso->needs_end; i++) {
        const char *name = sc_symbol_at(&dso->symbols, i).name;
        if (strstr(name, "Load") && sc_glob("*cu*[ye]Load[DF]at*", name))
            return true;
    }
    return false;
}

void sc_device_code_in_file(sc_arena *arena, const sc_contents *file, sc_device_code *code)
{
    sc_elf elf;
    if (file->dso && (sc_elf_read(arena, file->bytes, &elf) || !elf.sections.count)) {
        search(arena, sc_from(file->bytes, 1), AMONG_DATA, code);
    } else if (file->dso) {
        bool in_data =
            !sc_elf_section(&elf, ".nv_fatbin") && (code->stands_alone || loads_images_itself(file->dso));
        sc_device_code_in_elf(arena, &elf, in_data, code);
    } else if (file->kind == SC_FATBIN) {
        search(arena, file->bytes, ALONE, code);
    } else if (file->kind == SC_CUBIN || file->kind == SC_PTX) {
        sc_bundle bundle = (file->kind == SC_PTX ? read_ptx : read_cubin)(arena, file->bytes);
        if (bundle.bytes.data)
            SC_PUSH(arena, code->bundles, bundle);
        else
            code->damage = file->kind == SC_PTX ? "its .version or .target cannot be read"
                                                : "the cubin is cut short or damaged";
    }
}
