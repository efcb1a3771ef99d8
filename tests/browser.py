"""Open a page in headless Chromium, and say what it shows."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")

# The report allows no script, so a frame around it does the looking.
VIEWER = """<!doctype html><meta charset="utf-8"><iframe src="page.html" width="%d" height="800"></iframe>
<pre id="seen"></pre>
<script>
onload = () => {
  const page = frames[0].document, all = selector => [...page.querySelectorAll(selector)];
  all("details").forEach(details => details.open = true);
  document.getElementById("seen").textContent = JSON.stringify({
    title: page.title,
    text: page.body.innerText,
    sections: all("section").map(section => section.id),
    tags: [...new Set(all("*").map(element => element.localName))],
    images: all("img").map(image => image.naturalWidth),
    addresses: all("[src], [href]").map(element => (element.src || element.href).split(":")[0]),
    tallest_row: Math.max(...all("tr").map(row => row.offsetHeight)),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  });
};
</script>"""


def view(page, folder, width=1100):
    if CHROMIUM is None:
        pytest.skip("Chromium is not installed")
    (folder / "page.html").write_text(page, encoding="utf-8")
    (folder / "viewer.html").write_text(VIEWER % width, encoding="utf-8")
    command = [
        CHROMIUM,
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update", "--allow-file-access-from-files"),
        *(["--no-sandbox"] if os.name == "posix" and os.geteuid() == 0 else []),
        f"--user-data-dir={folder / 'profile'}",
        "--dump-dom",
        (folder / "viewer.html").as_uri(),
    ]
    dumped = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    return json.loads(html.unescape(re.search('<pre id="seen">(.*?)</pre>', dumped, re.S)[1]))
