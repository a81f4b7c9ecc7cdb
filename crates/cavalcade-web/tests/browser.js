// Chromium, and a server of plain files for it.

import { execFileSync } from "node:child_process";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname } from "node:path";
import { chromium } from "playwright-core";

/** Opens a page, whose `faults` collects all that it throws or logs as an error or a warning. */
export async function openPage(url, viewport = { width: 960, height: 600 }) {
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"]).toString().trim(),
    args: ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-quic"],
  });
  const page = await browser.newPage({ viewport });
  page.setDefaultTimeout(60_000);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => {
    const isFault = ["error", "warning"].includes(message.type());
    // Reading pixels back makes the driver complain of a stall.
    if (isFault && !message.text().includes("GPU stall")) faults.push(message.text());
  });
  await page.goto(url);
  return { page, faults, close: () => browser.close() };
}

/** Serves folders on the loopback address. `folders` has a `file:` URL for each first part of a path. */
export async function serve(folders) {
  const types = { ".js": "text/javascript", ".html": "text/html", ".wasm": "application/wasm" };
  const server = createServer(async (request, response) => {
    const [, folder, ...path] = new URL(request.url, "http://localhost").pathname.split("/");
    try {
      const body = await readFile(new URL(`./${path.join("/")}`, folders[folder]));
      response.writeHead(200, { "content-type": types[extname(request.url)] ?? "" }).end(body);
    } catch {
      response.writeHead(404).end();
    }
  });
  await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
  return { url: `http://127.0.0.1:${server.address().port}`, close: () => server.close() };
}
