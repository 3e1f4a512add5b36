import pytest

from phone_ingest.errors import PhoneError
from phone_ingest.pipeline.harvesting.imports import Import
from tests.material import talk

GIFT = Import(kind="donation", folder="gift", agreement="school")


@pytest.fixture
def where(project):
    talk(["sara"]).save(project.folder / "inbox/gift/one.wav")
    project.agree("school", scope=["gift"])
    return (settings := project.save()).store, settings


@pytest.mark.parametrize("folder", ["..", "../agreements", "/etc", "gift/../..", "link", "*"])
def test_only_a_folder_of_the_inbox_can_be_imported(project, where, folder):
    (project.folder / "inbox/link").symlink_to(project.folder)
    with pytest.raises(PhoneError, match="which has gift"):
        GIFT.model_copy(update={"folder": folder}).terms(*where)


@pytest.mark.parametrize(
    ("terms", "complaint"), [({"scope": ["other"]}, 'add "gift" to its scope'), ({"confirmed": False}, "not confirmed")]
)
def test_an_agreement_that_would_not_hold_is_refused_before_anyone_is_asked(project, where, terms, complaint):
    project.agree("school", **{"scope": ["gift"]} | terms)
    with pytest.raises(PhoneError, match=complaint):
        GIFT.terms(*where)


def test_an_approval_covers_only_the_terms_that_were_shown(project, where):
    shown = GIFT.terms_id(*where)
    assert GIFT.inspect(*where).recordings == 1
    project.agree("school", scope=["gift"], public_license="CC0-1.0")
    with pytest.raises(PhoneError, match="has changed since it was shown"):
        GIFT.take(*where, shown, "A steward")
    assert not (project.folder / "store").exists()
    assert GIFT.take(*where, GIFT.terms_id(*where), "A steward").recordings == 1
