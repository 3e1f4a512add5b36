"""The one way into a release: a pool, or a reason. Whatever is in doubt stays out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

from pydantic import Field

from phone_ingest.records import Act, Decision, Fault, Pool, Protection, Reason, Record, Recording, Rights, digest
from phone_ingest.rights.agreements import Agreement
from phone_ingest.rights.credits import credit_line
from phone_ingest.rights.licences import find_licence

EU_TERM_YEARS = 70  # from the end of the year of death
_NON_COMMERCIAL = (Pool.NON_COMMERCIAL, Pool.NON_COMMERCIAL_SHARE_ALIKE)


class Policy(Record):
    """What the settings say about rights. The store keeps it, so that every machine judges alike."""

    non_commercial: bool = False
    protections: dict[str, Protection] = Field(default_factory=dict)
    """For each source."""
    agreements: dict[str, Agreement] = Field(default_factory=dict)


@dataclass(frozen=True)
class Ruling:
    pool: Pool | None
    why: str
    license: str | None = None
    reason: Reason = Reason.LICENCE
    """Where there is no pool."""
    credited: Rights = field(default_factory=Rights)
    commercial_contact: str | None = None
    question: str | None = None
    """What a steward must settle before it can be public."""
    terms: str = ""
    """Names the question and all that hangs on it, so that an approval covers nothing else."""
    protection: Protection = Protection.NONE
    disguise: bool = False
    allows_voiceprints: bool = True

    @property
    def fault(self) -> Fault | None:
        return None if self.pool else Fault(reason=self.reason, detail=self.why)

    @property
    def credit(self) -> str:
        return credit_line(self.credited, find_licence(self.license or ""), self.protection, self.commercial_contact)

    @property
    def is_refusal(self) -> bool:
        """As against waiting for something."""
        return not self.pool and self.reason in (Reason.LICENCE, Reason.REFUSED, Reason.UNAVAILABLE, Reason.TAKEN_DOWN)

    def out(self, reason: Reason, why: str) -> "Ruling":
        return replace(self, pool=None, license=None, reason=reason, why=why)

    def is_met_by(self, protection: Protection, disguised: bool) -> bool:
        return suffices(protection, disguised, self.protection, self.disguise)


@dataclass(frozen=True)
class Gate:
    policy: Policy
    today: date
    decisions: Mapping[str, Sequence[Decision]] = field(default_factory=dict)
    """For each subject, oldest first."""

    @property
    def terms(self) -> str:
        """Names the policy, and all that the date changes in a ruling."""
        expired = (agreement.has_expired(self.today) for agreement in self.policy.agreements.values())
        return digest(self.policy.model_dump_json(), self.today.year, *expired)

    def judge(self, recording: Recording) -> Ruling:
        """Its right to be released, and the protection without which it may not be."""
        ruling = self._by_agreement(recording)
        if refusal := next(filter(None, map(self.refusal_of, recording.names)), None):
            return ruling.out(Reason.REFUSED, f"{refusal.by} refused it: {refusal.why}")
        if not ruling.question:
            return ruling
        for decision in self.decisions.get(recording.id, ()):
            if decision.act is Act.APPROVED and decision.about == ruling.terms:
                return replace(ruling, question=None, why=f"{ruling.why}; {decision.by} approved it: {decision.why}")
        if recording.rights.agreement:
            return replace(ruling, pool=Pool.INTERNAL, license=None, why=ruling.question)
        return ruling.out(Reason.IN_REVIEW, ruling.question)

    def refusal_of(self, name: str) -> Decision | None:
        """A refusal is of an origin, a work or a source, so it also holds for what comes from there later."""
        last = next((d for d in reversed(self.decisions.get(name, ())) if d.act in (Act.REFUSED, Act.LIFTED)), None)
        return last if last and last.act is Act.REFUSED else None

    def decisions_on(self, recording: Recording) -> list[Decision]:
        found = (decision for name in (recording.id, *recording.names) for decision in self.decisions.get(name, ()))
        return sorted(found, key=lambda decision: decision.at)

    def by_licence(self, rights: Rights) -> Ruling:
        if rights.objection:
            return Ruling(None, rights.objection)
        if rights.license is None:
            return Ruling(Pool.INTERNAL, "it has no licence", credited=rights)
        licence = find_licence(rights.license)
        if licence is None:
            return Ruling(None, f"{rights.license!r} is not a known open licence; use an SPDX id such as CC-BY-4.0")
        if licence.pool is None:
            return Ruling(None, f"{licence.id} forbids sharing changed versions, and clips are cut and resampled")
        if licence.pool in _NON_COMMERCIAL and not self.policy.non_commercial:
            return Ruling(None, f"{licence.id} forbids commercial use, and the setting non_commercial is off")
        if not (rights.creator or "").strip():
            return Ruling(None, f"{licence.id} needs a creator to credit")
        ruling = Ruling(licence.pool, f"it is under {licence.id}", licence.id, credited=rights)
        return self._within_eu_term(rights, ruling)

    def _within_eu_term(self, rights: Rights, ruling: Ruling) -> Ruling:
        for author in rights.authors:
            if author.died is not None and self.today.year <= (last_year := author.died + EU_TERM_YEARS):
                death = f"its {author.role}, {author.name}, died in {author.died}"
                return Ruling(None, f"{death}: the EU protects the text until {last_year} ends")
        if unknown := [f"{author.name} ({author.role})" for author in rights.authors if author.died is None]:
            question = f"is the text free in the EU? No year of death is known for {', '.join(unknown)}"
            return replace(ruling, question=question, terms=digest(question))
        if rights.authors:
            return replace(ruling, why=f"{ruling.why}, and all its writers died more than {EU_TERM_YEARS} years ago")
        return ruling

    def _by_agreement(self, recording: Recording) -> Ruling:
        rights, donated_under = recording.rights, recording.rights.agreement
        covering = {
            name: agreement
            for name, agreement in self.policy.agreements.items()
            if agreement.confirmed and agreement.covers(recording)
        }
        in_force = {name: a for name, a in covering.items() if not a.has_expired(self.today)}
        if len(in_force) == 1 and donated_under in (None, *in_force):
            ruling = self._under(*in_force.popitem(), rights)
            return replace(ruling, allows_voiceprints=ruling.allows_voiceprints and rights.allows_voiceprints)
        if len(in_force) > 1:
            ruling = Ruling(None, f"the agreements {' and '.join(in_force)} both cover it: narrow the scope of one")
        elif donated_under:
            state = (
                "has expired or was withdrawn"
                if donated_under in covering
                else "is missing, is not confirmed, or has a scope that leaves it out"
            )
            ruling = Ruling(None, f"its agreement, {donated_under}, {state}")
        else:
            ruling = self.by_licence(rights)
        # What an owner asked for outlives their agreement.
        asked = self.policy.protections.get(recording.source, rights.protection)
        return replace(
            ruling,
            protection=strictest(asked, *(agreement.protection for agreement in covering.values())),
            disguise=any(agreement.disguise for agreement in covering.values()),
            allows_voiceprints=rights.allows_voiceprints and all(a.voiceprints for a in covering.values()),
        )

    def _under(self, name: str, agreement: Agreement, rights: Rights) -> Ruling:
        owned = rights.model_copy(update={"creator": agreement.owner})
        licence = find_licence(agreement.public_license or "") if agreement.distribution else None
        ruling = Ruling(
            Pool.INTERNAL,
            f"the agreement {name} does not allow distribution",
            credited=owned,
            protection=agreement.protection,
            disguise=agreement.disguise,
            allows_voiceprints=agreement.voiceprints,
        )
        if licence is None:
            return ruling
        if licence.pool in _NON_COMMERCIAL and not self.policy.non_commercial:
            return replace(ruling, why=f"the agreement {name} allows only {licence.id}, and non_commercial is off")
        ruling = replace(
            ruling,
            pool=licence.pool,
            license=licence.id,
            commercial_contact=agreement.contact if licence.pool in _NON_COMMERCIAL else None,
            why=f"the agreement {name} allows {licence.id}",
        )
        if rights.agreement:
            question = f"may this donation be published, with protection {agreement.protection}? Hear a sample first"
            return replace(ruling, question=question, terms=digest(question, name))
        return ruling


def suffices(protection: Protection, disguised: bool, asked: Protection, disguise_is_asked: bool) -> bool:
    return strictest(asked, protection) is protection and (disguised or not disguise_is_asked)


def strictest(*protections: Protection) -> Protection:
    """
    >>> strictest(Protection.NONE, Protection.ANONYMIZE, Protection.RANDOMIZE).value
    'both'
    """
    asked = set(protections) - {Protection.NONE}
    return Protection.BOTH if len(asked) > 1 else next(iter(asked), Protection.NONE)
