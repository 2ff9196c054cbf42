"""Opens the built browser example in headless Chromium, runs conformance cases there, and prints its report."""

from __future__ import annotations

import argparse
import math
import os
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import cast

from selenium.webdriver import Chrome, ChromeOptions, ChromeService
from selenium.webdriver.remote.remote_connection import RemoteConnection
from selenium.webdriver.support.wait import WebDriverWait

FLAGS = [
    "--headless",
    "--window-size=1100,1600",
    "--enable-unsafe-webgpu",
    "--use-webgpu-adapter=swiftshader",
    # SwiftShader compiles on the thread that the watchdog looks at.
    "--disable-gpu-watchdog",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
PATIENCE_SECONDS = 3600

# The kernels keep the warm parts of the picture and dim the rest, so some pixels must change and some must not.
CHANGED_SHARE = """
const [before, after] = ["before", "after"].map((id) => {
  const canvas = document.getElementById(id);
  return new Uint32Array(canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.buffer);
});
return before.filter((pixel, index) => pixel !== after[index]).length / before.length;
"""

# Sums of bytes are exact, so each mean must be the nearest f32 to the true one.
WRONG_MEANS = """
return import("./web.js").then(async ({ Demo }) => {
  const [width, height] = [67, 41];
  const pixels = Demo.sample(width, height);
  const sums = new Array(3 * width).fill(0);
  pixels.forEach((level, at) => at % 4 < 3 && (sums[3 * ((at >> 2) % width) + (at % 4)] += level));
  const means = await (await Demo.open()).column_means(pixels, width, height);
  return sums.filter((sum, at) => means[at] !== Math.fround(sum / height)).length;
});
"""

PATCHES = """
const [width, height] = arguments;
return import("./web.js").then(async ({ Demo }) => [
  ...(await (await Demo.open()).find_warm_patches(Demo.sample(width, height), width, height)),
]);
"""
# The red, orange and yellow balls of the sample picture, in units of its width.
WARM_CENTRES = [(0.13, 0.22), (0.426, 0.22), (0.722, 0.22)]
BALL_WIDTH = 0.2

REPLAYED = 'return import("./web.js").then(async ({ Demo }) => (await Demo.open()).replay());'

# What a kernel with this body makes of the middle of [1, 2, 3, 4, 5], or its error; null without the subgroups it needs.
OWN_KERNEL = """
const wgsl = `@group(1) @binding(4) var<storage, read_write> words: array<u32>;
  @compute @workgroup_size(1) fn run() { ${arguments[0]} }`;
return import("./web.js").then(async ({ Demo }) => {
  const demo = await Demo.open();
  if (wgsl.includes("subgroup") && !demo.has_subgroups()) return null;
  return demo.run_kernel(wgsl, new Uint8Array([1, 2, 3, 4, 5])).then(String, (error) => error.message);
});
"""
OWN_KERNEL_OUTCOMES = {
    "words[0] = ~words[0];": "1,253,252,251,5",
    "words[0] = subgroupAdd(7u);": "1,7,0,0,5",
    "words[0] = ;": "failed to compile: line 2",
    # naga lets this pass, and the standard does not.
    "words[0] = u32(bitcast<f32>(0x7f800000u));": "failed to compile: line 2",
}

# An adopted device cannot wait for its probes. It works at once, and has its features by the time that a read returns.
ADOPTED = """
return import("./web.js").then(async ({ Demo }) => {
  const opened = await Demo.open();
  const adopted = opened.adopt();
  const atFirst = adopted.float_features();
  const result = (demo) => demo.keep_warm_colours(Demo.sample(64, 64), 64, 64).then(String);
  const results = [await result(adopted), await result(adopted), await result(opened)];
  return [atFirst, adopted.float_features(), opened.float_features(), new Set(results).size];
});
"""

# A browser tells of a compile error only after the call has returned. Here every kernel has one, on a device of its own.
ERRORS_OF_BROKEN_KERNELS = """
const { createShaderModule } = GPUDevice.prototype;
return import("./web.js").then(async ({ Demo }) => {
  const demo = await Demo.open();
  GPUDevice.prototype.createShaderModule = function (descriptor) {
    // At the start, because wgpu looks the place of an error up in the text that it gave.
    return createShaderModule.call(this, { ...descriptor, code: `const broken = nonsense; ${descriptor.code}` });
  };
  const attempt = () => demo.keep_warm_colours(Demo.sample(8, 8), 8, 8).then(() => "none", (error) => error.message);
  return [await attempt(), await attempt(), await demo.replay().then(() => "none", (error) => error.message)];
});
"""


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


def find(program: str) -> str:
    path = shutil.which(program)
    if path is None:
        raise SystemExit(f"error: {program} is not on the PATH")
    return path


def open_browser() -> Chrome:
    options = ChromeOptions()
    options.binary_location = find("chromium")
    # Chromium refuses to start as root with its sandbox on.
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in FLAGS + ["--no-sandbox"] * is_root:
        options.add_argument(flag)
    browser = Chrome(options, ChromeService(find("chromedriver")))
    # A script that compiles kernels on a busy machine outlasts the browser's own patience, and Selenium's.
    browser.set_script_timeout(PATIENCE_SECONDS)
    cast(RemoteConnection, browser.command_executor).client_config.timeout = PATIENCE_SECONDS
    return browser


def check_patches(browser: Chrome, width: int, height: int, centres: list[tuple[float, float]]) -> None:
    numbers = [number / width for number in browser.execute_script(PATCHES, width, height)]
    patches = sorted(numbers[start : start + 4] for start in range(0, len(numbers), 5))
    if len(patches) != len(centres) or any(
        math.dist((left + across / 2, top + down / 2), centre) > 0.02 or abs(across - BALL_WIDTH) > 0.04
        for (left, top, across, down), centre in zip(patches, centres, strict=True)
    ):
        raise SystemExit(f"error: in a picture of {width} x {height} the detector found {patches}, not {centres}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="what scripts/web built; screenshot.png goes there")
    parser.add_argument("--every", type=int, default=1, help="runs every Nth case")
    options = parser.parse_args()
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=str(options.folder)))
    threading.Thread(target=server.serve_forever, daemon=True).start()

    with open_browser() as browser:
        browser.get(f"http://127.0.0.1:{server.server_port}/?every={options.every}")
        body = browser.find_element("tag name", "body")
        WebDriverWait(browser, PATIENCE_SECONDS).until(lambda _: body.get_attribute("data-state") in ("done", "failed"))
        browser.save_screenshot(options.folder / "screenshot.png")
        status, report = (browser.find_element("id", name).text for name in ("status", "report"))
        print(status, report, sep="\n")
        if body.get_attribute("data-state") != "done" or not report.endswith(" passed, 0 failed"):
            raise SystemExit("error: the page reports a failure")
        changed = browser.execute_script(CHANGED_SHARE)
        if not 0.1 < changed < 0.99:
            raise SystemExit(f"error: the kernels changed {changed:.0%} of the picture")
        if wrong := browser.execute_script(WRONG_MEANS):
            raise SystemExit(f"error: {wrong} means of columns are wrong")
        check_patches(browser, 640, 400, WARM_CENTRES)
        check_patches(browser, 1, 1, [])
        if (replayed := browser.execute_script(REPLAYED)) != 10:
            raise SystemExit(f"error: a recording gave {replayed}, not 10")
        for statement, wanted in OWN_KERNEL_OUTCOMES.items():
            if (outcome := browser.execute_script(OWN_KERNEL, statement)) is None:
                print(f"This browser has no subgroups, so `{statement}` was not run.")
            elif wanted not in outcome:
                raise SystemExit(f"error: the kernel `{statement}` gave {outcome}, not {wanted}")
        at_first, later, probed, results = browser.execute_script(ADOPTED)
        print(probed)
        if "true" in at_first or later != probed or results != 1:
            raise SystemExit(f"error: an adopted device had {at_first} and then {later}, and gave {results} results")
        for error in browser.execute_script(ERRORS_OF_BROKEN_KERNELS):
            if "failed to compile" not in error or "nonsense" not in error:
                raise SystemExit(f"error: a kernel that does not compile gave this error: {error}")


if __name__ == "__main__":
    main()
