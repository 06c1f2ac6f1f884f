/* Which of a package's modules refer to its files that have a fault. Most do not, and one look for the file's
 * name spares them the parser. */
#pragma once

#include "environment/graph/builder.h"

/* Reads those modules, and adds the edges of all their code. */
void sc_read_references(sc_graph_builder *builder, sc_suspect *suspect);
/* Whether those edges leave it open that one of the package's modules fails when it is imported. */
bool sc_may_fail_at_import(sc_graph_builder *builder, sc_suspect *suspect);
/* Whether a package that requires this one may import a module of it that fails. */
bool sc_may_fail_for_users(sc_graph_builder *builder, const sc_suspect *suspect);
