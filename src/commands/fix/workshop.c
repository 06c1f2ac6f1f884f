#include "commands/fix/workshop.h"

#include "core/base/quote.h"
#include "core/os/scratch.h"

const char *sc_new_place(sc_workshop *shop)
{
    if (!shop->directory)
        shop->directory = sc_scratch_directory(shop->arena);
    return sc_format(shop->arena, "%s/%u", shop->directory, ++shop->places);
}

void sc_tell(const sc_workshop *shop, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = sc_format_list(shop->arena, format, arguments);
    va_end(arguments);
    sc_buffer line = {.arena = shop->arena};
    sc_put_printable(&line, text);
    if (shop->listener.hear)
        shop->listener.hear(shop->listener.context, sc_buffer_text(&line));
}

/* uv and pip say how large a wheel is before they fetch it. */
static void relay_downloads(void *context, const char *line)
{
    const sc_workshop *shop = context;
    line += strspn(line, " ");
    if (sc_starts(line, "Downloading ") && sc_ends(line, "B)") && !strstr(line, ".metadata"))
        sc_tell(shop, "  %s", line);
}

static bool says_unreachable(const char *message)
{
    static const char *const signs[] = {"Failed to fetch",
                                        "Failed to download",
                                        "error sending request",
                                        "network was disabled",
                                        "Network connectivity is disabled",
                                        "NewConnectionError",
                                        "ConnectTimeoutError",
                                        "ReadTimeoutError",
                                        "ProxyError",
                                        "SSLError",
                                        "Download error",
                                        "CondaHTTPError",
                                        "not loaded"};
    for (size_t i = 0; i < SC_COUNT(signs); i++)
        if (strstr(message, signs[i]))
            return true;
    return false;
}

static const char *in_one_line(sc_arena *arena, const char *message)
{
    enum { MOST_WORDS = 150 };
    sc_strings words = sc_words(arena, message, " \t\r\n");
    size_t skipped = words.count > MOST_WORDS ? words.count - MOST_WORDS : 0;
    return words.count ? sc_join(arena, (sc_strings){words.at + skipped, words.count - skipped}, " ")
                       : "it printed nothing";
}

sc_program_result sc_run_installer(sc_workshop *shop, sc_strings words, const char *variable)
{
    sc_arena *arena = shop->arena;
    const char *program = strchr(words.at[0], '/') ? words.at[0] : sc_which(arena, shop->target, words.at[0]);
    if (!program) {
        shop->absent_installer = words.at[0];
        return (sc_program_result){false, "", ""};
    }
    words.at[0] = program;
    /* An installer that is ended leaves its temporary files behind, so they go where ours do. */
    const char *temporary = sc_new_place(shop);
    sc_scratch_write(arena, sc_path(arena, temporary, "made"), "");
    sc_strings environment = {0};
    sc_add_words(arena, &environment, sc_format(arena, "TMPDIR=%s", temporary), "NO_COLOR=1", variable, NULL);
    size_t own = environment.count;
    SC_EACH (each, shop->target->environment) {
        const char *start = sc_format(arena, "%s=", each->name);
        bool is_kept = each->value && each->value == sc_target_variable(shop->target, each->name);
        for (size_t i = 0; i < own; i++)
            is_kept = is_kept && !sc_starts(environment.at[i], start);
        if (is_kept)
            SC_PUSH(arena, environment, sc_format(arena, "%s%s", start, each->value));
    }
    sc_program_result result =
        sc_run_program(arena, words, environment, (sc_listener){relay_downloads, shop});
    if (result.succeeded)
        return result;
    const char *message = *result.errors ? result.errors : result.output;
    if (strstr(message, "No space left on device") || strstr(message, "quota exceeded"))
        sc_fail(arena, "the disk of TMPDIR or of the installer's cache is full");
    *(says_unreachable(message) ? &shop->unreachable : &shop->refusal) = in_one_line(arena, message);
    return result;
}

void sc_add_words(sc_arena *arena, sc_strings *words, ...)
{
    va_list arguments;
    va_start(arguments, words);
    for (const char *word; (word = va_arg(arguments, const char *));)
        SC_PUSH(arena, *words, word);
    va_end(arguments);
}

void sc_add_all(sc_arena *arena, sc_strings *words, sc_strings more)
{
    SC_EACH (word, more)
        SC_PUSH(arena, *words, *word);
}
