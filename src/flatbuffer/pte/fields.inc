/* What the decoder uses of schema/program.fbs, which a test compares with this list:
 * XGR_FB_FIELD(table, field, id) and XGR_FB_MEMBER(enum or union, member, number). */

XGR_FB_FIELD(Program, version, 0)
XGR_FB_FIELD(Program, execution_plan, 1)
XGR_FB_FIELD(Program, constant_buffer, 2)
XGR_FB_FIELD(Program, backend_delegate_data, 3)
XGR_FB_FIELD(Program, segments, 4)
XGR_FB_FIELD(Program, constant_segment, 5)
XGR_FB_FIELD(Program, mutable_data_segments, 6)
XGR_FB_FIELD(Program, named_data, 7)

XGR_FB_FIELD(ExecutionPlan, name, 0)
XGR_FB_FIELD(ExecutionPlan, container_meta_type, 1)
XGR_FB_FIELD(ExecutionPlan, values, 2)
XGR_FB_FIELD(ExecutionPlan, inputs, 3)
XGR_FB_FIELD(ExecutionPlan, outputs, 4)
XGR_FB_FIELD(ExecutionPlan, chains, 5)
XGR_FB_FIELD(ExecutionPlan, operators, 6)
XGR_FB_FIELD(ExecutionPlan, delegates, 7)
XGR_FB_FIELD(ExecutionPlan, non_const_buffer_sizes, 8)

XGR_FB_FIELD(ContainerMetadata, encoded_inp_str, 0)

XGR_FB_FIELD(DataSegment, offset, 0)
XGR_FB_FIELD(DataSegment, size, 1)

XGR_FB_FIELD(SubsegmentOffsets, segment_index, 0)
XGR_FB_FIELD(SubsegmentOffsets, offsets, 1)

XGR_FB_FIELD(NamedData, key, 0)
XGR_FB_FIELD(NamedData, segment_index, 1)

XGR_FB_FIELD(Buffer, storage, 0)

XGR_FB_FIELD(BackendDelegateInlineData, data, 0)

XGR_FB_FIELD(BackendDelegate, id, 0)
XGR_FB_FIELD(BackendDelegate, processed, 1)
XGR_FB_FIELD(BackendDelegate, compile_specs, 2)

XGR_FB_FIELD(CompileSpec, key, 0)
XGR_FB_FIELD(CompileSpec, value, 1)

XGR_FB_FIELD(BackendDelegateDataReference, location, 0)
XGR_FB_FIELD(BackendDelegateDataReference, index, 1)

XGR_FB_FIELD(Operator, name, 0)
XGR_FB_FIELD(Operator, overload, 1)

XGR_FB_FIELD(Chain, instructions, 2)

XGR_FB_FIELD(EValue, val_type, 0)
XGR_FB_FIELD(EValue, val, 1)

XGR_FB_FIELD(Int, int_val, 0)

XGR_FB_FIELD(Bool, bool_val, 0)

XGR_FB_FIELD(Double, double_val, 0)

XGR_FB_FIELD(String, string_val, 0)

XGR_FB_FIELD(IntList, items, 0)
XGR_FB_FIELD(DoubleList, items, 0)
XGR_FB_FIELD(BoolList, items, 0)
XGR_FB_FIELD(TensorList, items, 0)
XGR_FB_FIELD(OptionalTensorList, items, 0)

XGR_FB_FIELD(Tensor, scalar_type, 0)
XGR_FB_FIELD(Tensor, storage_offset, 1)
XGR_FB_FIELD(Tensor, sizes, 2)
XGR_FB_FIELD(Tensor, dim_order, 3)
XGR_FB_FIELD(Tensor, data_buffer_idx, 5)
XGR_FB_FIELD(Tensor, allocation_info, 6)
XGR_FB_FIELD(Tensor, shape_dynamism, 8)
XGR_FB_FIELD(Tensor, extra_tensor_info, 9)

XGR_FB_FIELD(AllocationDetails, memory_id, 0)
XGR_FB_FIELD(AllocationDetails, memory_offset_low, 1)
XGR_FB_FIELD(AllocationDetails, memory_offset_high, 2)

XGR_FB_FIELD(ExtraTensorInfo, fully_qualified_name, 1)
XGR_FB_FIELD(ExtraTensorInfo, location, 2)
XGR_FB_FIELD(ExtraTensorInfo, device_type, 3)

XGR_FB_FIELD(Instruction, instr_args_type, 0)
XGR_FB_FIELD(Instruction, instr_args, 1)

