/* Installed files against their wheels' RECORD. */
#include "base/limits.h"
#include "base/parallel.h"
#include "packages/installed.h"

#include <errno.h>
#include <fcntl.h>
#include <nettle/base64.h>
#include <nettle/sha2.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_FILES_SHOWN = 6, DIGEST_TEXT = 43, CHUNK = 1 << 16 };

/* A CSV field; `text` moves to the comma or line end after it. */
static const char *next_field(sc_arena *arena, const char **text)
{
    sc_buffer field = {.arena = arena};
    while (**text == '"') {
        size_t size = strcspn(++*text, "\"");
        sc_append(&field, *text, size);
        *text += size + ((*text)[size] == '"');
        sc_put(&field, **text == '"' ? "\"" : "");
    }
    size_t size = strcspn(*text, ",\r\n");
    sc_append(&field, *text, size);
    *text += size;
    return sc_buffer_text(&field);
}

sc_record_rows sc_record_parse(sc_arena *arena, const char *text)
{
    sc_record_rows rows = {0};
    while (*(text += strspn(text, "\r\n"))) {
        const char *path = sc_normalize(arena, next_field(arena, &text));
        text += *text == ',';
        const char *hash = next_field(arena, &text);
        text += strcspn(text, "\r\n");
        /* Installers rewrite scripts, which lie outside the site, and Python rewrites its caches. */
        if (*hash && path[0] != '/' && !sc_starts(path, "../") && !sc_ends(path, ".pyc"))
            SC_PUSH(arena, rows, {path, sc_starts(hash, "sha256=") ? hash + strlen("sha256=") : NULL});
    }
    return rows;
}

typedef struct claim {
    const sc_package *package;
    const char *digest;
} claim;

typedef struct installed {
    const char *name, *disk_path;
    SC_VEC(claim) claims;
    off_t size;
    int error;
    char digest[DIGEST_TEXT + 2];
} installed;
typedef SC_VEC(installed *) installed_files;

static int hash_contents(int descriptor, char *text)
{
    struct sha256_ctx hash;
    uint8_t chunk[CHUNK];
    sha256_init(&hash);
    for (ssize_t got; (got = read(descriptor, chunk, sizeof chunk)) != 0;) {
        if (got < 0 && errno != EINTR)
            return errno;
        sha256_update(&hash, got > 0 ? (size_t)got : 0, chunk);
    }
    sha256_digest(&hash, SHA256_DIGEST_SIZE, chunk);
    struct base64_encode_ctx encoder;
    base64url_encode_init(&encoder);
    base64_encode_final(&encoder, text + base64_encode_update(&encoder, text, SHA256_DIGEST_SIZE, chunk));
    text[DIGEST_TEXT] = '\0';
    return 0;
}

