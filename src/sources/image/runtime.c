#include "sources/image/image.h"

#include "core/base/limits.h"
#include "core/format/file_names.h"

#include <ctype.h>
#include <stdlib.h>

#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
#define APPTAINER_SCRIPTS "/.singularity.d/env"

enum { LONGEST_VALUE = 1 << 17, DEEPEST_DEFAULT = 16 };

static sc_strings lines_of(sc_arena *arena, const sc_layers *files, const char *path)
{
    sc_bytes text = sc_node_bytes(sc_layers_find(arena, files, path).node);
    return sc_words(arena, sc_dup_n(arena, text.data, SC_MIN(text.size, SC_MIB)), "\n");
}

/* As much of a shell's word as these scripts use: quotes, $NAME, ${NAME} and ${NAME:-WORD}. Returns its end.
 */
static const char *put_word(sc_buffer *out, const sc_map *values, const char *text, unsigned depth)
{
    for (char quote = 0;
         *text && (quote || !strchr(depth ? "}" : " \t;", *text)) && out->size < LONGEST_VALUE;) {
        bool has_brace = *text == '$' && text[1] == '{';
        size_t size = *text == '$' && quote != '\'' ? strspn(text + 1 + has_brace, NAME_LETTERS) : 0;
        if (size) {
            const char *value = sc_map_get(values, sc_dup_n(out->arena, text + 1 + has_brace, size));
            sc_buffer other = {.arena = out->arena};
            text += 1 + has_brace + size;
            bool if_set = has_brace && sc_starts(text, ":+"), is_set = value && *value;
            if (has_brace && (if_set || sc_starts(text, ":-")) && depth < DEEPEST_DEFAULT)
                text = put_word(&other, values, text + 2, depth + 1);
            value = is_set ? value : "";
            sc_put(out, is_set == if_set ? sc_buffer_text(&other) : value);
            text += has_brace && *text == '}';
        } else if (quote ? *text == quote : *text == '"' || *text == '\'') {
            quote = (char)(quote ? 0 : *text);
            text++;
        } else {
            text += *text == '\\' && text[1] && quote != '\'';
            sc_append(out, text++, 1);
        }
    }
    return text;
}

/* Returns where it ends, or NULL if the text does not start with one. */
static const char *add_assignment(sc_arena *arena, sc_map *values, const char *text, bool is_shell)
{
    text += strspn(text, " \t;");
    text += sc_starts(text, "export ") ? strlen("export ") : 0;
    size_t size = strspn(text, NAME_LETTERS);
    if (!size || text[size] != '=' || strchr(text, '`') || strstr(text, "$("))
        return NULL;
    sc_buffer value = {.arena = arena};
    const char *end = NULL;
    if (is_shell || text[size + 1] == '"')
        end = put_word(&value, values, text + size + 1, 0);
    else
        sc_put(&value, text + size + 1);
    sc_map_set(arena, values, sc_dup_n(arena, text, size), sc_buffer_text(&value));
    return end;
}

/* Apptainer indents a definition's %environment, and its own scripts set no path under a condition. */
static void add_assignments(sc_arena *arena, sc_map *values, sc_strings lines, bool is_shell)
{
    SC_EACH (line, lines)
        for (const char *rest = *line; rest;)
            rest = add_assignment(arena, values, rest, is_shell);
}

sc_strings sc_variables_in_root(sc_arena *arena, const sc_layers *files)
{
    sc_map values = {0};
    sc_strings scripts = sc_node_names(arena, sc_layers_find(arena, files, APPTAINER_SCRIPTS).node),
               variables = {0};
    if (!scripts.count)
        add_assignments(arena, &values, lines_of(arena, files, "/etc/environment"), false);
    /* From 94 on they are Apptainer's own, for its apps and its prompt. */
    SC_EACH (name, scripts)
        if (sc_ends(*name, ".sh") && strcmp(*name, "94") < 0)
            add_assignments(arena, &values, lines_of(arena, files, sc_path(arena, APPTAINER_SCRIPTS, *name)),
                            true);
    SC_EACH (name, sc_map_keys(arena, &values))
        SC_PUSH(arena, variables, sc_format(arena, "%s=%s", *name, (const char *)sc_map_get(&values, *name)));
    return variables;
}

typedef struct identity {
    sc_arena *arena;
    uint32_t user;
    SC_VEC(uint32_t) groups;
    sc_map used; /* the nodes that a scan must reach */
} identity;

static bool may(const identity *who, const sc_entry *entry, mode_t right)
{
    enum { GROUP_SHIFT = 3, USER_SHIFT = 6 };
    unsigned shift = 0;
    SC_EACH (group, who->groups)
        shift = *group == entry->group ? GROUP_SHIFT : shift;
    return entry->mode >> (who->user == entry->user ? USER_SHIFT : shift) & right;
}