XGR_FB_FIELD(KernelCall, op_index, 0)
XGR_FB_FIELD(KernelCall, args, 1)

XGR_FB_FIELD(JumpFalseCall, cond_value_index, 0)
XGR_FB_FIELD(JumpFalseCall, destination_instruction, 1)

XGR_FB_FIELD(DelegateCall, delegate_index, 0)
XGR_FB_FIELD(DelegateCall, args, 1)

XGR_FB_FIELD(MoveCall, move_from, 0)
XGR_FB_FIELD(MoveCall, move_to, 1)

XGR_FB_MEMBER(KernelTypes, Null, 1)
XGR_FB_MEMBER(KernelTypes, Int, 2)
XGR_FB_MEMBER(KernelTypes, Bool, 3)
XGR_FB_MEMBER(KernelTypes, Double, 4)
XGR_FB_MEMBER(KernelTypes, Tensor, 5)
XGR_FB_MEMBER(KernelTypes, String, 6)
XGR_FB_MEMBER(KernelTypes, IntList, 7)
XGR_FB_MEMBER(KernelTypes, DoubleList, 8)
XGR_FB_MEMBER(KernelTypes, BoolList, 9)
XGR_FB_MEMBER(KernelTypes, TensorList, 10)
XGR_FB_MEMBER(KernelTypes, OptionalTensorList, 11)

XGR_FB_MEMBER(InstructionArguments, KernelCall, 1)
XGR_FB_MEMBER(InstructionArguments, DelegateCall, 2)
XGR_FB_MEMBER(InstructionArguments, MoveCall, 3)
XGR_FB_MEMBER(InstructionArguments, JumpFalseCall, 4)
XGR_FB_MEMBER(InstructionArguments, FreeCall, 5)

XGR_FB_MEMBER(TensorShapeDynamism, STATIC, 0)
XGR_FB_MEMBER(TensorShapeDynamism, DYNAMIC_BOUND, 1)
XGR_FB_MEMBER(TensorShapeDynamism, DYNAMIC_UNBOUND, 2)

XGR_FB_MEMBER(TensorDataLocation, SEGMENT, 0)
XGR_FB_MEMBER(TensorDataLocation, EXTERNAL, 1)

XGR_FB_MEMBER(DataLocation, INLINE, 0)
XGR_FB_MEMBER(DataLocation, SEGMENT, 1)

XGR_FB_MEMBER(DeviceType, CPU, 0)

XGR_FB_MEMBER(ScalarType, BYTE, 0)
XGR_FB_MEMBER(ScalarType, CHAR, 1)
XGR_FB_MEMBER(ScalarType, SHORT, 2)
XGR_FB_MEMBER(ScalarType, INT, 3)
XGR_FB_MEMBER(ScalarType, LONG, 4)
XGR_FB_MEMBER(ScalarType, HALF, 5)
XGR_FB_MEMBER(ScalarType, FLOAT, 6)
XGR_FB_MEMBER(ScalarType, DOUBLE, 7)
XGR_FB_MEMBER(ScalarType, COMPLEX32, 8)
XGR_FB_MEMBER(ScalarType, COMPLEX64, 9)
XGR_FB_MEMBER(ScalarType, COMPLEX128, 10)
XGR_FB_MEMBER(ScalarType, BOOL, 11)
XGR_FB_MEMBER(ScalarType, QINT8, 12)
XGR_FB_MEMBER(ScalarType, QUINT8, 13)
XGR_FB_MEMBER(ScalarType, QINT32, 14)
XGR_FB_MEMBER(ScalarType, BFLOAT16, 15)
XGR_FB_MEMBER(ScalarType, QUINT4X2, 16)
XGR_FB_MEMBER(ScalarType, QUINT2X4, 17)
XGR_FB_MEMBER(ScalarType, BITS16, 22)
XGR_FB_MEMBER(ScalarType, FLOAT8E5M2, 23)
XGR_FB_MEMBER(ScalarType, FLOAT8E4M3FN, 24)
XGR_FB_MEMBER(ScalarType, FLOAT8E5M2FNUZ, 25)
XGR_FB_MEMBER(ScalarType, FLOAT8E4M3FNUZ, 26)
XGR_FB_MEMBER(ScalarType, UINT16, 27)
XGR_FB_MEMBER(ScalarType, UINT32, 28)
XGR_FB_MEMBER(ScalarType, UINT64, 29)
