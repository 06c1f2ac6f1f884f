/* One libFuzzer program for every parser of ours; SYMCHECK_PARSER picks which. tests/fuzz/run.py drives it.
 */
#include "check/rules/pipeline.h"
#include "commands/commands.h"
#include "commands/fix/installers.h"
#include "core/base/limits.h"
#include "core/format/readers.h"
#include "environment/model/selection.h"
#include "environment/rules/rules.h"
#include "gpu/driver.h"
#include "gpu/images.h"
#include "observe/logs/journal.h"
#include "sources/image/image.h"
#include "sources/snapshot/snapshot.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

typedef void parser(sc_command *command, sc_bytes bytes);

/* Runs the pipeline, as a check does. */
static void check(sc_command *command, sc_target *target, const sc_module *module)
{
    sc_job job = sc_job_on(command, target, (sc_modules){&module, 1, 1});
    job.entries = (const char *[]){"entry", NULL};
    job.why = "puts";
    job.setup.checks_libcuda = true;
    symcheck_report *report = sc_report_in(command->arena);
    sc_run_pipeline(report, &job);
    sc_check_machine(report, &job, SC_FAILS);
    sc_report_take(command->report, report);
}

static const sc_module *needy_module(sc_arena *arena)
{
    return sc_module_of_names(arena, "m",
                              (const char *[]){"_cudaSetDevice", "puts", "_Z1fi", "cuInit", "f", NULL});
}

static void as_module(sc_command *command, sc_bytes bytes)
{
    sc_arena *arena = command->arena;
    sc_target *target = &command->target;
    target->tree = target->local = sc_tree_in_memory(arena, true);
    sc_module *module = SC_NEW(arena, sc_module);
    *module = (sc_module){.name = "/m",
                          .place = {target->tree, "/m"},
                          .file = sc_tree_put(arena, target->tree, "/m", sc_identify(arena, bytes))};
    module->stands_alone = true;
    if (sc_read_module(arena, command, module))
        return;
    check(command, target, module);
    sc_device_code code = {0};
    sc_contents contents = sc_identify(arena, bytes);
    sc_device_code_in_file(arena, &contents, &code);
    sc_register_limits(arena, &code, 90);
    SC_EACH (object, module->objects)
        sc_read_signatures(arena, &(*object)->elf, &(sc_signatures){0});
    if (module->file->is.dso)
        sc_dso_store(sc_value_new(arena, SC_OBJECT), module->file->is.dso);
    /* And as a provider. */
    SC_PUSH(arena, target->libraries, {"/m", true});
    check(command, target, needy_module(arena));
}

/* The same text as each file that a package manager or a Python package holds. */
static void as_packages(sc_command *command, sc_bytes bytes)
{
    static const char *const paths[] = {
        "/s/a-1.dist-info/RECORD",  "/s/a-1.dist-info/METADATA",  "/s/a/__init__.py",
        "/s/conda-meta/a-1-0.json", "/var/lib/dpkg/status",       "/var/lib/dpkg/info/a.list",
        "/s/b.egg-info/PKG-INFO",   "/s/b.egg-info/requires.txt", "/s/b.egg-info/top_level.txt",
        "/s/conda-meta/history"};
    sc_arena *arena = command->arena;
    sc_place site = {sc_tree_in_memory(arena, true), "/s"};
    for (size_t i = 0; i < SC_COUNT(paths); i++)
        sc_tree_put(arena, site.tree, paths[i], (sc_contents){SC_OTHER, .bytes = bytes});
    sc_tree_put_listing(arena, site.tree, "/s", sc_words(arena, "a-1.dist-info b.egg-info", " "));
    sc_tree_put_listing(arena, site.tree, "/s/conda-meta", sc_list_of(arena, "a-1-0.json"));
    for (sc_manager manager = SC_PIP; manager <= SC_DPKG; manager++) {
        const sc_catalog *catalog = sc_catalog_at(arena, command->target.catalogs, site, manager);
        SC_EACH (package, catalog->packages)
            sc_unmet_requirement(arena, package, package);
    }
    const char *text = sc_dup_n(arena, bytes.data, bytes.size);
    sc_version_against(arena, sc_dup_n(arena, text, strcspn(text, " ")), strchrnul(text, ' '));
}

