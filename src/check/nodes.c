#include "check/nodes.h"

#include "core/format/readers.h"

static const char *state_driver(sc_arena *arena, const char *text, sc_driver *driver)
{
    if (sc_driver_state(arena, text, driver))
        return NULL;
    return sc_format(
        arena, "\"%s\" is neither a driver version such as 560.35.03 nor a CUDA version such as 12.6", text);
}

const char *sc_add_drivers(sc_arena *arena, const char *list, sc_stated_nodes *nodes)
{
    sc_driver driver;
    /* One driver may be written in several words, and nvidia-smi repeats it for each GPU. */
    sc_strings items =
        sc_driver_state(arena, list, &driver) ? sc_list_of(arena, list) : sc_words(arena, list, ",;\r\n");
    if (items.count == 1 && strchr(list, ' ') && !sc_driver_state(arena, items.at[0], &driver))
        items = sc_words(arena, list, " ");
    SC_EACH (item, items) {
        const char *text = sc_trim(arena, *item);
        if (!*text || sc_equal(text, "driver_version"))
            continue;
        const char *problem = state_driver(arena, text, &driver);
        if (problem)
            return problem;
        const char *kind = driver.version ? "driver" : "CUDA";
        SC_PUSH(arena, *nodes, {sc_format(arena, "%s %s", kind, sc_driver_version(arena, &driver)), driver});
    }
    return nodes->count ? NULL : state_driver(arena, list, &driver);
}

enum { NAME, DRIVER, HOST, CAPABILITY, COLUMNS };

typedef struct table {
    sc_arena *arena;
    size_t columns[COLUMNS]; /* SIZE_MAX for one that it lacks */
    sc_map by_name;
    SC_VEC(sc_stated_node *) nodes;
} table;

/* Returns whether the row is a header. It may come again, where the output of many hosts was joined. */
static bool read_header(table *state, sc_strings cells)
{
    const sc_strings titles[] = {[NAME] = SC_STRINGS("name", "gpu", "gpu_name", "product", "model"),
                                 [DRIVER] = SC_STRINGS("driver_version", "driver"),
                                 [HOST] = SC_STRINGS("host", "hostname", "host_name", "node"),
                                 [CAPABILITY] = SC_STRINGS("compute_cap", "compute_capability", "arch")};
    size_t columns[COLUMNS] = {SIZE_MAX, SIZE_MAX, SIZE_MAX, SIZE_MAX};
    for (size_t i = cells.count; i-- > 0;) {
        const char *title = sc_lower_case(state->arena, sc_replace(state->arena, cells.at[i], " ", "_"));
        for (size_t column = 0; column < COLUMNS; column++)
            columns[column] = sc_contains(titles[column], title) ? i : columns[column];
    }
    bool is_header =
        columns[DRIVER] != SIZE_MAX && (columns[NAME] != SIZE_MAX || columns[CAPABILITY] != SIZE_MAX);
    if (is_header)
        memcpy(state->columns, columns, sizeof columns);
    return is_header;
}

static const char *cell_of(const table *state, sc_strings cells, size_t column)
{
    return state->columns[column] < cells.count ? cells.at[state->columns[column]] : "";
}

static const char *read_row(table *state, sc_strings cells)
{
    sc_arena *arena = state->arena;
    const char *product = cell_of(state, cells, NAME), *capability = cell_of(state, cells, CAPABILITY),
               *host = cell_of(state, cells, HOST);
    sc_gpus gpus = {0};
    /* A spreadsheet writes 9.0 as 9; and where the decimal mark is a comma, 8,9 and 570,26. */
    bool is_whole = sc_glob("[1-9]", capability) || sc_glob("1[0-9]", capability);
    const char *number =
        is_whole ? sc_format(arena, "%s.0", capability) : sc_replace(arena, capability, ",", ".");
    const char *shown = *product ? product : capability, *problem = NULL;
    /* compute_cap is the driver's own answer, and one name may stand for several chips. */
    if (sc_arch_parse(number).number)
        SC_PUSH(arena, gpus, {.arch = sc_arch_parse(number).number, .product = *product ? product : NULL});
    else
        problem = *shown ? sc_add_gpus(arena, shown, &gpus) : "it names no GPU";
    sc_driver driver;
    if (!problem)
        problem = state_driver(arena, sc_replace(arena, cell_of(state, cells, DRIVER), ",", "."), &driver);
    if (problem)
        return problem;
    const char *version = sc_driver_version(arena, &driver),
               *name = *host ? host : sc_format(arena, "%s on %s", shown, version);
    sc_stated_node *node = SC_MAP_ENTRY(arena, &state->by_name, name, sc_stated_node);
    if (!node->name) {
        *node = (sc_stated_node){name, driver};
        SC_PUSH(arena, state->nodes, node);
    }
    if (!sc_equal(sc_driver_version(arena, &node->driver), version))
        return sc_format(arena, "%s has driver %s in an earlier row", name,
                         sc_driver_version(arena, &node->driver));
    SC_EACH (gpu, gpus)
        sc_add_gpu_once(arena, &node->driver.gpus, *gpu);
    return NULL;
}

const char *sc_add_node_table(sc_arena *arena, sc_bytes text, sc_stated_nodes *nodes)
{
    enum { MOST_PROBLEMS = 20 };
    sc_bytes decoded = sc_decode_text(arena, text);
    if (memchr(decoded.data, 0, decoded.size))
        return "it is not text; save the table as CSV";
    /* Without a header, the columns are those of --query-gpu=name,driver_version --format=csv,noheader. */
    table state = {arena, {0, 1, SIZE_MAX, SIZE_MAX}};
    sc_csv rows = sc_csv_read(arena, sc_replace(arena, (const char *)decoded.data, "\u00a0", " "));
    sc_strings problems = {0};
    SC_EACH (row, rows) {
        const char *problem = read_header(&state, row->cells) ? NULL : read_row(&state, row->cells);
        if (problem && row == rows.at)
            return sc_format(arena, "line %zu is no header with the columns name and driver_version, and %s",
                             row->line, problem);
        if (problem)
            SC_PUSH(arena, problems, sc_format(arena, "line %zu: %s", row->line, problem));
    }
    if (problems.count)
        return sc_join_some(arena, problems, MOST_PROBLEMS);
    SC_EACH (node, state.nodes)
        SC_PUSH(arena, *nodes, **node);
    return state.nodes.count ? NULL : "it lists no GPU";
}

bool sc_is_node_table(sc_arena *arena, const char *path, sc_bytes text)
{
    enum { START_SIZE = 512 };
    if (sc_glob("*.[ct]sv", sc_lower_case(arena, sc_basename(path))))
        return true;
    const char *start =
        (const char *)sc_decode_text(arena, sc_slice(text, 0, SC_MIN(text.size, START_SIZE))).data;
    return !strchr(start, '{') &&
           (strcasestr(start, "driver") || strstr(start, "NVIDIA ") || strstr(start, "Tesla "));
}
