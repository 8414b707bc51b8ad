#!/usr/bin/env python3
"""Rewrites the daemon's table of context windows and prices from the newest litellm on PyPI.

It downloads the wheel and reads one JSON file in it. Nothing is installed or run.
"""

import json
import re
import subprocess
import sys
import tempfile
import zipfile
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

TABLE = Path(__file__).parent.parent / "daemon/src/provider/models.tsv"
SOURCE = "litellm/model_prices_and_context_window_backup.json"
# litellm's names for the providers, and ours.
PROVIDERS = {
    "openai": "openai",
    "anthropic": "anthropic",
    "gemini": "google",
    "groq": "groq",
    "mistral": "mistral",
    "deepseek": "deepseek",
    "xai": "xai",
    "together_ai": "together",
    "cohere_chat": "cohere",
    "bedrock_converse": "bedrock",
}
SPECIAL = re.compile(r"^ft:|audio|realtime|search|beta|experimental|multi-agent|robotics|computer-use|safeguard|spot")
ON_BEDROCK = re.compile(r"(us|eu|global)\.(anthropic|amazon)\.")
PRICES = (
    "input_cost_per_token",
    "output_cost_per_token",
    "cache_read_input_token_cost",
    "cache_creation_input_token_cost",
)

Entry = dict[str, Any]


def download() -> tuple[str, dict[str, Entry]]:
    with tempfile.TemporaryDirectory() as folder:
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
        subprocess.run([*pip, "--dest", folder, "litellm"], check=True)
        (wheel,) = Path(folder).iterdir()
        with zipfile.ZipFile(wheel) as archive:
            return wheel.name.split("-")[1], json.loads(archive.read(SOURCE))


def prices(entry: Entry, suffix: str = "") -> list[float | None]:
    """In dollars per million tokens. The source writes zero where it has no price."""
    return [round(entry[name + suffix] * 1e6, 6) if entry.get(name + suffix) else None for name in PRICES]


def long_prompts(entry: Entry) -> list[Any] | None:
    tiers = (re.fullmatch(r"input_cost_per_token(_above_(\d+)k_tokens)", name) for name in entry)
    return next(([int(tier[2]) * 1000, prices(entry, tier[1])] for tier in tiers if tier), None)


def off_peak(entry: Entry) -> list[Any] | None:
    """A digit for each hour of the week in UTC, from Monday, and the prices in those that are 1."""
    if not (cheaper := entry.get("off_peak_pricing")):
        return None
    hours = set()
    for window in cheaper["windows"]:
        spans = [window["hours_utc"]] if isinstance(window["hours_utc"], str) else window["hours_utc"]
        for span in spans:
            start, end = (int(time.removesuffix(":00")) for time in span.split("-"))
            hours |= {(day - 1) * 24 + hour for day in window["weekdays"] for hour in range(start, end or 24)}
    return ["".join(str(int(hour in hours)) for hour in range(7 * 24)), prices(cheaper)]


def rows(entries: dict[str, Entry], today: str) -> dict[str, list[Any]]:
    found = {}
    for name, entry in entries.items():
        provider = PROVIDERS.get(entry.get("litellm_provider", ""))
        model = name.removeprefix(f"{entry.get('litellm_provider')}/")
        if (
            provider
            and entry.get("mode") in ("chat", "responses")
            and entry.get("supports_function_calling")
            and entry.get("max_input_tokens")
            and entry.get("deprecation_date", "9") > today
            and not SPECIAL.search(model)
            and (provider != "bedrock" or ON_BEDROCK.match(model))
        ):
            facts = [entry["max_input_tokens"], prices(entry), long_prompts(entry), off_peak(entry)]
            found[f"{provider}/{model}"] = facts
    return found


def main() -> None:
    (version, entries), today = download(), datetime.now(timezone.utc).date().isoformat()
    found = rows(entries, today)
    heading = f"# {today}, by scripts/model_table.py, from litellm {version} (MIT licence, Berri AI)\n"
    lines = (f"{name}\t{json.dumps(facts, separators=(',', ':'))}\n" for name, facts in sorted(found.items()))
    TABLE.write_text(heading + "".join(lines))
    print(f"{len(found)} models. Run scripts/test: it fails if a preset's default is not among them")


if __name__ == "__main__":
    main()