/* As the source of a package whose native files are broken, so that the load graph is built from it. */
static void as_python(sc_command *command, sc_bytes bytes)
{
    static const char record[] = "a/__init__.py,,\na/b.py,,\na/_c.so,,\na/libd1.so,,\na/libd2.so,,\n";
    sc_arena *arena = command->arena;
    sc_target *target = &command->target;
    sc_place site = {target->tree = target->local = sc_tree_in_memory(arena, true), "/s"};
    sc_tree_put(arena, site.tree, "/s/a-1.dist-info/RECORD",
                (sc_contents){SC_OTHER, .bytes = {(const uint8_t *)record, strlen(record)}});
    sc_tree_put(arena, site.tree, "/s/a/__init__.py", (sc_contents){SC_OTHER, .bytes = bytes});
    sc_tree_put(arena, site.tree, "/s/a/b.py", (sc_contents){SC_OTHER, .bytes = bytes});
    sc_tree_put_listing(arena, site.tree, "/s", sc_words(arena, "a a-1.dist-info", " "));
    sc_tree_put_listing(arena, site.tree, "/s/a", sc_words(arena, "__init__.py b.py", " "));
    sc_selection selection = {0};
    SC_PUSH(arena, selection.directories, {site, site.path, site});
    selection.sites = selection.directories;
    sc_run_rules(command->report, command, target, &selection, (sc_progress){0});
    if (!command->report->findings.count)
        abort();
}

static void as_cache(sc_command *command, sc_bytes bytes)
{
    sc_ldcache cache = sc_ldcache_read(bytes);
    for (size_t i = 0; i < SC_MIN(cache.count, 64); i++)
        sc_dup(command->arena, sc_ldcache_find(&cache, sc_ldcache_entry(&cache, i).name,
                                               sc_abi_of(SC_NATIVE_MACHINE), command->target.hwcaps));
}

static void as_record(sc_command *command, sc_bytes bytes)
{
    const char *text = (const char *)sc_decode_text(command->arena, bytes).data;
    sc_record_parse(command->arena, sc_format(command->arena, "%s", text));
    sc_report_mapped(command->report, &command->target, text);
    sc_repair_entry(command->arena, text, "/home");
}

static void as_wheel(sc_command *command, sc_bytes bytes)
{
    sc_selection selection = {0};
    sc_place wheel = {sc_tree_in_memory(command->arena, true), "/e/l/p/w.whl"};
    sc_tree_put(command->arena, wheel.tree, wheel.path, (sc_contents){SC_ZIP, .bytes = bytes});
    sc_select_path(command->report, &selection, wheel, wheel.path);
    SC_EACH (item, selection.items)
        if (!sc_starts(sc_normalize(command->arena, item->place.path), "/e/"))
            abort();
}

/* For the readers that take a path. It lies in TMPDIR, which run.py removes. */
static const char *saved(sc_arena *arena, sc_bytes bytes)
{
    const char *path = sc_format(arena, "%s/input-%d", getenv("TMPDIR"), getpid());
    int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    if (sc_write_all(descriptor, bytes.data, bytes.size) != 0)
        abort();
    close(descriptor);
    return path;
}

static void scan_tree(sc_command *command)
{
    sc_selection selection = {0};
    sc_select_path(command->report, &selection, (sc_place){command->target.tree, "/"}, "image");
    sc_run_rules(command->report, command, &command->target, &selection, (sc_progress){0});
}

static void as_image(sc_command *command, sc_bytes bytes)
{
    sc_command_enter(command, saved(command->arena, bytes));
    if (command->report->bad_input)
        return;
    scan_tree(command);
    sc_doctor(command->report, command, &command->target);
}

/* Hardly any change to an image gets past its digests, so a layer is fuzzed by itself too. */
static void as_layer(sc_command *command, sc_bytes bytes)
{
    sc_layers *layers = sc_copy(command->arena, &(sc_layers){command->arena}, sizeof *layers);
    sc_arena *arena = command->arena;
    sc_layer *layer = SC_CLONE(arena, sc_layer, .gzip = sc_gzip_find(arena));
    if (sc_file_read(arena, saved(arena, bytes), SC_MAX_FILE_SIZE, SC_MAP_FILE, &layer->bytes, NULL) != 0 ||
        sc_tar_read(arena, layer))
        return;
    for (int twice = 0; twice < 2; twice++)
        if (sc_layers_add(layers, layer))
            return;
    (void)sc_variables_in_root(arena, layers);
    sc_restrict_to_user(arena, &(sc_container){.files = layers,
                                               .environment = SC_STRINGS("PATH=/app"),
                                               .user = "app",
                                               .command = SC_STRINGS("m.so")});
    command->target.root = "image";
    command->target.tree = sc_tree_of_container(arena, &(sc_container){.files = layers});
    scan_tree(command);
}

static void as_constraints(sc_command *command, sc_bytes bytes)
{
    const char *text = sc_dup_n(command->arena, bytes.data, bytes.size);
    sc_meets_constraints(command->arena, &command->target.driver, text);
    symcheck_target *spelled = symcheck_target_new();
    symcheck_target_add(spelled, SYMCHECK_ARCH, text);
    symcheck_target_add(spelled, SYMCHECK_DRIVER, text);
    symcheck_target_free(spelled);
}

