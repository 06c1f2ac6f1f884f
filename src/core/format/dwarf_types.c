#include "core/format/dwarf_types.h"

#include <dwarf.h>

enum { WORD = 8, INTEGER_REGISTERS = 6, VECTOR_REGISTERS = 8, MOST_STEPS = 256, MOST_POINTERS = 8 };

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

sc_signature sc_signature_of(sc_arena *arena, Dwarf_Die *function, sc_machine machine, bool is_cxx)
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
