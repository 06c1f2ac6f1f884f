#include "gpu/driver.h"

#include "core/knowledge/tables.h"

#include <strings.h>

/* Only NVML knows a GPU's brand. These are the ones that it may give for this product or architecture. */
static sc_strings brands_of(sc_arena *arena, const sc_gpu *gpu)
{
    const char *known = gpu->name ? gpu->name : gpu->product;
    const char *name = sc_lower_case(arena, sc_replace(arena, known ? known : "", " ", ""));
    SC_EACH (row, sc_known_gpu_brands.members)
        if (sc_matches(row->value, "names", name))
            return sc_get_strings(arena, row->value, "brands");
    bool has_geforce = !sc_get_number(sc_gpu_row(gpu->arch), "data_centre_only");
    return sc_words(arena, has_geforce ? "nvidia tesla geforce" : "nvidia tesla", " ");
}

static sc_truth satisfies(int order, const char *comparison)
{
    char strict = order < 0 ? '<' : '>';
    bool holds =
        order ? *comparison == '!' || *comparison == strict : *comparison != '!' && strchr(comparison, '=');
    return holds ? SC_YES : SC_NO;
}

/* For a version that is only known to lie between two bounds. */
static sc_truth compare_range(const char *least, const char *most, const char *comparison, const char *wanted)
{
    int low = sc_version_compare(least, wanted), high = sc_version_compare(most, wanted);
    sc_truth holds = satisfies(low, comparison);
    return holds != satisfies(high, comparison) || (low < 0 && high > 0) ? SC_PERHAPS : holds;
}

typedef struct device {
    sc_arena *arena;
    const sc_driver *driver;
    unsigned arch; /* 0 if no GPU is known */
    const char *brand;
} device;

static sc_truth meets_one(const device *at, const char *constraint)
{
    sc_arena *arena = at->arena;
    const sc_driver *driver = at->driver;
    const char *name = sc_lower_case(arena, sc_until(arena, constraint, "<>=!")),
               *rest = constraint + strlen(name), *wanted = rest + strspn(rest, "<>=!"),
               *comparison = sc_between(arena, rest, wanted), *cuda = sc_cuda_name(arena, driver->cuda);
    unsigned branch = sc_driver_branch(driver);
    if (sc_equal(name, "brand"))
        return satisfies(strcasecmp(at->brand, wanted), comparison);
    if (sc_equal(name, "cuda"))
        return compare_range(cuda, driver->cuda_is_least ? "9999" : cuda, comparison, wanted);
    if (sc_equal(name, "driver") && driver->version && strchr(driver->version, '.'))
        return satisfies(sc_version_compare(driver->version, wanted), comparison);
    if (sc_equal(name, "driver"))
        return compare_range(sc_format(arena, "%u.1", branch), sc_format(arena, "%u.9999", branch),
                             comparison, wanted);
    if (sc_equal(name, "arch") && at->arch)
        return satisfies(sc_version_compare(sc_format(arena, "%u.%u", at->arch / 10, at->arch % 10), wanted),
                         comparison);
    return SC_PERHAPS;
}

/* A space means "or", and a comma "and". */
static sc_truth meets_any(const device *at, const char *expression)
{
    sc_strings alternatives = sc_words(at->arena, expression, " ");
    sc_truth any = alternatives.count ? SC_NO : SC_YES;
    SC_EACH (alternative, alternatives) {
        sc_truth all = SC_YES;
        SC_EACH (constraint, sc_words(at->arena, *alternative, ",")) {
            sc_truth one = meets_one(at, *constraint);
            all = SC_MIN(all, one);
        }
        any = SC_MAX(any, all);
    }
    return any;
}

sc_truth sc_meets_constraints(sc_arena *arena, const sc_driver *driver, const char *expression)
{
    sc_gpus gpus = driver->gpus.count ? driver->gpus : (sc_gpus){&(sc_gpu){0}, 1, 1};
    sc_truth all = SC_YES;
    SC_EACH (gpu, gpus) {
        sc_strings brands = brands_of(arena, gpu);
        sc_truth answer = SC_PERHAPS;
        SC_EACH (brand, brands) {
            sc_truth as_this_brand = meets_any(&(device){arena, driver, gpu->arch, *brand}, expression);
            answer = brand == brands.at || answer == as_this_brand ? as_this_brand : SC_PERHAPS;
        }
        all = SC_MIN(all, answer);
    }
    return all;
}

/* CUDA Compatibility, "Forward Compatibility": data centre GPUs, and some of the professional RTX cards. */
sc_truth sc_has_forward_compatible_gpus(sc_arena *arena, const sc_driver *driver)
{
    if (sc_meets_constraints(arena, driver, "brand!=geforce,brand!=titan,brand!=titanrtx") == SC_NO)
        return SC_NO;
    return sc_meets_constraints(arena, driver, "brand=nvidia brand=tesla") == SC_YES ? SC_YES : SC_PERHAPS;
}
