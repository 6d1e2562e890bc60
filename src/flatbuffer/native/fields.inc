/* What the decoder uses of schema/native_graph.fbs, in the form of pte/fields.inc. */

XGR_FB_MEMBER(ScalarType, BYTE, 0)
XGR_FB_MEMBER(ScalarType, CHAR, 1)
XGR_FB_MEMBER(ScalarType, SHORT, 2)
XGR_FB_MEMBER(ScalarType, INT, 3)
XGR_FB_MEMBER(ScalarType, LONG, 4)
XGR_FB_MEMBER(ScalarType, HALF, 5)
XGR_FB_MEMBER(ScalarType, FLOAT, 6)
XGR_FB_MEMBER(ScalarType, DOUBLE, 7)
XGR_FB_MEMBER(ScalarType, BOOL, 11)
XGR_FB_MEMBER(ScalarType, BFLOAT16, 15)
XGR_FB_MEMBER(ScalarType, UINT16, 16)
XGR_FB_MEMBER(ScalarType, UINT32, 17)
XGR_FB_MEMBER(ScalarType, UINT64, 18)

XGR_FB_MEMBER(OpKind, CALL_FUNCTION, 0)
XGR_FB_MEMBER(OpKind, PLACEHOLDER, 1)
XGR_FB_MEMBER(OpKind, OUTPUT, 2)

XGR_FB_MEMBER(OutputKind, USER_OUTPUT, 0)
XGR_FB_MEMBER(OutputKind, BUFFER_MUTATION, 1)
XGR_FB_MEMBER(OutputKind, USER_INPUT_MUTATION, 2)

XGR_FB_MEMBER(OutputValueKind, TENSOR, 0)
XGR_FB_MEMBER(OutputValueKind, TENSOR_LIST, 1)
XGR_FB_MEMBER(OutputValueKind, INT, 2)
XGR_FB_MEMBER(OutputValueKind, BOOL, 3)
XGR_FB_MEMBER(OutputValueKind, FLOAT, 4)

XGR_FB_FIELD(AffineGroup, scale_data_key, 0)
XGR_FB_FIELD(AffineGroup, scale_dtype, 1)
XGR_FB_FIELD(AffineGroup, quant_min, 2)
XGR_FB_FIELD(AffineGroup, quant_max, 3)
XGR_FB_FIELD(AffineGroup, group_size, 4)
XGR_FB_FIELD(AffineGroup, zero_point_data_key, 5)
XGR_FB_FIELD(AffineGroup, zero_point_dtype, 6)

XGR_FB_FIELD(PackedQuant, codec, 0)

XGR_FB_MEMBER(QuantScheme, AffineGroup, 1)
XGR_FB_MEMBER(QuantScheme, PackedQuant, 2)

XGR_FB_FIELD(QuantSpec, scheme_type, 0)
XGR_FB_FIELD(QuantSpec, scheme, 1)

XGR_FB_FIELD(Dim, min, 0)
XGR_FB_FIELD(Dim, max, 1)

XGR_FB_FIELD(TensorMeta, dtype, 0)
XGR_FB_FIELD(TensorMeta, sizes, 1)
XGR_FB_FIELD(TensorMeta, dim_order, 2)
XGR_FB_FIELD(TensorMeta, quant, 3)

XGR_FB_FIELD(TensorValue, name, 0)
XGR_FB_FIELD(TensorValue, meta, 1)

XGR_FB_FIELD(TensorArg, name, 0)

XGR_FB_FIELD(IntArg, value, 0)
XGR_FB_FIELD(IntArg, ref, 1)

XGR_FB_FIELD(FloatArg, value, 0)
XGR_FB_FIELD(FloatArg, ref, 1)

XGR_FB_FIELD(BoolArg, value, 0)
XGR_FB_FIELD(BoolArg, ref, 1)

XGR_FB_FIELD(StringArg, value, 0)

