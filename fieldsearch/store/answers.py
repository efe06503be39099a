"""What vision-language models have answered, kept so that no question is paid for twice."""

import hashlib
import json

from fieldsearch.store.database import LISTED, Database, listed

# A score, and whether it was read from the answer's text.
Answer = tuple[float, bool]
# By question.
Answers = dict[str, Answer]


def key_of(server: str, model: str, question: str) -> bytes:
    return hashlib.sha256(json.dumps([server, model, question]).encode()).digest()[:16]


def saved(db: Database, key: bytes, photo_ids: list[int]) -> dict[int, Answer]:
    sql = f"SELECT photo_id, score, from_text FROM answers WHERE key = ? AND photo_id IN {LISTED}"
    return {n: (score, bool(plain)) for n, score, plain in db.rows(sql, key, listed(photo_ids))}


def save(db: Database, key: bytes, photo_id: int, answer: Answer) -> None:
    if db.writable:
        db.run("INSERT OR REPLACE INTO answers VALUES (?, ?, ?, ?)", key, photo_id, *answer)