static void hash_file(sc_arena *arena, void *files, size_t index)
{
    installed *file = ((installed **)files)[index];
    if (file->error)
        return;
    int descriptor = open(file->disk_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    file->error = descriptor < 0 ? errno : hash_contents(descriptor, file->digest);
    if (descriptor >= 0)
        close(descriptor);
    sc_fail_if_exhausted(arena, file->error);
}

static installed *look_at(sc_arena *arena, sc_tree *tree, const char *name, const char *path)
{
    installed *file = SC_NEW(arena, installed);
    *file = (installed){.name = name, .disk_path = sc_disk_path(arena, tree, path), .error = ENOENT};
    struct stat status;
    if (file->disk_path && stat(file->disk_path, &status) == 0) {
        file->size = status.st_size;
        file->error = S_ISREG(status.st_mode) ? 0 : ESPIPE;
    }
    if ((uint64_t)file->size > SC_MAX_FILE_SIZE)
        sc_fail(arena, "an installed file is larger than 16 GiB");
    return file;
}

static void add_claims(symcheck_report *report, sc_tree *tree, const sc_package *package, sc_map *by_path,
                       installed_files *files)
{
    sc_arena *arena = report->arena;
    const char *text = sc_read_text(arena, tree, sc_path(arena, package->directory, "RECORD"));
    const char *installer = sc_read_text(arena, tree, sc_path(arena, package->directory, "INSTALLER"));
    /* conda patches files after their RECORD is written. */
    if (!text || (installer && sc_starts(installer, "conda"))) {
        sc_finding *finding = sc_report_add(report, SC_NOT_CHECKED, SYMCHECK_NOTE, package->name,
                                            "the files of %s were not checked", package->name);
        finding->shown.cause = text ? "conda installed it, so its RECORD does not describe its files"
                                    : "it has no RECORD that can be read";
        finding->shown.fix = "ask the tool that installed it to verify it";
        return;
    }
    sc_record_rows rows = sc_record_parse(arena, text);
    SC_EACH (row, rows) {
        const char *path = sc_path(arena, package->site, row->path);
        installed *file = sc_map_get(by_path, path);
        if (!file) {
            file = look_at(arena, tree, row->path, path);
            sc_map_set(arena, by_path, path, file);
            SC_PUSH(arena, *files, file);
        }
        SC_PUSH(arena, file->claims, {package, row->digest});
    }
}

static int largest_first(const void *left, const void *right)
{
    const installed *a = *(installed *const *)left, *b = *(installed *const *)right;
    return a->size != b->size ? (a->size < b->size) - (a->size > b->size) : strcmp(a->name, b->name);
}

static bool is_as_claimed(const installed *file, const claim *by)
{
    return !file->error && (!by->digest || sc_starts(by->digest, file->digest));
}

static const claim *claim_of(const installed *file, const sc_package *package)
{
    SC_EACH (by, file->claims)
        if (package ? by->package == package : is_as_claimed(file, by))
            return by;
    return NULL;
}

static const char *reinstall(sc_arena *arena, const sc_package *package)
{
    return sc_format(arena, "pip install --force-reinstall --no-deps %s",
                     sc_pinned(arena, package, package->version));
}

static void list_files(sc_arena *arena, sc_finding *finding, sc_strings lines)
{
    sc_sort(lines);
    for (size_t i = 0; i < SC_MIN(lines.count, MOST_FILES_SHOWN); i++)
        SC_PUSH(arena, finding->details, sc_format(arena, "  %s", lines.at[i]));
    if (lines.count > MOST_FILES_SHOWN)
        SC_PUSH(arena, finding->details, sc_format(arena, "  and %zu more", lines.count - MOST_FILES_SHOWN));
}

static void report_damage(symcheck_report *report, const sc_package *package, installed_files files)
{
    sc_arena *arena = report->arena;
    sc_strings lines = {0};
    SC_EACH (at, files) {
        const installed *file = *at;
        if (!claim_of(file, package) || claim_of(file, NULL))
            continue;
        const char *trouble = file->error == ENOENT ? "is missing" : "differs";
        SC_PUSH(arena, lines,
                file->error && file->error != ENOENT ? sc_format(arena, "%s cannot be read (%s)", file->name,
                                                                 sc_file_error_text(arena, file->error))
                                                     : sc_format(arena, "%s %s", file->name, trouble));
    }
    if (!lines.count)
        return;
    sc_finding *finding = sc_report_add(report, SC_PACKAGE_DAMAGED, SYMCHECK_ERROR, package->name,
                                        "%s %s is not as it was installed, in %s", package->name,
                                        package->version, sc_counted(arena, lines.count, "file"));
    list_files(arena, finding, lines);
    finding->shown.cause =
        "they were edited, cut short, or removed with another package that wrote the same paths";
    finding->shown.fix = reinstall(arena, package);
}

static void report_contest(symcheck_report *report, const sc_package *const rivals[2], installed_files files)
{
    sc_arena *arena = report->arena;
    sc_strings won[2] = {{0}, {0}};
    SC_EACH (file, files) {
        const claim *first = claim_of(*file, rivals[0]), *second = claim_of(*file, rivals[1]);
        if (!first || !second || is_as_claimed(*file, first) == is_as_claimed(*file, second))
            continue;
        size_t side = is_as_claimed(*file, second);
        SC_PUSH(arena, won[side], sc_format(arena, "%s is from %s", (*file)->name, rivals[side]->name));
    }
    if (!won[0].count && !won[1].count)
        return;
    bool mixed = won[0].count && won[1].count;
    const sc_package *leader = rivals[won[1].count >= won[0].count];
    sc_finding *finding =
        sc_report_add(report, SC_PACKAGE_DAMAGED, mixed ? SYMCHECK_ERROR : SYMCHECK_NOTE, leader->name,
                      "%s and %s write different contents to %s, and %s", rivals[0]->name, rivals[1]->name,
                      sc_counted(arena, won[0].count + won[1].count, "path"),
                      mixed ? sc_format(arena, "the files are a mix: %zu from the first, %zu from the second",
                                        won[0].count, won[1].count)
                            : sc_format(arena, "%s won throughout", leader->name));
    for (size_t side = 0; mixed && side < 2; side++)
        list_files(arena, finding, won[side]);
    finding->shown.cause =
        "the wheel that writes a path last wins it, and some installers write several wheels at once";
    finding->shown.fix = mixed ? reinstall(arena, leader)
                               : sc_format(arena, "nothing, if that is the one meant; else %s",
                                           reinstall(arena, rivals[leader == rivals[0]]));
}

size_t sc_check_records(symcheck_report *report, sc_tree *tree, sc_packages packages)
{
    sc_map by_path = {0};
    installed_files files = {0};
    SC_EACH (package, packages)
        add_claims(report, tree, package, &by_path, &files);
    if (!files.count)
        return 0;
    /* A few files are most of the bytes, so they must not be left for last. */
    qsort((void *)files.at, files.count, sizeof(installed *), largest_first);
    sc_parallel(report->arena, files.count, hash_file, (void *)files.at);
    SC_EACH (package, packages) {
        report_damage(report, package, files);
        for (const sc_package *rival = package + 1; rival < packages.at + packages.count; rival++)
            report_contest(report, (const sc_package *const[]){package, rival}, files);
    }
    return files.count;
}
