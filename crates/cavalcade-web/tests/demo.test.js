// The demo as a visitor uses it, through Vite's server as its command does, and then built.

import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { build, createServer } from "vite";
import { openPage, serve } from "./browser.js";

const root = fileURLToPath(new URL("../demo", import.meta.url));
const HOSTILE = "<img src=x onerror=alert(1)>";

function output(page, name, text) {
  return page.locator(`output[name=${name}]`, { hasText: text }).waitFor();
}

async function setCount(page, power) {
  await page.locator("input[name=count]").fill(`${power}`);
}

/** A sample, in which one clip has another name. */
function renamed(sample, clip, name) {
  const glb = readFileSync(new URL(import.meta.resolve(`cavalcade/samples/${sample}.glb`)));
  const length = glb.readUInt32LE(12);
  const text = glb.toString("utf8", 20, 20 + length).replace(`"${clip}"`, JSON.stringify(name));
  const json = Buffer.from(text.padEnd(4 * Math.ceil(text.length / 4)));
  const buffer = Buffer.concat([glb.subarray(0, 20), json, glb.subarray(20 + length)]);
  buffer.writeUInt32LE(buffer.length, 8);
  buffer.writeUInt32LE(json.length, 12);
  return buffer;
}

test("a visitor changes the count and the scene, picks a figure and drops files", async (context) => {
  const server = await createServer({
    root,
    logLevel: "error",
    server: { host: "127.0.0.1", port: 0 },
  });
  context.after(() => server.close());
  await server.listen();
  const { page, faults, close } = await openPage(server.resolvedUrls.local[0], {
    width: 640,
    height: 480,
  });
  context.after(close);

  await output(page, "times", "of 1,500 instances");
  await setCount(page, 0);
  await output(page, "times", "3 of 3 instances");
  await page.selectOption("select[name=scene]", "square");
  await setCount(page, 1.3);
  await output(page, "times", "of 20 instances");

  const drop = (name, buffer) =>
    page.setInputFiles("input[name=files]", { name, mimeType: "", buffer });
  await drop("notes.glb", Buffer.from("not a model"));
  await output(page, "message", "notes.glb: this is not a glTF");
  assert.match(faults.splice(0).join(), /notes\.glb/);
  await setCount(page, 2);
  await drop(`${HOSTILE}.glb`, renamed("pikeman", "Guard", HOSTILE));
  await output(page, "message", `${HOSTILE}.glb has`);
  assert.ok((await page.locator("select[name=clip] option").allTextContents()).includes(HOSTILE));
  assert.equal(await page.locator("img").count(), 0);

  await output(page, "times", "of 100 instances");
  for (let x = 300; x < 640 && !(await page.getByText("You picked").isVisible()); x += 15) {
    await page.mouse.click(x, 230);
  }
  await output(page, "message", "You picked");
  assert.deepEqual(faults, []);
});

test("a bundler carries the module and the samples into a build", async (context) => {
  const outDir = mkdtempSync(join(tmpdir(), "cavalcade-"));
  context.after(() => rmSync(outDir, { recursive: true }));
  await build({ root, base: "./", logLevel: "error", build: { outDir } });
  const server = await serve({ site: pathToFileURL(`${outDir}/`) });
  context.after(server.close);
  const { page, faults, close } = await openPage(`${server.url}/site/index.html`, {
    width: 320,
    height: 480,
  });
  context.after(close);
  await output(page, "times", "of 1,500 instances");
  assert.deepEqual(faults, []);
});
