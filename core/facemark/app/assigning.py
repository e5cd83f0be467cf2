"""Giving a study's cases, and the scans that it gets next, another protocol or model."""

from collections.abc import Mapping, Sequence

from facemark.anatomy.protocol import Protocol
from facemark.study.case import Case
from facemark.study.setups import Setup
from facemark.study.study import Study


def cases_of(study: Study | None, protocol: Protocol) -> list[Case]:
    return [case for case in study.cases if case.follows(protocol)] if study else []


def models_in_use(study: Study | None, protocol: Protocol | None = None) -> set[str]:
    """By the study's cases and for its next scans; with `protocol`, only under that one."""
    if study is None:
        return set()
    setups = [*(case.setup for case in study.cases), *filter(None, [study.chosen_setup])]
    return {each.model for each in setups if not protocol or each.protocol.name == protocol.name}


def use_setup(study: Study, setup: Setup, cases: Sequence[Case]) -> list[str]:
    """For `cases` and for new ones. Gives the codes whose points stay stored, but unseen."""
    with study.announcing_once():
        study.choose_setup(setup)
        return _change(study, dict.fromkeys(cases, setup))


def follow_edit(study: Study, old: Protocol, new: Protocol) -> list[str]:
    """Each case of the edited protocol keeps its model. Gives the unseen codes likewise."""
    with study.announcing_once():
        if (chosen := study.chosen_setup) and chosen.protocol.name == old.name:
            study.choose_setup(Setup(new, chosen.model))
        return _change(study, {case: Setup(new, case.model) for case in cases_of(study, old)})


def adopt_model(study: Study, protocol: Protocol, model: str) -> list[Case]:
    """The protocol's cases get the model, and are returned. Each keeps its own version of it."""
    cases = cases_of(study, protocol)
    with study.announcing_once():
        if (chosen := study.chosen_setup) and chosen.protocol.name == protocol.name:
            study.choose_setup(Setup(chosen.protocol, model))
        _change(study, {case: Setup(case.protocol, model) for case in cases})
    return cases


def protocol_for(learned: Protocol, listed: Mapping[str, Protocol]) -> Protocol:
    """For using a model: a protocol that has grown since the model learned it stays as it is."""
    current = listed.get(learned.name, learned)
    has_grown = current.layer is learned.layer and set(current.codes) >= set(learned.codes)
    return current if has_grown else learned


def is_foreign(protocol: Protocol, cases: Sequence[Case]) -> bool:
    """Whether the cases have points, and the protocol would show none of them."""
    stored = {code for case in cases for code in case.stored_codes}
    return bool(stored) and stored.isdisjoint(protocol.codes)


def _change(study: Study, setups: Mapping[Case, Setup]) -> list[str]:
    hidden = set[str]()
    for case, setup in setups.items():
        shown = set(case.protocol.codes)
        successor = study.change_protocol(case, setup)
        hidden |= (successor.stored_codes & shown) - set(setup.protocol.codes)
    return sorted(hidden)
