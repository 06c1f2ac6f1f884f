#include "core/base/limits.h"
#include "core/format/readers.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

enum { WORD = 8, INTEGER_REGISTERS = 6, VECTOR_REGISTERS = 8 };
enum { MOST_NAMESPACES = 16, MOST_STEPS = 256, MOST_POINTERS = 8 };
enum { LANGUAGE_C_PLUS_PLUS_17 = 0x2a, LANGUAGE_C_PLUS_PLUS_20 = 0x2b, LANGUAGE_C17 = 0x2c };

typedef struct reading {
    sc_arena *arena;
    const sc_elf *elf;
    sc_signatures *signatures;
    bool is_cxx;
} reading;

/* libdw would open the further file that a link names, and unpack sections of any size. */
static bool can_be_read(const sc_elf *elf)
{
    uint64_t size = 0;
    SC_EACH (section, elf->sections) {
        if (sc_equal(section->name, ".gnu_debugaltlink") || sc_equal(section->name, ".debug_sup") ||
            sc_starts(section->name, ".zdebug"))
            return false;
        uint64_t unpacked = sc_uint(section->bytes, offsetof(Elf64_Chdr, ch_size), 8);
        if (strstr(section->name, ".debug_"))
            size += SC_MIN(section->flags & SHF_COMPRESSED ? unpacked : section->size, SC_MAX_DWARF_SIZE + 1);
    }
    return sc_elf_section(elf, ".debug_info") && size <= SC_MAX_DWARF_SIZE && !(elf->machine & SC_32_BIT);
}

/* In an object, each offset into another section of the DWARF waits for the linker. */
static void relocate(const sc_elf *elf, Elf *copy, const sc_section *table)
{
    const sc_section *section = &elf->sections.at[table->info];
    Elf_Scn *handle = elf_getscn(copy, table->info);
    if (!sc_starts(section->name, ".debug_") ||
        (section->flags & SHF_COMPRESSED && elf_compress(handle, 0, 0) < 0))
        return;
    Elf_Data *data = elf_getdata(handle, NULL);
    sc_relocations relocations = sc_section_relocations(elf, table);
    for (size_t i = 0; data && i < sc_relocation_count(&relocations); i++) {
        sc_relocation relocation = sc_relocation_at(&relocations, i);
        uint64_t addend = sc_uint(table->bytes, i * sizeof(Elf64_Rela) + offsetof(Elf64_Rela, r_addend), 8);
        uint32_t value = (uint32_t)(sc_symbol_at(&elf->symbols, relocation.symbol).value + addend);
        if (relocation.type == (elf->machine == EM_X86_64 ? R_X86_64_32 : R_AARCH64_ABS32) &&
            sc_has((sc_bytes){data->d_buf, data->d_size}, relocation.offset, sizeof value))
            memcpy((char *)data->d_buf + relocation.offset, &value, sizeof value);
    }
}

static bool type_of(Dwarf_Die *entry, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(entry, DW_AT_type, &attribute), type);
}

/* Without typedefs and qualifiers. */
static bool bare_type_of(Dwarf_Die *entry, Dwarf_Die *type)
{
    return type_of(entry, type) && dwarf_peel_type(type, type) == 0;
}

static Dwarf_Word number_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), &number) == 0 ? number : 0;
}

static char scalar_class(Dwarf_Die *type)
{
    int tag = dwarf_tag(type), size = dwarf_bytesize(type);
    if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type)
        return SC_INTEGER_CLASS;
    if (tag != DW_TAG_base_type && tag != DW_TAG_enumeration_type)
        return SC_UNKNOWN_CLASS;
    Dwarf_Word encoding = tag == DW_TAG_base_type ? number_of(type, DW_AT_encoding) : DW_ATE_signed;
    if (encoding == DW_ATE_float && (size == sizeof(float) || size == sizeof(double)))
        return size == sizeof(float) ? SC_FLOAT_CLASS : SC_DOUBLE_CLASS;
    if (encoding == DW_ATE_float)
        return sc_equal(dwarf_diename(type), "long double") ? SC_LONG_DOUBLE_CLASS : SC_UNKNOWN_CLASS;
    /* The range holds the signed and the unsigned integers and characters. */
    bool is_integer = encoding == DW_ATE_boolean || encoding == DW_ATE_UTF ||
                      (encoding >= DW_ATE_signed && encoding <= DW_ATE_unsigned_char);
    return is_integer && size <= WORD ? SC_INTEGER_CLASS : SC_UNKNOWN_CLASS;
}

static bool is_record(Dwarf_Die *type)
{
    int tag = dwarf_tag(type);
    return tag == DW_TAG_structure_type || tag == DW_TAG_union_type || tag == DW_TAG_class_type;
}

/* The classes of the two words of a small struct. */
typedef struct words {
    char classes[3];
    unsigned steps; /* damaged types may hold themselves */
} words;

