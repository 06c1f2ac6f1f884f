/* An entry of a JIT's cache that is for another GPU, processor or release is never loaded here. */
#pragma once

#include "environment/model/model.h"

void sc_judge_cache_entry(const sc_model *model, const sc_native_file *file);