XGR_FB_FIELD(ScalarTypeArg, value, 0)

XGR_FB_FIELD(IntListArg, values, 0)
XGR_FB_FIELD(IntListArg, refs, 1)

XGR_FB_FIELD(FloatListArg, values, 0)

XGR_FB_FIELD(BoolListArg, values, 0)

XGR_FB_FIELD(TensorListArg, names, 0)

XGR_FB_FIELD(OptionalTensorListArg, names, 0)
XGR_FB_FIELD(OptionalTensorListArg, has_value, 1)

XGR_FB_FIELD(GraphArg, name, 0)
XGR_FB_FIELD(GraphArg, graph, 1)

XGR_FB_MEMBER(ArgumentValue, TensorArg, 1)
XGR_FB_MEMBER(ArgumentValue, NoneArg, 2)
XGR_FB_MEMBER(ArgumentValue, IntArg, 3)
XGR_FB_MEMBER(ArgumentValue, FloatArg, 4)
XGR_FB_MEMBER(ArgumentValue, BoolArg, 5)
XGR_FB_MEMBER(ArgumentValue, StringArg, 6)
XGR_FB_MEMBER(ArgumentValue, ScalarTypeArg, 7)
XGR_FB_MEMBER(ArgumentValue, IntListArg, 8)
XGR_FB_MEMBER(ArgumentValue, FloatListArg, 9)
XGR_FB_MEMBER(ArgumentValue, BoolListArg, 10)
XGR_FB_MEMBER(ArgumentValue, TensorListArg, 11)
XGR_FB_MEMBER(ArgumentValue, OptionalTensorListArg, 12)
XGR_FB_MEMBER(ArgumentValue, GraphArg, 13)

XGR_FB_FIELD(Argument, value_type, 0)
XGR_FB_FIELD(Argument, value, 1)

XGR_FB_FIELD(NamedArgument, name, 0)
XGR_FB_FIELD(NamedArgument, arg, 1)
XGR_FB_FIELD(NamedArgument, mutated, 2)

XGR_FB_FIELD(Output, name, 0)
XGR_FB_FIELD(Output, alias_of, 1)
XGR_FB_FIELD(Output, kind, 2)
XGR_FB_FIELD(Output, names, 3)

XGR_FB_FIELD(Node, name, 0)
XGR_FB_FIELD(Node, op_kind, 1)
XGR_FB_FIELD(Node, target, 2)
XGR_FB_FIELD(Node, inputs, 3)
XGR_FB_FIELD(Node, outputs, 4)
XGR_FB_FIELD(Node, metadata, 5)

XGR_FB_FIELD(NamedTensorRef, name, 0)
XGR_FB_FIELD(NamedTensorRef, data_key, 1)
XGR_FB_FIELD(NamedTensorRef, meta, 2)
XGR_FB_FIELD(NamedTensorRef, kind, 3)
XGR_FB_FIELD(NamedTensorRef, mutated, 4)

XGR_FB_FIELD(OutputSpec, name, 0)
XGR_FB_FIELD(OutputSpec, kind, 1)
XGR_FB_FIELD(OutputSpec, target, 2)

XGR_FB_FIELD(MutableBufferSpec, name, 0)
XGR_FB_FIELD(MutableBufferSpec, fqn, 1)

XGR_FB_FIELD(Graph, nodes, 0)
XGR_FB_FIELD(Graph, inputs, 1)
XGR_FB_FIELD(Graph, outputs, 2)
XGR_FB_FIELD(Graph, tensor_values, 3)

XGR_FB_FIELD(Method, name, 0)
XGR_FB_FIELD(Method, graph, 1)
XGR_FB_FIELD(Method, constants, 2)
XGR_FB_FIELD(Method, output_specs, 3)
XGR_FB_FIELD(Method, mutable_buffers, 4)

XGR_FB_FIELD(Program, version, 0)
XGR_FB_FIELD(Program, methods, 1)
