/* A process loads one library of each name, so the first import decides which copy all later ones get. */
#pragma once

#include "model/model.h"

/* Warns where one module brings in a copy that lacks a symbol version which an extension needs. */
void sc_check_import_order(symcheck_report *report, sc_native_files files);
