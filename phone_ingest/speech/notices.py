"""LibriVox's spoken notices, which name the reader and repeat in every file."""

from collections.abc import Callable, Sequence

from rapidfuzz import fuzz

from phone_ingest.speech.hearing import Transcripts
from phone_ingest.text.normalize import sound_of
from phone_ingest.timeline import Span, samples

OPENING, CLOSING = samples(60), samples(40)
_ANYWHERE = ("librivox", "dominio pubblico", "pubblico dominio", "maggiori informazioni", "diventare volontari")
_READER = ("letto da", "registrato da", "letta da", "lettura di", "registrazione di")
_ENDING = tuple(f"fine {what}" for what in ("del capitolo", "della sezione", "della poesia", "dell'atto", "del canto"))


def notices(spans: Sequence[Span], hear: Callable[[Sequence[Span]], Transcripts]) -> list[Span]:
    """From the start to the last line of the opening notice, and from the first of the closing one to the end."""
    if not spans:
        return []
    middle = (spans[0].start + spans[-1].end) // 2
    head = [span for span in spans if span.start < min(middle, spans[0].start + OPENING)]
    tail = [span for span in spans[len(head) :] if span.end > spans[-1].end - CLOSING]
    sounds = {span: "".join(map(sound_of, words)) for span, words in hear([*head, *tail]).items()}

    end = max((index + 1 for index, span in enumerate(head) if _says(sounds[span], _ANYWHERE, 82)), default=0)
    for index in range(max(0, end - 1), min(end + 4 if end else 2, len(head))):
        if _begins(sounds[head[index]], _READER) or (index < end and _says(sounds[head[index]], _READER, 90)):
            # The name may come after a pause.
            end = index + 1 + _says(sounds[head[index]][-9:], _READER, 90)
    # A story may speak of the end of something, but does not begin a breath with these words.
    closing = (
        index
        for index, span in enumerate(tail)
        if _says(sounds[span], _ANYWHERE, 82) or _begins(sounds[span], _ENDING + _READER)
    )
    return [*head[:end], *tail[next(closing, len(tail)) :]]


def _begins(sound: str, phrases: Sequence[str]) -> bool:
    return any(fuzz.ratio(phrase, sound[: len(phrase)]) >= 88 for phrase in map(sound_of, phrases))


def _says(sound: str, phrases: Sequence[str], likeness: int) -> bool:
    wanted = (sound_of(phrase) for phrase in phrases)
    return any(len(sound) >= 0.8 * len(phrase) and fuzz.partial_ratio(phrase, sound) >= likeness for phrase in wanted)
