export * from "./crowd-mesh.js";
