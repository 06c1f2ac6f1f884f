#include "sources/image/image.h"

#include "core/base/limits.h"
#include "core/os/parallel.h"

#include <sqfs/compressor.h>
#include <sqfs/data_reader.h>
#include <sqfs/dir.h>
#include <sqfs/dir_reader.h>
#include <sqfs/error.h>
#include <sqfs/id_table.h>
#include <sqfs/inode.h>
#include <sqfs/io.h>
#include <sqfs/super.h>
#include <stdlib.h>

#define DAMAGED "is a squashfs image that is cut short or damaged"

enum { SIF_MAGIC_OFFSET = 32, READERS = 8, RELEASE_EVERY = 8 << 20 };

static bool is_sif(sc_bytes bytes)
{
    return sc_begins(sc_from(bytes, SIF_MAGIC_OFFSET), "SIF_MAGIC");
}

bool sc_is_squashfs_image(sc_bytes bytes)
{
    return sc_begins(bytes, "hsqs") || is_sif(bytes);
}

/* A SIF file has a header, and then a table with a descriptor for each of its objects. */
static const char *find_partition(sc_bytes *bytes)
{
    enum { COUNT = 88, TABLE = 96, DESCRIPTOR_SIZE = 585 };
    enum { TYPE = 0, IS_USED = 4, OFFSET = 17, SIZE = 25, FILE_SYSTEM = 201, PARTITION_TYPE = 205 };
    enum { PARTITION = 0x4004, OCI_INDEX = 0x400a, SQUASHFS = 1, ENCRYPTED = 5, PRIMARY = 2, OVERLAY = 4 };
    sc_bytes root = {0}, table = sc_from(*bytes, sc_uint(*bytes, TABLE, 8));
    for (uint64_t i = 0; i < sc_uint(*bytes, COUNT, 8) && table.data;
         i++, table = sc_from(table, DESCRIPTOR_SIZE)) {
        uint64_t type = sc_uint(table, IS_USED, 1) ? sc_uint(table, TYPE, 4) : 0,
                 role = type == PARTITION ? sc_uint(table, PARTITION_TYPE, 4) : 0;
        if (type == OCI_INDEX)
            return "is an OCI-SIF image; check the OCI image that it was made from";
        if (role == PRIMARY && sc_uint(table, FILE_SYSTEM, 4) == ENCRYPTED)
            return "is an encrypted SIF image; scan what `apptainer build --sandbox DIRECTORY IMAGE` makes "
                   "of it";
        if (role == OVERLAY || (role == PRIMARY && sc_uint(table, FILE_SYSTEM, 4) != SQUASHFS))
            return "is a SIF image with an ext3 partition or an overlay; scan its files from inside "
                   "`apptainer exec`";
        if (role == PRIMARY)
            root = sc_slice(*bytes, sc_uint(table, OFFSET, 8), sc_uint(table, SIZE, 8));
    }
    *bytes = root;
    return root.data ? NULL : "is a SIF image that is cut short, or has no file system";
}

typedef struct reader {
    sqfs_file_t file; /* first, so that libsquashfs's pointer to it is one to this */
    sc_bytes bytes;
    size_t unreleased;
    sqfs_super_t super;
    sqfs_compressor_t *compressor;
    sqfs_id_table_t *ids;
    sqfs_dir_reader_t *directories;
    sqfs_data_reader_t *data;
    sqfs_dir_entry_t *name;
    sqfs_inode_generic_t *inode;
    const sqfs_inode_generic_t *present;
    uint64_t position;
} reader;

static int read_at(sqfs_file_t *file, sqfs_u64 offset, void *buffer, size_t size)
{
    reader *self = (reader *)file;
    if (!sc_has(self->bytes, offset, size))
        return SQFS_ERROR_OUT_OF_BOUNDS;
    if (size)
        memcpy(buffer, self->bytes.data + offset, size);
    /* The kernel maps the pages around each that is read. */
    if ((self->unreleased += size + (64 << 10)) > RELEASE_EVERY) {
        self->unreleased = 0;
        sc_move_cursor(&(sc_cursor){self->bytes}, self->bytes.size);
    }
    return 0;
}

static sqfs_u64 size_of(const sqfs_file_t *file)
{
    return ((const reader *)file)->bytes.size;
}

static void close_reader(void *resource)
{
    const reader *self = resource;
    void *const objects[] = {self->data, self->directories, self->ids, self->compressor};
    for (size_t i = 0; i < SC_COUNT(objects); i++)
        if (objects[i])
            sqfs_destroy(objects[i]);
    free(self->name);
    free(self->inode);
}

