#include "tensors.h"

#include <cstring>
#include <numeric>
#include <stdexcept>

#include "plugin/dtypes.h"

#include "xgr/types.h"
extern "C" {
#include "xgr/npy.h"
}

namespace xgr::host {
namespace {

using executorch::aten::Tensor;
using Dims = std::vector<int64_t>;
using Order = std::vector<uint8_t>;

constexpr size_t kOverreadSize = 128;  // The stock backend may read past the end of an input.

struct OwnedArray {
  array value{};

  OwnedArray() = default;
  OwnedArray(const OwnedArray&) = delete;
  OwnedArray& operator=(const OwnedArray&) = delete;
  ~OwnedArray() { array_free(&value); }
};

void require(bool condition, const std::string& path, const char* problem) {
  if (!condition) {
    throw std::runtime_error(path + ": " + problem);
  }
}

Order contiguous_order(size_t rank) {
  Order order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

// The elements of `source`, laid out in `order`.
std::vector<uint8_t> reorder(const xgr_tensor& source, const Order& order) {
  const size_t element_size = xgr_dtype_size(source.dtype);
  std::vector<size_t> strides(source.rank);
  size_t size = element_size;
  for (size_t i = source.rank; i-- > 0;) {
    const size_t dim = source.dim_order != nullptr ? source.dim_order[i] : i;
    strides[dim] = size;
    size *= source.dims[dim];
  }
  const Order stored = source.dim_order != nullptr ? Order(source.dim_order, source.dim_order + source.rank)
                                                   : contiguous_order(source.rank);
  if (stored == order) {  // A count of instructions includes this function.
    return {static_cast<const uint8_t*>(source.data), static_cast<const uint8_t*>(source.data) + size};
  }
  std::vector<uint8_t> bytes(size);
  for (size_t position = 0; position < size; position += element_size) {
    size_t offset = 0;
    for (size_t i = source.rank, rest = position / element_size; i-- > 0; rest /= source.dims[order[i]]) {
      offset += rest % source.dims[order[i]] * strides[order[i]];
    }
    std::memcpy(&bytes[position], static_cast<const uint8_t*>(source.data) + offset, element_size);
  }
  return bytes;
}

void write_array(const std::string& path, xgr_dtype dtype, const Dims& dims, const void* data, size_t size) {
  const xgr_tensor tensor = {dtype, dims.size(), dims.data(), nullptr, data, size};
  require(npy_write(path.c_str(), &tensor), path, "cannot be written");
}

void write_tensor(const std::string& path, const Tensor& tensor) {
  const xgr_dtype dtype = plugin::dtype_of(tensor.scalar_type());
  require(dtype != XGR_DTYPE_NONE, path, "NumPy has no such type");
  const Dims dims(tensor.sizes().begin(), tensor.sizes().end());
  const xgr_tensor source = {
      dtype, dims.size(), dims.data(), tensor.dim_order().data(), tensor.const_data_ptr(), tensor.nbytes()};
  const std::vector<uint8_t> bytes = reorder(source, contiguous_order(dims.size()));
  write_array(path, dtype, dims, bytes.data(), bytes.size());
}

template <typename Number>
void write_scalar(const std::string& path, xgr_dtype dtype, Number number) {
  write_array(path, dtype, {}, &number, sizeof number);
}

}  // namespace

executorch::extension::TensorPtr read_tensor(const std::string& path, const executorch::runtime::TensorInfo& wanted) {
  const xgr_dtype dtype = plugin::dtype_of(wanted.scalar_type());
  OwnedArray stored;
  OwnedArray converted;
  require(npy_read(path.c_str(), &stored.value), path, "cannot be read");
  xgr_tensor source = array_tensor(&stored.value);
  if (source.dtype != dtype && is_float(source.dtype) && is_float(dtype)) {
    require(array_from_floats(&source, dtype, &converted.value), path, "cannot be converted");
    source = array_tensor(&converted.value);
  }
  require(source.dtype == dtype && source.rank == wanted.sizes().size(), path, "has the wrong type or rank");

  const Order order(wanted.dim_order().begin(), wanted.dim_order().end());
  auto bytes = std::make_shared<std::vector<uint8_t>>(reorder(source, order));
  bytes->resize(bytes->size() + kOverreadSize);
  return executorch::extension::for_blob(bytes->data(), {source.dims, source.dims + source.rank}, wanted.scalar_type())
      .dim_order(order)
      .deleter([bytes](void* /*data*/) {})
      .make_tensor_ptr();
}

void write_value(const std::string& path, const executorch::runtime::EValue& value) {
  if (value.isTensor()) {
    write_tensor(path, value.toTensor());
  } else if (value.isInt()) {
    write_scalar(path, XGR_INT64, value.toInt());
  } else if (value.isDouble()) {
    write_scalar(path, XGR_FLOAT64, value.toDouble());
  } else if (value.isBool()) {
    write_scalar(path, XGR_BOOL, value.toBool());
  } else if (value.isString()) {
    const std::string_view text = value.toString();
    write_array(path, XGR_UINT8, {static_cast<int64_t>(text.size())}, text.data(), text.size());
  }
}

}  // namespace xgr::host
