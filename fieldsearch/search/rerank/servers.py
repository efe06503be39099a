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

KEY_VARIABLE, CHAT = "FIELDSEARCH_API_KEY", "/chat/completions"
_OPENAI = "https://api.openai.com"
_SERVICE = "fieldsearch"


class ConsentNeeded(FieldsearchError):
    """Photos would go to another computer, and the user has not agreed to that."""


def normalised(address: str) -> str:
    """The address to which /chat/completions is added, however much of that the user typed.

    For a server that has it at its root, as VILA's does, it stays on: a bare host means /v1.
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
    path = re.sub(rf"({CHAT}|/responses|/models)$", "", given := parts.path.rstrip("/"))
    return f"{parts.scheme}://{parts.netloc.lower()}{path or (CHAT if given else '/v1')}"


def origin(address: str) -> str:
    parts = urlsplit(normalised(address))
    return f"{parts.scheme}://{parts.netloc}"


def is_local(address: str) -> bool:
    host = urlsplit(normalised(address)).hostname or ""
    try:
        number = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return number.is_loopback or number.is_unspecified


def may_receive_photos(address: str) -> bool:
    return is_local(address) or origin(address) in _allowed()


def describe_sending(address: str) -> str:
    """What a user should know before agreeing."""
    plain = "" if origin(address).startswith("https") else " The connection is not encrypted."
    return (
        f"The photos that are refined, and your query, will go to {origin(address)}, which is not "
        "this computer. They are shrunk and carry no metadata, but whatever is printed in a "
        f"picture goes with it. A hosted service may keep them, and may charge for each.{plain}"
    )


def set_allowed(address: str, allowed: bool) -> None:
    """Remember the user's answer, for this host alone."""
    hosts = _allowed() - {origin(address)} | ({origin(address)} if allowed else set())
    home().mkdir(parents=True, exist_ok=True)
    with replacing(home() / "servers.json") as scratch:
        scratch.write_text(json.dumps({"allowed": sorted(hosts)}, indent=1), "utf-8")


def _allowed() -> set[str]:
    with suppress(OSError, ValueError, TypeError, KeyError, RecursionError):
        return {*json.loads((home() / "servers.json").read_bytes())["allowed"]}
    return set()


def key_for(address: str) -> str | None:
    """From the environment, or else the keyring. OpenAI's own variable goes to OpenAI alone."""
    import keyring

    key = os.environ.get(KEY_VARIABLE)
    key = key or (os.environ.get("OPENAI_API_KEY") if origin(address) == _OPENAI else None)
    with suppress(Exception):  # A keyring that is absent or locked fails in many ways.
        key = key or keyring.get_password(_SERVICE, origin(address))
    if key and not re.fullmatch(r"[!-~]+", key.strip()):
        raise QueryError("The key holds spaces or unusual characters. Copy it again.")
    return key.strip() if key else None


def save_key(address: str, key: str) -> None:
    """Into the system's keyring. An empty key removes the one that is there."""
    import keyring

    host = origin(address)
    try:
        if key.strip():
            keyring.set_password(_SERVICE, host, key.strip())
        elif keyring.get_password(_SERVICE, host):
            keyring.delete_password(_SERVICE, host)
    except Exception:
        raise FieldsearchError(
            "The key was not saved: this computer has no keyring, or it is locked. Unlock it, or "
            f"set {KEY_VARIABLE} before you start fieldsearch."
        ) from None


def forget(address: str) -> None:
    set_allowed(address, False)
    with suppress(FieldsearchError):  # Without a keyring there is no key.
        save_key(address, "")
