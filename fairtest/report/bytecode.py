"""Keeps the compiled templates in the package's __pycache__, as Python keeps its modules'."""

import marshal
import os
import sys
from contextlib import suppress
from hashlib import sha256
from importlib.util import cache_from_source
from pathlib import Path

import jinja2
from jinja2.bccache import Bucket


class TemplateBytecode(jinja2.BytecodeCache):
    """Jinja's own store would use pickle, and would miss a new Jinja or new settings."""

    def __init__(self, settings_file: Path) -> None:
        self._settings_file = settings_file

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError, EOFError, ValueError):
            bucket.code = marshal.loads(self._file(bucket).read_bytes())

    def dump_bytecode(self, bucket: Bucket) -> None:
        if sys.dont_write_bytecode:
            return
        with suppress(OSError):  # an install may be read-only
            file = self._file(bucket)
            file.parent.mkdir(exist_ok=True)
            unfinished = file.with_suffix(f".{os.getpid()}")
            unfinished.write_bytes(marshal.dumps(bucket.code))
            unfinished.replace(file)

    def _file(self, bucket: Bucket) -> Path:
        template = f"{bucket.key} {bucket.checksum} {jinja2.__version__}".encode()
        name = sha256(template + self._settings_file.read_bytes()).hexdigest()[:32]
        return Path(cache_from_source(self._settings_file.with_name(f"template-{name}.py")))
