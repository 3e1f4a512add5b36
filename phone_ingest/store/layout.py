"""The names of the private objects. Workers write under these, and need nothing else of the store."""

MARKER = "private/store.json"
SECRET = "private/secret.key"
RESTORING = "private/restoring.json"  # the marker, until a restore is complete
BACKUP = "private/backup.json"  # the marker of a backup, so that nothing runs on one by mistake
CATALOGUE, DRAFTS = "private/catalogue", "private/drafts"
DERIVED = f"{CATALOGUE}/ledger/", f"{CATALOGUE}/voices/"  # tables that can be made again, and are never copied
STRAYS = "private/strays"  # other people's files, found among the releases
LATEST = "latest.json"  # in each area
BY_CONTENT = ORIGINALS, RESULTS, VOICEPRINTS = "private/originals", "private/results", "private/voiceprints"


def content_of(key: str) -> str | None:
    return key.split("/")[2].partition(".")[0] if key.startswith(BY_CONTENT) else None


def beginning(content: str) -> str:
    """What a listing goes by, to see a content's objects and few others."""
    return content[:2]


def tags(area: str) -> str:
    return f"{CATALOGUE}/tags-{area}.json"


def original(content: str) -> str:
    return f"{ORIGINALS}/{content}"


def results(content: str) -> str:
    return f"{RESULTS}/{content}/"


def is_result(key: str) -> bool:
    return key.endswith(".json") and "/heard-" not in key


def result(content: str, recipe: str) -> str:
    return f"{results(content)}{recipe}.json"


def bundle(content: str, sha256: str) -> str:
    return f"{results(content)}{sha256}.flacs"


def is_bundle(key: str) -> bool:
    return key.endswith(".flacs")


def heard(content: str, language: str) -> str:
    return f"{results(content)}heard-{language}.json"


def wording(content: str) -> str:
    return f"{results(content)}wording"


def voiceprints(content: str) -> str:
    return f"{VOICEPRINTS}/{content}.npz"
