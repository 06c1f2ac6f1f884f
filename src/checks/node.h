/* What keeps an image from starting on a node, or from using its GPUs there. */
#pragma once

#include "model/model.h"
#include "report/report.h"
#include "target/target.h"

/* Does nothing unless the target is an image on a node. */
void sc_check_image_on_node(symcheck_report *report, const sc_target *target);
/* Whether the container is given each library of the driver that the file needs. */
void sc_check_capability(symcheck_report *report, const sc_model *model, const sc_native_file *file);
