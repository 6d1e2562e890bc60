/* The load and the store for one wide type. Takes WIDE, NAMED and WIDE_IS_REAL, and undefines them. */

#if WIDE_IS_REAL
#define FROM_REAL(x) ((WIDE)(x))
#define TO_INTEGER(x) truncate_real(x)
#else
#define FROM_REAL(x) truncate_real(x)
#define TO_INTEGER(x) (x)
#endif

/* The unit stride has a loop of its own so that it is vectorised. */
#define EACH(narrow, statement)                    \
  do {                                             \
    narrow* first = (narrow*)array->data + offset; \
    if (stride == 1) {                             \
      for (size_t i = 0; i < count; i++) {         \
        narrow* at = first + i;                    \
        statement;                                 \
      }                                            \
    } else {                                       \
      for (size_t i = 0; i < count; i++) {         \
        narrow* at = first + (int64_t)i * stride;  \
        statement;                                 \
      }                                            \
    }                                              \
  } while (0)

static void NAMED(load_stored)(const xgr_array* array, int64_t offset, int64_t stride, size_t count, WIDE* out) {
  // clang-format off
  switch (array->dtype) {
    case XGR_FLOAT32:  EACH(float,    out[i] = FROM_REAL(*at)); break;
    case XGR_FLOAT64:  EACH(double,   out[i] = FROM_REAL(*at)); break;
    case XGR_FLOAT16:  EACH(uint16_t, out[i] = FROM_REAL(xgr_from_float16(*at))); break;
    case XGR_BFLOAT16: EACH(uint16_t, out[i] = FROM_REAL(xgr_from_bfloat16(*at))); break;
    case XGR_BOOL:     EACH(uint8_t,  out[i] = (WIDE)(*at != 0)); break;
    case XGR_INT8:     EACH(int8_t,   out[i] = (WIDE)*at); break;
    case XGR_INT16:    EACH(int16_t,  out[i] = (WIDE)*at); break;
    case XGR_INT32:    EACH(int32_t,  out[i] = (WIDE)*at); break;
    case XGR_INT64:    EACH(int64_t,  out[i] = (WIDE)*at); break;
    case XGR_UINT8:    EACH(uint8_t,  out[i] = (WIDE)*at); break;
    case XGR_UINT16:   EACH(uint16_t, out[i] = (WIDE)*at); break;
    case XGR_UINT32:   EACH(uint32_t, out[i] = (WIDE)*at); break;
    case XGR_UINT64:   EACH(uint64_t, out[i] = (WIDE)*at); break;
    case XGR_UINT4:
      for (size_t i = 0; i < count; i++) {
        out[i] = (WIDE)nibble_at(array, offset + (int64_t)i * stride);
      }
      break;
    default:           EACH(uint8_t,  out[i] = FROM_REAL(xgr_from_float8(array->dtype, *at))); break;
  }
  // clang-format on
}

static void NAMED(load_in_format)(const xgr_array* array, int64_t offset, int64_t stride, size_t count, WIDE* out) {
  float numbers[XGR_STRETCH];
  for (size_t done = 0; done < count;) {
    const size_t read = read_in_format(array, offset + (int64_t)done * stride, stride, count - done, numbers);
    for (size_t i = 0; i < read; i++) {
      out[done++] = FROM_REAL(numbers[i]);
    }
  }
}

static inline void NAMED(load_span)(const xgr_array* array, int64_t offset, int64_t stride, size_t count, WIDE* out) {
  if (xgr_array_storage(array) != NULL) {
    NAMED(load_in_format)(array, offset, stride, count, out);
    return;
  }
  NAMED(load_stored)(array, offset, stride, count, out);
  for (size_t done = 0; WIDE_IS_REAL && array->quantization != NULL && done < count;) {
    const int64_t at = offset + (int64_t)done * stride;
    const xgr_row_quantization q = quantization_at(array, at);
    for (const size_t end = done + uniform_run(array, at, stride, count - done); done < end; done++) {
      out[done] = (out[done] - (WIDE)q.zero_point) * (WIDE)q.scale;
    }
  }
}

static void NAMED(store_span)(const xgr_array* array, int64_t offset, int64_t stride, size_t count, const WIDE* values) {
  if (WIDE_IS_REAL && array->quantization != NULL) {
    for (size_t i = 0; i < count; i++) {
      const int64_t level = quantize(array, (float)values[i]);
      xgr_store_ints(array, offset + (int64_t)i * stride, 1, 1, &level);
    }
    return;
  }
  // clang-format off
  switch (array->dtype) {
    case XGR_FLOAT32:  EACH(float,    *at = (float)values[i]); break;
    case XGR_FLOAT64:  EACH(double,   *at = (double)values[i]); break;
    case XGR_FLOAT16:  EACH(uint16_t, *at = xgr_to_float16((float)values[i])); break;
    case XGR_BFLOAT16: EACH(uint16_t, *at = xgr_to_bfloat16((float)values[i])); break;
    case XGR_BOOL:     EACH(uint8_t,  *at = values[i] != 0); break;
    case XGR_INT8:
    case XGR_UINT8:    EACH(uint8_t,  *at = (uint8_t)TO_INTEGER(values[i])); break;
    case XGR_INT16:
    case XGR_UINT16:   EACH(uint16_t, *at = (uint16_t)TO_INTEGER(values[i])); break;
    case XGR_INT32:
    case XGR_UINT32:   EACH(uint32_t, *at = (uint32_t)TO_INTEGER(values[i])); break;
    case XGR_INT64:
    case XGR_UINT64:   EACH(uint64_t, *at = (uint64_t)TO_INTEGER(values[i])); break;
    default:           EACH(uint8_t,  *at = xgr_to_float8(array->dtype, (float)values[i])); break;
  }
  // clang-format on
}

void NAMED(load)(const xgr_array* array, int64_t offset, int64_t stride, size_t count, WIDE* out) {
  for (size_t done = 0; goes_on(done, count); done += XGR_SPAN) {
    NAMED(load_span)(array, offset + (int64_t)done * stride, stride, xgr_min_size(count - done, XGR_SPAN), out + done);
  }
}

void NAMED(store)(const xgr_array* array, int64_t offset, int64_t stride, size_t count, const WIDE* values) {
  for (size_t done = 0; goes_on(done, count); done += XGR_SPAN) {
    NAMED(store_span)(array, offset + (int64_t)done * stride, stride, xgr_min_size(count - done, XGR_SPAN), values + done);
  }
}

#undef EACH
#undef TO_INTEGER
#undef FROM_REAL
#undef WIDE_IS_REAL
#undef NAMED
#undef WIDE
