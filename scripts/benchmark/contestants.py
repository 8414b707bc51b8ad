"""Each program, set up in a home of its own with its defaults and the provider's address."""

import contextlib
import json
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .provider import Provider


@dataclass(frozen=True)
class Contestant:
    name: str
    program: Path
    env: dict[str, str]

    def run(self, *arguments: str) -> str:
        command = [str(self.program), *arguments]
        done = subprocess.run(command, env=self.env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if done.returncode != 0:
            raise SystemExit(f"bench: {' '.join(command)} exited with {done.returncode}: {done.stderr}")
        return done.stdout

    def configure(self, settings: str) -> None:
        """Writes ash's config.toml, before its first run."""
        home = Path(self.env["HOME"], ".ash")
        home.mkdir(mode=0o700)
        (home / "config.toml").write_text(f"{settings}\n")
        (home / "config.toml").chmod(0o600)


@dataclass(frozen=True)
class Arena:
    folder: Path
    binaries: Path
    peers_folder: Path
    provider: Provider

    def environment(self, files: dict[str, object]) -> dict[str, str]:
        home = Path(tempfile.mkdtemp(dir=self.folder))
        for name, settings in files.items():
            (home / name).parent.mkdir(parents=True)
            # JSON is also YAML.
            (home / name).write_text(json.dumps(settings))
        return {
            "HOME": str(home),
            "XDG_CONFIG_HOME": str(home),
            "PATH": "/usr/local/bin:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "SSL_CERT_FILE": str(self.provider.authority),
        }

    @contextlib.contextmanager
    def ash(self, endpoint: str, name: str = "ash") -> Iterator[Contestant]:
        settings = {"AI_ENDPOINT": endpoint, "AI_PROVIDER": "openai", "AI_MODEL": "bench", "AI_AUTH_TOKEN": "unused"}
        ash = Contestant(name, self.binaries / "ash", self.environment({}) | settings)
        try:
            yield ash
        finally:
            ash.run("daemon", "stop")

    def aichat(self, endpoint: str) -> Contestant:
        client = {"type": "openai-compatible", "name": "own", "api_base": endpoint, "api_key": "unused"}
        settings = {"model": "own:bench", "clients": [client | {"models": [{"name": "bench"}]}]}
        return self.peer("aichat", {"aichat/config.yaml": settings})

    def mods(self, endpoint: str) -> Contestant:
        api = {"base-url": endpoint, "api-key": "unused", "models": {"bench": {"max-input-chars": 100_000}}}
        settings = {"default-api": "openai", "default-model": "bench", "quiet": True, "apis": {"openai": api}}
        return self.peer("mods", {"mods/mods.yml": settings})

    def llm(self, endpoint: str) -> Contestant:
        models = [{"model_id": "bench", "model_name": "bench", "api_base": endpoint}]
        llm = self.peer("llm", {"io.datasette.llm/extra-openai-models.yaml": models})
        llm.env.update(LLM_MODEL="bench", LLM_USER_PATH=f"{llm.env['HOME']}/io.datasette.llm")
        return llm

    def codex(self) -> Contestant:
        return self.peer("codex", {})

    def nothing(self) -> Contestant:
        return Contestant("an empty process", Path("/bin/true"), self.environment({}))

    def bash(self) -> Contestant:
        return Contestant("bash", Path("/bin/bash"), self.environment({}))

    def peers(self, endpoint: str) -> list[Contestant]:
        return [self.aichat(endpoint), self.mods(endpoint), self.llm(endpoint)]

    def peer(self, name: str, files: dict[str, object]) -> Contestant:
        return Contestant(name, self.peers_folder / name, self.environment(files))
