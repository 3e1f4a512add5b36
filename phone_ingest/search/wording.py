"""Gathers a recording's words from its transcripts and from what recognizers have heard."""

from collections.abc import Iterable, Mapping, Sequence

from phone_ingest.records import Clip, Said, Screened, Wording
from phone_ingest.search.words import as_heard, as_written
from phone_ingest.timeline import Span, merged, overlaps

Hearing = Mapping[Span, Sequence[str]]


def wording_of(analysis: Screened, earlier: Wording, thorough: Iterable[Hearing], rough: Iterable[Hearing]) -> Wording:
    """What was heard for an earlier wording is kept. `rough` hearings serve only until there is a better one."""
    clips = [Span(clip.start, clip.end) for clip in analysis.clips]
    written = tuple(word for clip in analysis.clips for word in _written(clip))
    untranscribed = [Span(clip.start, clip.end) for clip in analysis.clips if not clip.passage]
    # A text that was checked against the audio leaves nothing out. One that was only trusted may.
    unchecked = [Span(c.start, c.end) for c in analysis.clips if not c.passage or c.passage.score is None]
    if analysis.recipe.brief.protection.anonymizes:
        # No other hearing has been searched for personal data, or has the deny list applied to it.
        stretches = (s for s in analysis.stretches if overlaps(unchecked, s.start, s.end))
        heard = [word for s in stretches for word in as_heard(s.heard, Span(s.start, s.end))]
        searched = merged(Span(s.start, s.end) for s in analysis.stretches)
        unheard = [clip for clip in untranscribed if not overlaps(searched, *clip)]
        return Wording(clips=clips, written=written, heard=heard, unheard=unheard)

    heard = [word for word in earlier.heard if overlaps(unchecked, word.start, word.end)]
    # A clip that has lost its transcript is as good as new.
    known = set(earlier.clips) - set(_holding(untranscribed, earlier.written))
    done, wanted = known - set(earlier.unheard), set(unchecked) - known
    thorough = list(thorough)
    for hearing in (*thorough, *rough):
        free = sorted(wanted - set(_holding(clips, heard)))
        heard += [word for span in _apart(hearing, free) for word in as_heard(" ".join(hearing[span]), span)]
    covered = merged(span for hearing in thorough for span in hearing)
    done |= {clip for clip in wanted if overlaps(covered, *clip)}
    unheard = [clip for clip in untranscribed if clip not in done]
    return Wording(clips=clips, written=written, heard=_in_order(heard), unheard=unheard)


def with_heard(wording: Wording, clips: Sequence[Span], words: Iterable[Said]) -> Wording:
    others = (word for word in wording.heard if not overlaps(clips, word.start, word.end))
    unheard = tuple(clip for clip in wording.unheard if not overlaps(clips, *clip))
    return wording.model_copy(update={"heard": _in_order([*others, *words]), "unheard": unheard})


def without(wording: Wording, erased: Sequence[Span]) -> Wording:
    """A recognizer may put a word on the wrong side of a pause, so the next one goes too, until it is heard again."""
    if not erased:
        return wording
    gone = {at for at, word in enumerate(wording.heard) if overlaps(erased, word.start, word.end)}
    gone = {near for at in gone for near in (at - 1, at, at + 1)}
    damaged = _holding(wording.clips, (word for at, word in enumerate(wording.heard) if at in gone))
    return Wording(
        clips=[clip for clip in wording.clips if not overlaps(erased, *clip)],
        written=[word for word in wording.written if not overlaps(erased, word.start, word.end)],
        heard=[word for at, word in enumerate(wording.heard) if at not in gone],
        unheard=[clip for clip in sorted({*wording.unheard, *damaged}) if not overlaps(erased, *clip)],
    )


def within(clip: Span, start: int, end: int) -> Span:
    """A word needs a sample of its clip, or it would not be hidden with it."""
    start = min(max(start, clip.start), clip.end - 1)
    return Span(start, min(max(end, start + 1), clip.end))


def _written(clip: Clip) -> list[Said]:
    if not clip.passage:
        return []
    words = clip.passage.words
    timed = words if len(words) == len(clip.passage.text.split()) else [(clip.passage.text, clip.start, clip.end)]
    return [word for text, *times in timed for word in as_written(text, within(Span(clip.start, clip.end), *times))]


def _apart(spans: Iterable[Span], clips: Sequence[Span]) -> list[Span]:
    """Those that are in these clips. Several cuttings may have left spans that overlap."""
    chosen: list[Span] = []
    for span in sorted(spans):
        if overlaps(clips, *span) and not overlaps(chosen, *span):
            chosen.append(span)
    return chosen


def _holding(clips: Iterable[Span], words: Iterable[Said]) -> list[Span]:
    spans = merged(Span(word.start, word.end) for word in words)
    return [clip for clip in clips if overlaps(spans, *clip)]


def _in_order(words: Iterable[Said]) -> tuple[Said, ...]:
    return tuple(sorted(words, key=lambda word: word.start))
