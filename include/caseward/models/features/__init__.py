"""Turns prefixes into rows of numbers. A row depends only on what had happened by its time."""

from caseward.process import Process
from caseward.targets import indicator_for


def needed_columns(process: Process) -> list[str]:
    """The attributes that the features read, as the user wrote them."""
    never = {"case", "activity", "time", *indicator_for(process).hidden}
    named = {
        process.columns.in_frame(name): name for name in (*process.features.case, *process.features.event)
    }
    return [name for column, name in named.items() if column not in never]


def feature_attributes(process: Process) -> set[str]:
    """The same, by their names in the event frame."""
    return set(map(process.columns.in_frame, needed_columns(process)))


def indicator_attributes(process: Process) -> set[str]:
    return {name for each in process.each_target() for name in indicator_for(each).columns}


def model_attributes(process: Process) -> set[str]:
    return indicator_attributes(process).union(*map(feature_attributes, process.each_target()))


def monitored_attributes(process: Process) -> set[str]:
    described = (each.feature_columns for target in process.each_target() for each in target.described)
    named = set(process.monitoring.subgroups).union(*described)
    return model_attributes(process) | set(map(process.columns.in_frame, named))