/* Returns 0 or an error of libsquashfs, as list_members does. */
static int open_reader(sc_arena *arena, sc_bytes bytes, reader **opened)
{
    reader *self = *opened = SC_CLONE(arena, reader, {.read_at = read_at, .get_size = size_of}, bytes);
    sc_defer(arena, close_reader, self);
    sqfs_compressor_config_t settings;
    int error = sqfs_super_read(&self->super, &self->file);
    error = error ? error
                  : sqfs_compressor_config_init(&settings, self->super.compression_id, self->super.block_size,
                                                SQFS_COMP_FLAG_UNCOMPRESS);
    error = error ? error : sqfs_compressor_create(&settings, &self->compressor);
    if (error)
        return error;
    if (!(self->ids = sqfs_id_table_create(0)) ||
        !(self->directories = sqfs_dir_reader_create(&self->super, self->compressor, &self->file, 0)) ||
        !(self->data = sqfs_data_reader_create(&self->file, self->super.block_size, self->compressor, 0)))
        return SQFS_ERROR_ALLOC;
    error = sqfs_id_table_read(self->ids, &self->file, &self->super, self->compressor);
    return error ? error : sqfs_data_reader_load_fragment_table(self->data, &self->super);
}

typedef struct member {
    const char *path;
    const sqfs_inode_generic_t *inode;
    unsigned depth;
} member;

typedef struct image {
    sc_bytes bytes;
    SC_VEC(member) members;
    atomic_size_t next;
    sc_layer parts[READERS];
    const char *problems[READERS];
} image;

static void add_member(sc_arena *arena, reader *self, image *all, const char *path, unsigned depth)
{
    if (depth > SC_MAX_DIRECTORY_DEPTH || all->members.count > SC_MAX_LAYER_ENTRIES)
        sc_fail(arena, "an image has more than 16,777,216 entries, or directories nested more than 256 deep");
    /* A byte more, which ends the target of a link. */
    size_t size = sizeof *self->inode + self->inode->payload_bytes_used;
    SC_PUSH(arena, all->members, {path, memcpy(sc_alloc(arena, size + 1, 1), self->inode, size), depth});
    free(self->inode);
    self->inode = NULL;
}

static int list_members(sc_arena *arena, image *all)
{
    reader *self;
    int error = open_reader(arena, all->bytes, &self);
    error = error ? error : sqfs_dir_reader_get_root_inode(self->directories, &self->inode);
    if (!error)
        add_member(arena, self, all, "/", 0);
    for (size_t i = 0; i < all->members.count && !error; i++) {
        member parent = all->members.at[i];
        if (!S_ISDIR(parent.inode->base.mode))
            continue;
        sc_fail_if_interrupted(arena);
        error = sqfs_dir_reader_open_dir(self->directories, parent.inode, 0);
        while (!error && !(error = sqfs_dir_reader_read(self->directories, &self->name)) &&
               !(error = sqfs_dir_reader_get_inode(self->directories, &self->inode))) {
            add_member(arena, self, all,
                       sc_format(arena, "%s/%s", parent.path, (const char *)self->name->name),
                       parent.depth + 1);
            free(self->name);
            self->name = NULL;
        }
        /* Above 0 is the end of the directory. */
        error = SC_MIN(error, 0);
    }
    return error;
}

static const char *read_file(void *source, uint8_t *data, size_t size)
{
    reader *self = source;
    sqfs_s32 got = sqfs_data_reader_read(self->data, self->present, self->position, data, (sqfs_u32)size);
    self->position += size;
    return got == (sqfs_s32)size ? NULL : DAMAGED;
}

static const char *in_words(sc_arena *arena, int error)
{
    if (error == SQFS_ERROR_ALLOC)
        sc_fail(arena, sc_out_of_memory);
    if (error == SQFS_ERROR_UNSUPPORTED)
        return "is a squashfs image whose compression, such as LZO, cannot be read; run `unsquashfs -d "
               "DIRECTORY IMAGE`, and scan with --sysroot DIRECTORY";
    return error ? DAMAGED : NULL;
}

static void read_part(sc_arena *arena, void *context, size_t index)
{
    image *all = context;
    reader *self;
    const char *problem = in_words(arena, open_reader(arena, all->bytes, &self));
    sc_listing listing = {arena, sc_scratch(arena), &all->parts[index], read_file, self};
    listing.layer->store = sc_store_new(arena);
    for (size_t i; !problem && (i = all->next++) < all->members.count;) {
        const sqfs_inode_generic_t *inode = self->present = all->members.at[i].inode;
        sc_entry entry = {all->members.at[i].path,
                          S_ISLNK(inode->base.mode) ? (const char *)inode->extra : "",
                          .mode = inode->base.mode};
        self->position = 0;
        (void)sqfs_inode_get_file_size(inode, &entry.size);
        (void)sqfs_id_table_index_to_id(self->ids, inode->base.uid_idx, &entry.user);
        (void)sqfs_id_table_index_to_id(self->ids, inode->base.gid_idx, &entry.group);
        problem = sc_listing_add(&listing, entry, (sc_bytes){0});
    }
    all->problems[index] = problem ? problem : sc_store_map(arena, listing.layer->store);
}

const char *sc_squashfs_read(sc_arena *arena, sc_bytes bytes, sc_layers *files)
{
    const char *problem = is_sif(bytes) ? find_partition(&bytes) : NULL;
    image *all = SC_CLONE(arena, image, bytes);
    problem = problem ? problem : in_words(arena, list_members(arena, all));
    if (!problem)
        sc_parallel(arena, READERS, read_part, all);
    for (size_t i = 0; i < READERS && !problem; i++)
        problem = all->problems[i] ? all->problems[i] : sc_layers_add(files, &all->parts[i]);
    return problem;
}
