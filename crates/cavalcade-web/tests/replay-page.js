// Uses a page that the Python package's `tests/test_replay.py` has written, as a visitor would.
//
// usage: node replay-page.js PAGE TITLE

import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { openPage } from "./browser.js";

const [file, title] = process.argv.slice(2);
const { page, faults, close } = await openPage(pathToFileURL(file).href, {
  width: 480,
  height: 320,
});
try {
  await page.getByText("present").waitFor();
  assert.deepEqual([await page.title(), await page.textContent("h1")], [title, title]);
  assert.deepEqual(await page.evaluate(() => performance.getEntriesByType("resource")), []);
  await page.getByRole("button", { name: "Play", exact: true }).waitFor();

  const pictures = [];
  const look = async () =>
    pictures.push((await page.locator("canvas").screenshot()).toString("hex"));
  for (const [seconds, clock] of [
    [2, "4.0 s, 0 present"],
    [1, "3.0 s, 1 present"],
  ]) {
    await page.getByLabel("Time", { exact: true }).fill(`${seconds}`);
    await page.getByText(clock).waitFor();
    await look();
  }
  await page.mouse.move(200, 150);
  await page.mouse.down();
  await page.mouse.move(260, 150);
  await look();
  assert.equal(new Set(pictures).size, 3);
  assert.deepEqual(faults, []);
} finally {
  await close();
}
