// `?every=N` runs every Nth conformance case at once. The body's `data-state` ends as "done" or "failed".
import { drawMeans, drawPatches, drawPicture } from "./drawing.js";
import init, { Demo, Total } from "./web.js";

const SIDE = 416;

const element = (id) => document.getElementById(id);

// One task at a time, with any error shown on the page.
async function attempt(task) {
  const controls = [element("file"), element("check")];
  controls.forEach((control) => (control.disabled = true));
  document.body.dataset.state = "busy";
  try {
    await task();
    document.body.dataset.state = "done";
  } catch (error) {
    element("status").textContent = `Error: ${error.message}`;
    document.body.dataset.state = "failed";
  }
  controls.forEach((control) => (control.disabled = !demo));
}

async function show(pixels, width, height) {
  const picture = { pixels, width, height };
  element("status").textContent = "Working on the picture…";
  drawPicture("before", picture);
  drawPicture("after", { ...picture, pixels: await demo.keep_warm_colours(pixels, width, height) });
  drawMeans("means", await demo.column_means(pixels, width, height));
  const patches = await demo.find_warm_patches(pixels, width, height);
  drawPatches("patches", picture, patches);
  element("found").textContent = `Patches found: ${patches.length / 5}.`;
  drawPicture("letterbox", { width: SIDE, height: SIDE, pixels: await demo.letterbox(pixels, width, height, SIDE) });
  drawPicture("edges", { ...picture, pixels: await demo.edges(pixels, width, height) });
  const adapter = demo.adapter_name() || "your browser's WebGPU device";
  element("status").textContent = `These results for a ${width} × ${height} picture were computed on ${adapter}.`;
}

async function showFile(file) {
  const bitmap = await createImageBitmap(file);
  const { width, height } = bitmap;
  const context = new OffscreenCanvas(width, height).getContext("2d");
  context.drawImage(bitmap, 0, 0);
  await show(new Uint8Array(context.getImageData(0, 0, width, height).data.buffer), width, height);
}

async function download(name) {
  const response = await fetch(`cases/${name}`);
  if (!response.ok) throw new Error(`cases/${name}: ${response.statusText}`);
  return response;
}

async function check(every) {
  const total = new Total();
  const report = element("report");
  const notice = document.createTextNode("Running; all the cases take some minutes.\n");
  report.replaceChildren(notice);
  await demo.check();
  for (const name of (await (await download("suites.txt")).text()).trim().split("\n")) {
    const lines = await (await download(`${name}.jsonl`)).text();
    const blob = new Uint8Array(await (await download(`${name}.bin`)).arrayBuffer());
    report.append(`${await demo.run_suite(total, name, lines, blob, every)}\n`);
  }
  report.append(total.summary());
  notice.remove();
}

let demo;
element("file").onchange = ({ target }) => target.files[0] && attempt(() => showFile(target.files[0]));
element("check").onclick = () => attempt(() => check(1));
attempt(async () => {
  await init();
  demo = await Demo.open();
  await show(Demo.sample(640, 400), 640, 400);
  const every = Number(new URLSearchParams(location.search).get("every"));
  if (every > 0) await check(every);
});