static void as_nodes(sc_command *command, sc_bytes bytes)
{
    sc_is_node_table(command->arena, "nodes", bytes);
    const char *problem = sc_add_node_table(command->arena, bytes, &(sc_stated_nodes){0});
    if (problem)
        sc_report_bad_input(command->report, "nodes", problem);
}

static void as_baseline(sc_command *command, sc_bytes bytes)
{
    if (!sc_baseline_add(command->arena, &command->report->baseline, bytes))
        check(command, &command->target, needy_module(command->arena));
}

static void as_requirements(sc_command *command, sc_bytes bytes)
{
    const char *text = sc_dup_n(command->arena, bytes.data, bytes.size);
    sc_read_uv_plan(command->arena, text);
}

static void as_journal(sc_command *command, sc_bytes bytes)
{
    sc_journal_read(command->arena, bytes);
}

static void as_usage(sc_command *command, sc_bytes bytes)
{
    symcheck_target *settings = symcheck_target_new();
    command->target.tree = sc_tree_in_memory(command->arena, true);
    if (!symcheck_target_add(settings, SYMCHECK_USAGE, saved(command->arena, bytes)))
        sc_look_up_usage(command->arena, &command->target, NULL, settings->usage);
    symcheck_target_free(settings);
}

static void as_snapshot(sc_command *command, sc_bytes bytes)
{
    const sc_value *snapshot = sc_snapshot_parse(command->report, "s", bytes);
    command->target.driver = (sc_driver){0};
    command->target.environment = (sc_variables){0};
    if (!snapshot || sc_snapshot_restore(command->arena, snapshot, &command->target))
        return;
    sc_snapshot_identity(bytes);
    sc_snapshot_report(command->report, snapshot);
    sc_snapshot_node(command->arena, snapshot);
    sc_strings pair = sc_list_of(command->arena, saved(command->arena, bytes));
    SC_PUSH(command->arena, pair, STORED "/snapshot-2.json");
    sc_snapshot_diff(command->report, pair);
    check(command, &command->target, needy_module(command->arena));
}

static void as_profile(sc_command *command, sc_bytes bytes)
{
    sc_policy policy = {0};
    sc_target *target = &command->target;
    target->tree = target->local = sc_tree_in_memory(command->arena, true);
    if (sc_policy_add(command->arena, &policy, bytes) &&
        sc_profile_add(command->arena, &target->profiles, bytes))
        return;
    check(command, target, needy_module(command->arena));
    sc_doctor(command->report, command, target);
    command->report->policy = policy;
}

typedef struct input {
    sc_arena *arena;
    sc_bytes bytes;
    parser *parse;
} input;

static symcheck_target *target;

/* Whatever the input held, the text must not drive a terminal. */
static void render(symcheck_report *report)
{
    if (strpbrk(symcheck_report_render(report, SYMCHECK_TEXT), "\033\r\a\b"))
        abort();
    for (symcheck_format format = SYMCHECK_JSON; format <= SYMCHECK_MARKDOWN; format++)
        symcheck_report_render(report, format);
}

static void run(void *context)
{
    const input *given = context;
    sc_command *command = sc_command_begin(sc_report_in(given->arena), target, false);
    command->target.sites_known = true;
    command->target.cache = (sc_ldcache){0};
    given->parse(command, given->bytes);
    symcheck_report *report = sc_report_in(given->arena);
    sc_report_finish(report, command->report);
    render(report);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct {
        const char *name;
        parser *parse;
    } parsers[] = {{"ldcache", as_cache},     {"record", as_record},
                   {"wheel", as_wheel},       {"snapshot", as_snapshot},
                   {"profile", as_profile},   {"packages", as_packages},
                   {"image", as_image},       {"squashfs", as_image},
                   {"layer", as_layer},       {"spellings", as_constraints},
                   {"python", as_python},     {"nodes", as_nodes},
                   {"baseline", as_baseline}, {"requirements", as_requirements},
                   {"journal", as_journal},   {"usage", as_usage}};
    if (!target) {
        target = symcheck_target_new();
        symcheck_target_add(target, SYMCHECK_ARCH, "90,100");
        symcheck_target_add(target, SYMCHECK_DRIVER, "560.35.03");
    }
    const char *name = getenv("SYMCHECK_PARSER");
    if (sc_equal(name, "log")) {
        symcheck_report *report = symcheck_explain((const char *)data, size);
        render(report);
        symcheck_report_free(report);
        return 0;
    }
    sc_arena arena = {0};
    input given = {&arena, {data, size}, as_module};
    for (size_t i = 0; i < SC_COUNT(parsers); i++)
        given.parse = sc_equal(name, parsers[i].name) ? parsers[i].parse : given.parse;
    sc_guard(&arena, run, &given);
    sc_arena_release(&arena);
    return 0;
}
