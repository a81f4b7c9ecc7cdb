import { type Bytes, bytes, flag, noMore, oneOf, record, text } from "./arguments.js";
import { Armature, type Warning } from "./armature.js";
import { armatureModule, init, read } from "./module.js";

export interface LoadOptions {
  /** The file's name, for messages and as the armature's name. */
  name?: string;
  /** The side files that a `.gltf` refers to, such as buffers and images, by their relative paths. */
  files?: Record<string, Bytes>;
  /** Whether to load meshes and their images. The default is true. */
  meshes?: boolean;
  /** Whether to make a bone for each End Site of a BVH file. */
  bvhEndSites?: boolean;
  /** Whether a BVH joint's positions replace its offset or add to it. By default the data decides. */
  bvhPositions?: "detect" | "replace" | "add";
  /** Is told of whatever the loader left out or assumed. The default writes to the console. */
  onWarning?: (warning: Warning) => void;
}

/** Loads a skeleton with its clips and meshes from a glTF or BVH file. */
export async function load(file: Bytes, options: LoadOptions = {}): Promise<Armature> {
  const {
    name = "character",
    files = {},
    meshes = true,
    bvhEndSites = false,
    bvhPositions = "detect",
    onWarning = (warning: Warning) => console.warn("%s: %s", name, warning.message),
    ...rest
  } = record("options", options);
  noMore(rest);
  const sideFiles = new Map(
    Object.entries(record("files", files)).map(([path, it]) => [path, bytes(path, it)]),
  );
  await start();
  const armature = new Armature(
    armatureModule.exports.Armature.load(
      text("name", name),
      bytes("file", file),
      (path: string) => sideFiles.get(path),
      flag("meshes", meshes),
      flag("bvhEndSites", bvhEndSites),
      oneOf("bvhPositions", bvhPositions, ["detect", "replace", "add"]),
    ),
  );
  for (const warning of armature.warnings) onWarning(warning);
  return armature;
}

function start(): Promise<unknown> {
  return Promise.all([init(), armatureModule.start()]);
}

export type SampleName = "pedestrian" | "horse" | "rider" | "pikeman" | "lance";

/** Loads one of the package's samples. They are in metres, have y up, and face +z. */
export async function sample(name: SampleName): Promise<Armature> {
  // A bundler copies a file only if its URL is written out.
  const urls: Record<SampleName, URL> = {
    pedestrian: new URL("../samples/pedestrian.glb", import.meta.url),
    horse: new URL("../samples/horse.glb", import.meta.url),
    rider: new URL("../samples/rider.glb", import.meta.url),
    pikeman: new URL("../samples/pikeman.glb", import.meta.url),
    lance: new URL("../samples/lance.glb", import.meta.url),
  };
  const url = urls[oneOf("name", name, Object.keys(urls) as SampleName[])];
  const [response] = await Promise.all([read(url), start()]);
  return load(await response.arrayBuffer(), { name });
}
