"""Chromium and Firefox for a test. If ASR_SCREENSHOTS names a folder, every screen goes there."""

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import httpx
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from serving import until

# Firefox reports what it has stopped as errors: other sites' requests, and a screenshot's styles.
_REFUSED = re.compile(
    "Cross-Origin|Same Origin|establish a connection|interrupted while the page"
    + "|inline style" * ("ASR_SCREENSHOTS" in os.environ)
)
expect.set_options(timeout=20_000)

# Firefox's fake microphone only beeps, so both get this one. It hisses until `speak` is called.
MICROPHONE = """
let context, output;
const playing = (samples, loop) => {
    const buffer = context.createBuffer(1, samples.length, 8000);
    buffer.copyToChannel(Float32Array.from(samples), 0);
    const source = new AudioBufferSourceNode(context, {buffer, loop});
    source.connect(output);
    source.start();
    return new Promise((done) => (source.onended = () => done()));
};
window.speak = (samples) => playing(samples, false);
window.microphoneIsOn = () => output?.stream.getTracks()[0].readyState === "live";
(navigator.mediaDevices ?? {}).getUserMedia = async () => {
    context?.close();
    context = new AudioContext();
    output = context.createMediaStreamDestination();
    playing(Array.from({length: 40000}, () => 4e-3 * (Math.random() - 0.5)), true);
    return output.stream;
};
"""


@contextlib.contextmanager
def _sound_server():
    """Firefox runs no audio without a device to play on."""
    with tempfile.TemporaryDirectory() as home:
        modules = (
            "module-null-sink",
            f"module-native-protocol-unix socket={home}/s auth-anonymous=1",
        )
        line = ["pulseaudio", "-n", "--exit-idle-time=-1", *(f"--load={one}" for one in modules)]
        own = {"HOME": home, "XDG_RUNTIME_DIR": home, "PATH": os.environ["PATH"]}
        with subprocess.Popen(line, env=own, stderr=subprocess.DEVNULL) as server:
            try:
                until(Path(home, "s").exists)
                yield {"PULSE_SERVER": f"unix:{home}/s"}
            finally:
                server.kill()


@contextlib.contextmanager
def launched(name):
    """The system's own browser, which refuses its real microphone."""
    program = shutil.which(name) or shutil.which(f"{name}-esr")
    if not program or (name == "firefox" and not shutil.which("pulseaudio")):
        pytest.skip("needs chromium" if name == "chromium" else "needs firefox and pulseaudio")
    with sync_playwright() as playwright, contextlib.ExitStack() as held:
        if name == "chromium":
            flags = ["--use-fake-device-for-media-stream", "--deny-permission-prompts"]
            options = {"args": flags}
        else:
            options = {
                "channel": "moz-firefox",
                "env": os.environ | held.enter_context(_sound_server()),
                "firefox_user_prefs": {
                    "browser.download.alwaysOpenPanel": False,
                    "media.autoplay.default": 0,
                    "permissions.default.microphone": 2,
                },
            }
        yield held.enter_context(playwright[name].launch(executable_path=program, **options))


@contextlib.contextmanager
def opened(browser, url, microphone=True):
    with browser.new_context(viewport={"width": 1200, "height": 800}) as context:
        page, faults = context.new_page(), []
        if microphone:
            page.add_init_script(MICROPHONE)
        page.on("pageerror", lambda error: _REFUSED.search(error.message) or faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog))
        page.on("console", lambda line: "Content Security" in line.text and faults.append(line))
        page.on(
            "request",
            lambda sent: httpx.URL(sent.url).host in ("127.0.0.1", "") or faults.append(sent),
        )
        page.goto(str(url))
        yield page
        assert faults == [], faults


def look(page, name):
    """Nothing may stick out sideways, wide or narrow."""
    for width in (360, 1200):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        if folder := os.environ.get("ASR_SCREENSHOTS"):
            kind = page.context.browser.browser_type.name
            page.screenshot(path=Path(folder, f"{name}-{width}-{kind}.png"), full_page=True)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def tab_to(control):
    """Reach it as someone without a mouse does, and press it."""
    expect(control).to_be_visible()
    is_after = """(control) => control === document.activeElement ? null
        : Boolean(document.activeElement.compareDocumentPosition(control) & 4)"""
    for _ in range(200):
        if (after := control.evaluate(is_after)) is None:
            return control.page.keyboard.press("Enter")
        control.page.keyboard.press("Tab" if after else "Shift+Tab")
    raise AssertionError(f"the keyboard does not reach {control}")


def speak(page, clip, pause=0.0):
    """Returns when it has been said, and the pause after it is over."""
    samples = clip.at(8000)
    samples = np.append(0.4 * samples / abs(samples).max(), np.zeros(int(pause * 8000)))
    page.evaluate("(samples) => speak(samples)", samples.round(5).tolist())
