/* Reading and writing files. Functions return 0 or an errno value, with these added meanings:
 * EFBIG, over the limit; ESPIPE, not a regular file; ESTALE, changed while it was read. */
#pragma once

#include "core/base/text.h"

#include <sys/stat.h>
#include <unistd.h>

/* host.c: How this host spells paths and variables. Inside symcheck a path has forward slashes and one root,
 * so that on Windows C:\a is /C:/a, and \\server\share is /UNC/server/share. */
const char *sc_path_from_host(sc_arena *arena, const char *path);
/* For a report's text, in which paths stand among words. */
const char *sc_text_for_host(sc_arena *arena, const char *text);
/* As NAME=VALUE, in UTF-8. Where a name has no letter case, it is in capitals. */
sc_strings sc_host_variables(sc_arena *arena);
/* What separates the paths of a list. */
const char *sc_host_separator(void);
/* The file that this process runs, or NULL. */
const char *sc_host_program(sc_arena *arena);
/* Empty if it has none. */
const char *sc_host_name(sc_arena *arena);

/* Tells one state of one file from every other. */
typedef struct sc_stamp {
    uint64_t device, inode, size, written_ns;
    uint64_t changed_ns; /* also moves when the file gains a hard link or another mode */
} sc_stamp;

/* The reason to unwind with when a file is not what it was a moment ago. */
extern const char sc_file_changed[];

typedef enum { SC_MAP_FILE, SC_COPY_FILE } sc_access;

sc_stamp sc_stamp_of(const struct stat *status);
/* Whether the contents are the same, as far as can be told during one command. */
bool sc_stamp_equal(sc_stamp a, sc_stamp b);
bool sc_has_stamp(int descriptor, sc_stamp stamp);

/* Has it closed with the arena, and returns it. For -1 it unwinds if errno says that something ran out. */
int sc_defer_close(sc_arena *arena, int descriptor);
/* A descriptor that is closed with the arena. -1 sets errno. */
int sc_open_to_read(sc_arena *arena, const char *path);
/* A copy is followed by a NUL byte. `stamp` may be NULL. */
int sc_file_read(sc_arena *arena, const char *path, size_t limit, sc_access access, sc_bytes *bytes,
                 sc_stamp *stamp);
/* A part of an open file, which may be closed afterwards. */
int sc_file_read_part(sc_arena *arena, int descriptor, uint64_t offset, size_t size, sc_access access,
                      sc_bytes *bytes);
/* A file in TMPDIR that has no name, so that it goes away with the process. -1 sets errno. */
int sc_temporary_file(sc_arena *arena);
/* A copy of a file of settings, which may be a pipe. EPIPE if nothing opens it for writing. */
int sc_settings_read(sc_arena *arena, const char *path, sc_bytes *bytes);
/* An earlier file at `path` stays whole unless the new one is. A link stays a link. */
int sc_file_replace(const char *path, sc_bytes bytes);
int sc_write_all(int descriptor, const void *data, size_t size);
const char *sc_file_error_text(sc_arena *arena, int error);

typedef struct sc_directory_entry {
    const char *name;
    unsigned char type; /* DT_REG and the like */
    /* Known only in an image: it holds no native code; its user may not read it, and nothing leads there. */
    bool is_plain_data, is_closed;
    bool is_denied_source; /* likewise: Python source that its user may not read */
} sc_directory_entry;
typedef SC_VEC(sc_directory_entry) sc_directory;

const char *sc_absolute(sc_arena *arena, const char *path);
bool sc_is_local_directory(const char *path);
/* NULL for what is not a symbolic link. */
const char *sc_link_target(sc_arena *arena, const char *path);
int sc_directory_read(sc_arena *arena, const char *path, sc_directory *entries);
/* Follows links as a process confined to `root` would. Gives the path as that process would see it. */
int sc_resolve_in_root(sc_arena *arena, const char *root, const char *path, const char **resolved);
