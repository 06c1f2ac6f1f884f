#include "gpu/images.h"

#include "core/format/readers.h"
#include "core/knowledge/tables.h"
#include "core/os/parallel.h"

/* Unpacking is most of what a GPU adds to a scan. zstd unpacks blocks of 128 KiB, and starts on the next as
 * soon as one is taken whole. */
static sc_bytes unpack_until(sc_arena *arena, const sc_image *image, unsigned (*find)(sc_bytes start))
{
    for (size_t size = 128 << 10;; size *= 4) {
        sc_bytes start = sc_unpack(arena, image, size - 1);
        if (!start.data || start.size == image->unpacked_size || find(start))
            return start;
    }
}

/* A cubin begins with its two string tables, and the zeros of the null symbol end them. So the names of
 * what it calls can be had without unpacking its code. 0 if they are not all there. */
static unsigned end_of_names(sc_bytes start)
{
    static const char null_symbol[sizeof(Elf64_Sym)] = {0};
    sc_bytes names = sc_from(start, sizeof(Elf64_Ehdr) + 1);
    const uint8_t *end = sc_begins(names, ".shstrtab")
                             ? memmem(names.data, names.size, null_symbol, sizeof null_symbol)
                             : NULL;
    return end ? (unsigned)(end + 1 - start.data) : 0;
}

static bool may_make_late_calls(sc_arena *arena, const sc_image *image)
{
    if (image->kind == SC_IMAGE_PTX) {
        sc_bytes text = sc_unpack(arena, image, SIZE_MAX);
        return !text.data || sc_holds(text, "setmaxnreg");
    }
    sc_bytes names = unpack_until(arena, image, end_of_names);
    names.size = end_of_names(names);
    return !names.size || sc_holds(names, "vprintf") || sc_holds(names, "malloc") ||
           memmem(names.data, names.size, "free", sizeof "free");
}

const sc_image_details *sc_keep_details(sc_arena *keep, const sc_image_details *details)
{
    sc_image_details *kept = sc_copy(keep, details, sizeof *details);
    kept->late_calls = sc_dup_all(keep, details->late_calls);
    kept->entries = kept->undefined = (sc_strings){0};
    SC_EACH (name, details->undefined) {
        bool is_of_driver = false;
        SC_EACH (row, sc_known_device_functions.members)
            is_of_driver |= sc_matches(row->value, "names", *name);
        if (!is_of_driver)
            SC_PUSH(keep, kept->undefined, sc_dup(keep, *name));
    }
    return kept;
}

typedef struct examination {
    sc_image *image;
    bool may_release, is_loaded_as_it_is, is_damaged;
} examination;

static void examine(sc_arena *keep, void *examinations, size_t index)
{
    examination *job = (examination *)examinations + index;
    sc_image *image = job->image;
    sc_arena *scratch = sc_scratch(keep);
    if (job->is_loaded_as_it_is || may_make_late_calls(scratch, image)) {
        sc_bytes bytes = sc_unpack(scratch, image, SIZE_MAX);
        job->is_damaged = !bytes.data;
        sc_image_details details =
            (image->kind == SC_IMAGE_PTX ? sc_read_ptx : sc_read_cubin)(scratch, bytes);
        if (image->kind == SC_IMAGE_CUBIN && job->may_release)
            details.late_calls = sc_late_calls_in_cubin(scratch, bytes);
        if (!job->is_loaded_as_it_is)
            details = (sc_image_details){.late_calls = details.late_calls};
        if (job->is_loaded_as_it_is || details.late_calls.count)
            image->details = sc_keep_details(keep, &details);
    }
    sc_arena_release(scratch);
}

static bool is_empty_fatbin(sc_arena *arena, const sc_bundle *bundle)
{
    enum { LARGEST_EMPTY = 8192 };
    const sc_image *image = bundle->images.at;
    if (!bundle->registered || !image || image->kind > SC_IMAGE_PTX || image->unpacked_size > LARGEST_EMPTY)
        return false;
    sc_bytes bytes = sc_unpack(arena, image, SIZE_MAX);
    SC_EACH (mark, image->kind == SC_IMAGE_PTX ? SC_STRINGS(".entry", ".global", ".const")
                                               : SC_STRINGS(".text.", ".nv.global", ".nv.constant3"))
        if (sc_holds(bytes, *mark))
            return false;
    return bytes.data;
}

void sc_examine_device_code(sc_arena *arena, sc_device_code *code, sc_gpus gpus)
{
    SC_VEC(examination) images = {0};
    sc_image *smallest[2 * 256] = {0}; /* by a cubin's byte for its architecture, with an `a` and without */
    sc_arena *scratch = sc_scratch(arena);
    SC_EACH (bundle, code->bundles) {
        bundle->is_empty = is_empty_fatbin(scratch, bundle);
        sc_arena_release(scratch);
        SC_EACH (image, bundle->images) {
            bool wanted = !gpus.count;
            SC_EACH (gpu, gpus)
                wanted = wanted || sc_image_runs_on(image, gpu->arch);
            if (!wanted || image->kind > SC_IMAGE_PTX || bundle->relocatable)
                continue;
            sc_image **least = &smallest[image->arch.number % 256 * 2 + (image->arch.suffix == 'a')];
            if (image->kind == SC_IMAGE_CUBIN && (!*least || image->unpacked_size < (*least)->unpacked_size))
                *least = image;
            /* setmaxnreg exists only for `a` and `f` targets, and a bare `f` cubin does not show its letter.
             */
            bool may_release = image->arch.suffix ||
                               (image->arch.number >= 100 && image->payload.data == bundle->bytes.data);
            /* nvcc has linked what it registers, and a library may link what it carries at run time. */
            bool is_loaded_as_it_is = !bundle->registered && !code->is_library;
            if (may_release || is_loaded_as_it_is)
                SC_PUSH(arena, images, {image, may_release, is_loaded_as_it_is});
        }
    }
    SC_EACH (cubin, SC_ALL(smallest))
        if (*cubin) {
            (*cubin)->toolkit = sc_cubin_toolkit(unpack_until(scratch, *cubin, sc_cubin_toolkit));
            sc_arena_release(scratch);
        }
    sc_parallel(arena, images.count, examine, images.at);
    SC_EACH (job, images)
        if (job->is_damaged && !code->damage)
            code->damage = "an image in it cannot be unpacked";
}

sc_strings sc_device_entries(sc_arena *arena, const sc_contents *file)
{
    sc_device_code code = {0};
    sc_map entries = {0};
    sc_device_code_in_file(arena, file, &code);
    SC_EACH (bundle, code.bundles)
        SC_EACH (image, bundle->images) {
            sc_bytes bytes = image->kind <= SC_IMAGE_PTX ? sc_unpack(arena, image, SIZE_MAX) : (sc_bytes){0};
            SC_EACH (name, (image->kind == SC_IMAGE_PTX ? sc_read_ptx : sc_read_cubin)(arena, bytes).entries)
                sc_map_add(arena, &entries, *name, *name);
        }
    return sc_map_keys(arena, &entries);
}
