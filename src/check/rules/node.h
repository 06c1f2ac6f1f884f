/* What keeps an image from starting on a node, or from using its GPUs there. */
#pragma once

#include "check/target/target.h"
#include "core/report/report.h"

/* Does nothing unless the target is an image on a node. */
void sc_check_image_on_node(symcheck_report *report, const sc_target *target);
