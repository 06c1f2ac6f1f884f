#include "sources/image/image.h"

#include "core/format/file_names.h"
#include "sources/archive/compressed.h"
#include "sources/image/outline.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <locale.h>
#include <stdlib.h>

/* A place from which to resume holds what lies around it, so it keeps a margin to the file that follows. */
enum { CHUNK = 1 << 18, MARGIN = 1 << 17 };

typedef struct reading {
    const sc_tar_job *job;
    sc_arena *keep, *arena;
    sc_bytes rest;
    size_t released;
    sc_inflater *inflater; /* for gzip */
    sc_stream *stream;     /* for any other compression */
    uint8_t *chunk;
    const char *damage, *problem;
    struct archive *archive;
    struct archive_entry *entry;
    locale_t utf8;
    sc_listing listing;
    uint64_t mark;        /* the last chunk that starts before this offset in the tar */
    sc_inflater *at_mark; /* has its place saved here */
    uint8_t *library;     /* one buffer for all, since fresh memory is slow */
    size_t capacity;
    sc_bytes unlisted; /* of a library that was read into it, and has no outline */
} reading;

static void end_reading(void *resource)
{
    const reading *self = resource;
    archive_read_free(self->archive);
    archive_entry_free(self->entry);
    free(self->library);
    if (self->utf8)
        freelocale(self->utf8);
}

static la_ssize_t next_chunk(struct archive *archive, void *context, const void **chunk)
{
    (void)archive;
    reading *self = context;
    sc_bytes whole = self->job->layer->bytes;
    sc_fail_if_interrupted(self->arena);
    size_t taken = self->inflater ? self->inflater->taken : whole.size - self->rest.size;
    sc_release_pages(whole, &self->released, self->stream ? sc_stream_position(self->stream) : taken);
    size_t size = CHUNK;
    *chunk = self->chunk;
    if (self->damage)
        return ARCHIVE_FATAL;
    if (self->inflater) {
        if (self->inflater->given < self->mark && self->inflater->given + CHUNK >= self->mark)
            *self->at_mark = *self->inflater;
        self->damage = sc_inflate(self->job->gzip, self->inflater, whole, self->chunk, &size);
    } else if (self->stream) {
        size = sc_stream_read(self->stream, (char *)self->chunk, size);
        self->damage = sc_stream_problem(self->stream);
    } else {
        *chunk = self->rest.data;
        size = SC_MIN(size, self->rest.size);
        self->rest = sc_from(self->rest, size);
    }
    if (self->job->digester && !self->damage)
        sc_digester_add(self->job->digester, (sc_bytes){*chunk, size});
    return self->damage ? ARCHIVE_FATAL : (la_ssize_t)size;
}

static la_int64_t skip(struct archive *archive, void *context, la_int64_t wanted)
{
    (void)archive;
    reading *self = context;
    uint64_t here = self->inflater ? self->inflater->given : 0;
    const sc_outline *library = sc_outline_before(self->job->layer, here);
    if (library && self->inflater && library->near_end.given > here &&
        library->near_end.given - here <= (uint64_t)wanted) {
        *self->inflater = library->near_end;
        return (la_int64_t)(library->near_end.given - here);
    }
    size_t size = self->chunk || self->job->digester ? 0 : SC_MIN((size_t)wanted, self->rest.size);
    self->rest = sc_from(self->rest, size);
    return (la_int64_t)size;
}

static const char *damaged(const reading *self)
{
    sc_fail_if_exhausted(self->keep, errno);
    sc_fail_if_exhausted(self->keep, archive_errno(self->archive));
    const char *reason = self->damage ? self->damage : archive_error_string(self->archive);
    return sc_format(self->keep, "is cut short or damaged (%s)", reason ? reason : "it ends early");
}

static bool read_member(void *source, uint8_t *data, size_t size)
{
    reading *self = source;
    if (self->unlisted.size) {
        memcpy(data, self->unlisted.data, size);
        self->unlisted = sc_from(self->unlisted, size);
        return true;
    }
    la_ssize_t got = archive_read_data(self->archive, data, size);
    /* libarchive does not give the hole that a sparse file ends with. */
    if (got >= 0)
        memset(data + got, 0, size - (size_t)got);
    return got >= 0;
}

