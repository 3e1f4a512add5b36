from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from phone_ingest.pipeline.judging.copies import among_copies
from phone_ingest.records import (
    Act,
    Area,
    Author,
    Decision,
    Description,
    Outcome,
    Pool,
    Protection,
    Reason,
    Recipe,
    Recording,
    Rights,
)
from phone_ingest.rights.agreements import Agreement
from phone_ingest.rights.gate import Gate, Policy
from phone_ingest.rights.licences import LICENCES

TODAY = date(2027, 1, 1)
NAMES = [None, "", "MIT", "CC-BY", *(licence.id for licence in LICENCES if licence.id[-3:] in ("1.0", "4.0"))]


def recording(rights, name="a", source="here"):
    fields = {"kind": "any", "stamp": "", "content": "same", "expected_samples": 1, "description": Description()}
    return Recording(id=name, origin=f"/in/{name}", source=source, rights=rights, **fields)


def judge(policy=None, **rights):
    return Gate(policy or Policy(), TODAY).judge(recording(Rights(**{"creator": "A choir"} | rights)))


@pytest.mark.parametrize(
    ("name", "pool"),
    [
        (None, Pool.INTERNAL),
        ("CC0-1.0", Pool.OPEN),
        (" cc by 4.0", Pool.OPEN),
        ("CC-BY-SA-3.0", Pool.SHARE_ALIKE),
        ("CC-BY-NC-4.0", Pool.NON_COMMERCIAL),
        ("CC-BY-NC-SA-4.0", Pool.NON_COMMERCIAL_SHARE_ALIKE),
    ],
)
def test_a_licence_decides_the_pool(name, pool):
    assert judge(Policy(non_commercial=True), license=name).pool is pool


@pytest.mark.parametrize(
    ("rights", "cause"),
    [
        ({"license": "CC-BY-ND-4.0"}, "forbids sharing changed versions"),
        ({"license": "CC-BY-NC-4.0"}, "commercial use"),
        ({"license": "CC-BY"}, "not a known open licence"),
        ({"license": ""}, "not a known open licence"),
        ({"license": "CC-BY-4.0", "creator": " "}, "needs a creator"),
        ({"license": "CC-PDM-1.0", "authors": [Author(name="x", role="author", died=1957)]}, "until 2027 ends"),
    ],
)
def test_anything_else_is_refused_with_the_reason(rights, cause):
    fault = judge(**rights).fault
    assert fault.reason is Reason.LICENCE
    assert cause in fault.detail


@pytest.mark.parametrize("name", [None, "CC0-1.0"])
@pytest.mark.parametrize("protection", [Protection.ANONYMIZE, Protection.RANDOMIZE, Protection.BOTH])
def test_only_all_the_protection_that_is_asked_for_will_do(name, protection):
    ruling = judge(license=name, protection=protection)
    assert {given for given in Protection if ruling.is_met_by(given, False)} == {protection, Protection.BOTH}


def test_a_creator_s_name_cannot_forge_a_line_of_the_credits():
    credit = judge(license="CC-BY-4.0", creator="A choir\nA forger").credit
    assert credit == "A choir A forger: CC-BY-4.0 <https://creativecommons.org/licenses/by/4.0/>"


def mostly(value, others):
    return st.one_of(st.just(value), st.just(value), others)


def valid_agreement(terms):
    try:
        return Agreement(owner="A school", contact="rights@example.org", **terms)
    except ValidationError:
        return None


days = st.dates(date(2026, 12, 30), date(2027, 1, 2))
protections = mostly(Protection.NONE, st.sampled_from(Protection))
all_rights = st.builds(
    Rights,
    license=st.sampled_from(NAMES),
    creator=mostly("A choir", st.sampled_from([None, " "])),
    authors=st.lists(
        st.builds(Author, name=st.just("x"), role=st.just("author"), died=st.none() | st.integers(1954, 1958)),
        max_size=2,
    ),
    objection=mostly(None, st.just("conflict")),
    agreement=mostly(None, st.sampled_from("ab")),
    protection=protections,
)
agreements = (
    st.fixed_dictionaries(
        {
            "scope": st.sampled_from([["here"], ["/in"], ["/i"], ["elsewhere"]]),
            "distribution": mostly(True, st.booleans()),
            "commercial_use": st.booleans(),
            "public_license": st.sampled_from(NAMES),
            "expires": st.none() | days,
            "protection": protections,
            "confirmed": mostly(True, st.booleans()),
        }
    )
    .map(valid_agreement)
    .filter(bool)
)
policies = st.builds(
    Policy, non_commercial=st.booleans(), agreements=st.dictionaries(st.sampled_from("ab"), agreements)
)
RECIPE = Recipe(engine="any", models=(), voiceprints="used", segmentation="clips", ipu_pause_s=0.2)


def right_to_publish(rights, policy, today, is_approved):
    """The rules again, from the other side: the licence that it may be public under, if any."""
    in_force = {
        name: agreement
        for name, agreement in policy.agreements.items()
        if agreement.confirmed and agreement.scope[0] in ("here", "/in")
        if agreement.expires is None or today <= agreement.expires
    }
    if in_force or rights.agreement:
        if len(in_force) != 1 or (rights.agreement and not (is_approved and rights.agreement in in_force)):
            return None
        (agreement,) = in_force.values()
        name, is_allowed = agreement.public_license, agreement.distribution and agreement.protection == "none"
        is_allowed = is_allowed and (agreement.commercial_use or "-NC" in name)
    else:
        is_free = all(author.died <= today.year - 71 if author.died else is_approved for author in rights.authors)
        name, is_allowed = rights.license, is_free and not rights.objection and rights.creator == "A choir"
        is_allowed = is_allowed and rights.protection == "none"
    is_open = name and name.endswith(".0") and "-ND" not in name and ("-NC" not in name or policy.non_commercial)
    return name if is_allowed and is_open else None


@settings(max_examples=2_000)
@given(
    st.lists(
        st.tuples(all_rights, st.lists(st.sampled_from([Act.APPROVED, Act.REFUSED, Act.LIFTED]), max_size=2)),
        min_size=1,
        max_size=2,
    ),
    policies,
    days,
)
def test_nothing_is_public_without_the_right_to_be(copies, policy, today):
    recordings, decisions, rights = [], {}, {}
    for name, (stated, acts) in zip("xy", copies, strict=False):
        recordings.append(recording(stated, name))
        terms = Gate(policy, today).judge(recordings[-1]).terms
        for act in acts:
            subject = name if act is Act.APPROVED else recordings[-1].origin
            decisions.setdefault(subject, []).append(Decision(subject=subject, act=act, about=terms, by="A steward"))
        is_refused = [None, *(act for act in acts if act in (Act.LIFTED, Act.REFUSED))][-1] is Act.REFUSED
        rights[name] = not is_refused and right_to_publish(stated, policy, today, Act.APPROVED in acts)

    outcomes = {"same": Outcome(content="same", recipe=RECIPE, num_samples=1)}
    public = [
        s for s in among_copies(recordings, outcomes, Gate(policy, today, decisions), {}) if s.area is Area.PUBLIC
    ]
    assert len(public) <= 1
    for standing in public:
        assert standing.ruling.license == rights[standing.recording.id]
        assert (standing.ruling.pool is Pool.OPEN) == (
            "-SA" not in standing.ruling.license and "-NC" not in standing.ruling.license
        )
        assert False not in rights.values()
    if len(copies) == 1 and not policy.agreements:
        assert bool(public) == bool(rights["x"])