/* NOLINTNEXTLINE(misc-no-recursion): `steps` bounds it */
static bool add_to_words(words *found, Dwarf_Die *type, Dwarf_Word offset)
{
    Dwarf_Word size, step;
    Dwarf_Die part, member;
    if (++found->steps > MOST_STEPS || dwarf_aggregate_size(type, &size) != 0 || !size || offset / WORD > 1)
        return false;
    if (is_record(type)) {
        for (int end = dwarf_child(type, &member); !end; end = dwarf_siblingof(&member, &member)) {
            Dwarf_Word at = offset + number_of(&member, DW_AT_data_member_location);
            if (dwarf_tag(&member) == DW_TAG_member &&
                (dwarf_hasattr(&member, DW_AT_bit_size) || !bare_type_of(&member, &part) ||
                 !add_to_words(found, &part, at)))
                return false;
        }
        return true;
    }
    if (dwarf_tag(type) == DW_TAG_array_type) {
        bool is_known = !dwarf_hasattr(type, DW_AT_GNU_vector) && bare_type_of(type, &part) &&
                        dwarf_aggregate_size(&part, &step) == 0;
        for (Dwarf_Word at = 0; is_known && at < size; at += step)
            is_known = add_to_words(found, &part, offset + at);
        return is_known;
    }
    char class = scalar_class(type), *word = &found->classes[offset / WORD];
    *word = class == SC_INTEGER_CLASS || *word == SC_INTEGER_CLASS ? SC_INTEGER_CLASS : SC_FLOATS_CLASS;
    return class != SC_UNKNOWN_CLASS && size <= WORD && offset % size == 0;
}

static size_t count_of(const char *classes, const char *wanted)
{
    size_t count = 0;
    for (; *classes; classes++)
        count += strchr(wanted, *classes) != NULL;
    return count;
}

/* A struct that is over-aligned may be a vector, and a C++ class may go by reference whatever its size. */
static const char *classes_of(sc_arena *arena, Dwarf_Die *type, bool knows_records, const char *before)
{
    Dwarf_Word size;
    words found = {0};
    if (!is_record(type))
        return sc_format(arena, "%c", scalar_class(type));
    if (!knows_records || dwarf_aggregate_size(type, &size) != 0 || dwarf_hasattr(type, DW_AT_alignment))
        return "?";
    if (size > (Dwarf_Word)2 * WORD)
        return size == (Dwarf_Word)4 * WORD || size == (Dwarf_Word)8 * WORD ? "?" : "m";
    if (!add_to_words(&found, type, 0) || strlen(found.classes) != (size + WORD - 1) / WORD)
        return "?";
    /* It goes to the stack if the registers run out. */
    const char *all = sc_format(arena, "%s%s", before, found.classes);
    bool fits = count_of(all, "i") <= INTEGER_REGISTERS && count_of(all, "fds") <= VECTOR_REGISTERS;
    return fits ? sc_dup(arena, found.classes) : "?";
}

static const char *type_text(sc_arena *arena, Dwarf_Die *entry)
{
    Dwarf_Die type = *entry;
    const char *stars = "";
    for (int depth = 0; depth < MOST_POINTERS; depth++) {
        if (!type_of(&type, &type))
            return sc_format(arena, "void%s", stars);
        int tag = dwarf_tag(&type);
        if (dwarf_diename(&type))
            return sc_format(arena, "%s%s%s", tag == DW_TAG_structure_type ? "struct " : "",
                             dwarf_diename(&type), stars);
        if (tag == DW_TAG_pointer_type)
            stars = sc_format(arena, "%s*", *stars ? stars : " ");
        else if (tag != DW_TAG_const_type && tag != DW_TAG_volatile_type && tag != DW_TAG_restrict_type)
            break;
    }
    return sc_format(arena, "unnamed%s", stars);
}

/* From the types of its parameters to their classes, after the System V ABI, section 3.2.3. */
static sc_signature signature_of(sc_arena *arena, Dwarf_Die *function, sc_machine machine, bool is_cxx)
{
    bool knows_records = machine == EM_X86_64 && !is_cxx;
    sc_buffer classes = {.arena = arena};
    sc_strings texts = {0};
    Dwarf_Die type, parameter;
    /* A large result is written through a pointer, which comes first. */
    if (bare_type_of(function, &type) && is_record(&type)) {
        const char *result = classes_of(arena, &type, knows_records, "");
        sc_put(&classes, *result == SC_MEMORY_CLASS ? "i" : *result == SC_UNKNOWN_CLASS ? result : "");
    }
    for (int end = dwarf_child(function, &parameter); !end && texts.count < MOST_STEPS;
         end = dwarf_siblingof(&parameter, &parameter)) {
        if (dwarf_tag(&parameter) == DW_TAG_unspecified_parameters) {
            sc_put(&classes, ".");
            SC_PUSH(arena, texts, "...");
        } else if (dwarf_tag(&parameter) == DW_TAG_formal_parameter) {
            sc_put(&classes, bare_type_of(&parameter, &type)
                                 ? classes_of(arena, &type, knows_records, sc_buffer_text(&classes))
                                 : "?");
            SC_PUSH(arena, texts, type_text(arena, &parameter));
        }
    }
    /* Without a prototype, the arguments are promoted, and a declaration lists none. */
    bool is_known =
        texts.count < MOST_STEPS && (is_cxx || dwarf_hasattr_integrate(function, DW_AT_prototyped) ||
                                     (!texts.count && !dwarf_hasattr(function, DW_AT_declaration)));
    return (sc_signature){is_known ? sc_buffer_text(&classes) : "?",
                          sc_format(arena, "%s %s(%s)", type_text(arena, function), dwarf_diename(function),
                                    texts.count ? sc_join(arena, texts, ", ") : "void")};
}

