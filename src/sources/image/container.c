/* After the OCI image specification (image-layout, image-index, manifest and config), and `docker save`. */
#include "sources/image/image.h"

#include "core/base/document.h"
#include "core/base/limits.h"
#include "core/os/scratch.h"

#include <stdlib.h>

enum { MOST_NESTED_INDICES = 8 };

typedef struct layout {
    sc_arena *arena;
    const char *directory; /* NULL for a tar, */
    sc_layers members;     /* which has these */
    const char *name;      /* of the image that is wanted; may be NULL, like the next */
    const char *platform;
    const char *problem; /* the first */
} layout;

static void complain(layout *image, const char *problem)
{
    image->problem = image->problem ? image->problem : problem;
}

/* No data if it is not there. */
static sc_bytes member(layout *image, const char *name)
{
    sc_arena *arena = image->arena;
    const char *path = sc_format(arena, "/%s", name ? name : "");
    sc_bytes bytes = {0};
    if (!image->directory)
        return sc_node_bytes(sc_layers_find(arena, &image->members, path).node);
    if (sc_resolve_in_root(arena, image->directory, path, &path) == 0)
        (void)sc_file_read(arena, sc_format(arena, "%s%s", image->directory, path), SC_MAX_IMAGE_SIZE,
                           SC_MAP_FILE, &bytes, NULL);
    return bytes;
}

static const sc_value *document(layout *image, const char *name)
{
    sc_bytes bytes = member(image, name);
    const char *problem = "it is missing";
    const char *digest = sc_digest_in(image->arena, name);
    const sc_value *value = NULL;
    if (bytes.data && digest && sc_ends(name, digest) && !sc_has_digest(image->arena, bytes, digest, false))
        problem = "its contents do not match its digest";
    else if (bytes.data && bytes.size <= SC_MAX_TEXT_SIZE)
        value = sc_json_parse(image->arena, bytes, &problem);
    if (!value)
        complain(image, sc_format(image->arena, "the image's %s cannot be read: %s", name, problem));
    return value;
}

static const char *blob_of(sc_arena *arena, const sc_value *descriptor)
{
    const char *digest = sc_get_text(descriptor, "digest");
    return sc_format(arena, "blobs/%s", sc_replace(arena, digest ? digest : "", ":", "/"));
}

/* "linux/arm64" or "linux/amd64/v3", of a configuration or an index's platform; NULL if it does not say. */
static const char *platform_in(sc_arena *arena, const sc_value *record)
{
    const char *system = sc_get_text(record, "os"), *architecture = sc_get_text(record, "architecture"),
               *variant = sc_get_text(record, "variant");
    if (!architecture || !*architecture)
        return NULL;
    const char *platform = sc_format(arena, "%s/%s", system && *system ? system : "linux", architecture);
    return variant && *variant ? sc_format(arena, "%s/%s", platform, variant) : platform;
}

/* How far above its architecture's first variant it is: 2 for amd64/v3, and 0 for arm64/v8. */
static unsigned long level_of(const char *platform)
{
    const char *variant = platform ? strstr(platform, "/v") : NULL;
    unsigned long number = variant ? strtoul(variant + 2, NULL, 10) : 0,
                  first = variant && strstr(platform, "arm64") ? 8 : 1;
    return number > first ? number - first : 0;
}

/* One of the images that an index or a docker-archive lists. */
typedef struct candidate {
    const sc_value *entry;
    const char *identity, *platform;
    sc_strings names;
} candidate;
typedef SC_VEC(candidate) candidates;

/* "app:1.2" and "1.2" both stand for docker.io/library/app:1.2. */
static bool has_name(sc_arena *arena, const candidate *listed, const char *wanted)
{
    SC_EACH (name, listed->names)
        if (sc_equal(*name, wanted) || sc_ends(*name, sc_format(arena, "/%s", wanted)) ||
            sc_ends(*name, sc_format(arena, ":%s", wanted)))
            return true;
    return false;
}

static const char *names_of(sc_arena *arena, candidates all)
{
    enum { MOST_NAMED = 8 };
    sc_strings held = {0};
    SC_EACH (listed, all) {
        const char *name = listed->names.count ? listed->names.at[0] : "one";
        sc_add_once(arena, &held,
                    listed->platform ? sc_format(arena, "%s for %s", name, listed->platform) : name);
    }
    return sc_join_some(arena, held, MOST_NAMED);
}

/* A processor runs the variants up to its own. Where none is named, the lowest is for all of them. */
static bool fits_better(const candidate *listed, const candidate *best, const char *platform)
{
    unsigned long level = level_of(listed->platform), wanted = level_of(platform);
    if (platform && strstr(platform, "/v"))
        return level <= wanted && (!best || level > level_of(best->platform));
    return !best || level < level_of(best->platform);
}

/* Among the images of the wanted name, the first that fits the platform best. With no platform asked for,
 * that is this machine's, or else the only one there is. */
