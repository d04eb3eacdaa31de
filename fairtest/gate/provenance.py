"""What an auditor needs to run the audit again: the command, the commit and the versions."""

import os
import platform
import re
import shlex
import subprocess
from contextlib import suppress
from hashlib import file_digest, sha256
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from fairtest.config import Config
from fairtest.config.section import texts_in

PACKAGES = (
    "pytest-fairtest",
    "pytest",
    "numpy",
    "scipy",
    "scikit-learn",
    "pandas",
    "pillow",
    "openai",
    "anthropic",
    "google-genai",
    "torch",
    "transformers",
)
SECRET = re.compile(r"key|token|secret|passw", re.IGNORECASE)
# An absolute path up to its last name: at the start, or after `=` or `hf:`.
OUTER_FOLDERS = re.compile(r"(?:^|(?<==)|(?<=hf:))(?:/|[A-Za-z]:\\)(?:[^/\\]+[/\\](?=.))*")
SHORTEST_SECRET = 8
HIDDEN = "HIDDEN"


def command_line(arguments: list[str], folder: Path) -> str:
    """The command without secrets, and without the folders of the machine that ran it."""
    secrets = [v for k, v in os.environ.items() if SECRET.search(k) and len(v) >= SHORTEST_SECRET]
    shown = []
    for previous, argument in zip(["", *arguments], arguments, strict=False):
        option, equals, _ = argument.partition("=")
        if equals and _is_secret_option(option):
            argument = f"{option}={HIDDEN}"
        elif _is_secret_option(previous) and "=" not in previous and not argument.startswith("-"):
            argument = HIDDEN
        for secret in secrets:
            argument = argument.replace(secret, HIDDEN)
        argument = re.sub(r"://[^/@\s]+@", f"://{HIDDEN}@", argument)
        argument = argument.replace(f"{folder}{os.sep}", "")
        shown.append(OUTER_FOLDERS.sub(".../", argument))
    return shlex.join(shown)


def current_commit(folder: Path) -> str | None:
    """HEAD, with `-dirty` if tracked files differ from it; None outside a repository."""
    command = ["git", "describe", "--always", "--abbrev=40", "--dirty", "--exclude=*"]
    with suppress(OSError, subprocess.SubprocessError):
        return subprocess.run(
            command, cwd=folder, capture_output=True, text=True, check=True, timeout=10
        ).stdout.strip()
    return None


def inputs_digest(config: Config) -> str:
    """A hash of the settings, and of every file that one of them names."""
    digest = sha256(config.model_dump_json().encode())
    for _, text in texts_in(config.model_dump()):
        if text.startswith("python:"):
            text = text.split(":")[1].replace(".", "/") + ".py"
        with suppress(OSError, ValueError, RuntimeError):
            if (path := config.path(text)).is_file():
                with path.open("rb") as file:
                    digest.update(file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]


def package_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for package in PACKAGES:
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return versions


def _is_secret_option(option: str) -> bool:
    return option.startswith("--") and SECRET.search(option) is not None
