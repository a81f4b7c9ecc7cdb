// Starting the two WebAssembly modules. One runs crowds, and the other makes their characters.

import { type Bytes, noMore, record } from "./arguments.js";
import { CavalcadeError, invalid } from "./error.js";
import * as armatureGlue from "./generated/armature.js";
import * as crowdGlue from "./generated/crowd.js";

/** A string is a URL too. In Node, give a `file:` URL or the bytes. */
type Source = URL | string | Bytes;

/** The URLs or bytes of the package's modules, for a bundler that does not copy them by itself. */
export interface InitOptions {
  /** `cavalcade/crowd.wasm`. */
  crowd?: Source;
  /** `cavalcade/armature.wasm`, which is not read until the first `load` or `sample`. */
  armature?: Source;
}

interface NodeGlobals {
  process?: {
    getBuiltinModule?(name: "node:fs/promises"): {
      readFile(url: URL): Promise<Uint8Array<ArrayBuffer>>;
    };
  };
}

/** Reads one of the package's files. An import of `node:fs` would trouble bundlers. */
export async function read(url: URL | string): Promise<Response> {
  try {
    const files = (globalThis as NodeGlobals).process?.getBuiltinModule?.("node:fs/promises");
    if (files && url instanceof URL && url.protocol === "file:") {
      return new Response(await files.readFile(url), {
        headers: { "content-type": "application/wasm" },
      });
    }
    const response = await fetch(url);
    if (!response.ok) throw new Error(`the server answered ${response.status}`);
    return response;
  } catch (cause) {
    throw new CavalcadeError("Io", `cannot read ${url}: ${(cause as Error).message}`);
  }
}

class Module<Glue extends typeof armatureGlue | typeof crowdGlue> {
  source?: Source;
  #starting?: Promise<void>;
  #isStarted = false;

  constructor(
    private readonly glue: Glue,
    private readonly url: () => URL,
    private readonly remedy: string,
  ) {}

  start(): Promise<void> {
    this.#starting ??= this.#instantiate(this.source ?? this.url()).catch((error) => {
      this.#starting = undefined;
      this.source = undefined;
      throw error;
    });
    return this.#starting;
  }

  async #instantiate(source: Source): Promise<void> {
    const isUrl = source instanceof URL || typeof source === "string";
    try {
      await this.glue.default({ module_or_path: isUrl ? read(source) : (source as BufferSource) });
    } catch (cause) {
      if (cause instanceof CavalcadeError) throw cause;
      const remedy = "if a bundler left the module out, give init() its URL";
      const what = isUrl ? source : "the module's bytes";
      throw new CavalcadeError("Malformed", `cannot start ${what}: ${cause}; ${remedy}`);
    }
    this.#isStarted = true;
  }

  get exports(): Glue {
    if (!this.#isStarted) throw invalid(`Cavalcade has not been started; ${this.remedy} first`);
    return this.glue;
  }
}

export const crowdModule = new Module(
  crowdGlue,
  () => new URL("./generated/crowd_bg.wasm", import.meta.url),
  "await init()",
);

export const armatureModule = new Module(
  armatureGlue,
  () => new URL("./generated/armature_bg.wasm", import.meta.url),
  "await load() or sample()",
);

/** Starts Cavalcade. Await it before anything else but `load` and `sample`, which call it. */
export async function init(options: InitOptions = {}): Promise<void> {
  const { crowd, armature, ...rest } = record("options", options);
  noMore(rest);
  crowdModule.source ??= crowd;
  armatureModule.source ??= armature;
  await crowdModule.start();
}
