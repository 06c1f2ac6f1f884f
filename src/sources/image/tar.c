#include "sources/image/image.h"

#include "core/format/file_names.h"

#include <stdlib.h>

/* A place from which to resume holds what lies around it, so it keeps a margin to the file that follows. */
enum { CHUNK = 1 << 18, MARGIN = 1 << 17 };
/* A library is in memory while its outline is made. */
enum { SMALLEST_OUTLINED = 4 << 20, LARGEST_OUTLINED = 1 << 30 };

typedef struct reading {
    sc_listing listing;
    sc_arena *scratch;
    sc_cursor cursor;
    bool is_plain;
    sc_inflater *inflater; /* for gzip, */
    uint8_t *chunk;        /* into this */
    const char *damage;    /* of the compression */
    sc_stream *tar;
    uint64_t mark;       /* the last chunk that starts before this offset in the tar */
    sc_inflater at_mark; /* has its place saved here */
    uint8_t *library;    /* one buffer for all, since fresh memory is slow */
    size_t capacity;
} reading;

static void free_library(void *self)
{
    free(((reading *)self)->library);
}

static sc_bytes next_chunk(void *context)
{
    reading *self = context;
    if (!self->inflater) {
        sc_bytes piece = sc_next_piece(self->scratch, &self->cursor);
        self->damage = self->cursor.stream ? sc_stream_problem(self->cursor.stream) : NULL;
        return piece;
    }
    sc_fail_if_interrupted(self->scratch);
    if (self->inflater->given < self->mark && self->inflater->given + CHUNK >= self->mark)
        self->at_mark = *self->inflater;
    sc_move_cursor(&self->cursor, self->inflater->taken);
    size_t size = CHUNK;
    self->damage =
        self->damage ? self->damage : sc_inflate(self->listing.layer, self->inflater, self->chunk, &size);
    return (sc_bytes){self->chunk, self->damage ? 0 : size};
}

static uint64_t skip(void *context, uint64_t wanted)
{
    reading *self = context;
    if (self->inflater) {
        uint64_t here = self->inflater->given;
        const sc_outline *library = sc_outline_before(self->listing.layer, here);
        if (library && library->near_end.given > here && library->near_end.given - here <= wanted)
            *self->inflater = library->near_end;
        return self->inflater->given - here;
    }
    size_t size = self->is_plain ? SC_MIN(wanted, self->cursor.whole.size - self->cursor.position) : 0;
    self->cursor.position += size;
    return size;
}

static const char *problem_of(const reading *self)
{
    const char *reason = self->damage ? self->damage : sc_stream_problem(self->tar);
    return reason ? sc_format(self->listing.arena, "is cut short or damaged (%s)", reason) : NULL;
}

static const char *read_member(void *source, uint8_t *data, size_t size)
{
    const reading *self = source;
    size_t got = sc_stream_read(self->tar, data, size);
    /* libarchive does not give the hole that a sparse file ends with. */
    memset(data + got, 0, size - got);
    return problem_of(self);
}

static const char *add_library(reading *self, sc_entry library)
{
    const sc_layer *layer = self->listing.layer;
    const sc_outline *known = sc_outline_before(layer, library.offset);
    size_t capacity = SC_MAX(library.size, self->capacity);
    uint8_t *room = layer->outlines->bytes.data ? NULL : realloc(self->library, capacity);
    sc_bytes whole = {room, room ? library.size : 0};
    bool has_outline = known && known->offset == library.offset;
    if (room) {
        self->library = room;
        self->capacity = capacity;
        self->mark = library.offset + library.size - MARGIN;
        if (read_member(self, room, library.size))
            return problem_of(self);
        has_outline =
            sc_outline_write(self->listing.scratch, layer->outlines, whole, library.offset, &self->at_mark);
    }
    library.contents = has_outline ? SC_OUTLINED : SC_IN_STORE;
    return sc_listing_add(&self->listing, library, whole);
}

static const char *add_member(reading *self, sc_entry member)
{
    const sc_layer *layer = self->listing.layer;
    bool is_file = S_ISREG(member.mode) && !member.is_hard_link && !member.is_sparse;
    if (is_file && self->is_plain) {
        member.contents = SC_IN_PLACE;
        sc_bytes whole = sc_slice(layer->bytes, member.offset, member.size);
        return whole.data ? sc_listing_add(&self->listing, member, whole) : "is cut short";
    }
    bool is_large = is_file && member.size >= SMALLEST_OUTLINED && member.size <= LARGEST_OUTLINED;
    /* A file that not everyone may read stays out of the cache. */
    if (is_large && self->inflater && layer->outlines && member.mode & S_IROTH &&
        sc_is_library_name(member.path))
        return add_library(self, member);
    return sc_listing_add(&self->listing, member, (sc_bytes){0});
}

static const char *read_members(reading *self)
{
    const sc_store *store = self->listing.layer->store;
    const char *problem = NULL;
    for (sc_entry member; !problem && !store->error && sc_next_member(self->tar, &member);)
        problem = add_member(self, member);
    if (problem || store->error)
        return problem;
    /* A tar ends before its padding does, and the checksum of its compression comes after that. */
    while (!sc_stream_problem(self->tar) && !self->is_plain && next_chunk(self).size)
        continue;
    return problem_of(self);
}

const char *sc_tar_read(sc_arena *arena, sc_layer *layer)
{
    layer->store = sc_store_new(arena);
    sc_arena *scratch = sc_scratch(arena);
    reading *self = SC_NEW(scratch, reading);
    *self = (reading){{arena, sc_scratch(scratch), layer, read_member, self},
                      scratch,
                      {layer->bytes},
                      !sc_is_compressed(layer->bytes)};
    sc_defer(scratch, free_library, self);
    if (sc_begins(layer->bytes, "\x1f\x8b") && layer->gzip)
        self->inflater = SC_NEW(scratch, sc_inflater);
    else
        self->cursor = sc_unpacking_cursor(scratch, layer->bytes);
    self->chunk = self->inflater ? sc_alloc(scratch, CHUNK, 1) : NULL;
    self->tar = sc_archive_open(scratch, SC_TAR_STREAM, (sc_stream_input){-1, {0}, next_chunk, skip, self});
    const char *problem = read_members(self);
    sc_arena_release(scratch);
    problem = problem ? problem : sc_store_map(arena, layer->store);
    sc_store_close(layer->store);
    return problem;
}
