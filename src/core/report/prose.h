/* Makes a finding's sentences from its cause and its facts. This happens once, after policy and grouping. */
#pragma once

#include "core/report/finding.h"

void sc_write_prose(sc_finding *finding, sc_audience audience);
