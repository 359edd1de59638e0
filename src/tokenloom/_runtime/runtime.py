"""Compiled tables bound to a device: the part of an encoder that its stages cannot replace."""

from __future__ import annotations

import os
import weakref
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeAlias

from tokenloom._arrays.template import RowRules
from tokenloom._arrays.tokens import short_text_tokenizer
from tokenloom._errors import InputError, Option
from tokenloom._options import one_of
from tokenloom._pickling import stable
from tokenloom._runtime.vocabulary import Vocabulary
from tokenloom._spec.settings import ROLES

if TYPE_CHECKING:
    from tokenloom._runtime.backend import Backend
    from tokenloom._runtime.compiled import Compiled

Splitter: TypeAlias = Callable[[str], Iterable[str]]


@stable
class Runtime:
    def __init__(
        self,
        compiled: Compiled,
        threads: int | None = None,
        device: str = "cpu",
        split: Splitter | None = None,
    ) -> None:
        """With `threads=None`, each process that unpickles it counts its own processors."""
        from tokenloom._runtime.cpu import CpuBackend
        from tokenloom._runtime.decoding import Decoding
        from tokenloom._runtime.threads import default_threads

        self.compiled = compiled
        self.threads = threads
        self.device = device
        self.split = split
        self.vocab = Vocabulary(compiled)

        threads = threads or default_threads()
        self.rules = RowRules(compiled.template, compiled.settings, len(self.vocab), threads)
        self.rules.vocabulary = weakref.ref(self.vocab)
        cpu = CpuBackend(compiled.tables, threads)
        backend: Backend = cpu
        self.decoding = Decoding(compiled.decoding_tables, threads)
        if device == "cuda":
            from tokenloom._runtime.cuda.backend import CudaBackend
            from tokenloom._runtime.cuda.decoding import CudaDecoding

            backend = CudaBackend(compiled.spec, compiled.tables, backend)
            self.decoding = CudaDecoding(compiled.decoding_tables, threads, backend.device)
            self.rules.to_device = backend.device.send
        if split:
            from tokenloom._runtime.splitting import SplittingBackend

            backend = SplittingBackend(backend, split)
        self.backend = backend
        self.engine = cpu.engine  # It divides text whatever the device.
        is_plain = backend is cpu and not compiled.settings.split_special_tokens
        self.tokenize_short = short_text_tokenizer(cpu.engine, self.rules) if is_plain else None

    def with_added_tokens(
        self, texts: str | Iterable[str], flags: dict[str, bool], role: str | None
    ) -> Runtime:
        from tokenloom._formats.readers.word_list import check_tokens
        from tokenloom._spec.added_tokens import AddedToken

        checked_flags = {name: bool(value) for name, value in flags.items()}
        tokens = [
            AddedToken(id=0, content=text, **checked_flags)
            for text in check_tokens([texts] if isinstance(texts, str) else texts)
        ]
        if one_of("role", role, None, *ROLES) and len(tokens) != 1:
            raise InputError(Option("role", role), f" takes one token, not {len(tokens)}")
        compiled = self.compiled.with_added_tokens(tokens, role)
        return Runtime(compiled, self.threads, self.device, self.split)

    def save(self, destination: str | os.PathLike[str]) -> None:
        from tokenloom._files import replacing, user_path

        path = user_path(destination)
        if self.split:
            raise ValueError("a file cannot hold the split function; pickle the encoder instead")
        # "model.bin" is meant as a file, but "Qwen2.5-0.5B" is not.
        is_folder = path.is_dir() and path.suffix.lower() not in (".loom", ".json")
        if is_folder or not path.suffix[1:].isalpha() or os.fspath(destination).endswith("/"):
            from tokenloom._formats.saving import save_folder

            save_folder(self.compiled.spec, path)
            return
        if path.suffix.lower() == ".loom":
            content = self.compiled.to_bytes()
        elif path.suffix.lower() == ".json":
            from tokenloom._formats.readers.tokenizer_json import serialize

            content = serialize(self.compiled.spec).encode()
        else:
            raise ValueError(
                f"cannot tell how to save {path}: end its name with .loom or .json, "
                "or with / for a folder"
            )
        with replacing(path) as temporary:
            temporary.write_bytes(content)

    def describe(self) -> str:
        model = self.compiled.tables["model.kind"].tobytes().decode()
        name = "BPE" if model == "bpe" else model.title().replace("_", "")
        return f"<{name}, {len(self.vocab)} ids, on {self.device}>"

    def __reduce__(self) -> tuple[type[Runtime], tuple[Any, ...]]:
        return Runtime, (self.compiled, self.threads, self.device, self.split)
