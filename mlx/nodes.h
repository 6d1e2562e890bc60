// What each node does, in MLX's terms. nodes.cpp has the table, and those that take a line.
#ifndef XGR_MLX_NODES_H
#define XGR_MLX_NODES_H

#include "interpreter.h"

namespace xgr::mlx {

using Action = void (*)(const Node&);
Action action_of(const xgr_mlx_node& node);

// arrays.cpp
mx::array take(const Node& n);
mx::array gather(const Node& n);
mx::array slice(const Node& n);
mx::array slice_update(const Node& n);
mx::array index_copy(const Node& n);
mx::array squeeze(const Node& n);
mx::array broadcast(const Node& n);
mx::array pad(const Node& n);
mx::array as_strided(const Node& n);
void split(const Node& n);

// layers.cpp
mx::array gelu(const Node& n);
mx::array scales_of(const Node& n);
mx::array convolve(const Node& n);
mx::array convolve_transposed(const Node& n);
mx::array rope(const Node& n);
mx::array attend(const Node& n);
mx::array update_and_attend(const Node& n);
mx::array gather_mm(const Node& n);
mx::array gather_qmm(const Node& n);

// metal.cpp
void run_metal_kernel(const Node& n);

}  // namespace xgr::mlx

#endif