static void mark_below(const identity *who, const sc_node *directory, unsigned depth)
{
    SC_EACH (name, sc_node_names(who->arena, depth <= SC_MAX_DIRECTORY_DEPTH ? directory : NULL)) {
        sc_node *node = sc_node_child(directory, *name);
        bool is_directory = node->type == S_IFDIR;
        bool is_closed =
            node->entry && node->type != S_IFLNK && !may(who, node->entry, is_directory ? S_IXOTH : S_IROTH);
        node->is_denied = is_closed || directory->is_denied;
        bool is_code =
            sc_is_library_name(*name) ||
            (sc_ends(*name, ".py") && sc_map_get(&who->used, sc_address_key(who->arena, directory)));
        node->is_skipped = (is_directory ? is_closed : node->is_denied && !is_code) &&
                           !sc_map_get(&who->used, sc_address_key(who->arena, node));
        mark_below(who, node, depth + 1);
    }
}

/* As runc has it: the groups that /etc/group gives a user count only where the image names no group.
 * Returns whether the user is known. */
static bool look_up(sc_arena *arena, const sc_layers *files, const char *spelling, identity *who)
{
    enum { NAME = 0, ID = 2, GROUP = 3, MEMBERS = 3 };
    const char *user = sc_until(arena, spelling, ":"), *name = NULL,
               *group = sc_after(spelling + strlen(user), ":"), *primary = "0";
    SC_EACH (line, lines_of(arena, files, "/etc/passwd")) {
        sc_strings fields = sc_split(arena, *line, ":");
        if (!name && fields.count > GROUP &&
            (sc_equal(fields.at[NAME], user) || sc_equal(fields.at[ID], user))) {
            name = fields.at[NAME];
            user = fields.at[ID];
            primary = fields.at[GROUP];
        }
    }
    who->user = (uint32_t)strtoul(user, NULL, 10);
    if (!group || isdigit((unsigned char)*group))
        SC_PUSH(arena, who->groups, (uint32_t)strtoul(group ? group : primary, NULL, 10));
    SC_EACH (line, lines_of(arena, files, "/etc/group")) {
        sc_strings fields = sc_split(arena, *line, ":");
        if (fields.count > MEMBERS && (group ? sc_equal(fields.at[NAME], group)
                                             : sc_contains(sc_words(arena, fields.at[MEMBERS], ","), name)))
            SC_PUSH(arena, who->groups, (uint32_t)strtoul(fields.at[ID], NULL, 10));
    }
    return !*user || isdigit((unsigned char)*user) || sc_equal(user, "root");
}

/* execvp's search, which passes over a file that may not be run, and fails if there is no other. */
static const char *refused_program(const identity *who, const sc_container *container,
                                   const char *working_directory)
{
    sc_arena *arena = who->arena;
    const sc_layers *files = container->files;
    const char *program = container->command.at[0], *path = "/usr/local/bin:/usr/bin:/bin", *refused = NULL;
    SC_EACH (variable, container->environment)
        path = sc_after(*variable, "PATH=") ?: path;
    SC_EACH (directory,
             strchr(program, '/') ? sc_list_of(arena, working_directory) : sc_words(arena, path, ":")) {
        sc_node_path found = sc_layers_find(arena, files, sc_path(arena, *directory, program));
        if (!found.node || found.node->type != S_IFREG)
            continue;
        if (may(who, found.node->entry, S_IXOTH) &&
            !sc_layers_find(arena, files, sc_dirname(arena, found.real_path)).node->is_denied)
            return NULL;
        refused = refused ? refused : found.real_path;
    }
    return refused ? sc_format(arena, "its user %s may not run %s", files->user, refused) : NULL;
}

const char *sc_restrict_to_user(sc_arena *arena, const sc_container *container)
{
    sc_layers *files = container->files;
    identity who = {arena};
    if (container->user && !look_up(arena, files, container->user, &who))
        return sc_format(arena, "its user %s is not in its /etc/passwd", container->user);
    if (!who.user)
        return NULL;
    files->user = container->user;
    /* A scan still enters a closed directory if the image's settings lead into it. */
    const char *directory = container->working_directory ? container->working_directory : "/",
               *settings = sc_format(arena, "%s %s %s", sc_join(arena, container->environment, " "),
                                     sc_join(arena, container->command, " "), directory);
    SC_EACH (path, sc_words(arena, settings, " :=")) {
        sc_node_path found = **path == '/' ? sc_layers_find(arena, files, *path) : (sc_node_path){0};
        for (const char *above = found.real_path; above && above[1]; above = sc_dirname(arena, above))
            sc_map_set(arena, &who.used, sc_address_key(arena, sc_layers_find(arena, files, above).node),
                       above);
    }
    mark_below(&who, &files->root, 0);
    return container->command.count ? refused_program(&who, container, directory) : NULL;
}
