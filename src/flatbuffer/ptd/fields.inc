/* What the decoder uses of schema/flat_tensor.fbs, in the form of pte/fields.inc. */

XGR_FB_FIELD(FlatTensor, version, 0)
XGR_FB_FIELD(FlatTensor, segments, 1)
XGR_FB_FIELD(FlatTensor, named_data, 2)

XGR_FB_FIELD(DataSegment, offset, 0)
XGR_FB_FIELD(DataSegment, size, 1)

XGR_FB_FIELD(NamedData, key, 0)
XGR_FB_FIELD(NamedData, segment_index, 1)
XGR_FB_FIELD(NamedData, tensor_layout, 2)

XGR_FB_FIELD(TensorLayout, scalar_type, 0)
XGR_FB_FIELD(TensorLayout, sizes, 1)
XGR_FB_FIELD(TensorLayout, dim_order, 2)
