#include "sources/snapshot/snapshot.h"

#include "check/target/environment.h"
#include "core/base/limits.h"
#include "core/format/readers.h"
#include "sources/archive/compressed.h"

static const sc_field texts[] = {{"*", SC_STRING}, {0}};
static const sc_field lists[] = {{"*", SC_ARRAY}, {0}};
static const sc_field tables[] = {{"*", SC_OBJECT, false, texts}, {0}};
static const sc_field stack_fields[] = {
    {"flavour", SC_STRING},
    {"compiler", SC_OBJECT, true, texts},
    {"runtime", SC_OBJECT, true, tables},
    {"driver", SC_OBJECT, true, sc_driver_fields},
    {"flavours", SC_ARRAY, true},
    {"packages", SC_OBJECT, true, texts},
    {"libraries", SC_OBJECT, true, texts},
    {"variables", SC_OBJECT, true, texts},
    {"environment", SC_ARRAY, true},
    {"releases", SC_OBJECT, false, texts},
    {"system", SC_OBJECT, false, texts},
    {0},
};
static const sc_field finding_fields[] = {
    {"code", SC_STRING, true},
    {"severity", SC_STRING, true},
    {"subject", SC_STRING, true},
    {"message", SC_STRING, true},
    {"symbols", SC_ARRAY},
    {"details", SC_ARRAY},
    {"*", SC_NULL},
    {0},
};
static const sc_field cache_fields[] = {
    {"name", SC_STRING, true},
    {"path", SC_STRING, true},
    {"hwcaps", SC_STRING},
    {"flags", SC_NUMBER, true},
    {0},
};
static const sc_field file_fields[] = {
    {"kind", SC_STRING, true},
    {"detail", SC_STRING},
    {"machine", SC_NUMBER},
    {"holds", SC_STRING},
    {"object", SC_OBJECT, false, sc_dso_fields},
    {0},
};
static const sc_field files[] = {{"*", SC_OBJECT, false, file_fields}, {0}};
static const sc_field snapshot_fields[] = {
    {"snapshot", SC_NUMBER, true},
    {"hostname", SC_STRING, true},
    {"symcheck", SC_STRING, true},
    {"stack", SC_OBJECT, true, stack_fields},
    {"findings", SC_ARRAY, true, finding_fields},
    {"working_directory", SC_STRING, true},
    {"search", SC_ARRAY, true},
    {"search_variables", SC_ARRAY, true},
    {"host", SC_STRING},
    {"hwcaps", SC_ARRAY, true},
    {"cache", SC_ARRAY, true, cache_fields},
    {"files", SC_OBJECT, true, files},
    {"links", SC_OBJECT, true, texts},
    {"directories", SC_OBJECT, true, lists},
    {0},
};

const sc_value *sc_snapshot_parse(symcheck_report *report, const char *path, sc_bytes text)
{
    static const sc_document_format format = {"snapshot", SC_SNAPSHOT_FORMAT, snapshot_fields};
    const char *problem;
    text = sc_decompress(report->arena, text, SC_MAX_TEXT_SIZE);
    const sc_value *snapshot = sc_document_parse(report->arena, text, &format, &problem);
    if (!snapshot)
        sc_report_bad_input(report, path, problem);
    return snapshot;
}

const sc_value *sc_snapshot_read(symcheck_report *report, const char *path)
{
    sc_bytes text;
    int error = sc_settings_read(report->arena, path, &text);
    if (error)
        sc_report_unreadable(report, path, error);
    return error ? NULL : sc_snapshot_parse(report, path, text);
}

sc_bytes sc_snapshot_identity(sc_bytes text)
{
    static const char start[] = "{\n  \"snapshot\": N,\n  \"hostname\": \"";
    bool as_written = sc_begins(text, "{\n  \"snapshot\": ") &&
                      sc_begins(sc_from(text, strcspn(start, ",")), strchr(start, ','));
    size_t end = as_written ? sc_find(text, strlen(start), "\n") : 0;
    /* Only a line that is the name and nothing else may be left out. */
    return end && sc_find(text, strlen(start), "\"") + strlen("\",") == end && text.data[end - 1] == ',' &&
                   sc_find(sc_slice(text, 0, end), 0, "\\") == end
               ? sc_from(text, end)
               : text;
}

