#include "commands/fix/uv_settings.h"

#include "commands/fix/toml.h"

/* The variable that gives a setting to uv, and its keys in the files of uv and of pip. Where a setting is a
 * list, uv joins those of all its files. */
static const struct setting {
    const char *variable, *uv_key, *pip_key, *separator;
    bool is_index;
} settings[] = {
    {"UV_DEFAULT_INDEX", .is_index = true},
    {"UV_INDEX", .separator = " ", .is_index = true},
    {"UV_INDEX_URL", "index-url", "index-url", .is_index = true},
    {"UV_EXTRA_INDEX_URL", "extra-index-url", "extra-index-url", " ", .is_index = true},
    {"UV_FIND_LINKS", "find-links", "find-links", ",", .is_index = true},
    {"UV_NO_INDEX", "no-index", "no-index", .is_index = true},
    {"UV_TORCH_BACKEND", "torch-backend", .is_index = true},
    {"UV_INDEX_STRATEGY", "index-strategy"},
    {"UV_CONSTRAINT", NULL, "constraint", " "},
    {"UV_EXCLUDE_NEWER", "exclude-newer"},
    {"UV_KEYRING_PROVIDER", "keyring-provider"},
    {"UV_INSECURE_HOST", "allow-insecure-host", "trusted-host", " "},
    {"UV_NATIVE_TLS", "native-tls"},
    {"UV_SYSTEM_CERTS", "system-certs"},
    {"SSL_CERT_FILE", NULL, "cert"},
    {"SSL_CLIENT_CERT", NULL, "client-cert"},
    {"HTTP_PROXY", "http-proxy", "proxy"},
    {"HTTPS_PROXY", "https-proxy", "proxy"},
    {"NO_PROXY", "no-proxy", NULL, ","},
    {"UV_OFFLINE", "offline"},
    {"UV_CACHE_DIR", "cache-dir"},
    {"UV_NO_CACHE", "no-cache"},
};
static const char *inherited[] = {"UV_INDEX_*_USERNAME", "UV_INDEX_*_PASSWORD", "UV_CREDENTIALS_DIR",
                                  "UV_TLS_CA_STORE", "UV_HTTP_*"};

static const char *variable_or(const sc_session *session, const char *name, const char *otherwise)
{
    const char *value = sc_target_variable(session->target, name);
    return value && *value ? value : otherwise;
}

/* The first value wins, so the strongest source is read first. */
static void put(sc_session *session, const char *variable, const char *separator, const char *value)
{
    const char *earlier = sc_map_get(&session->variables, variable);
    if (value && (!earlier || separator))
        sc_map_set(session->arena, &session->variables, variable,
                   earlier ? sc_format(session->arena, "%s%s%s", earlier, separator, value) : value);
}

/* An index may be a directory, which is found from the file that names it. */
static const char *located(sc_arena *arena, const char *directory, const char *index)
{
    if (!index || strstr(index, "://") || sc_equal(index, "true") || sc_equal(index, "false"))
        return index;
    return sc_path(arena, directory, index);
}

const sc_value *sc_read_toml(sc_session *session, const char *directory, const char *name)
{
    const char *path = sc_path(session->arena, directory, name),
               *text = sc_read_text(session->arena, session->target->local, path);
    const sc_value *file = text ? sc_toml_parse(session->arena, text) : NULL;
    if (text && !file)
        session->refusal = sc_format(session->arena, "%s is not TOML", path);
    return file;
}

static void put_index(sc_session *session, const sc_value *index, const char *directory)
{
    const char *name = sc_get_text(index, "name"),
               *url = located(session->arena, directory, sc_get_text(index, "url"));
    if (!url || sc_equal(sc_get_text(index, "explicit"), "true"))
        return;
    const char *named = name ? sc_format(session->arena, "%s=%s", name, url) : url;
    if (sc_equal(sc_get_text(index, "format"), "flat"))
        put(session, "UV_FIND_LINKS", ",", url);
    else if (!sc_equal(sc_get_text(index, "default"), "true"))
        put(session, "UV_INDEX", " ", named);
    else if (!sc_map_get(&session->variables, "UV_INDEX_URL"))
        put(session, "UV_DEFAULT_INDEX", NULL, named);
}

static void put_table(sc_session *session, const sc_value *table, const char *directory, sc_indexes whose)
{
    sc_arena *arena = session->arena;
    for (const struct setting *row = settings; row < settings + SC_COUNT(settings); row++) {
        if (!row->uv_key || (row->is_index && whose == SC_OF_PIP))
            continue;
        const char *one = sc_get_text(table, row->uv_key);
        sc_strings values = one ? sc_list_of(arena, one) : sc_get_strings(arena, table, row->uv_key);
        SC_EACH (value, values)
            put(session, row->variable, row->separator,
                row->is_index && row->pip_key ? located(arena, directory, *value) : *value);
    }
    if (whose == SC_OF_PIP)
        return;
    sc_members indexes = sc_get_members(table, "index");
    SC_EACH (index, indexes)
        put_index(session, index->value, directory);
    sc_strings constraints = sc_get_strings(arena, table, "constraint-dependencies");
    if (constraints.count)
        sc_add_words(arena, &session->constraint_options, "-c", sc_new_file(session, constraints), NULL);
}

static bool put_file(sc_session *session, const char *directory, const char *name, sc_indexes whose)
{
    const sc_value *file = sc_read_toml(session, directory, name);
    if (sc_equal(name, "pyproject.toml"))
        file = sc_get(sc_get(file, "tool"), "uv");
    put_table(session, sc_get(file, "pip"), directory, whose);
    put_table(session, file, directory, whose);
    return file;
}

