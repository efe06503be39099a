"""What this computer knows of a server: its address, its key, and whether photos may go there."""

import ipaddress
import json
import os
import re
from contextlib import suppress
from urllib.parse import urlsplit

from fieldsearch.base.disk import replacing
from fieldsearch.base.errors import FieldsearchError, QueryError
from fieldsearch.base.locations import home

KEY_VARIABLE = "FIELDSEARCH_API_KEY"
CHAT = "/chat/completions"
_OPENAI = "https://api.openai.com"
_KEYRING_SERVICE = "fieldsearch"


class ConsentNeeded(FieldsearchError):
    """Photos would go to another computer, and the user has not agreed to that."""


def normalised(address: str) -> str:
    """Return the address to which /chat/completions is added, however much of that was typed.

    A bare host means /v1. For a server that has the endpoint at its root, as VILA's does, it
    stays on.

    Raises:
        QueryError: It is no web address, or it holds a password or a query.
    """
    address = address.strip()
    try:
        parts = urlsplit(address if "://" in address else f"http://{address}")
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or re.search(r"[\s\x00-\x1f\\]", address):
        raise QueryError("That is not a server's address. Write it as in http://localhost:8080.")
    if "@" in parts.netloc or parts.query:
        raise QueryError(
            "The address holds a password or a query, which would be saved with the scores. Leave "
            f"that out, and put the key in {KEY_VARIABLE} or in the keyring."
        )
    typed_path = parts.path.rstrip("/")
    path = re.sub(rf"({CHAT}|/responses|/models)$", "", typed_path)
    if not path:
        path = CHAT if typed_path else "/v1"
    return f"{parts.scheme}://{parts.netloc.lower()}{path}"


def origin(address: str) -> str:
    """Return an address's scheme, host and port, by which its key and consent are kept."""
    parts = urlsplit(normalised(address))
    return f"{parts.scheme}://{parts.netloc}"


def is_local(address: str) -> bool:
    """Return whether the address is this computer's own."""
    host = urlsplit(normalised(address)).hostname or ""
    try:
        number = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return number.is_loopback or number.is_unspecified


def may_receive_photos(address: str) -> bool:
    """Return whether the server is on this computer, or the user has agreed to send it photos."""
    return is_local(address) or origin(address) in _allowed()


def describe_sending(address: str) -> str:
    """Return what a user should know before agreeing to send photos there."""
    warning = "" if origin(address).startswith("https") else " The connection is not encrypted."
    return (
        f"The photos that are refined, and your query, will go to {origin(address)}, which is not "
        "this computer. They are shrunk and carry no metadata, but whatever is printed in a "
        f"picture goes with it. A hosted service may keep them, and may charge for each.{warning}"
    )


def set_allowed(address: str, allowed: bool) -> None:
    """Remember the user's answer, for this host alone."""
    hosts = _allowed()
    if allowed:
        hosts.add(origin(address))
    else:
        hosts.discard(origin(address))
    home().mkdir(parents=True, exist_ok=True)
    with replacing(home() / "servers.json") as scratch:
        scratch.write_text(json.dumps({"allowed": sorted(hosts)}, indent=1), "utf-8")


def _allowed() -> set[str]:
    with suppress(OSError, ValueError, TypeError, KeyError, RecursionError):
        return set(json.loads((home() / "servers.json").read_bytes())["allowed"])
    return set()


def key_for(address: str) -> str | None:
    """Return the server's key from the environment, or else from the keyring, if there is one."""
    import keyring

    key = os.environ.get(KEY_VARIABLE)
    if not key and origin(address) == _OPENAI:  # Its variable must go to no other server.
        key = os.environ.get("OPENAI_API_KEY")
    with suppress(Exception):  # A keyring that is absent or locked fails in many ways.
        key = key or keyring.get_password(_KEYRING_SERVICE, origin(address))
    if key and not re.fullmatch(r"[!-~]+", key.strip()):
        raise QueryError("The key holds spaces or unusual characters. Copy it again.")
    return key.strip() if key else None


def save_key(address: str, key: str) -> None:
    """Save a key in the system's keyring. An empty key removes the one that is there."""
    import keyring

    host = origin(address)
    try:
        if key.strip():
            keyring.set_password(_KEYRING_SERVICE, host, key.strip())
        elif keyring.get_password(_KEYRING_SERVICE, host):
            keyring.delete_password(_KEYRING_SERVICE, host)
    except Exception:
        raise FieldsearchError(
            "The key was not saved: this computer has no keyring, or it is locked. Unlock it, or "
            f"set {KEY_VARIABLE} before you start fieldsearch."
        ) from None


def forget(address: str) -> None:
    """Take back the agreement to send photos there, and remove the server's key."""
    set_allowed(address, allowed=False)
    with suppress(FieldsearchError):  # Without a keyring there is no key.
        save_key(address, "")
