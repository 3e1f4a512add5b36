"""Carries what the settings say about rights into the store, and builds the gate from the store."""

import json
from collections import defaultdict
from collections.abc import Mapping
from datetime import date

from phone_ingest.errors import PhoneError
from phone_ingest.privacy.lists import Lists, read_list
from phone_ingest.records import digest, now
from phone_ingest.rights.agreements import Agreement, agreement_files, read_agreement
from phone_ingest.rights.gate import Gate, Policy
from phone_ingest.settings import Settings
from phone_ingest.store.store import Store

_NOTE, _LISTS, _DENIED = "policy", "lists", "denied at the desk"


def record_policy(store: Store, settings: Settings) -> None:
    """A mistake in one file is raised only after the others are recorded, so that it holds up no withdrawal."""
    updated, mistakes = _updated(stored := _stored(store), settings)
    if updated != stored:
        with store.objects.lock():
            updated, mistakes = _updated(_stored(store), settings)
            store.catalogue.put_note(_NOTE, updated.model_dump_json())
    _record_lists(store, settings, mistakes)
    if mistakes:
        raise mistakes[0]


def lists_of(store: Store) -> Lists:
    filed = _filed(store)
    return Lists(deny=tuple(sorted({*filed.deny, *denied_at_desk(store)})), allow=filed.allow)


def denied_at_desk(store: Store) -> dict[str, str]:
    """Deny-list entries, with who added each. They are kept in the store, since the desk cannot write the file."""
    return dict(json.loads(store.catalogue.note(_DENIED) or "{}"))


def change_denied_at_desk(store: Store, changes: Mapping[str, str | None]) -> None:
    """None takes an entry off. The caller holds the lock."""
    entries = {**denied_at_desk(store), **changes}
    store.catalogue.put_note(_DENIED, json.dumps({entry: by for entry, by in entries.items() if by is not None}))


def _filed(store: Store) -> Lists:
    return Lists.model_validate_json(store.catalogue.note(_LISTS) or "{}")


def _record_lists(store: Store, settings: Settings, mistakes: list[PhoneError]) -> None:
    read: dict[str, tuple[str, ...]] = {}
    for name, path in (("deny", settings.deny_list), ("allow", settings.allow_list)):
        try:
            read |= {name: read_list(path)} if path else {}
        except PhoneError as mistake:
            mistakes.append(mistake)
    if read and not read.items() <= dict(_filed(store)).items():
        with store.objects.lock():
            store.catalogue.put_note(_LISTS, _filed(store).model_copy(update=read).model_dump_json())


def gate_of(store: Store | None, settings: Settings | None = None) -> Gate:
    """As the store stands today, or as it would with these settings."""
    policy, mistakes = _updated(_stored(store), settings) if settings else (_stored(store), [])
    if mistakes:
        raise mistakes[0]
    decisions = defaultdict(list)
    for decision in sorted(store.catalogue.decisions.read() if store else (), key=lambda decision: decision.at):
        decisions[decision.subject].append(decision)
    return Gate(policy, now().date(), decisions)


def _stored(store: Store | None) -> Policy:
    return Policy.model_validate_json((store and store.catalogue.note(_NOTE)) or "{}")


def _updated(policy: Policy, settings: Settings) -> tuple[Policy, list[PhoneError]]:
    """What these settings are silent on stays as it is, so that a run from elsewhere withdraws nothing."""
    agreements, protections, mistakes = dict(policy.agreements), dict(policy.protections), []
    if settings.agreements and settings.agreements.is_dir():
        files = agreement_files(settings.agreements)
        agreements |= {name: _ended(agreement) for name, agreement in agreements.items() if name not in files}
        for name, path in files.items():
            try:
                before, agreements[name] = agreements.get(name), read_agreement(path)
            except PhoneError as mistake:
                mistakes.append(mistake)
                continue
            if (
                before
                and before.confirmed
                and not (agreements[name].confirmed and before.scope == agreements[name].scope)
            ):
                agreements[f"{name}, as it was ({digest(before.scope)[:6]})"] = _ended(before)
    elif settings.sources and any(a.confirmed and not a.has_expired(now().date()) for a in agreements.values()):
        mistakes.append(
            PhoneError(f"the store has agreements and {settings.agreements} is missing: an empty one ends them all")
        )
    if settings.sources:
        from phone_ingest.sources.registry import configured_sources

        try:
            protections |= {name: source.protect for name, source in configured_sources(settings).items()}
        except PhoneError as mistake:
            mistakes.append(mistake)
    non_commercial = policy.non_commercial if settings.non_commercial is None else settings.non_commercial
    return Policy(non_commercial=non_commercial, protections=protections, agreements=agreements), mistakes


def _ended(agreement: Agreement) -> Agreement:
    """It is kept as expired: its grant ends, and what its owner asked for does not."""
    return agreement.model_copy(update={"expires": date.min})
