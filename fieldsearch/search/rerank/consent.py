"""The user's agreement that photos may be sent to another computer."""

from dataclasses import dataclass

from fieldsearch.search.rerank import servers
from fieldsearch.search.rerank.settings import Rerank


@dataclass(frozen=True)
class PhotoSending:
    """Photos would go to another computer. Once the user agrees, call `allow`."""

    address: str
    # What is sent and where, for the user to read first.
    description: str

    def allow(self) -> None:
        """Remember that this server may be sent photos, now and in future."""
        servers.set_allowed(self.address, True)


def sending_for(rerank: Rerank) -> PhotoSending | None:
    """Return the agreement that these settings need before photos are sent, if they need one."""
    if not rerank.is_server or rerank.send_photos or servers.may_receive_photos(rerank.using):
        return None
    return PhotoSending(rerank.using, servers.describe_sending(rerank.using))
