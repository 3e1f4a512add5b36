import pytest

from phone_ingest.records import Pool, Protection, Reason, Rights
from phone_ingest.rights.credits import credits_text
from phone_ingest.rights.gate import Grant, judge


@pytest.mark.parametrize(
    ("name", "grant"),
    [
        (None, Grant(Pool.INTERNAL, None)),
        ("CC0-1.0", Grant(Pool.OPEN, "CC0-1.0")),
        (" cc by 4.0", Grant(Pool.OPEN, "CC-BY-4.0")),
        ("CC-BY-SA-3.0", Grant(Pool.SHARE_ALIKE, "CC-BY-SA-3.0")),
    ],
)
def test_a_licence_decides_the_pool(name, grant):
    assert judge(Rights(license=name, creator="A choir")) == grant


@pytest.mark.parametrize(
    ("name", "creator", "cause"),
    [
        ("CC-BY-ND-4.0", "A choir", "forbids sharing changed versions"),
        ("CC-BY-NC-4.0", "A choir", "commercial use"),
        ("CC-BY", "A choir", "not a known open licence"),
        ("", "A choir", "not a known open licence"),
        ("CC-BY-4.0", None, "needs a creator"),
        ("CC-BY-4.0", " ", "needs a creator"),
    ],
)
def test_anything_else_is_refused_with_the_reason(name, creator, cause):
    refusal = judge(Rights(license=name, creator=creator))
    assert refusal.reason is Reason.LICENCE
    assert cause in refusal.detail


@pytest.mark.parametrize("name", [None, "CC0-1.0"])
@pytest.mark.parametrize("protection", [Protection.ANONYMIZE, Protection.RANDOMIZE, Protection.BOTH])
def test_what_asks_for_protection_is_withheld(name, protection):
    assert judge(Rights(license=name, creator="A choir", protection=protection)).reason is Reason.UNPROTECTED


def test_a_creator_s_name_cannot_forge_a_line_of_the_credits():
    text = credits_text([Rights(license="CC-BY-4.0", creator="A choir\nA forger")])
    assert text.splitlines()[-1] == "A choir A forger: CC-BY-4.0 <https://creativecommons.org/licenses/by/4.0/>"
