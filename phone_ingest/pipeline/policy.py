"""Carries what the settings say about rights into the store, and builds the gate from the store."""

from collections import defaultdict
from datetime import date

from phone_ingest.records import Note, now
from phone_ingest.rights.agreements import read_agreements
from phone_ingest.rights.gate import Gate, Policy
from phone_ingest.settings import Settings
from phone_ingest.store.store import Store

_NOTE = "policy"


def stored_policy(store: Store | None) -> Policy:
    return Policy.model_validate_json((store and store.catalogue.note(_NOTE)) or "{}")


def updated_policy(policy: Policy, settings: Settings) -> Policy:
    """What these settings are silent on stays as it is, so that a run from elsewhere withdraws nothing."""
    agreements, folders = dict(policy.agreements), dict(policy.agreement_folders)
    if settings.agreements:
        folder, found = str(settings.agreements.resolve()), read_agreements(settings.agreements)
        for name in [name for name in agreements if folders[name] == folder and name not in found]:
            # As if it had expired: its grant ends, and what its owner asked for does not.
            agreements[name] = agreements[name].model_copy(update={"expires": date.min})
        agreements |= found
        folders |= dict.fromkeys(found, folder)
    protections = {}
    if settings.sources:
        from phone_ingest.sources.registry import configured_sources

        protections = {name: source.protect for name, source in configured_sources(settings).items()}
    return Policy(
        non_commercial=policy.non_commercial if settings.non_commercial is None else settings.non_commercial,
        protections=policy.protections | protections,
        agreements=agreements,
        agreement_folders=folders,
    )


def record_policy(store: Store, settings: Settings) -> None:
    if updated_policy(policy := stored_policy(store), settings) != policy:
        with store.objects.lock():
            policy = updated_policy(stored_policy(store), settings)
            store.catalogue.notes.put([Note(name=_NOTE, value=policy.model_dump_json())])


def gate_of(store: Store | None, settings: Settings | None = None) -> Gate:
    """As the store stands today, or as it would with these settings."""
    policy, decisions = stored_policy(store), defaultdict(list)
    for decision in sorted(store.catalogue.decisions.read() if store else (), key=lambda decision: decision.at):
        decisions[decision.recording].append(decision)
    return Gate(updated_policy(policy, settings) if settings else policy, now().date(), decisions)
