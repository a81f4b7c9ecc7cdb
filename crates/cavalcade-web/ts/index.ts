/// <reference lib="esnext.disposable" preserve="true" />

export type { Axis, Bytes, Instance, Instances, Numbers, Points } from "./arguments.js";
export * from "./armature.js";
export * from "./character.js";
export * from "./crowd.js";
export type * from "./crowd-options.js";
export type { Batch, DrawList, DrawListOptions } from "./draw-list.js";
export { CavalcadeError, type ErrorKind } from "./error.js";
export type { CrowdEvent } from "./events.js";
export * from "./load.js";
export * from "./machine.js";
export { type InitOptions, init } from "./module.js";
export * from "./parts.js";
export type { Placements } from "./placements.js";
export type { PlaySettings } from "./plays.js";
export * from "./replay.js";
