#include "ir/port.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/numbers.h"

xgr_port xgr_port_make(const xgr_shape* bounds, bool is_static) {
  xgr_port port = {.value = XGR_NO_VALUE, .rank = bounds->rank};
  for (uint32_t i = 0; i < bounds->rank; i++) {
    port.dim_order[i] = (uint8_t)i;
    port.min_dims[i] = is_static ? xgr_max_int(bounds->dims[i], 0) : 0;
    port.max_dims[i] = bounds->dims[i];
  }
  return port;
}

xgr_port_string xgr_port_text(const xgr_port* port) {
  xgr_port_string result = {"["};
  size_t used = 1;
  for (uint32_t i = 0; i < port->rank; i++) {
    const int64_t min = port->min_dims[i];
    const int64_t max = port->max_dims[i];
    used += (size_t)snprintf(result.text + used, sizeof result.text - used, "%s%" PRId64 "%s", i > 0 ? "," : "", min,
                             min != max ? ".." : "");
    if (max > min) {
      used += (size_t)snprintf(result.text + used, sizeof result.text - used, "%" PRId64, max);
    }
  }
  result.text[used] = ']';
  return result;
}

bool xgr_port_admits(const xgr_port* port, const xgr_shape* shape) {
  bool admits = shape->rank == port->rank;
  for (uint32_t i = 0; admits && i < shape->rank; i++) {
    admits = xgr_port_admits_dim(port, i, shape->dims[i]);
  }
  return admits;
}

xgr_shape xgr_port_memory_shape(const xgr_port* port, const xgr_shape* logical) {
  xgr_shape memory = {.rank = port->rank};
  for (uint32_t i = 0; i < port->rank; i++) {
    memory.dims[i] = logical->dims[port->dim_order[i]];
  }
  return memory;
}

xgr_shape xgr_port_logical_shape(const xgr_port* port, const xgr_shape* memory) {
  xgr_shape logical = {.rank = port->rank};
  for (uint32_t i = 0; i < port->rank; i++) {
    logical.dims[port->dim_order[i]] = memory->dims[i];
  }
  return logical;
}
