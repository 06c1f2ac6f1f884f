#include "commands/fix/session.h"

#include "core/os/scratch.h"

const char *sc_new_place(sc_session *session)
{
    if (!session->directory)
        session->directory = sc_scratch_directory(session->arena);
    return sc_format(session->arena, "%s/%u", session->directory, ++session->places);
}

const char *sc_new_file(sc_session *session, sc_strings lines)
{
    const char *path = sc_new_place(session);
    sc_scratch_write(session->arena, path, sc_join(session->arena, lines, "\n"));
    return path;
}

void sc_tell(const sc_session *session, const char *text)
{
    sc_buffer line = {.arena = session->arena};
    sc_put_printable(&line, text);
    if (session->listener.hear)
        session->listener.hear(session->listener.context, sc_buffer_text(&line));
}

/* uv says how large a wheel is before it fetches it. */
static void relay_downloads(void *context, const char *line)
{
    const sc_session *session = context;
    if (sc_glob("Downloading *B)", line) && !strstr(line, "://"))
        sc_tell(session, sc_format(session->arena, "  %s", line));
}

/* Indexes take a secret before the host, in the path or in the query. Only the host and the file are kept. */
static const char *without_secrets(sc_arena *arena, const char *word)
{
    const char *host = sc_after(strstr(word, "://"), "://");
    if (!host || *host == '/')
        return word;
    const char *at = strrchr(host, '@'), *rest = at ? at + 1 : host;
    sc_strings parts = sc_words(arena, sc_until(arena, rest, "?"), "/");
    for (size_t i = 1; i + 1 < parts.count; i++)
        parts.at[i] = sc_equal(parts.at[i], "simple") ? parts.at[i] : "****";
    return sc_format(arena, "%.*s%s%s%s", (int)(host - word), word, at ? "****@" : "",
                     sc_join(arena, parts, "/"), strchr(host, '?') ? "?****" : "");
}

static const char *in_one_line(sc_arena *arena, const char *message)
{
    enum { MOST_WORDS = 150 };
    sc_strings words = sc_words(arena, message, " \t\r\n");
    SC_EACH (word, words)
        *word = without_secrets(arena, *word);
    size_t skipped = words.count > MOST_WORDS ? words.count - MOST_WORDS : 0;
    return words.count ? sc_join(arena, (sc_strings){words.at + skipped, words.count - skipped}, " ")
                       : "it printed nothing";
}

/* No variable of uv's or of Python's is inherited. The others stay, since requirements may name any. */
static sc_strings environment_for(sc_session *session, bool is_whole)
{
    sc_strings withheld =
        SC_STRINGS("UV*", "PYTHON[A-Z]*", "VIRTUAL_ENV*", "CONDA_PREFIX", "RUST_*", "TRACING_*");
    sc_arena *arena = session->arena;
    /* An installer that is ended leaves its temporary files behind, so they go where ours do. */
    const char *temporary = sc_new_place(session);
    sc_make_directory(arena, temporary);
    sc_map_set(arena, &session->variables, "TMPDIR", temporary);
    sc_map_set(arena, &session->variables, "NO_COLOR", "1");
    sc_strings environment = {0};
    SC_EACH (name, sc_map_keys(arena, &session->variables))
        SC_PUSH(arena, environment,
                sc_format(arena, "%s=%s", *name, (const char *)sc_map_get(&session->variables, *name)));
    SC_EACH (each, sc_target_variables(arena, session->target)) {
        const char *name = sc_until(arena, *each, "=");
        if (!sc_map_get(&session->variables, name) && (is_whole || !sc_glob_any(withheld, name)))
            SC_PUSH(arena, environment, *each);
    }
    return environment;
}

sc_program_result sc_run_installer(sc_session *session, sc_strings words)
{
    sc_strings conflicts = SC_STRINGS("*No solution found*", "*Could not solve*", "*solver_problems*",
                                      "*UnsatisfiableError*", "*PackagesNotFoundError*");
    sc_arena *arena = session->arena;
    const char *program = *words.at[0] == '/' ? words.at[0] : sc_which(arena, session->target, words.at[0]);
    if (!program)
        session->absent_installer = words.at[0];
    if (!program || session->refusal)
        return (sc_program_result){false, "", ""};
    words.at[0] = program;
    sc_program_result result =
        sc_run_program(arena, words, environment_for(session, sc_equal(words.at[1], "-I")),
                       (sc_listener){relay_downloads, session});
    if (result.succeeded)
        return result;
    const char *message = sc_format(arena, "%s %s", result.output, result.errors);
    if (strstr(message, "No space left on device") || strstr(message, "quota exceeded"))
        sc_fail(arena, "the disk of TMPDIR or of the installer's cache is full");
    bool is_conflict = sc_glob_any(conflicts, message);
    const char *error = strstr(message, "\nerror: ");
    *(is_conflict ? &session->conflict : &session->refusal) = in_one_line(arena, error ? error : message);
    return result;
}

const sc_value *sc_ask_installer(sc_session *session, sc_strings words)
{
    sc_program_result result = sc_run_installer(session, words);
    const char *problem;
    return result.succeeded ? sc_json_parse(session->arena, sc_text_bytes(result.output), &problem) : NULL;
}

void sc_add_words(sc_arena *arena, sc_strings *words, ...)
{
    va_list arguments;
    va_start(arguments, words);
    for (const char *word; (word = va_arg(arguments, const char *));)
        SC_PUSH(arena, *words, word);
    va_end(arguments);
}
