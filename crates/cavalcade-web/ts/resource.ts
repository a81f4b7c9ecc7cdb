// Owning objects that live in a WebAssembly module.

import { wrongType } from "./arguments.js";
import { invalid } from "./error.js";

/** Frees a temporary object of the module after one use. */
export function using<T extends { free(): void }, R>(object: T, use: (object: T) => R): R {
  try {
    return use(object);
  } finally {
    object.free();
  }
}

/**
 * An object in the module's memory. It is freed some time after it is collected, but the collector
 * cannot see how large it is. So free large ones yourself, or declare them with `using`.
 */
export abstract class Resource<Native extends { free(): void }> {
  #native: Native | undefined;
  readonly #kind: string;

  /** @internal */
  constructor(kind: string, native: Native) {
    this.#kind = kind;
    this.#native = native;
  }

  /** @internal */
  get native(): Native {
    if (!this.#native) throw invalid(`this ${this.#kind} has been freed`);
    return this.#native;
  }

  /** Whether {@link free} has been called. */
  get isFreed(): boolean {
    return !this.#native;
  }

  /** Releases the object's memory. Whatever was made from it, or uses it, goes on working. */
  free(): void {
    if (this.#native) this.native.free();
    this.#native = undefined;
  }

  [Symbol.dispose](): void {
    this.free();
  }
}

/** The module's side of an argument that must be of some class. */
export function nativeOf<Native extends { free(): void }>(
  name: string,
  value: Resource<Native>,
  type: abstract new (...parameters: never[]) => Resource<Native>,
  wanted: string,
): Native {
  if (!(value instanceof type)) throw wrongType(name, wanted, value);
  return value.native;
}
