/* The public open functions, with a choice of kernel. */
#pragma once

#include "api/selection.h"

struct pmuscope_error *counters_open(const struct selection_request *request,
				     struct pmuscope_counters **ret);
struct pmuscope_error *regions_open(const struct selection_request *request,
				    struct pmuscope_regions **ret);
