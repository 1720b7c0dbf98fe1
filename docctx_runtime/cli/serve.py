"""docctx-serve"""

import os
import socket
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from dataclasses import fields
from ipaddress import ip_address
from pathlib import Path

from docctx.cli.arguments import positive, whole
from docctx.cli.running import command
from docctx.errors import OptionError
from docctx_runtime.server.limits import Limits

KEY_VARIABLE = "DOCCTX_API_KEY"


def port_number(typed: str) -> int:
    if (port := whole(typed)) > 65535:
        raise ArgumentTypeError(f"must be at most 65535, not {typed}")
    return port


def parse_arguments(argv: Sequence[str] | None) -> Namespace:
    parser = ArgumentParser(
        prog="docctx-serve",
        description="Serve every direction of the models over HTTP, with LibreTranslate's API and a versioned one.",
    )
    add = parser.add_argument
    add("models", nargs="+", type=Path, metavar="MODEL", help="a folder written by docctx-export")
    add("--host", default="127.0.0.1", metavar="ADDRESS", help="default: 127.0.0.1; others need an API key")
    add("--port", type=port_number, default=5000, metavar="N", help="default: 5000; 0 takes a free one")
    keys = f"one or more, with commas between (default: ${KEY_VARIABLE}, which other users cannot see)"
    add("--api-key", action="append", metavar="KEY", help=keys)
    add("--beam", type=positive, default=5, metavar="N", help="default: 5")
    add("--device", choices=("auto", "cpu", "cuda"), default="auto", help="default: auto")
    add("--workers", type=positive, metavar="N", help="batches at once for each model (default: one a core)")
    for limit in fields(Limits):
        explained = f"{limit.metadata['help']} (default: {limit.default})"
        add(
            f"--{limit.name.replace('_', '-')}",
            type=positive,
            default=limit.default,
            metavar="N",
            help=explained,
        )
    args = parser.parse_intermixed_args(argv)
    args.keys = ",".join(args.api_key or [os.environ.get(KEY_VARIABLE, "")]).replace(",", " ").split()
    if args.api_key and not args.keys:
        raise OptionError("--api-key is empty; give a key, or leave the option out")
    if not all(key.isascii() and key.isprintable() for key in args.keys):
        raise OptionError("an API key has characters that a header cannot carry; use only ASCII")
    return args


@command
def main(argv: Sequence[str] | None) -> None:
    args = parse_arguments(argv)
    with bound_socket(args.host, args.port, bool(args.keys)) as listener:
        from docctx_runtime.server.app import load_service
        from docctx_runtime.server.running import serve

        limits = Limits(**{limit.name: getattr(args, limit.name) for limit in fields(Limits)})
        serve(load_service(args.models, limits, args.keys, args.beam, args.device, args.workers), listener)


def bound_socket(host: str, port: int, has_key: bool) -> socket.socket:
    """A wrong address is found before the models are loaded. The socket listens only once they are."""
    try:
        found = socket.getaddrinfo(
            host.strip("[]") or None, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE
        )
        family, kind, protocol, _, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        if not (has_key or ip_address(address[0]).is_loopback):
            raise OptionError(
                f"--host {host} can be reached from other machines; set {KEY_VARIABLE} or give --api-key"
            )
        listener = socket.socket(family, kind, protocol)
        if os.name == "posix":  # On Windows it would let two servers share the port.
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", error)
        raise OptionError(f"cannot listen on {host}, port {port}: {cause}; change --host or --port") from None
    return listener
