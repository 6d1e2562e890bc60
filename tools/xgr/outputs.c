#include "outputs.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "npy.h"
#include "report.h"
#include "session.h"

enum { ELEMENTS_SHOWN = 8 };

static bool make_folders(const char* folder) {
  char path[LONGEST_PATH];
  if (snprintf(path, sizeof path, "%s/", folder) >= (int)sizeof path) {
    return FAIL("cannot create %s: %s", folder, strerror(ENAMETOOLONG));
  }
  for (char* slash = strpbrk(path + 1, PATH_SEPARATORS); slash != NULL; slash = strpbrk(slash + 1, PATH_SEPARATORS)) {
    *slash = '\0';
    if (!make_folder(path)) {
      return FAIL("cannot create %s: %s", path, strerror(errno));
    }
    *slash = '/';
  }
  return true;
}

static bool get_output(const xgr_instance* instance, const xgr_method* method, size_t index, xgr_tensor* out_tensor) {
  xgr_error error;
  return succeeded(xgr_instance_output(instance, method, index, out_tensor, &error), &error);
}

static bool write_output(const xgr_instance* instance, const xgr_method* method, size_t index, const char* folder) {
  char path[LONGEST_PATH + 32];
  snprintf(path, sizeof path, "%s/output_%zu.npy", folder, index);
  xgr_tensor tensor;
  return get_output(instance, method, index, &tensor) && npy_write(path, &tensor);
}

bool outputs_write(const xgr_instance* instance, const xgr_method* method, const char* folder) {
  bool ok = make_folders(folder);
  for (size_t i = 0; ok && i < xgr_method_output_count(method); i++) {
    ok = output_info(method, i).kind == XGR_PORT_NONE || write_output(instance, method, i, folder);
  }
  return ok;
}

static void print_element(const xgr_tensor* tensor, size_t index) {
  if (tensor->dtype == XGR_INT64) {
    printf("%" PRId64, ((const int64_t*)tensor->data)[index]);
  } else if (tensor->dtype == XGR_UINT64) {
    printf("%" PRIu64, ((const uint64_t*)tensor->data)[index]);
  } else {
    printf("%.*g", is_float(tensor->dtype) ? 6 : 10, load_number(tensor->dtype, tensor->data, index));
  }
}

/* The range and the mean leave NaNs out. */
static void print_statistics(const xgr_tensor* tensor, size_t count) {
  double least = NAN;
  double most = NAN;
  double sum = 0;
  size_t nans = 0;
  for (size_t i = 0; i < count; i++) {
    const double value = load_number(tensor->dtype, tensor->data, i);
    least = fmin(least, value);
    most = fmax(most, value);
    sum += isnan(value) ? 0 : value;
    nans += isnan(value) ? 1 : 0;
  }
  printf(" min %.6g, max %.6g, mean %.6g", least, most, nans < count ? sum / (double)(count - nans) : NAN);
  if (nans > 0) {
    printf(", %zu NaN", nans);
  }
}

static void print_tensor(const xgr_tensor* tensor) {
  printf("%s[", xgr_dtype_name(tensor->dtype));
  for (size_t i = 0; i < tensor->rank; i++) {
    printf("%s%" PRId64, i > 0 ? "," : "", tensor->dims[i]);
  }
  putchar(']');
  const size_t count = is_number(tensor->dtype) ? tensor_count(tensor) : 0;
  for (size_t i = 0; i < count && i < ELEMENTS_SHOWN; i++) {
    fputs(i > 0 ? ", " : " = ", stdout);
    print_element(tensor, i);
  }
  if (count > ELEMENTS_SHOWN) {
    fputs(", ...;", stdout);
    print_statistics(tensor, count);
  }
}

bool outputs_summarize(const xgr_instance* instance, const xgr_method* method) {
  for (size_t i = 0; i < xgr_method_output_count(method); i++) {
    const xgr_port_kind kind = output_info(method, i).kind;
    xgr_tensor tensor = {0};
    if (kind != XGR_PORT_NONE && !get_output(instance, method, i, &tensor)) {
      return false;
    }
    print_string(xgr_method_name(method));
    printf(" output %zu: ", i);
    if (kind == XGR_PORT_NONE) {
      fputs("None", stdout);
    } else if (kind == XGR_PORT_STRING) {
      putchar('"');
      print_text(stdout, tensor.data, tensor_count(&tensor));
      putchar('"');
    } else {
      print_tensor(&tensor);
    }
    putchar('\n');
  }
  return true;
}
