/* Why names are missing. Each rule claims those that it explains; the most specific comes first. */
#include "diagnose/diagnose.h"
#include "format/file_names.h"

enum { MOST_NEIGHBOURS = 256 };

sc_strings sc_defined_in(sc_arena *arena, const sc_miss *miss, const sc_file *file)
{
    sc_archive archive = {0};
    if (file->is.kind == SC_ARCHIVE)
        (void)sc_archive_read(arena, file->is.bytes, &archive);
    sc_strings defined = {0};
    SC_EACH (missing, miss->names)
        if (file->is.dso ? sc_dso_defines(file->is.dso, &missing->name)
                         : sc_map_get(&archive.index, missing->name.text) != NULL)
            SC_PUSH(arena, defined, missing->name.text);
    return defined;
}

static sc_strings all_names(sc_arena *arena, const sc_miss *miss)
{
    sc_strings names = {0};
    SC_EACH (missing, miss->names)
        SC_PUSH(arena, names, missing->name.text);
    return names;
}

static void claim_unopenable(sc_diagnosis *diagnosis, sc_miss *miss)
{
    sc_arena *arena = diagnosis->arena;
    SC_EACH (at, diagnosis->resolution->sources) {
        const sc_source *source = *at;
        if (!source->opening || source->opening->usable || source->opening == miss->opening)
            continue;
        sc_strings names = sc_defined_in(arena, miss, source->file);
        if (!names.count)
            continue;
        const sc_fault *fault = source->opening->faults.at;
        sc_finding *finding =
            sc_claim(diagnosis, miss, names,
                     sc_format(arena, "%s defines %s but cannot be opened: %s -> %s is missing",
                               source->place.path, sc_them(names.count), sc_chain(arena, fault->needer),
                               fault->kind == SC_NO_VERSION ? fault->version : fault->name));
        /* What mends the provider mends this. */
        size_t next = diagnosis->report->findings.count;
        sc_report_faults(diagnosis, source->opening);
        const sc_finding *root =
            next < diagnosis->report->findings.count ? diagnosis->report->findings.at[next] : NULL;
        sc_set_fix(finding, root ? (sc_fix){root->shown.fix, root->checked} : (sc_fix){0},
                   "mend that library first");
    }
}

static void claim_known(sc_diagnosis *diagnosis, sc_miss *miss)
{
    if (diagnosis->claim_known)
        diagnosis->claim_known(diagnosis, miss);
}

static void claim_unusable(sc_diagnosis *diagnosis, sc_miss *miss)
{
    SC_EACH (at, diagnosis->resolution->sources) {
        const sc_source *source = *at;
        sc_strings names =
            source->problem ? sc_defined_in(diagnosis->arena, miss, source->file) : (sc_strings){0};
        if (names.count)
            sc_claim(diagnosis, miss, names,
                     sc_format(diagnosis->arena, "%s defines %s but %s", source->place.path,
                               sc_them(names.count), source->problem))
                ->shown.fix = sc_format(diagnosis->arena, "use a shared library built for %s in its place",
                                        diagnosis->resolution->search->loader.abi->name);
    }
}

static void claim_shadowed_by(sc_diagnosis *diagnosis, sc_miss *miss, const sc_library *bad)
{
    sc_arena *arena = diagnosis->arena;
    const char *name = bad->asked_as ? bad->asked_as : bad->dso->soname;
    if (!name || bad == miss->needer || sc_equal(name, SC_LIBC) || sc_starts(name, "ld-linux"))
        return;
    sc_places copies = sc_other_copies(diagnosis, bad->parent ? bad->parent : miss->needer, name, bad->file);
    SC_EACH (copy, copies) {
        sc_strings names = sc_defined_in(arena, miss, sc_open(arena, copy->tree, copy->path));
        if (!names.count)
            continue;
        const char *good = sc_normalize(arena, copy->path),
                   *rule = bad->asked_as ? bad->rule : SC_SEARCH_PATH_RULE;
        sc_fix fix = bad->asked_as
                         ? sc_fix_loader(diagnosis, &(sc_candidate){bad->place, bad->rule}, *copy, names)
                         : sc_fix_search_path(diagnosis, (sc_places){copy, 1, 1}, NULL, SC_KEEP_IDLE, names);
        sc_finding *finding = sc_claim(
            diagnosis, miss, names,
            sc_format(arena,
                      "the wrong copy of %s is loaded: %s, found through %s, shadows %s, which defines %s",
                      name, bad->place.path, rule, good, sc_them(names.count)));
        sc_set_fix(finding, fix, "remove the earlier copy, or load the other one first");
        finding->fold = sc_real_path(arena, bad->place.tree, bad->place.path);
        sc_finding *shadowed = sc_report_add(diagnosis->report, SC_SHADOWED_SYMBOL, SYMCHECK_WARNING, good,
                                             "%s is shadowed by %s, from %s", good, bad->place.path, rule);
        shadowed->fold = finding->fold;
        shadowed->shown.fix = finding->shown.fix;
    }
}

