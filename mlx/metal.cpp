// MetalKernel: source that the payload brings, and that MLX compiles.
#include <span>
#include <string>
#include <utility>

#include "nodes.h"

namespace xgr::mlx {
namespace {

std::span<const xgr_mlx_item> items(const Node& n, const char* name) {
  return {n.field(name).items, n.field(name).count};
}

std::vector<std::string> strings(const Node& n, const char* name) {
  std::vector<std::string> list;
  for (const xgr_mlx_item& item : items(n, name)) {
    list.emplace_back(item.text);
  }
  return list;
}

std::tuple<int, int, int> triple(const Node& n, const char* name) {
  const std::vector<int> list = n.ints(name);
  require(list.size() == 3, "its grid and its threadgroup need three sizes each");
  return {list[0], list[1], list[2]};
}

std::vector<mx::Shape> output_shapes(const Node& n) {
  const std::vector<int> dims = n.ints("output_shapes_flat");
  std::vector<mx::Shape> shapes;
  auto next = dims.begin();
  for (const int rank : n.ints("output_shape_lengths")) {
    require(rank >= 0 && rank <= dims.end() - next, "its outputs have more dims than it lists");
    shapes.emplace_back(next, next + rank);
    next += rank;
  }
  return shapes;
}

std::vector<mx::Dtype> output_dtypes(const Node& n) {
  std::vector<mx::Dtype> dtypes;
  for (const xgr_mlx_item& item : items(n, "output_dtypes")) {
    dtypes.push_back(to_mlx(static_cast<xgr_dtype>(item.number)));
  }
  return dtypes;
}

std::vector<std::pair<std::string, mx::fast::TemplateArg>> template_arguments(const Node& n) {
  enum { kInt, kBool };
  const std::vector<std::string> names = strings(n, "template_arg_names");
  const std::vector<int> kinds = n.ints("template_arg_kinds");
  const std::vector<int> values = n.ints("template_arg_values");
  require(kinds.size() == names.size() && values.size() == names.size(),
          "each template argument needs a kind and a value");
  std::vector<std::pair<std::string, mx::fast::TemplateArg>> arguments;
  for (size_t i = 0; i < names.size(); i++) {
    if (kinds[i] == kInt) {
      arguments.emplace_back(names[i], values[i]);
    } else if (kinds[i] == kBool) {
      arguments.emplace_back(names[i], values[i] != 0);
    } else {
      arguments.emplace_back(names[i], to_mlx(xgr_mlx_dtype(static_cast<uint8_t>(values[i]))));
    }
  }
  return arguments;
}

}  // namespace

void run_metal_kernel(const Node& n) {
  const auto text = [&](const char* name) { return n.field(name).items->text; };
  const auto kernel =
      mx::fast::metal_kernel(text("name"), strings(n, "input_names"), strings(n, "output_names"), text("source"),
                             text("header"), n.flag("ensure_row_contiguous"), n.flag("atomic_outputs"));
  const std::vector<mx::array> results = kernel(
      n.tensors("inputs"), output_shapes(n), output_dtypes(n), triple(n, "grid"), triple(n, "threadgroup"),
      template_arguments(n), n.has("init_value") ? std::optional(n.real("init_value")) : std::nullopt, false, n.stream);
  require(results.size() == n.field("outputs").count, "it needs a slot for each output");
  for (size_t i = 0; i < results.size(); i++) {
    n.give("outputs", i, results[i]);
  }
}

}  // namespace xgr::mlx
