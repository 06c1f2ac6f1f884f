/* After the OCI image specification (image-layout, image-index, manifest and config), and `docker save`. */
#include "fs/container.h"

#include "base/json.h"
#include "base/limits.h"
#include "format/machine.h"
#include "os/file.h"

#include <nettle/base16.h>
#include <nettle/sha2.h>

#define SHA256 "sha256:"

enum { TAR_MAGIC_OFFSET = 257, MOST_NESTED_INDICES = 8 };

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
    bool is_digest = strlen(name) == SC_SHA256_TEXT_SIZE - 1 && !name[strspn(name, "0123456789abcdef")];
    return is_digest || sc_starts(name, "blobs/sha256/") ? sc_basename(name) : NULL;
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
        problem = "its contents do not match its digest";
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

sc_machine sc_machine_of_platform(const char *platform)
{
    const char *architecture = platform + (sc_starts(platform, "linux/") ? strlen("linux/") : 0);
    if (sc_starts(architecture, "amd64"))
        return EM_X86_64;
    if (sc_starts(architecture, "arm64"))
        return EM_AARCH64;
    return sc_equal(architecture, "386") ? EM_386 | SC_32_BIT : sc_machine_named(architecture);
}

/* "linux/arm64", of a configuration or of an index's platform; NULL if it does not say. */
static const char *platform_in(sc_arena *arena, const sc_value *record)
{
    const char *system = sc_get_text(record, "os"), *architecture = sc_get_text(record, "architecture");
    return architecture && *architecture
               ? sc_format(arena, "%s/%s", system && *system ? system : "linux", architecture)
               : NULL;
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

static void complain_of_choice(layout *image, candidates all, const char *problem)
{
    sc_strings held = {0};
    SC_EACH (listed, all) {
        const char *name = listed->names.count ? listed->names.at[0] : "one";
        sc_add_once(image->arena, &held,
                    listed->platform ? sc_format(image->arena, "%s for %s", name, listed->platform) : name);
    }
    complain(image, held.count ? sc_format(image->arena, "%s; it has %s", problem,
                                           sc_join_some(image->arena, held, 8))
                               : "it holds no image");
}

/* The one with the wanted name and platform. With no platform asked for, it is the one for this machine's
 * architecture, or else the only one. */
static const sc_value *choose(layout *image, candidates all)
{
    sc_arena *arena = image->arena;
    sc_machine wanted = image->platform ? sc_machine_of_platform(image->platform) : SC_NATIVE_MACHINE;
    sc_map named = {0}, fitting = {0};
    SC_EACH (listed, all) {
        if (image->name && !has_name(arena, listed, image->name))
            continue;
        sc_map_add(arena, &named, listed->identity, listed->entry);
        if (!listed->platform || sc_machine_of_platform(listed->platform) == wanted)
            sc_map_add(arena, &fitting, listed->identity, listed->entry);
    }
    const sc_map *choices = fitting.count || image->platform ? &fitting : &named;
    if (choices->count == 1) {
        /* The name is that of the whole index, not of those inside it. */
        image->name = NULL;
        return sc_map_get(choices, sc_map_keys(arena, choices).at[0]);
    }
    if (choices->count)
        complain_of_choice(image, all,
                           "it holds several images, so choose one as PATH:NAME or by its platform");
    else
        complain_of_choice(
            image, all,
            named.count ? sc_format(arena, "it holds no image for %s", image->platform)
                        : sc_format(arena, "it holds no image named %s", image->name ? image->name : ""));
    return NULL;
}

static candidates listed_in_index(sc_arena *arena, const sc_value *index)
{
    static const char *const name_keys[] = {"io.containerd.image.name", "org.opencontainers.image.ref.name"};
    candidates all = {0};
    sc_members entries = sc_get_members(index, "manifests");
    SC_EACH (entry, entries) {
        candidate listed = {entry->value, blob_of(arena, entry->value),
                            platform_in(arena, sc_get(entry->value, "platform"))};
        for (size_t i = 0; i < SC_COUNT(name_keys); i++) {
            const char *name = sc_get_text(sc_get(entry->value, "annotations"), name_keys[i]);
            if (name)
                SC_PUSH(arena, listed.names, name);
        }
        /* Attestations are listed for this platform. */
        if (!sc_equal(listed.platform, "unknown/unknown"))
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
    sc_members descriptors = sc_get_members(manifest, "layers");
    SC_EACH (layer, descriptors)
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

/* Takes :NAME off a path that does not exist with it. */
static const char *take_name(sc_arena *arena, const char **path)
{
    for (const char *colon = strchr(*path, ':'); colon && access(*path, F_OK) != 0;
         colon = strchr(colon + 1, ':')) {
        const char *before = sc_dup_n(arena, *path, (size_t)(colon - *path));
        if (access(before, F_OK) == 0) {
            *path = before;
            return colon + 1;
        }
    }
    return NULL;
}

bool sc_is_container(sc_arena *arena, const char *path)
{
    sc_bytes bytes;
    (void)take_name(arena, &path);
    if (sc_file_read(arena, path, SC_MAX_LAYER_UNPACKED, SC_MAP_FILE, &bytes, NULL) == 0)
        return sc_begins(sc_from(bytes, TAR_MAGIC_OFFSET), "ustar") || sc_begins(bytes, "\x1f\x8b") ||
               sc_begins(bytes, "\x28\xb5\x2f\xfd");
    /* Many other directories have a manifest.json. */
    return access(sc_path(arena, path, "oci-layout"), F_OK) == 0 ||
           (sc_file_read(arena, sc_path(arena, path, "manifest.json"), SC_MIB, SC_MAP_FILE, &bytes, NULL) ==
                0 &&
            ((sc_holds(bytes, "\"RepoTags\"") && sc_holds(bytes, "\"Layers\"")) ||
             (sc_holds(bytes, "\"schemaVersion\"") && sc_holds(bytes, "\"layers\""))));
}

static void read_configuration(layout *image, const sc_value *configuration, sc_container *container)
{
    sc_arena *arena = image->arena;
    const char *platform = platform_in(arena, configuration);
    container->machine = platform ? sc_machine_of_platform(platform) : SC_NATIVE_MACHINE;
    container->environment = sc_get_strings(arena, sc_get(configuration, "config"), "Env");
    container->working_directory = sc_get_text(sc_get(configuration, "config"), "WorkingDir");
    container->user = sc_get_text(sc_get(configuration, "config"), "User");
    container->command = sc_get_strings(arena, sc_get(configuration, "config"), "Entrypoint");
    sc_strings arguments = sc_get_strings(arena, sc_get(configuration, "config"), "Cmd");
    SC_EACH (argument, arguments)
        SC_PUSH(arena, container->command, *argument);
    if (!container->machine)
        complain(image,
                 sc_format(arena, "it is for %s, and only Linux on x86 and arm64 can be checked", platform));
    else if (platform && image->platform && container->machine != sc_machine_of_platform(image->platform))
        complain(image,
                 sc_format(arena, "it holds no image for %s; it has one for %s", image->platform, platform));
}

const char *sc_container_read(sc_arena *arena, const char *path, const char *platform,
                              sc_container *container)
{
    layout image = {arena, .members = {arena}, .name = take_name(arena, &path), .platform = platform};
    *container = (sc_container){path, {arena, {S_IFDIR}}};
    (void)sc_resolve_in_root(arena, "", path, &container->path);
    sc_bytes tar;
    if (sc_file_read(arena, path, SC_MAX_LAYER_UNPACKED, SC_MAP_FILE, &tar, NULL) != 0)
        image.directory = container->path;
    const char *problem = image.directory ? NULL : sc_layers_add(&image.members, tar, false).problem;
    if (problem)
        return sc_format(arena, "it %s", problem);
    bool is_docker = member(&image, "manifest.json").data;
    if (!is_docker && !member(&image, "index.json").data)
        return "it is not a complete container image: it has neither a manifest.json nor an index.json";

    parts found = is_docker ? read_docker(&image) : read_oci(&image);
    const sc_value *configuration = image.problem ? NULL : document(&image, found.configuration);
    read_configuration(&image, configuration, container);
    sc_strings digests = sc_get_strings(arena, sc_get(configuration, "rootfs"), "diff_ids");
    for (size_t i = 0; i < found.layers.count && !image.problem; i++)
        add_layer(&image, container, found.layers.at[i], i < digests.count ? digests.at[i] : NULL);
    return image.problem;
}