static const char *restore_file(sc_arena *arena, sc_tree *tree, const char *path, const sc_value *record)
{
    sc_contents contents = {.detail = sc_get_text(record, "detail"),
                            .machine = (sc_machine)sc_get_number(record, "machine")};
    while (contents.kind <= SC_PROGRAM && !sc_equal(sc_kind_name(contents.kind), sc_get_text(record, "kind")))
        contents.kind++;
    const sc_value *object = sc_get(record, "object");
    if (contents.kind > SC_PROGRAM || (contents.kind >= SC_SHARED) != (object != NULL))
        return "its kind is unknown, or does not fit its \"object\"";
    if (object) {
        sc_dso *dso = SC_NEW(arena, sc_dso);
        const char *problem = sc_dso_restore(arena, object, dso);
        if (problem)
            return problem;
        contents.dso = dso;
        contents.machine = dso->machine;
    }
    sc_file *file = sc_tree_put(arena, tree, path, contents);
    if (sc_get(record, "holds"))
        SC_PUSH(arena, file->known_texts, sc_get_text(record, "holds"));
    return NULL;
}

static const char *restore_tree(sc_arena *arena, const sc_value *snapshot, sc_tree *tree)
{
    SC_EACH (file, sc_get_members(snapshot, "files")) {
        const char *problem = restore_file(arena, tree, file->key, file->value);
        if (problem)
            return sc_format(arena, "\"files\": \"%s\": %s", file->key, problem);
    }
    SC_EACH (link, sc_get_members(snapshot, "links"))
        sc_tree_put_alias(arena, tree, link->key, link->value->text);
    SC_EACH (directory, sc_get_members(snapshot, "directories"))
        sc_tree_put_listing(arena, tree, directory->key, sc_strings_in(arena, directory->value));
    return NULL;
}

static sc_ldcache restore_cache(sc_arena *arena, sc_members rows)
{
    sc_cache_entry *entries = sc_alloc(arena, rows.count, sizeof *entries);
    for (size_t i = 0; i < rows.count; i++) {
        const sc_value *row = rows.at[i].value;
        entries[i] = (sc_cache_entry){sc_get_text(row, "name"), sc_get_text(row, "path"),
                                      sc_get_text(row, "hwcaps"), (uint32_t)sc_get_number(row, "flags")};
    }
    return (sc_ldcache){.count = rows.count, .listed = entries};
}

static void restore_settings(sc_arena *arena, const sc_value *snapshot, sc_target *target)
{
    const sc_value *stack = sc_get(snapshot, "stack");
    sc_variables given = target->environment;
    target->environment = (sc_variables){0};
    SC_EACH (variable, sc_get_members(stack, "variables"))
        SC_PUSH(arena, target->environment, {variable->key, variable->value->text});
    SC_APPEND(arena, target->environment, given);
    if (!target->libraries.count && !target->search_variables.count) {
        target->libraries.capacity = 0;
        SC_EACH (path, sc_get_strings(arena, snapshot, "search"))
            SC_PUSH(arena, target->libraries, {*path, true});
        target->search_variables = sc_get_strings(arena, snapshot, "search_variables");
    }
    target->host = target->host ? target->host : sc_get_text(snapshot, "host");
    target->sites_known = !target->prefixes.count;
    target->sites = target->sites_known ? sc_get_strings(arena, stack, "environment") : (sc_strings){0};
    sc_driver stated = target->driver, recorded = sc_driver_restore(arena, sc_get(stack, "driver"));
    target->driver = stated.stated ? stated : recorded;
    target->driver.gpus = stated.gpus.count ? stated.gpus : recorded.gpus;
}