static void claim_shadowed(sc_diagnosis *diagnosis, sc_miss *miss)
{
    sc_libraries loaded = miss->opening ? miss->opening->scope : diagnosis->resolution->process->loaded;
    SC_EACH (library, loaded)
        if (miss->names.count)
            claim_shadowed_by(diagnosis, miss, *library);
}

static void claim_by_file(sc_diagnosis *diagnosis, sc_miss *miss, sc_place place, const char *what)
{
    sc_arena *arena = diagnosis->arena;
    const sc_file *file = sc_open(arena, place.tree, place.path);
    sc_strings names = sc_defined_in(arena, miss, file);
    sc_fix fix = names.count
                     ? sc_fix_search_path(diagnosis, (sc_places){&place, 1, 1}, NULL, SC_KEEP_IDLE, names)
                     : (sc_fix){0};
    if (!fix.text)
        return;
    const char *cause = sc_format(arena, "%s defines %s, %s", place.path, sc_them(names.count), what);
    if (miss->needer)
        cause = sc_format(
            arena,
            "%s; %s has no DT_NEEDED on it, so it must be linked with it or have it loaded globally first",
            cause, sc_basename(miss->subject));
    sc_set_fix(sc_claim(diagnosis, miss, names, cause), fix, NULL);
}

#define BUILTIN "a compiler builtin library (libgcc, or compiler-rt) that the host has not loaded"

static void claim_toolchain(sc_diagnosis *diagnosis, sc_miss *miss)
{
    static const struct {
        const char *symbols, *library, *pattern, *what;
    } rows[] = {
        {"*", SC_LIBC, NULL, "and the host is not said to have loaded libc"},
        {"*", "libm.so.6", NULL, "and the host has not loaded libm"},
        {"_*", "libgcc_s.so.1", NULL, BUILTIN},
        {"_*", "libstdc++.so.6", NULL, "and the host has not loaded libstdc++"},
        {"__atomic_*", "libatomic.so.1", NULL, BUILTIN},
        {"[Go][Om][Mp]*", "libgomp.so.1", NULL, "the OpenMP runtime, which the host has not loaded"},
        {"__*", NULL, "/usr/lib/gcc/*/*/libgcc.a", BUILTIN},
        {"*at*", NULL, "/usr/lib/*-linux-gnu/libc_nonshared.a",
         "the static part of glibc, which is in no shared library"},
        {"*at*", NULL, "/usr/lib64/libc_nonshared.a",
         "the static part of glibc, which is in no shared library"},
    };
    sc_arena *arena = diagnosis->arena;
    const sc_loader *loader = &diagnosis->resolution->search->loader;
    for (size_t i = 0; i < SC_COUNT(rows); i++) {
        bool likely = false;
        SC_EACH (missing, miss->names)
            likely |= sc_glob(rows[i].symbols, missing->name.text);
        sc_candidate found;
        if (likely && rows[i].library && sc_locate(arena, loader, NULL, rows[i].library, &found) &&
            found.rule)
            claim_by_file(diagnosis, miss, found.place, rows[i].what);
        sc_strings paths = likely && rows[i].pattern ? sc_expand(arena, loader->tree, "/", rows[i].pattern)
                                                     : (sc_strings){0};
        SC_EACH (path, paths)
            claim_by_file(diagnosis, miss, (sc_place){loader->tree, *path}, rows[i].what);
    }
}

static const char *neighbour_story(sc_diagnosis *diagnosis, const char *directory)
{
    SC_EACH (source, diagnosis->resolution->sources)
        if ((*source)->file->is.kind == SC_ARCHIVE && !(*source)->in_directory &&
            sc_equal(sc_dirname(diagnosis->arena, (*source)->place.path), directory))
            return sc_format(diagnosis->arena, "but the archive %s beside it does not",
                             sc_basename((*source)->place.path));
    return "and is nearby but not in the search path";
}

static void claim_nearby(sc_diagnosis *diagnosis, sc_miss *miss)
{
    sc_arena *arena = diagnosis->arena;
    sc_places directories = sc_nearby_directories(diagnosis);
    size_t budget = MOST_NEIGHBOURS;
    for (int archives = 0; archives <= !miss->needer; archives++)
        SC_EACH (directory, directories) {
            sc_strings names =
                miss->names.count ? sc_list(arena, directory->tree, directory->path) : (sc_strings){0};
            SC_EACH (name, names)
                if (budget && miss->names.count &&
                    (archives ? sc_ends(*name, ".a") : sc_is_library_name(*name))) {
                    budget--;
                    claim_by_file(diagnosis, miss,
                                  (sc_place){directory->tree, sc_path(arena, directory->path, *name)},
                                  neighbour_story(diagnosis, directory->path));
                }
        }
}