/* The order is that of uv's page "Configuration files". */
static void read_uv(sc_session *session, const char *directory, const char *user, sc_indexes whose)
{
    sc_arena *arena = session->arena;
    for (const struct setting *row = settings; row < settings + SC_COUNT(settings); row++)
        if (!row->is_index || whose != SC_OF_PIP)
            put(session, row->variable, NULL, variable_or(session, row->variable, NULL));
    const char *named = variable_or(session, "UV_CONFIG_FILE", NULL);
    if (named)
        put_file(session, sc_dirname(arena, sc_absolute(arena, named)), sc_basename(named), whose);
    if (named || strchr("1tTyY", *variable_or(session, "UV_NO_CONFIG", "0")))
        return;
    while (!put_file(session, directory, "uv.toml", whose) &&
           !put_file(session, directory, "pyproject.toml", whose) && !sc_equal(directory, "/"))
        directory = sc_dirname(arena, directory);
    put_file(session, sc_path(arena, user, "uv"), "uv.toml", whose);
    if (!put_file(session, "/etc/xdg/uv", "uv.toml", whose))
        put_file(session, "/etc/uv", "uv.toml", whose);
}

void sc_read_pip_conf(sc_arena *arena, const char *text, sc_map *values)
{
    sc_strings lines = sc_words(arena, text, "\r\n");
    const char *key = NULL;
    bool is_for_install = false;
    SC_EACH (at, lines) {
        const char *line = sc_trim(arena, *at);
        size_t size = strcspn(line, "=:");
        if (*line == '[') {
            is_for_install = sc_equal(line, "[global]") || sc_equal(line, "[install]");
            key = NULL;
        } else if (!is_for_install || strchr("#;", *line)) {
            continue;
        } else if (key && strchr(" \t", **at)) {
            sc_map_set(arena, values, key,
                       sc_format(arena, "%s %s", (const char *)sc_map_get(values, key), line));
        } else if (line[size]) {
            key = sc_normal_name(arena, line, strcspn(line, "=: \t"));
            sc_map_set(arena, values, key, line + size + 1);
        }
    }
}

/* The order is that of pip's page "Configuration": a later value replaces an earlier one. */
static void read_pip(sc_session *session, const char *home, const char *user, const char *prefix)
{
    sc_arena *arena = session->arena;
    const char *named = variable_or(session, "PIP_CONFIG_FILE", NULL);
    sc_strings files = {0};
    sc_add_words(arena, &files, "/etc/xdg/pip/pip.conf", "/etc/pip.conf", NULL);
    sc_add_words(arena, &files, named ? NULL : sc_path(arena, home, ".pip/pip.conf"),
                 sc_path(arena, user, "pip/pip.conf"), NULL);
    sc_add_words(arena, &files, prefix ? sc_path(arena, prefix, "pip.conf") : NULL, NULL);
    sc_add_words(arena, &files, named ? sc_absolute(arena, named) : NULL, NULL);
    sc_map values = {0};
    SC_EACH (file, files)
        if (!sc_equal(named, "/dev/null"))
            sc_read_pip_conf(arena, sc_read_text(arena, session->target->local, *file), &values);
    SC_EACH (each, session->target->environment)
        if (sc_starts(each->name, "PIP_"))
            sc_map_set(arena, &values, sc_normal_name(arena, each->name, strlen(each->name)) + strlen("pip-"),
                       each->value);
    for (const struct setting *row = settings; row < settings + SC_COUNT(settings); row++) {
        sc_strings words = sc_words(arena, row->pip_key ? sc_map_get(&values, row->pip_key) : NULL, " \t\n");
        /* pip passes over a directory of wheels that is not there, and uv stops. */
        SC_EACH (word, words)
            if (!row->is_index || **word != '/' || sc_exists(arena, session->target->local, *word))
                put(session, row->variable, row->separator, *word);
    }
}

void sc_read_settings(sc_session *session, const char *directory, const char *prefix, sc_indexes whose)
{
    sc_arena *arena = session->arena;
    const char *home = variable_or(session, "HOME", "/"),
               *user = variable_or(session, "XDG_CONFIG_HOME", sc_path(arena, home, ".config"));
    read_uv(session, directory, user, whose);
    SC_EACH (each, session->target->environment)
        if (sc_glob_any((sc_strings){inherited, SC_COUNT(inherited)}, each->name))
            put(session, each->name, NULL, variable_or(session, each->name, NULL));
    for (const struct setting *row = settings; row < settings + SC_COUNT(settings); row++)
        if (row->is_index && sc_map_get(&session->variables, row->variable) && whose == SC_OF_EITHER)
            whose = SC_OF_UV;
    if (whose != SC_OF_UV)
        read_pip(session, home, user, prefix);
    /* uv has no variable for the first, and ignores the second beside an option. */
    const char *no_index = sc_map_get(&session->variables, "UV_NO_INDEX");
    if (no_index && (strchr("1tTyY", *no_index) || sc_equal(no_index, "on")))
        SC_PUSH(arena, session->options, "--no-index");
    sc_strings constraints = sc_words(arena, sc_map_get(&session->variables, "UV_CONSTRAINT"), " ");
    SC_EACH (file, constraints)
        sc_add_words(arena, &session->constraint_options, "-c", *file, NULL);
    sc_map_set(arena, &session->variables, "UV_CONSTRAINT", "");
}
