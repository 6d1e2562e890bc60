/* Options, as ExecuTorch's XnnpackBackend has them. They are read when a method is loaded.
 *
 *   use_graph_runtime      bool  Run delegates as xgr's own graph rather than by the legacy compiler or MLX.
 *                                Off by default in xgr/backend.h, on by default in xgr/program.h.
 *   prefer_in_tree_kernel  bool  True (the default): a node goes to xgr's kernel wherever that is the faster.
 *                                False: XNNPACK gets every node that it computes correctly.
 *   force_in_tree_kernel   bool  True: xgr's kernels take matrix products and convolutions even on a CPU where they are
 *                                left to XNNPACK, such as an in-order one. It implies the one above. Off by default.
 *   use_winograd           bool  True (the default): 3x3 convolutions may use Winograd's method, which is faster, has
 *                                weights up to four times as large, and rounds differently.
 *   optimize               bool  True (the default). False: the graph runtime rewrites and fuses nothing, so each
 *                                operator is a step of its own. That is slow, and serves to check a result.
 *   lower_precision        bool  True: float32 linear layers may round their weights to bfloat16, and their inputs too,
 *                                where the CPU is faster so. Sums stay float32. Off by default.
 *   quantize_inputs        bool  True: a linear layer with only its weights in 4 bits, as MLX exports it, may round
 *                                each row of its input to 8 bits, as an export for XNNPACK does. Off by default.
 *   float16_cache          bool  Programs only. True: a float32 KV cache is stored in float16, which halves its memory
 *                                and the time to read it. Off by default.
 *   share_state            bool  Programs only. True (the default): methods share the mutable buffers of an export
 *                                with share_mutable_buffers.
 *   seed                    int  0 or more: every instance draws the same sequence of random numbers, in any process.
 *                                -1 (the default): each run draws its own, seeded by the system.
 *   trust_files            bool  True: a program's files and the packed-weights file stay mapped, so that processes
 *                                share their pages. Changing one then gives wrong results or SIGBUS. Off by default.
 *   workspace_sharing_mode  int  Which delegates of xgr/backend.h share an arena, and so take turns to run.
 *                                0: none. 1: those of one model. 2 (the default): all. Programs ignore it.
 *   weight_cache_enabled   bool  Share packed weights with every other load that has it on. Off by default.
 *   packed_cache_path    string  A file of packed weights, which spares the next load the packing. Loads ignore the
 *                                process-wide value. A delegate needs weight_cache_enabled with it, and the file is
 *                                written by the next option. A program needs neither: loading writes the file.
 *   save_weight_cache_on_disk
 *                          bool  Process-wide only, and an action: true writes the file of every cache in use.
 *   mlx_device           string  Where MLX runs what it is given: cpu or gpu. By default, MLX chooses.
 *   mlx_cache_length        int  The positions in a cache of MLX's UpdateAndAttend. 0 (the default): what the program's
 *                                metadata tells, or else 2048.
 *   cache_key            string  Programs only. Methods with the same key share those caches. Empty by default.
 *   clear_cache_interval    int  MLX frees its pool of buffers after so many calls. 0 (the default): never.
 *   skip_mutable_buffer_init
 *                          bool  As in ExecuTorch, refuses an MLX payload whose init chain uses a mutable buffer.
 *                                A load never allocates those anyway. Off by default.
 */
#ifndef XGR_OPTIONS_H
#define XGR_OPTIONS_H

#include "xgr/status.h"
#include "xgr/types.h"

typedef enum xgr_option_type { XGR_OPTION_BOOL = 1, XGR_OPTION_INT = 2, XGR_OPTION_STRING = 3 } xgr_option_type;

/* The strings are borrowed only for the call that receives the option. */
typedef struct xgr_option {
  const char* key;
  xgr_option_type type;
  int64_t number;     /* The value of a bool (0 or 1) or an int. */
  const char* string; /* The value of a string. */
  const char* method; /* Programs only: the one method that it applies to. NULL: every method. */
} xgr_option;

/* Parses `text` by the type of `key`. The result borrows both strings.
 * Fails with XGR_NOT_FOUND for an unknown key, and XGR_INVALID_ARGUMENT for a bad value. */
XGR_API xgr_status xgr_option_parse(const char* key, const char* text, xgr_option* out_option, xgr_error* error);

#endif
