"""The names of the private objects. Workers write under these, and need nothing else of the store."""

MARKER = "private/store.json"
SECRET = "private/secret.key"


def original(content: str) -> str:
    return f"private/originals/{content}"


def results(content: str) -> str:
    return f"private/results/{content}/"


def is_result(key: str) -> bool:
    return key.endswith(".json") and "/heard-" not in key


def result(content: str, recipe: str) -> str:
    return f"{results(content)}{recipe}.json"


def bundle(content: str, sha256: str) -> str:
    return f"{results(content)}{sha256}.flacs"


def heard(content: str, language: str) -> str:
    return f"{results(content)}heard-{language}.json"


def voiceprints(content: str) -> str:
    return f"private/voiceprints/{content}.npz"
