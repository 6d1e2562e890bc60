// Runs ExecuTorch models on typed arrays. xgr.d.ts is the reference.
import createCore from "./xgr_core.js";

// Each type's number in xgr/types.h, and its array. An array without a `dtype` is of the first type that has it.
const DTYPES = new Map([
  ["float32", [1, Float32Array]],
  ["float64", [4, Float64Array]],
  ["int8", [6, Int8Array]],
  ["int16", [7, Int16Array]],
  ["int32", [8, Int32Array]],
  ["int64", [9, BigInt64Array]],
  ["uint8", [10, Uint8Array]],
  ["uint16", [11, Uint16Array]],
  ["uint32", [12, Uint32Array]],
  ["uint64", [13, BigUint64Array]],
  ["bool", [5, Uint8Array]],
  ["float16", [2, Uint16Array]],
  ["bfloat16", [3, Uint16Array]],
  ["complex64", [16, Float32Array]],
  ["complex128", [17, Float64Array]],
]);

export class XgrError extends Error {
  name = "XgrError";
}

export function arrayType(dtype) {
  return DTYPES.get(dtype)?.[1] ?? Uint8Array;
}

function bytesOf(source) {
  return ArrayBuffer.isView(source)
    ? new Uint8Array(source.buffer, source.byteOffset, source.byteLength)
    : new Uint8Array(source);
}

async function read(source) {
  if (typeof source === "string" || source instanceof URL) {
    const response = await fetch(source);
    if (!response.ok) throw new XgrError(`${source}: ${response.status} ${response.statusText}`);
    source = response;
  }
  return bytesOf(typeof source.arrayBuffer === "function" ? await source.arrayBuffer() : source);
}

function dtypeNumber({ data, dtype }, index) {
  const [number, Type] = (dtype ? DTYPES.get(dtype) : [...DTYPES.values()].find(([, T]) => data instanceof T)) ?? [];
  if (!Type && dtype) throw new XgrError(`input ${index}: no input can be of the type ${dtype}`);
  if (!Type || !(data instanceof Type)) {
    throw new XgrError(`input ${index}: its data must be a ${Type?.name ?? "typed array"}`);
  }
  return number;
}

// Blocks of the module's memory that are freed together.
class Blocks {
  #addresses = [];

  constructor(core) {
    this.core = core;
  }

  own(address) {
    if (!address) throw new XgrError("out of memory: WebAssembly gives xgr at most 2 GiB");
    this.#addresses.push(address);
    return address;
  }

  copy(source) {
    const bytes = bytesOf(source);
    const address = this.own(this.core._malloc(bytes.length + 1));
    this.core.HEAPU8.set(bytes, address);
    return address;
  }

  free() {
    for (const address of this.#addresses.splice(0)) this.core._free(address);
  }
}

export class Model {
  #module;
  #program;
  #instance;

  // Each model has a module of its own, as WebAssembly gives memory back only when all of it is dropped.
  static async load(file, { weights } = {}) {
    const [core, ...files] = await Promise.all([createCore(), read(file), weights && read(weights)]);
    const blocks = new Blocks(core);
    const places = files.flatMap((bytes) => (bytes ? [blocks.copy(bytes), bytes.length] : [0, 0]));
    const model = new Model();
    model.#module = core;
    model.#program = model.#check(core._xgr_web_load(...places));
    model.#instance = model.#check(core._xgr_web_instantiate(model.#program));
    return model;
  }

  get methods() {
    const core = this.#core;
    return Array.from({ length: core._xgr_program_method_count(this.#program) }, (_, index) =>
      core.UTF8ToString(core._xgr_method_name(core._xgr_program_method(this.#program, index))),
    );
  }

  inputs(method = "forward") {
    const core = this.#core;
    const ports = [];
    core.receiver = {
      port: (name, dtype, rank, least, most) =>
        ports.push({
          name: core.UTF8ToString(name),
          dtype: core.UTF8ToString(dtype),
          minShape: this.#dims(least, rank),
          maxShape: this.#dims(most, rank),
        }),
    };
    core._xgr_web_list_inputs(this.#find(method));
    return ports;
  }

  run(inputs, method = "forward") {
    return this.#run(inputs, method, {});
  }

  profile(inputs, method = "forward") {
    const text = this.#core.UTF8ToString;
    const steps = new Map();
    const running = [];
    const step = (id, op, kernel, operands) => {
      if (!steps.has(id)) steps.set(id, { op: text(op), kernel: text(kernel), operands: text(operands), milliseconds: 0 });
      running.push([steps.get(id), performance.now()]);
    };
    const stepEnd = () => {
      const [ended, start] = running.pop();
      ended.milliseconds += performance.now() - start;
    };
    this.#run(inputs, method, { step, stepEnd });
    return [...steps.values()];
  }

  resetState() {
    this.#check(this.#core._xgr_web_reset(this.#instance));
  }

  close() {
    this.#module = undefined;
  }

  get #core() {
    if (!this.#module) throw new XgrError("the model is closed");
    return this.#module;
  }

  #check(result) {
    if (!result) throw new XgrError(this.#core.UTF8ToString(this.#core._xgr_web_error()));
    return result;
  }

  #copyOut(Type, address, size) {
    return new Type(this.#core.HEAPU8.slice(address, address + size).buffer);
  }

  #dims(address, rank) {
    return Array.from(this.#copyOut(BigInt64Array, address, 8 * rank), Number);
  }

  #find(name) {
    const blocks = new Blocks(this.#core);
    const method = this.#core._xgr_web_find_method(this.#program, blocks.copy(new TextEncoder().encode(`${name}\0`)));
    blocks.free();
    return this.#check(method);
  }

  #copyIn(inputs, blocks) {
    const tensors = blocks.own(this.#core._xgr_web_allocate_inputs(inputs.length));
    inputs.forEach((input, index) => {
      const { data, shape } = input;
      const dtype = dtypeNumber(input, index);
      if (!Array.isArray(shape) || !shape.every(Number.isSafeInteger)) {
        throw new XgrError(`input ${index}: its shape must be an array of integers`);
      }
      const length = shape.reduce((product, size) => product * size, input.dtype?.startsWith("complex") ? 2 : 1);
      if (data.length !== length) {
        throw new XgrError(`input ${index}: the shape [${shape}] needs ${length} numbers, not ${data.length}`);
      }
      const dims = blocks.copy(BigInt64Array.from(shape, BigInt));
      this.#core._xgr_web_set_input(tensors, index, dtype, shape.length, dims, blocks.copy(data), data.byteLength);
    });
    return tensors;
  }

  #run(inputs, method, observer) {
    if (!Array.isArray(inputs)) throw new XgrError("the inputs must be an array of { data, shape }");
    const core = this.#core;
    const outputs = [];
    const tensor = (name, rank, dims, data, size) => {
      const dtype = core.UTF8ToString(name);
      outputs.push({ dtype, shape: this.#dims(dims, rank), data: this.#copyOut(arrayType(dtype), data, size) });
    };
    core.receiver = { tensor, ...observer };
    const blocks = new Blocks(core);
    try {
      const tensors = this.#copyIn(inputs, blocks);
      this.#check(core._xgr_web_run(this.#instance, this.#find(method), tensors, inputs.length, "step" in observer));
    } finally {
      blocks.free();
    }
    return outputs;
  }
}
