/* The rows of `supports`, for people. */
#pragma once

#include "base/value.h"

void sc_put_support_text(sc_buffer *out, const sc_value *sections);
void sc_put_support_markdown(sc_buffer *out, const sc_value *sections);
