/* After the OCI image specification (image-layout, image-index, manifest and config), and `docker save`. */
#include "fs/container.h"

#include "base/file.h"
#include "base/json.h"
#include "base/limits.h"
#include "format/machine.h"

#include <nettle/base16.h>
#include <nettle/sha2.h>

#define SHA256 "sha256:"

enum { TAR_MAGIC_OFFSET = 257, MOST_NESTED_INDICES = 8 };

typedef struct layout {
    sc_arena *arena;
    const char *directory; /* NULL for a tar, */
    sc_layers members;     /* which has these */
    const char *problem;   /* the first */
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
    if (!image->directory) {
        const sc_node *node = sc_layers_find(arena, &image->members, path).node;
        return node && node->type == S_IFREG ? sc_node_bytes(node) : bytes;
    }
    if (sc_resolve_in_root(arena, image->directory, path, &path) == 0)
        (void)sc_file_read(arena, sc_format(arena, "%s%s", image->directory, path), SC_MAX_LAYER_UNPACKED,
                           SC_MAP_FILE, &bytes, NULL);
    return bytes;
}

/* The digest that a blob's name states; NULL for any other name. */
static const char *digest_in(const char *name)
{
    return sc_starts(name, "blobs/sha256/") ? sc_basename(name) : NULL;
}

static const sc_value *document(layout *image, const char *name)
{
    sc_bytes bytes = member(image, name);
    const char *problem = "it is missing";
    const sc_value *value =
        bytes.data && bytes.size <= SC_MAX_TEXT_SIZE ? sc_json_parse(image->arena, bytes, &problem) : NULL;
    if (value && digest_in(name)) {
        struct sha256_ctx hash;
        uint8_t digest[SHA256_DIGEST_SIZE];
        char text[SC_SHA256_TEXT_SIZE] = "";
        sha256_init(&hash);
        sha256_update(&hash, bytes.size, bytes.data);
        sha256_digest(&hash, sizeof digest, digest);
        base16_encode_update(text, sizeof digest, digest);
        problem = "it does not have its digest";
        value = sc_equal(text, digest_in(name)) ? value : NULL;
    }
    if (!value)
        complain(image, sc_format(image->arena, "the image's %s cannot be read: %s", name, problem));
    return value;
}

static const char *blob_of(sc_arena *arena, const sc_value *descriptor)
{
    const char *digest = sc_get_text(descriptor, "digest");
    return sc_format(arena, "blobs/%s", sc_replace(arena, digest ? digest : "", ":", "/"));
}

/* Of an index's entries, the one for this machine's architecture, or else the only one. Attestations are
 * listed for the platform "unknown". */
static const sc_value *choose(layout *image, sc_members entries)
{
    const char *native = SC_NATIVE_MACHINE == EM_AARCH64 ? "arm64" : "amd64";
    sc_map all = {0}, fitting = {0};
    SC_EACH (entry, entries) {
        const char *architecture = sc_get_text(sc_get(entry->value, "platform"), "architecture");
        if (!sc_equal(architecture, "unknown"))
            sc_map_add(image->arena, &all, blob_of(image->arena, entry->value), entry->value);
        if (sc_equal(architecture, native))
            sc_map_add(image->arena, &fitting, blob_of(image->arena, entry->value), entry->value);
    }
    const sc_map *choices = fitting.count ? &fitting : &all;
    if (choices->count == 1)
        return sc_map_get(choices, sc_map_keys(image->arena, choices).at[0]);
    complain(image,
             sc_format(image->arena, "it holds %zu images; save the one to check by itself", choices->count));
    return NULL;
}