const char *sc_snapshot_restore(sc_arena *arena, const sc_value *snapshot, sc_target *target)
{
    const char *architecture = sc_get_text(sc_get(sc_get(snapshot, "stack"), "system"), "architecture");
    target->machine = architecture ? sc_machine_named(architecture) : 0;
    target->snapshot = snapshot;
    target->catalogs = sc_catalogs_new(arena, target->machine);
    target->environments = sc_environments_new(arena);
    target->tree = sc_tree_in_memory(arena, false);
    target->working_directory = sc_get_text(snapshot, "working_directory");
    target->hwcaps = sc_get_strings(arena, snapshot, "hwcaps");
    target->cache = restore_cache(arena, sc_get_members(snapshot, "cache"));
    restore_settings(arena, snapshot, target);
    return restore_tree(arena, snapshot, target->tree);
}

sc_driver sc_snapshot_node(sc_arena *arena, const sc_value *snapshot)
{
    sc_driver recorded = sc_driver_restore(arena, sc_get(sc_get(snapshot, "stack"), "driver")), node = {0};
    /* The snapshot may have been taken in a container, which had a forward-compatibility libcuda. */
    const char *version = recorded.kernel_module ? recorded.kernel_module : recorded.version;
    if (recorded.cuda && !recorded.error && !recorded.crash &&
        (sc_equal(version, recorded.version) || !sc_driver_state(arena, version, &node)))
        node = (sc_driver){.stated = true,
                           .cuda = recorded.cuda,
                           .cuda_is_least = recorded.cuda_is_least,
                           .version = version};
    node.gpus = recorded.gpus;
    return node;
}

bool sc_note_old_format(symcheck_report *report, const sc_value *snapshot, const char *machine)
{
    bool is_old = !sc_get(sc_get(snapshot, "stack"), "releases");
    if (is_old)
        sc_report_add(
            report, &sc_cause_snapshot_of_older_format, SC_HARMLESS, "the snapshot",
            SC_FACTS({"machines", .list = machine ? sc_list_of(report->arena, machine) : (sc_strings){0}}));
    return is_old;
}

/* Its prose was made when the snapshot was taken, and is shown as it stands. */
static void restore_finding(symcheck_report *report, const sc_value *row)
{
    sc_strings not_facts =
        SC_STRINGS("code", "cause_id", "severity", "evidence", "subject", "accepted", "files", "text");
    sc_arena *arena = report->arena;
    sc_effect effect = SC_HARMLESS;
    while (effect != SC_FAILS &&
           !sc_equal(sc_severity_name((symcheck_severity)effect), sc_get_text(row, "severity")))
        effect--;
    sc_cause cause = {
        .message = "{_message}", .cause = "{_cause}", .fix = "{_fix}", .details = "{_details:each}"};
    sc_code code = sc_code_named(sc_get_text(row, "code"));
    cause.code = code == SC_CODE_COUNT ? SC_NOT_CHECKED : code;
    /* Format 1 has no ids. */
    cause.id = sc_get_text(row, "cause_id") ?: "recorded-in-snapshot";
    sc_finding *finding = sc_report_add(report, &cause, effect, sc_get_text(row, "subject"), NULL);
    finding->checked = "{_checked}";
    SC_EACH (member, row->members) {
        bool is_prose = sc_contains(SC_STRINGS("message", "details", "cause", "fix", "checked"), member->key);
        if (!sc_contains(not_facts, member->key) && member->key[0] != '_')
            sc_add_facts(finding, SC_FACTS({is_prose ? sc_format(arena, "_%s", member->key) : member->key,
                                            member->value->text, sc_get_strings(arena, row, member->key)}));
    }
}

void sc_snapshot_report(symcheck_report *report, const sc_value *snapshot)
{
    sc_set(report->sections, "stack", sc_get(snapshot, "stack"));
    SC_EACH (row, sc_get_members(snapshot, "findings"))
        restore_finding(report, row->value);
    sc_note_old_format(report, snapshot, NULL);
    report->summary = sc_format(report->arena, "as recorded on %s", sc_get_text(snapshot, "hostname"));
}