/* Returns whether the library has an outline, from the cache or a new one. */
static bool outline(reading *self, const sc_entry *library)
{
    const sc_outline *known = sc_outline_before(self->job->layer, library->offset);
    size_t capacity = library->size > self->capacity ? library->size : self->capacity;
    uint8_t *room = self->job->new_outlines ? realloc(self->library, capacity) : NULL;
    if (!room)
        return known && known->offset == library->offset;
    self->library = room;
    self->capacity = capacity;
    self->mark = library->offset + library->size - MARGIN;
    if ((self->listing.is_unreadable = !read_member(self, room, library->size)))
        return false;
    sc_bytes bytes = {room, library->size};
    sc_arena *scratch = sc_scratch(self->arena);
    bool is_written =
        sc_outline_write(scratch, self->job->new_outlines, bytes, library->offset, self->at_mark);
    sc_arena_release(scratch);
    self->unlisted = is_written ? (sc_bytes){0} : bytes;
    return is_written;
}

static const char *add_member(reading *self)
{
    struct archive_entry *header = self->entry;
    const char *name = archive_entry_pathname(header), *original = archive_entry_hardlink(header),
               *target = original ? original : archive_entry_symlink(header);
    sc_entry member = {.size = (uint64_t)archive_entry_size(header),
                       .user = (uint32_t)archive_entry_uid(header),
                       .group = (uint32_t)archive_entry_gid(header),
                       .mode = (uint16_t)archive_entry_mode(header),
                       .traits = original ? SC_HARD_LINK : 0};
    bool is_file = !original && S_ISREG(member.mode) && !archive_entry_sparse_count(header);
    member.offset = (uint64_t)archive_filter_bytes(self->archive, 0);
    if (is_file && !self->chunk) {
        member.traits = SC_IN_PLACE;
        if (!sc_has(self->job->layer->bytes, member.offset, member.size))
            return "is cut short";
    }
    /* A file that not everyone may read stays out of the cache. */
    bool is_large = is_file && member.size >= SC_SMALLEST_OUTLINED && member.size <= SC_LARGEST_OUTLINED;
    if (is_large && self->inflater && member.mode & S_IROTH && name && sc_is_library_name(name) &&
        outline(self, &member))
        member.traits = SC_OUTLINED;
    const char *problem =
        self->listing.is_unreadable
            ? NULL
            : sc_listing_add(&self->listing, &member, name ? name : "", target ? target : "");
    self->unlisted.size = 0;
    return self->listing.is_unreadable ? damaged(self) : problem;
}

static bool next_header(reading *self)
{
    sc_fail_unless_room(self->keep);
    /* libarchive converts names to the thread's locale. */
    locale_t earlier = self->utf8 ? uselocale(self->utf8) : NULL;
    errno = 0;
    int status = archive_read_next_header2(self->archive, self->entry);
    (void)archive_entry_pathname(self->entry);
    if (earlier)
        uselocale(earlier);
    if (status < ARCHIVE_WARN || status == ARCHIVE_RETRY)
        self->problem = damaged(self);
    return status == ARCHIVE_OK || status == ARCHIVE_WARN;
}

static void read_members(reading *self)
{
    errno = 0;
    if (archive_read_open2(self->archive, self, NULL, next_chunk, skip, NULL) != ARCHIVE_OK)
        self->problem = damaged(self);
    while (!self->problem && !self->job->store->error && next_header(self))
        self->problem = add_member(self);
    if (self->problem || self->job->store->error)
        return;
    /* A tar ends before its padding does, and the checksum of its compression comes after that. */
    for (const void *rest; (self->chunk || self->job->digester) && next_chunk(NULL, self, &rest) > 0;)
        continue;
    self->problem = self->damage ? damaged(self) : NULL;
}

const char *sc_tar_read(sc_arena *arena, const sc_tar_job *job)
{
    sc_arena *scratch = sc_scratch(arena);
    reading *self = sc_copy(scratch, &(reading){job, arena, scratch, job->layer->bytes}, sizeof *self);
    sc_defer(scratch, end_reading, self);
    if (sc_begins(self->rest, "\x1f\x8b") && job->gzip) {
        self->inflater = SC_NEW(scratch, sc_inflater);
        self->at_mark = SC_NEW(scratch, sc_inflater);
    } else if (sc_is_compressed(self->rest)) {
        self->stream = sc_stream_open(scratch, -1, self->rest);
    }
    self->chunk = self->inflater || self->stream ? sc_alloc(scratch, CHUNK, 1) : NULL;
    self->listing = (sc_listing){self->keep, job->layer, job->store, job->keeps_archives, read_member, self};
    self->utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    if (!(self->archive = archive_read_new()) || !(self->entry = archive_entry_new()) ||
        archive_read_support_format_tar(self->archive) || archive_read_support_format_empty(self->archive) ||
        archive_read_set_callback_data(self->archive, self))
        sc_fail(scratch, sc_out_of_memory);
    read_members(self);
    const char *problem = self->problem;
    sc_arena_release(scratch);
    return problem;
}