static void claim_too_old(sc_diagnosis *diagnosis, sc_miss *miss)
{
    sc_arena *arena = diagnosis->arena;
    for (size_t i = 0; i < miss->names.count;) {
        const sc_library *from = miss->names.at[i].from;
        if (!from) {
            i++;
            continue;
        }
        sc_strings names = {0};
        SC_EACH (missing, miss->names)
            if (missing->from == from)
                SC_PUSH(arena, names, missing->name.text);
        sc_finding *finding = sc_claim(diagnosis, miss, names,
                                       sc_format(arena,
                                                 "%s, found through %s, is too old: %s was built against a "
                                                 "release that has %s, and no other copy here does",
                                                 from->place.path, from->rule, sc_basename(miss->subject),
                                                 sc_them(names.count)));
        finding->shown.fix =
            sc_format(arena, "upgrade the package that holds %s", sc_basename(from->place.path));
        finding->fold = sc_real_path(arena, from->place.tree, from->place.path);
        i = 0;
    }
}

static void claim_builtins(sc_diagnosis *diagnosis, sc_miss *miss)
{
    static const char *builtins[] = {"__*[sdtxhb][fic][234]", "__fix*[sdt]i", "__float*[sdtxhb]f",
                                     "__atomic_*", "__aarch64_*"};
    sc_strings names = {0};
    SC_EACH (missing, miss->names)
        if (sc_glob_any((sc_strings){builtins, SC_COUNT(builtins), 0}, missing->name.text))
            SC_PUSH(diagnosis->arena, names, missing->name.text);
    if (names.count)
        sc_claim(diagnosis, miss, names,
                 "the compiler adds calls to builtins like these; they are in libgcc or compiler-rt")
            ->shown.fix =
            "add the archive that `cc -print-libgcc-file-name` names, for the compiler that built the module";
}

static void claim_rest(sc_diagnosis *diagnosis, sc_miss *miss)
{
    sc_arena *arena = diagnosis->arena;
    const sc_resolution *resolution = diagnosis->resolution;
    const char *cause = sc_format(
        arena, "nothing in the search path, the host or the directories nearby defines %s or a name like %s",
        sc_them(miss->names.count), sc_them(miss->names.count));
    const char *fix =
        miss->needer
            ? "link it with the library that defines what is missing, or update the library that should"
            : "add the library that defines what is missing to the search path, with -L";
    SC_EACH (source, resolution->sources) {
        const sc_contents *is = &(*source)->file->is;
        if (is->dso && strstr(sc_basename((*source)->place.path), "stub")) {
            cause = sc_format(arena, "%s is a stub, by its name, and has only a part of the real library",
                              (*source)->place.path);
            fix = "name the real library in its place";
        } else if ((*source)->problem && !is->dso &&
                   !(is->kind == SC_LINKER_SCRIPT && (*source)->in_directory)) {
            cause = sc_format(arena, "%s, which may be meant to define %s, %s", (*source)->place.path,
                              sc_them(miss->names.count), (*source)->problem);
            fix = sc_remedy(is) ? sc_remedy(is) : "name a usable library in its place";
        }
    }
    if (miss->opening)
        SC_EACH (library, miss->opening->closure)
            if ((*library)->parent && strstr(sc_basename((*library)->place.path), "stub")) {
                cause = sc_format(arena, "%s is a stub, by its name, and has only a part of the real library",
                                  (*library)->place.path);
                fix = "link against the real library";
            }
    if (sc_contains(resolution->process->absent_host, SC_LIBC))
        cause = sc_format(arena, "%s; but the target has no libc for %s to look in", cause,
                          resolution->search->loader.abi->name);
    sc_claim(diagnosis, miss, all_names(arena, miss), cause)->shown.fix = fix;
}

void sc_explain_miss(sc_diagnosis *diagnosis, sc_miss *miss)
{
    static void (*const rules[])(sc_diagnosis *, sc_miss *) = {
        claim_unopenable, claim_known,         claim_shadowed, claim_toolchain, claim_nearby,
        claim_unusable,   sc_claim_lookalikes, claim_too_old,  claim_builtins,  claim_rest,
    };
    for (size_t i = 0; i < SC_COUNT(rules) && miss->names.count; i++)
        rules[i](diagnosis, miss);
}
