/* What a build for given models keeps. Only the tables that lead to a part ask, and the linker drops the rest.
 *
 *   xnnpack         XNNPACK, its runner and the legacy compiler
 *   mlx, native     the readers of MLX payloads, and of NPTG graphs in delegates or .ptn files
 *   aten_FAMILY     a family of flatbuffer/aten/families.inc
 *   op_NAME         an operator's tuned kernels, and its name in the graph builder
 *   low_precision   the tuned kernels for integers and narrow weights
 *
 * Without a kernel a slower one runs, and without a reader the file is refused. No answer changes beyond rounding. */
#ifndef XGR_CORE_PARTS_H
#define XGR_CORE_PARTS_H

#ifdef XGR_HAS_ONLY_SOME_PARTS
/* CMake defines XGR_PART_<name> as "0, 1" for each of XGR_PARTS, which moves a 1 into the second place. */
#define XGR_SECOND_OF(first, second, ...) second
#define XGR_IS_MARKED(...) XGR_SECOND_OF(__VA_ARGS__, 0, 0)
#define XGR_KEEPS(part) XGR_IS_MARKED(XGR_PART_##part)
#define XGR_PARTS_HINT " (it was built for other models, with XGR_PARTS)"
#else
#define XGR_KEEPS(part) 1
#define XGR_PARTS_HINT ""
#endif

/* The status of `call`, which reads `what`, or a refusal. */
#define XGR_READ_IF_KEPT(part, what, error, call) \
  (XGR_KEEPS(part) ? (call) : xgr_fail(error, XGR_UNSUPPORTED, "xgr cannot read " what XGR_PARTS_HINT))

/* A constant: `address`, or NULL. */
#define XGR_IF_KEPT(part, address) (XGR_KEEPS(part) ? (address) : NULL)

#endif
