"""How a recording should be analysed today, and whether it has been."""

from phone_ingest.pipeline.judging.standing import Standing
from phone_ingest.records import Brief, TextKind, Voiceprints
from phone_ingest.text.formats import TIMED_BY_HAND


def brief_of(standing: Standing) -> Brief:
    about, ruling = standing.recording.description, standing.ruling
    # Only Italian can be normalized. The surest kind of text goes first, and the next gets what is left.
    texts = list(standing.texts) if about.language in ("it", None) else []
    texts.sort(key=lambda text: (text.kind is TextKind.AUTOMATIC_CAPTIONS, text.suffix not in TIMED_BY_HAND))
    return Brief(
        # Speech in another language could not be searched, so it is left out.
        language=about.language or ("it" if ruling.protection.anonymizes else None),
        texts=tuple(texts),
        by_channel=about.has_speaker_channels,
        has_notices=about.has_notices,
        protection=ruling.protection,
        disguise=ruling.disguise,
    )


def may_be_cut(standing: Standing) -> bool:
    is_fixed = standing.is_frozen and not _is_against_its_terms(standing)
    return bool(standing.recording.content) and standing.is_wanted and not is_fixed


def is_outdated(standing: Standing) -> bool:
    """New settings apply to new audio only. A failure and new facts apply to all."""
    outcome = standing.outcome
    if outcome is None or outcome.has_failed or outcome.recipe.brief != brief_of(standing):
        return True
    return _is_against_its_terms(standing)


def awaits_voiceprints(standing: Standing) -> bool:
    """It is cut again when their model arrives."""
    return voiceprints_of(standing) is Voiceprints.UNAVAILABLE and standing.ruling.allows_voiceprints


def voiceprints_of(standing: Standing) -> Voiceprints | None:
    return standing.outcome.recipe.voiceprints if standing.outcome else None


def _is_against_its_terms(standing: Standing) -> bool:
    """As it is cut now. Nothing less is a reason to cut a frozen test set again."""
    recipe, ruling = standing.outcome and standing.outcome.recipe, standing.ruling
    if not recipe or not ruling.is_met_by(recipe.brief.protection, recipe.brief.disguise):
        return True
    return recipe.voiceprints is Voiceprints.USED and not ruling.allows_voiceprints
