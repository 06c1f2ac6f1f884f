#include "core/report/report.h"

enum { MOST_SEARCHED_LINES = 12, MOST_DIRECTORIES = 6 };

/* What any finding may say, whatever its cause. */
#define ROOT "{root}[[ {root_version}]]"
#define HEADLINE                                                                                             \
    "[[{?_most_modules}most modules of " ROOT " cannot be imported: ||{?_no_module}" ROOT                    \
    " cannot be loaded: ||" ROOT " cannot be imported: ||{?_no_gpu}{package} {package_version} cannot use "  \
    "the GPU: ||{?_no_build_loads}{package} "                                                                \
    "{package_version} can load none of its builds: ||{?_in_package}{package} {package_version}: ]]"

/* The lines that come before those of the cause: from a trial, a log, the driver and the load graph. */
#define EVIDENCE                                                                                             \
    "seen in a trial: {trial}\n{trial_output:each}\n"                                                        \
    "in {log}\nline {line}: {quote}||the job said: {quote}\n"                                                \
    "this then caused line {symptom_line}: {symptom_quote}\n"                                                \
    "the first to fail was rank {rank}[[, on {failed_host}]]||the first to fail was {failed_host}\n"         \
    "the job ended with line {last_line}: {last_quote}\n"                                                    \
    "the others only followed, as in line {follower_line}: {follower_quote}\n"                               \
    "it went on after line {warning_line}: {warning_quote}\n"                                                \
    "kernel: {kernel}\ncalled from: {caller}\nthe driver said: {driver_said}\n"                              \
    "{?register_limits}a block has 65536 registers; of the caller's kernels:\n{register_limits:lines}\n"     \
    "{?_ignored}the job went on, so its results may be wrong\n  {load_path:arrows}"

static void add_line(sc_finding *finding, const char *line)
{
    sc_buffer printable = {.arena = finding->arena};
    sc_put_printable(&printable, line);
    SC_PUSH(finding->arena, finding->prose.details, sc_buffer_text(&printable));
}

static void add_lines(sc_finding *finding, const char *templates, sc_audience audience)
{
    SC_EACH (part, sc_words(finding->arena, templates, "\n"))
        SC_EACH (line, sc_words(finding->arena, sc_fill_template(*part, finding, audience), "\n"))
            SC_PUSH(finding->arena, finding->prose.details, *line);
}

/* The loader's directories: one line for each rule. */
static void describe_directories(sc_finding *finding)
{
    sc_arena *arena = finding->arena;
    sc_strings directories = {0};
    SC_EACH (place, finding->searched) {
        sc_add_once(arena, &directories, place->shown.path);
        if (place != &SC_LAST(finding->searched) && sc_equal(place[1].shown.origin, place->shown.origin))
            continue;
        add_line(finding, sc_format(arena, "searched, from %s: %s", place->shown.origin,
                                    sc_join_some(arena, directories, MOST_DIRECTORIES)));
        directories = (sc_strings){0};
    }
}

/* The search path: one line for each library, and then the host. */
static void describe_libraries(sc_finding *finding)
{
    sc_arena *arena = finding->arena;
    sc_strings host = {0}, origins = {0};
    SC_EACH (place, finding->searched) {
        if (!place->of_host)
            sc_add_once(arena, &origins, place->shown.origin);
        else
            SC_PUSH(arena, host,
                    place->absent ? sc_format(arena, "(no %s)", place->shown.path)
                                  : sc_basename(place->shown.path));
    }
    size_t shown = 0;
    SC_EACH (origin, origins) {
        if (shown < MOST_SEARCHED_LINES)
            add_line(finding, sc_format(arena, "searched, from %s:", *origin));
        SC_EACH (place, finding->searched)
            if (!place->of_host && sc_equal(place->shown.origin, *origin) && ++shown <= MOST_SEARCHED_LINES)
                add_line(finding, sc_format(arena, "  %s   %s",
                                            *place->shown.path ? place->shown.path : "(an empty entry)",
                                            place->shown.status));
    }
    if (shown > MOST_SEARCHED_LINES)
        add_line(finding,
                 sc_format(arena, "  and %zu more, which --format json lists", shown - MOST_SEARCHED_LINES));
    if (!shown)
        add_line(finding, "the search path is empty");
    if (host.count)
        add_line(finding, sc_format(arena, "searched, from the host: %s",
                                    sc_join_some(arena, host, MOST_SEARCHED_LINES)));
}

void sc_write_prose(sc_finding *finding, sc_audience audience)
{
    const sc_cause *cause = &finding->cause;
    const char *message = sc_fill_template(cause->message, finding, audience);
    finding->prose.shown = (symcheck_finding){
        .code = sc_code_name(cause->code),
        .severity = sc_severity(finding),
        .subject = finding->subject,
        .message = sc_format(finding->arena, "%s%s", sc_fill_template(HEADLINE, finding, audience),
                             message ? message : finding->subject),
        .cause = sc_fill_template(cause->cause, finding, audience),
        .fix = sc_fill_template(cause->fix, finding, audience),
        .accepted = finding->accepted,
        .evidence = sc_evidence_name(finding->evidence),
        .cause_id = cause->id,
    };
    finding->prose.checked = sc_fill_template(finding->checked, finding, audience);

    add_lines(finding, EVIDENCE, audience);
    add_lines(finding, cause->details, audience);
    if (finding->searched.count && finding->searched.at[0].shown.status)
        describe_libraries(finding);
    /* For a known project that is not installed, the directories tell nothing. */
    else if (!sc_fact_of(finding, "project").text)
        describe_directories(finding);
    if (sc_fact_of(finding, "files").list.count > 1)
        add_lines(finding, "affects {files#file}: {files}", audience);
}