/* Gives the names of the layers, lowest first, and returns that of the configuration. */
static const char *read_oci(layout *image, sc_strings *layers)
{
    const sc_value *manifest = document(image, "index.json");
    for (unsigned depth = 0; manifest && !sc_get(manifest, "config") && depth < MOST_NESTED_INDICES;
         depth++) {
        const sc_value *entry = choose(image, sc_get_members(manifest, "manifests"));
        manifest = entry ? document(image, blob_of(image->arena, entry)) : NULL;
    }
    sc_members descriptors = sc_get_members(manifest, "layers");
    SC_EACH (layer, descriptors)
        SC_PUSH(image->arena, *layers, blob_of(image->arena, layer->value));
    return blob_of(image->arena, sc_get(manifest, "config"));
}

static const char *read_docker(layout *image, sc_strings *layers)
{
    const sc_value *list = document(image, "manifest.json");
    if (list && list->members.count != 1)
        complain(image, sc_format(image->arena, "it holds %zu images; save the one to check by itself",
                                  list->members.count));
    const sc_value *manifest = image->problem ? NULL : list->members.at[0].value;
    *layers = sc_get_strings(image->arena, manifest, "Layers");
    return sc_get(manifest, "Config") && sc_get_text(manifest, "Config") ? sc_get_text(manifest, "Config")
                                                                         : "configuration";
}

/* `plain_digest` is what the configuration says of the layer without compression, or NULL. */
static void add_layer(layout *image, sc_container *container, const char *name, const char *plain_digest)
{
    sc_bytes bytes = member(image, name);
    sc_layer_result layer =
        bytes.data ? sc_layers_add(&container->files, bytes, true) : (sc_layer_result){"is missing"};
    const char *expected = digest_in(name);
    if (!expected && !layer.was_compressed && plain_digest && sc_starts(plain_digest, SHA256))
        expected = plain_digest + strlen(SHA256);
    if (!layer.problem && expected && !sc_equal(expected, layer.digest))
        layer.problem = "does not have its digest";
    if (layer.problem)
        complain(image, sc_format(image->arena, "the layer %s %s", name, layer.problem));
}

bool sc_is_container(sc_arena *arena, const char *path)
{
    sc_bytes bytes;
    if (sc_file_read(arena, path, SC_MAX_LAYER_UNPACKED, SC_MAP_FILE, &bytes, NULL) == 0)
        return sc_begins(sc_from(bytes, TAR_MAGIC_OFFSET), "ustar") || sc_begins(bytes, "\x1f\x8b") ||
               sc_begins(bytes, "\x28\xb5\x2f\xfd");
    return access(sc_path(arena, path, "oci-layout"), F_OK) == 0 ||
           (access(sc_path(arena, path, "manifest.json"), F_OK) == 0 &&
            access(sc_path(arena, path, "repositories"), F_OK) == 0);
}

const char *sc_container_read(sc_arena *arena, const char *path, sc_container *container)
{
    *container = (sc_container){path, {arena, {S_IFDIR}}};
    (void)sc_resolve_in_root(arena, "", path, &container->path);
    layout image = {arena, .members = {arena}};
    sc_bytes tar;
    if (sc_file_read(arena, path, SC_MAX_LAYER_UNPACKED, SC_MAP_FILE, &tar, NULL) != 0)
        image.directory = container->path;
    const char *problem = image.directory ? NULL : sc_layers_add(&image.members, tar, false).problem;
    if (problem)
        return sc_format(arena, "it %s", problem);
    bool is_docker = member(&image, "manifest.json").data;
    if (!is_docker && !member(&image, "index.json").data)
        return "it is no whole container image: it has neither a manifest.json nor an index.json";

    sc_strings layers = {0};
    const sc_value *configuration = document(&image, (is_docker ? read_docker : read_oci)(&image, &layers));
    sc_strings digests = sc_get_strings(arena, sc_get(configuration, "rootfs"), "diff_ids");
    for (size_t i = 0; i < layers.count && !image.problem; i++)
        add_layer(&image, container, layers.at[i], i < digests.count ? digests.at[i] : NULL);
    container->environment = sc_get_strings(arena, sc_get(configuration, "config"), "Env");
    container->working_directory = sc_get_text(sc_get(configuration, "config"), "WorkingDir");
    return image.problem;
}