static const sc_value *choose(layout *image, candidates all)
{
    sc_arena *arena = image->arena;
    sc_machine wanted = image->platform ? sc_machine_of_platform(image->platform) : SC_NATIVE_MACHINE;
    sc_map named = {0};
    const candidate *best = NULL, *only = NULL;
    bool has_rival = false;
    SC_EACH (listed, all) {
        if (image->name && !has_name(arena, listed, image->name))
            continue;
        only = listed;
        if (!sc_map_add(arena, &named, listed->identity, listed) ||
            (listed->platform && sc_machine_of_platform(listed->platform) != wanted))
            continue;
        /* Images of different names are no variants of each other. */
        has_rival |= best && !sc_equal(sc_join(arena, best->names, " "), sc_join(arena, listed->names, " "));
        best = fits_better(listed, best, image->platform) ? listed : best;
    }
    best = !best && !image->platform && named.count == 1 ? only : best;
    if (best && !has_rival) {
        /* The name is that of the whole index, not of those inside it. */
        image->name = NULL;
        return best->entry;
    }
    const char *problem = "it holds several images, so choose one as PATH:NAME or by its platform";
    if (!named.count)
        problem = sc_format(arena, "it holds no image named %s", image->name ? image->name : "");
    else if (!has_rival && image->platform)
        problem = sc_format(arena, "it holds no image for %s", image->platform);
    complain(image, all.count ? sc_format(arena, "%s; it has %s", problem, names_of(arena, all))
                              : "it holds no image");
    return NULL;
}

/* The specification has an entry of an unknown type ignored. Attestations and signatures are no images. */
static bool is_image(sc_arena *arena, const sc_value *descriptor)
{
    const char *type = sc_get_text(descriptor, "mediaType"),
               *artifact = sc_get_text(descriptor, "artifactType");
    return (!type || sc_starts(type, "application/vnd.oci.image.manifest.") ||
            sc_starts(type, "application/vnd.oci.image.index.") ||
            sc_starts(type, "application/vnd.docker.distribution.manifest.")) &&
           (!artifact || strstr(artifact, ".image.config.") || strstr(artifact, ".container.image.")) &&
           !sc_equal(platform_in(arena, sc_get(descriptor, "platform")), "unknown/unknown");
}

static candidates listed_in_index(sc_arena *arena, const sc_value *index)
{
    static const char *const name_keys[] = {"io.containerd.image.name", "org.opencontainers.image.ref.name"};
    candidates all = {0};
    SC_EACH (entry, sc_get_members(index, "manifests")) {
        candidate listed = {entry->value, blob_of(arena, entry->value),
                            platform_in(arena, sc_get(entry->value, "platform"))};
        SC_EACH (key, SC_ALL(name_keys)) {
            const char *name = sc_get_text(sc_get(entry->value, "annotations"), *key);
            if (name)
                SC_PUSH(arena, listed.names, name);
        }
        if (is_image(arena, entry->value))
            SC_PUSH(arena, all, listed);
    }
    return all;
}

/* The names of an image's files in its layout. */
typedef struct parts {
    const char *configuration;
    sc_strings layers; /* lowest first */
} parts;

static parts parts_of_manifest(sc_arena *arena, const sc_value *manifest)
{
    parts found = {blob_of(arena, sc_get(manifest, "config"))};
    SC_EACH (layer, sc_get_members(manifest, "layers"))
        SC_PUSH(arena, found.layers, blob_of(arena, layer->value));
    return found;
}

static parts read_oci(layout *image)
{
    const sc_value *manifest = document(image, "index.json");
    for (unsigned depth = 0; manifest && !sc_get(manifest, "config") && depth < MOST_NESTED_INDICES;
         depth++) {
        const sc_value *entry = choose(image, listed_in_index(image->arena, manifest));
        manifest = entry ? document(image, blob_of(image->arena, entry)) : NULL;
    }
    return parts_of_manifest(image->arena, manifest);
}

static parts read_docker(layout *image)
{
    sc_arena *arena = image->arena;
    const sc_value *list = document(image, "manifest.json");
    /* skopeo's dir: and podman's docker-dir have one manifest, with its blobs beside it. */
    if (sc_get(list, "config")) {
        parts found = parts_of_manifest(arena, list);
        SC_EACH (layer, found.layers)
            *layer = sc_basename(*layer);
        return (parts){sc_basename(found.configuration), found.layers};
    }
    candidates all = {0};
    for (size_t i = 0; list && i < list->members.count; i++) {
        const sc_value *entry = list->members.at[i].value;
        const char *configuration = sc_get_text(entry, "Config");
        if (configuration)
            SC_PUSH(arena, all,
                    {entry, configuration, platform_in(arena, document(image, configuration)),
                     sc_get_strings(arena, entry, "RepoTags")});
    }
    const sc_value *entry = choose(image, all);
    return (parts){sc_get_text(entry, "Config"), sc_get_strings(arena, entry, "Layers")};
}

