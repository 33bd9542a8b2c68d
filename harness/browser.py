"""Debian's Chromium, and axe-core, as the console's tests and screenshots use them."""

import re
import shutil
from pathlib import Path

# The shell opens a page in a third of the time.
CHROMIUM = shutil.which("chromium-headless-shell") or shutil.which("chromium")
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
DESKTOP, TABLET = {"width": 1280, "height": 800}, {"width": 768, "height": 1024}
RAW_NAME = re.compile(r"\b[a-z]+_[a-z_]+\b|rule\[\d|\w:(?:syringe|tube|tip)")
"""A name that only the protocol or the ledger uses."""
AXE = Path(__file__).parents[1] / "tests/console/node_modules/axe-core/axe.min.js"


async def serious_faults(page):
    """Those that axe calls serious or critical, in what the page now shows."""
    if not await page.evaluate("'axe' in window"):
        await page.evaluate(AXE.read_text())
    return await page.evaluate("""async () => {
        const { violations } = await axe.run({ preload: false, resultTypes: ["violations"] });
        return violations
            .filter(({ impact }) => ["serious", "critical"].includes(impact))
            .flatMap(({ id, nodes }) => nodes.map((n) => `${id}: ${n.html} ${n.failureSummary}`));
    }""")
