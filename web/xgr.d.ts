/** Runs ExecuTorch models on typed arrays, in a page or a worker. */

export type Data =
  | Float32Array
  | Float64Array
  | Int8Array
  | Int16Array
  | Int32Array
  | BigInt64Array
  | Uint8Array
  | Uint16Array
  | Uint32Array
  | BigUint64Array;

/** A contiguous tensor. float16 and bfloat16 are their bits in a Uint16Array, and bool is a Uint8Array. */
export interface Tensor {
  data: Data;
  shape: number[];
  /** PyTorch's name. An input without one has the type of its array. */
  dtype?: string;
}

export interface Port {
  /** Of an input that was exported as a keyword argument. Otherwise "". */
  name: string;
  dtype: string;
  minShape: number[];
  /** -1 where no bound is known. */
  maxShape: number[];
}

export interface Step {
  /** Such as "conv+add". */
  op: string;
  kernel: string;
  operands: string;
  /** Browsers round their clocks, some to 0.1 ms, so add up many runs. */
  milliseconds: number;
}

/** A string is a URL. */
export type Source = string | URL | Blob | Response | ArrayBuffer | ArrayBufferView;

/** A model or a call was refused. The message says why. */
export class XgrError extends Error {}

/** The kind of array that holds that type. */
export function arrayType(dtype: string): new (length: number) => Data;

export class Model {
  private constructor();
  /** Loads a .pte or .ptn file. `weights` is its .ptd file, if it has one. */
  static load(file: Source, options?: { weights?: Source }): Promise<Model>;
  readonly methods: string[];
  /** Here and below, the method is "forward" by default. */
  inputs(method?: string): Port[];
  /** Runs on the calling thread. The outputs are copies. */
  run(inputs: Tensor[], method?: string): Required<Tensor>[];
  /** Runs once, and gives the steps of the plan in order. */
  profile(inputs: Tensor[], method?: string): Step[];
  /** Gives mutable buffers, such as a KV cache, their initial contents. */
  resetState(): void;
  /** Lets go of the memory. So does dropping the model. */
  close(): void;
}
