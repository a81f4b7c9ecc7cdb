// Checks of each argument's type. The module's own glue would coerce a wrong one without a word.

import { CavalcadeError, invalid } from "./error.js";

/** A handle for one instance of a crowd. It is never 0, and is the same number in Python and C. */
export type Instance = bigint;
/** One handle, or any array of them. */
export type Instances = Instance | ArrayLike<Instance>;
/** One number for each instance, or one for all. */
export type Numbers = number | ArrayLike<number>;
/** A point or a vector for each instance, or one for all: `[x, y, z, x, ...]` or `[[x, y, z], ...]`. */
export type Points = ArrayLike<number> | readonly ArrayLike<number>[];
export type Bytes = ArrayBuffer | ArrayBufferView;
export type Axis = "x" | "y" | "z";

/** A copy of more would leave the module too little of its 4 GiB. */
const MAX_BYTES = 2 ** 28;

export function wrongType(name: string, wanted: string, value: unknown): TypeError {
  let given = typeof value === "string" ? JSON.stringify(value) : `${typeof value}`;
  if (typeof value === "number" || value == null) given = `${value}`;
  else if (typeof value === "object") given = value.constructor?.name ?? "object";
  return new TypeError(`${name} must be ${wanted}, not ${given}`);
}

/** Lets an argument be left out. */
export function optional<T, U>(
  check: (name: string, value: T) => U,
  name: string,
  value: T | undefined,
): U | undefined {
  return value === undefined ? undefined : check(name, value);
}

/** Refuses what is left of an options object, since a misspelt option would do nothing. */
export function noMore(rest: object): void {
  for (const key in rest) throw new TypeError(`there is no option ${JSON.stringify(key)} here`);
}

/** A number or an array in place of an options object would be taken for an empty one. */
export function record<T extends object>(name: string, value: T): T {
  const isRecord = typeof value === "object" && value !== null && !(Symbol.iterator in value);
  if (!isRecord) throw wrongType(name, "a plain object", value);
  return value;
}

export function number(name: string, value: number): number {
  if (typeof value !== "number") throw wrongType(name, "a number", value);
  return value;
}

export function integer(name: string, value: number, max = 2 ** 31 - 1): number {
  if (!Number.isInteger(number(name, value)) || value < 0 || value > max) {
    throw invalid(`${name} is ${value}; it must be a whole number from 0 to ${max}`);
  }
  return value;
}

export function layerNumber(layer: number): number {
  return integer("layer", layer, 255);
}

export function seed(name: string, value: number | bigint): bigint {
  if (typeof value !== "bigint") return BigInt(integer(name, value, Number.MAX_SAFE_INTEGER));
  if (BigInt.asUintN(64, value) !== value)
    throw invalid(`${name} is ${value}; it must fit 64 bits`);
  return value;
}

export function flag(name: string, value: boolean): boolean {
  if (typeof value !== "boolean") throw wrongType(name, "true or false", value);
  return value;
}

export function text(name: string, value: string): string {
  if (typeof value !== "string") throw wrongType(name, "a string", value);
  return value;
}

export function texts(name: string, values: readonly string[]): string[] {
  return list(name, values).map((value, entry) => text(`${name}[${entry}]`, value));
}

export function list<T>(name: string, values: readonly T[]): T[] {
  if (!Array.isArray(values)) throw wrongType(name, "an array", values);
  return Array.from(values);
}

export function oneOf<T extends string>(name: string, value: T, choices: readonly T[]): T {
  if (!choices.includes(value)) throw wrongType(name, `one of ${JSON.stringify(choices)}`, value);
  return value;
}

export function axis(name: string, value: Axis): Axis {
  return oneOf(name, value, ["x", "y", "z"]);
}

export function bytes(name: string, value: Bytes): Uint8Array {
  if (!ArrayBuffer.isView(value) && !(value instanceof ArrayBuffer)) {
    throw wrongType(name, "an ArrayBuffer or a typed array", value);
  }
  checkSize(name, value.byteLength);
  if (value instanceof ArrayBuffer) return new Uint8Array(value);
  return new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
}

export function handle(name: string, value: Instance): Instance {
  if (typeof value === "bigint") return seed(name, value);
  const isArray = (value as unknown) instanceof BigUint64Array;
  const wanted = isArray
    ? "one element of what spawn returns"
    : "a handle from spawn, which is a bigint";
  throw wrongType(name, wanted, value);
}

export function handles(name: string, values: Instances): BigUint64Array {
  if (typeof values !== "object" || typeof values?.length !== "number") {
    return BigUint64Array.of(handle(name, values as Instance));
  }
  checkSize(name, 8 * values.length);
  if (values instanceof BigUint64Array) return values;
  return BigUint64Array.from(values, (value, entry) => handle(`${name}[${entry}]`, value));
}

export function float32s(name: string, values: Numbers | Points): Float32Array {
  const flat = numbers(name, values);
  return flat instanceof Float32Array ? flat : new Float32Array(flat);
}

export function float64s(name: string, values: Numbers | Points): Float64Array {
  const flat = numbers(name, values);
  return flat instanceof Float64Array ? flat : new Float64Array(flat);
}

function numbers(name: string, values: Numbers | Points): ArrayLike<number> {
  if (typeof values === "number") return [values];
  if (typeof values !== "object" || typeof values?.length !== "number") {
    throw wrongType(name, "a number or an array of numbers", values);
  }
  checkSize(name, 8 * values.length);
  const isTyped = ArrayBuffer.isView(values);
  const flat = (isTyped ? values : flatten(name, Array.from<unknown>(values))) as ArrayLike<number>;
  for (let entry = 0; entry < (isTyped ? Math.min(1, flat.length) : flat.length); entry++) {
    if (typeof flat[entry] !== "number")
      throw wrongType(`${name}[${entry}]`, "a number", flat[entry]);
  }
  return flat;
}

function isRow(item: unknown): item is ArrayLike<unknown> {
  return Array.isArray(item) || ArrayBuffer.isView(item);
}

function flatten(name: string, items: unknown[]): unknown[] {
  const [first] = items;
  if (!isRow(first)) return items;
  const odd = items.findIndex((it) => !isRow(it) || it.length !== first.length);
  if (odd >= 0) throw invalid(`${name}[${odd}] has another length than ${name}[0]`);
  return items.flatMap((it) => Array.from(it as ArrayLike<unknown>));
}

/** Checks the width of nested values, since three pairs would otherwise be read as two triples. */
export function rows(name: string, values: Points, width: number): Points {
  const first: unknown = values?.[0];
  if (isRow(first) && first.length !== width) {
    throw invalid(`each of ${name} must have ${width} numbers, but the first has ${first.length}`);
  }
  return values;
}

/** Points are `f64`, so that map coordinates keep their precision. */
export function points(name: string, values: Points): Float64Array {
  return float64s(name, rows(name, values, 3));
}

export function vectors(name: string, values: Points): Float32Array {
  return float32s(name, rows(name, values, 3));
}

export function quaternions(name: string, values: Points): Float32Array {
  return float32s(name, rows(name, values, 4));
}

function checkSize(name: string, size: number): void {
  if (size > MAX_BYTES)
    throw new CavalcadeError("LimitExceeded", `${name} takes more than 256 MiB`);
}