static void add_function(const reading *job, Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    Dwarf_Word convention = DW_CC_normal;
    const char *name = dwarf_diename(function),
               *symbol = dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    (void)dwarf_formudata(dwarf_attr_integrate(function, DW_AT_calling_convention, &attribute), &convention);
    /* A mangled name holds its types. GCC lists no parameters for what it calls of its own accord, and an
     * optimised copy of a function may have dropped some. */
    if (!name || (symbol && sc_starts(symbol, "_Z")) || sc_starts(name, "__builtin_") ||
        convention != DW_CC_normal || !dwarf_hasattr_integrate(function, DW_AT_external) ||
        dwarf_hasattr_integrate(function, DW_AT_artificial) || dwarf_hasattr(function, DW_AT_abstract_origin))
        return;
    sc_signature signature = signature_of(job->arena, function, job->elf->machine, job->is_cxx);
    Dwarf_Addr address;
    signature.address = dwarf_lowpc(function, &address) == 0 ? address : 0;
    sc_map *known =
        dwarf_hasattr(function, DW_AT_declaration) ? &job->signatures->declared : &job->signatures->defined;
    symbol = sc_dup(job->arena, symbol ? symbol : name);
    sc_signature *earlier = sc_map_get(known, symbol);
    if (!earlier)
        sc_map_set(job->arena, known, symbol, SC_COPY(job->arena, signature));
    else if (sc_signatures_differ(earlier, &signature))
        earlier->classes = "?";
}

/* NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it */
static void add_functions(const reading *job, Dwarf_Die *scope, unsigned depth)
{
    Dwarf_Die entry;
    for (int end = dwarf_child(scope, &entry); !end; end = dwarf_siblingof(&entry, &entry))
        if (dwarf_tag(&entry) == DW_TAG_subprogram)
            add_function(job, &entry);
        else if (dwarf_tag(&entry) == DW_TAG_namespace && depth < MOST_NAMESPACES)
            add_functions(job, &entry, depth + 1);
}

/* With line tables alone, a compiler lists its functions without their parameters, and no type. */
static bool has_types(Dwarf_Die *unit)
{
    Dwarf_Die entry;
    for (int end = dwarf_child(unit, &entry); !end; end = dwarf_siblingof(&entry, &entry))
        if (dwarf_hasattr(&entry, DW_AT_type) || dwarf_hasattr(&entry, DW_AT_prototyped))
            return true;
    return false;
}

static void add_unit(reading *job, Dwarf_Die *unit)
{
    int language = dwarf_srclang(unit);
    job->is_cxx = language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
                  language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
                  language == LANGUAGE_C_PLUS_PLUS_17 || language == LANGUAGE_C_PLUS_PLUS_20;
    bool is_c = language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
                language == DW_LANG_C11 || language == LANGUAGE_C17;
    if ((is_c || job->is_cxx) && has_types(unit))
        add_functions(job, unit, 0);
}

static void end_dwarf(void *handle)
{
    dwarf_end(handle);
}

void sc_read_signatures(sc_arena *arena, const sc_elf *elf, sc_signatures *signatures)
{
    if (!can_be_read(elf))
        return;
    /* libelf writes to the header of a section that it unpacks. */
    bool is_changed = false;
    SC_EACH (section, elf->sections)
        is_changed |=
            section->flags & SHF_COMPRESSED || (section->type == SHT_RELA && !(section->flags & SHF_ALLOC));
    sc_bytes bytes = {is_changed ? sc_copy(arena, elf->bytes.data, elf->bytes.size) : elf->bytes.data,
                      elf->bytes.size};
    Elf *handle = sc_libelf_open(arena, bytes);
    SC_EACH (section, elf->sections)
        if (handle && section->type == SHT_RELA && !(section->flags & SHF_ALLOC) &&
            section->info < elf->sections.count && sc_uint(bytes, offsetof(Elf64_Ehdr, e_type), 2) == ET_REL)
            relocate(elf, handle, section);
    Dwarf *dwarf = handle ? dwarf_begin_elf(handle, DWARF_C_READ, NULL) : NULL;
    if (!dwarf)
        return;
    sc_defer(arena, end_dwarf, dwarf);
    reading job = {arena, elf, signatures};
    size_t header;
    for (Dwarf_Off at = 0, next; dwarf_nextcu(dwarf, at, &next, &header, NULL, NULL, NULL) == 0; at = next) {
        Dwarf_Die unit;
        /* libdw ends the process when an allocation fails. */
        sc_fail_unless_room(arena);
        if (dwarf_offdie(dwarf, at + header, &unit))
            add_unit(&job, &unit);
    }
}
