/* What the parsers of an MLX payload's graph and of its nodes share. */
#ifndef XGR_FLATBUFFER_MLX_PARSER_H
#define XGR_FLATBUFFER_MLX_PARSER_H

#include "flatbuffer/delegate_call.h"
#include "flatbuffer/mlx/program.h"

typedef struct xgr_mlx_parser {
  xgr_mlx_program* program;
  xgr_region* region;
  xgr_error* error;
  size_t entries_left; /* Tables may share lists, so the payload's size bounds their entries in all. */
  xgr_fb_vector stored_chains;
  xgr_mlx_chain* chains;
  bool is_in_init;
} xgr_mlx_parser;

/* Zeroed entries for a list of the payload's. */
xgr_status xgr_mlx_allocate(xgr_mlx_parser* parser, size_t count, size_t size, void* out_pointer);

xgr_status xgr_mlx_parse_slot(const xgr_mlx_parser* parser, xgr_mlx_item_kind kind, uint32_t index,
                              xgr_mlx_item* out_item);
xgr_status xgr_mlx_parse_dtype(const xgr_mlx_parser* parser, uint8_t code, xgr_dtype* out_dtype);

/* Parses a chain, and those within it. */
xgr_status xgr_mlx_parse_chain(xgr_mlx_parser* parser, uint32_t index, uint32_t depth);

#endif
