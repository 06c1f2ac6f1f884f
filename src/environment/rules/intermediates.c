#include "environment/rules/rules.h"

typedef struct product {
    sc_map symbols; /* by name, to sc_symbol */
    bool is_stripped;
    sc_bytes archive; /* of one that is no ELF file */
} product;

static void add_symbols(sc_arena *arena, sc_map *symbols, sc_symbol_table table)
{
    for (size_t i = 1; i < sc_symbol_count(&table); i++) {
        sc_symbol symbol = sc_symbol_at(&table, i);
        /* The full table has a versioned name as NAME@VERSION. */
        const char *name = sc_until(arena, symbol.name, "@");
        if (symbol.bind != STB_LOCAL || !sc_map_get(symbols, name))
            sc_map_set(arena, symbols, name, sc_copy(arena, &symbol, sizeof symbol));
    }
}

static const product *read_product(sc_arena *arena, sc_bytes bytes)
{
    product *read = SC_CLONE(arena, product, .archive = bytes);
    sc_elf elf;
    if (sc_elf_read(arena, bytes, &elf))
        return read;
    *read = (product){.is_stripped = !sc_elf_section(&elf, ".symtab")};
    add_symbols(arena, &read->symbols, elf.symbols);
    const sc_section *exported = sc_elf_section(&elf, ".dynsym"), *names = sc_elf_section(&elf, ".dynstr");
    if (exported && names)
        add_symbols(arena, &read->symbols,
                    (sc_symbol_table){exported->bytes, names->bytes, .is_32_bit = elf.symbols.is_32_bit});
    return read;
}

/* It has each of the object's functions at the same size, and knows each name that the object needs. Of a
 * stripped one, only what it exports can be compared. */
static bool holds_code(const product *whole, const sc_elf *object)
{
    size_t compared = 0;
    for (size_t i = 1; i < sc_symbol_count(&object->symbols); i++) {
        sc_symbol own = sc_symbol_at(&object->symbols, i);
        const sc_symbol *other = own.bind == STB_LOCAL ? NULL : sc_map_get(&whole->symbols, own.name);
        bool is_need = own.section == SHN_UNDEF, may_be_hidden = is_need || own.visibility != STV_DEFAULT;
        if (own.bind != STB_GLOBAL || (!other && whole->is_stripped && may_be_hidden))
            continue;
        if (!other || (!is_need && (other->section == SHN_UNDEF || other->size != own.size)))
            return false;
        compared += !is_need;
    }
    return compared;
}

/* Build tools put a product beside its objects, or in a directory above them. */
static bool has_product(const sc_model *model, const sc_native_file *file, sc_native_files others,
                        sc_map *products)
{
    sc_arena *arena = model->arena;
    sc_bytes bytes = sc_bytes_of(arena, file->file);
    sc_elf object;
    if (sc_elf_read(arena, bytes, &object))
        return false;
    SC_EACH (other, others) {
        sc_place place = other->item->place;
        if (place.tree != file->item->place.tree ||
            !sc_path_below(file->item->place.path, sc_dirname(arena, place.path)))
            continue;
        if (!sc_map_get(products, place.path))
            sc_map_set(arena, products, place.path,
                       read_product(arena, sc_bytes_of(arena, sc_open(arena, place.tree, place.path))));
        const product *whole = sc_map_get(products, place.path);
        if (whole->archive.data
                ? memmem(whole->archive.data, whole->archive.size, bytes.data, bytes.size) != NULL
                : holds_code(whole, &object))
            return true;
    }
    return false;
}

void sc_find_intermediates(sc_model *model)
{
    sc_native_files others = {0};
    sc_map products = {0};
    SC_EACH (file, model->files)
        if (!file->item->site.tree &&
            (file->file ? file->file->is.dso != NULL : sc_ends(file->item->name, ".a")))
            SC_PUSH(model->arena, others, *file);
    SC_EACH (file, model->files)
        if (file->file && file->file->is.kind == SC_RELOCATABLE && !file->cache && sc_has_problem(file))
            file->is_intermediate = has_product(model, file, others, &products);
}
