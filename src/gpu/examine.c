#include "gpu/images.h"

#include "core/format/readers.h"
#include "core/knowledge/tables.h"
#include "core/os/parallel.h"

/* A cubin begins with its two string tables, and the zeros of the null symbol end them. So the names of
 * what it calls can be had without unpacking its code. */
static bool may_make_hungry_calls(sc_arena *arena, const sc_image *image)
{
    static const char null_symbol[sizeof(Elf64_Sym)] = {0};
    for (size_t size = (size_t)1 << 17; size < image->unpacked_size; size *= 4) {
        sc_bytes names = sc_from(sc_unpack(arena, image, size), sizeof(Elf64_Ehdr));
        if (!sc_begins(sc_from(names, 1), ".shstrtab"))
            return true;
        const uint8_t *end = memmem(names.data, names.size, null_symbol, sizeof null_symbol);
        if (!end)
            continue;
        names.size = (size_t)(end + 1 - names.data);
        return sc_holds(names, "vprintf") || sc_holds(names, "malloc") ||
               memmem(names.data, names.size, "free", sizeof "free");
    }
    return true;
}

static bool is_relocatable(sc_bytes cubin)
{
    return sc_uint(cubin, offsetof(Elf64_Ehdr, e_type), 2) == ET_REL;
}

/* The driver takes relocatable code as it is, unless that has variables with initial values, such as strings.
 */
static bool needs_link(sc_arena *arena, sc_bytes cubin)
{
    sc_elf elf;
    return is_relocatable(cubin) && !sc_elf_read(arena, cubin, &elf) &&
           sc_elf_section(&elf, ".nv.global.init");
}

static sc_strings names_in_cubin(sc_arena *arena, sc_bytes cubin, bool defined)
{
    sc_strings names = {0};
    sc_elf elf;
    if (sc_elf_read(arena, cubin, &elf))
        return names;
    for (size_t i = 1; i < sc_symbol_count(&elf.symbols); i++) {
        sc_symbol symbol = sc_symbol_at(&elf.symbols, i);
        /* In a linked cubin, an undefined variable is dynamic shared memory, which the launch supplies. */
        bool is_needed = symbol.section == SHN_UNDEF && symbol.bind == STB_GLOBAL &&
                         (symbol.type == STT_FUNC || is_relocatable(cubin));
        if (defined ? symbol.type == STT_FUNC && symbol.section != SHN_UNDEF : is_needed)
            SC_PUSH(arena, names, symbol.name);
    }
    return names;
}

static bool driver_defines(const char *function)
{
    SC_EACH (row, sc_known_device_functions.members)
        if (sc_matches(row->value, "names", function))
            return true;
    return false;
}

typedef struct examination {
    sc_image *image;
    bool may_release, is_loaded_as_it_is;
} examination;

static void examine(sc_arena *keep, sc_arena *scratch, const examination *job)
{
    sc_image *image = job->image;
    bool is_cubin = image->kind == SC_IMAGE_CUBIN;
    bool may_starve = job->may_release && (!is_cubin || may_make_hungry_calls(scratch, image));
    if (!may_starve && !job->is_loaded_as_it_is)
        return;
    sc_bytes bytes = sc_unpack(scratch, image, SIZE_MAX);
    if (!bytes.data) {
        image->unreadable = "an image in it cannot be unpacked";
        return;
    }
    sc_late_calls found = {0};
    if (may_starve)
        (is_cubin ? sc_late_calls_in_cubin : sc_late_calls_in_ptx)(scratch, bytes, &found);
    SC_EACH (call, found)
        SC_PUSH(keep, image->late_calls, {sc_dup(keep, call->kernel), call->function});
    if (!job->is_loaded_as_it_is)
        return;
    image->needs_link = is_cubin && needs_link(scratch, bytes);
    sc_read_demands(scratch, bytes, image);
    SC_EACH (name,
             is_cubin ? names_in_cubin(scratch, bytes, false) : sc_external_calls_in_ptx(scratch, bytes))
        if (!driver_defines(*name))
            SC_PUSH(keep, image->undefined, sc_dup(keep, *name));
}

static void examine_one(sc_arena *arena, void *examinations, size_t index)
{
    sc_arena *scratch = sc_scratch(arena);
    examine(arena, scratch, (examination *)examinations + index);
    sc_arena_release(scratch);
}

void sc_examine_device_code(sc_arena *arena, sc_device_code *code, const unsigned *gpus, size_t gpu_count)
{
    SC_VEC(examination) images = {0};
    SC_EACH (bundle, code->bundles)
        SC_EACH (image, bundle->images) {
            bool wanted = !gpu_count;
            for (size_t i = 0; i < gpu_count; i++)
                wanted |= sc_image_runs_on(image, gpus[i]);
            /* setmaxnreg exists only for `a` and `f` targets, though a bare `f` cubin does not show its
             * letter. */
            bool may_release = image->arch.suffix ||
                               (image->arch.number >= 100 && image->payload.data == bundle->bytes.data);
            /* nvcc has linked what it registers, and a library may link what it carries at run time. */
            bool is_loaded_as_it_is = !bundle->registered && !code->is_library;
            if (wanted && (may_release || is_loaded_as_it_is) && image->kind <= SC_IMAGE_PTX &&
                !bundle->relocatable)
                SC_PUSH(arena, images, {image, may_release, is_loaded_as_it_is});
        }
    sc_parallel(arena, images.count, examine_one, images.at);
}

const char *sc_device_file_problem(sc_arena *arena, const sc_contents *file)
{
    sc_elf elf;
    const char *problem = file->kind == SC_CUBIN ? sc_elf_read(arena, file->bytes, &elf) : NULL;
    if (file->kind == SC_PTX && sc_ptx_is_cut(arena, file->bytes))
        problem = "it ends in the middle of a function or a declaration";
    return problem ? sc_format(arena, "is a broken file (%s)", problem) : NULL;
}

sc_strings sc_device_entries(sc_arena *arena, const sc_contents *file)
{
    sc_device_code code = {0};
    sc_map entries = {0};
    sc_device_code_in_file(arena, file, &code);
    SC_EACH (bundle, code.bundles)
        SC_EACH (image, bundle->images) {
            sc_bytes bytes = image->kind <= SC_IMAGE_PTX ? sc_unpack(arena, image, SIZE_MAX) : (sc_bytes){0};
            sc_strings names = image->kind == SC_IMAGE_CUBIN ? names_in_cubin(arena, bytes, true)
                                                             : sc_kernels_in_ptx(arena, bytes);
            SC_EACH (name, names)
                sc_map_add(arena, &entries, *name, *name);
        }
    return sc_map_keys(arena, &entries);
}
