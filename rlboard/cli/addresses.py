"""What a command prints names an address, and never its copy or its credentials."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any

from db.errors import InputError
from db.remote.address import Address, is_address, parse, with_addresses


class _Naming:
    """Stands for a stream of text."""

    def __init__(self, stream: Any, addresses: Sequence[Address]) -> None:
        self._stream, self._addresses = stream, addresses

    def write(self, text: str) -> Any:
        text = with_addresses(text)
        for address in self._addresses:
            text = address.hiding_credentials(text)
        return self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def naming_addresses(arguments: Sequence[str]) -> Iterator[None]:
    addresses = []
    for argument in arguments:
        # It may follow a name, as in --group=new=s3://bucket/runs.
        value = re.sub(r"^([^=:]*=)+", "", argument)
        with suppress(InputError):  # The command says what is wrong with it.
            if is_address(value):
                addresses.append(parse(value))
    if not addresses:
        yield
        return
    out, err = _Naming(sys.stdout, addresses), _Naming(sys.stderr, addresses)
    with redirect_stdout(out), redirect_stderr(err):
        yield
