// Colours of instances. They are no part of a crowd's state.

/** By an instance's index, the two halves of its handle's bits, and its colour. */
class Column {
  owners = new Uint32Array();
  colors = new Float32Array();

  /** A later instance at the same index has another handle, and so does not inherit a colour. */
  has(low: number, high: number): boolean {
    return this.owners[2 * low] === low && this.owners[2 * low + 1] === high;
  }

  set(low: number, high: number, rgb: ArrayLike<number>, at: number): void {
    if (2 * low >= this.owners.length) {
      const { owners, colors } = this;
      this.owners = new Uint32Array(4 * low);
      this.colors = new Float32Array(6 * low);
      this.owners.set(owners);
      this.colors.set(colors);
    }
    this.owners[2 * low] = low;
    this.owners[2 * low + 1] = high;
    for (let part = 0; part < 3; part++) this.colors[3 * low + part] = rgb[at + part];
  }

  clear(low: number): void {
    if (2 * low < this.owners.length) this.owners[2 * low] = 0;
  }
}

/** Handles as pairs of 32 bits, which are far quicker to read than bigints. */
export function halves(handles: BigUint64Array): Uint32Array {
  return new Uint32Array(handles.buffer, handles.byteOffset, 2 * handles.length);
}

export class Colors {
  /** A column for each mesh that has been named, and under `undefined` one for all other meshes. */
  readonly #columns = new Map<string | undefined, Column>();

  /** `rgb` has a colour for each instance, or one for all. */
  set(instances: BigUint64Array, rgb: Float32Array | null, mesh: string | undefined): void {
    const column = this.#columns.get(mesh) ?? new Column();
    this.#columns.set(mesh, column);
    const replaced = mesh === undefined ? [...this.#columns.values()] : [column];
    const bits = halves(instances);
    for (let entry = 0; entry < instances.length; entry++) {
      for (const other of replaced) other.clear(bits[2 * entry]);
      if (rgb) column.set(bits[2 * entry], bits[2 * entry + 1], rgb, (3 * entry) % rgb.length);
    }
  }

  /** Writes a mesh's colour for each of the `chosen` entries of `bits`. */
  write(
    mesh: string,
    fallback: readonly number[],
    bits: Uint32Array,
    chosen: Uint32Array,
    out: Float32Array,
  ): void {
    const [own, general] = [this.#columns.get(mesh), this.#columns.get(undefined)];
    for (let to = 0; to < chosen.length; to++) {
      const low = bits[2 * chosen[to]];
      const high = bits[2 * chosen[to] + 1];
      const column = own?.has(low, high) ? own : general?.has(low, high) ? general : undefined;
      for (let part = 0; part < 3; part++) {
        out[3 * to + part] = column ? column.colors[3 * low + part] : fallback[part];
      }
    }
  }
}