static void read_configuration(layout *image, const sc_value *configuration, sc_container *container)
{
    sc_arena *arena = image->arena;
    const char *platform = platform_in(arena, configuration);
    const sc_value *settings = sc_get(configuration, "config");
    container->machine = platform ? sc_machine_of_platform(platform) : SC_NATIVE_MACHINE;
    container->environment = sc_get_strings(arena, settings, "Env");
    container->working_directory = sc_get_text(settings, "WorkingDir");
    container->user = sc_get_text(settings, "User");
    container->command = sc_get_strings(arena, settings, "Entrypoint");
    SC_APPEND(arena, container->command, sc_get_strings(arena, settings, "Cmd"));
    if (!container->machine)
        complain(image,
                 sc_format(arena, "it is for %s, and only Linux on x86 and arm64 can be checked", platform));
    else if (platform && image->platform && container->machine != sc_machine_of_platform(image->platform))
        complain(image,
                 sc_format(arena, "it holds no image for %s; it has one for %s", image->platform, platform));
}

static void read_image(layout *image, const sc_layer_cache *cache, sc_container *container)
{
    sc_arena *arena = image->arena;
    const layout unread = *image;
    parts found = {0};
    if (member(image, "index.json").data)
        found = read_oci(image);
    /* Of the two, only index.json lists every platform, and only manifest.json may have the tags. */
    if (member(image, "manifest.json").data && (image->problem || !found.configuration)) {
        layout other = unread;
        found = read_docker(&other);
        image->problem = other.problem && image->problem ? image->problem : other.problem;
    }
    const sc_value *configuration = image->problem ? NULL : document(image, found.configuration);
    read_configuration(image, configuration, container);
    if (image->problem)
        return;
    sc_strings digests = sc_get_strings(arena, sc_get(configuration, "rootfs"), "diff_ids");
    sc_blob *blobs = sc_alloc(arena, found.layers.count, sizeof *blobs);
    for (size_t i = 0; i < found.layers.count; i++)
        blobs[i] =
            (sc_blob){found.layers.at[i], sc_digest_in(arena, i < digests.count ? digests.at[i] : NULL),
                      member(image, found.layers.at[i])};
    image->problem = sc_unpack_layers(arena, blobs, found.layers.count, cache, container->files);
}

static const char *read_members(sc_arena *arena, sc_bytes bytes, const sc_gzip *gzip, sc_layers *members)
{
    if (sc_is_squashfs_image(bytes))
        return sc_squashfs_read(arena, bytes, members);
    sc_layer *layer = SC_CLONE(arena, sc_layer, bytes, gzip, .keeps_archives = true);
    return sc_tar_read(arena, layer) ?: sc_layers_add(members, layer);
}

/* What `docker export` and mksquashfs write has no manifest. */
static bool is_root_file_system(const layout *image)
{
    const sc_node *root = &image->members.root;
    return sc_node_child(root, ".dockerenv") || sc_node_child(root, ".singularity.d") ||
           ((sc_node_child(root, "lib") || sc_node_child(root, "lib64") || sc_node_child(root, "usr")) &&
            (sc_node_child(root, "etc") || sc_node_child(root, "usr") || sc_node_child(root, "lib64")) &&
            !sc_node_child(root, "conda-meta"));
}

static const char *read_source(sc_arena *arena, const sc_image_source *source,
                               const sc_image_options *options, sc_container *container)
{
    sc_layer_cache cache = {.gzip = sc_gzip_find(arena)};
    const char *directory = source->fetched ? source->fetched : source->path;
    layout image = {arena, source->bytes.data ? NULL : directory, {arena}, source->name, options->platform};
    const char *problem =
        image.directory ? NULL : read_members(arena, source->bytes, cache.gzip, &image.members);
    if (problem)
        return sc_format(arena, "it %s", problem);
    if (is_root_file_system(&image)) {
        *container->files = image.members;
        container->environment = sc_variables_in_root(arena, container->files);
        container->lacks_variables = !container->environment.count;
        return NULL;
    }
    if (!member(&image, "manifest.json").data && !member(&image, "index.json").data)
        return "it is not a complete container image: it has neither a manifest.json nor an index.json, and "
               "is no root file system; to check its files, unpack it with `tar -xf` or `unsquashfs`, and "
               "scan the directory";
    image.problem = sc_layer_cache_open(arena, options, &cache);
    read_image(&image, &cache, container);
    container->cannot_start = sc_restrict_to_user(arena, container);
    return image.problem;
}

const char *sc_container_read(sc_arena *arena, const char *spelling, const sc_image_options *options,
                              sc_container *container)
{
    sc_image_source source;
    const char *problem = sc_image_source_open(arena, spelling, options, &source);
    *container = (sc_container){source.path, SC_CLONE(arena, sc_layers, arena, {S_IFDIR})};
    problem = problem ? problem : read_source(arena, &source, options, container);
    /* What is needed of it is mapped by now. */
    if (source.fetched)
        sc_scratch_remove(source.fetched);
    return problem;
}
