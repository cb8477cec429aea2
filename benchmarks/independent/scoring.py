"""What counts as a right answer. Each test takes a prediction and the true causes."""

import numpy as np

BAY = 0.4  # of the LUMO tower, in metres


def is_right(finding, causes):
    """Whether a finding names a true cause: one of its elements does, or half of them if it claims them all."""
    if finding.at is not None and (bays := [cause for cause in causes if cause.kind == "bay"]):
        return finding.kind == "loss" and any(abs(finding.at[2] - bay.at[2]) < 1.5 * BAY - 1e-6 for bay in bays)
    causes = [cause for cause in causes if cause.kind == finding.kind]
    if finding.kind != "loss":
        return finding.at is not None and any(
            np.linalg.norm(np.subtract(finding.at, cause.at)) < 0.26 for cause in causes
        )
    hits = np.isin(finding.elements, [number for cause in causes for number in (*cause.elements, *cause.beside)])
    return hits.mean() >= 0.5 if finding.extent == "all" else hits.any()


def damaged(prediction, causes):
    return prediction.verdict == "damaged"


def clear(prediction, causes):
    return prediction.verdict == "no_damage_found"


def alarming(prediction, causes):
    """Either of the two answers that a gateway raises an alarm on."""
    return damaged(prediction, causes) or prediction.beyond_range


def named(prediction, causes):
    """The first finding is right."""
    return bool(prediction.findings) and is_right(prediction.findings[0], causes)


def located(prediction, causes):
    """`damaged`, with a right first finding, and a finding for each loss."""
    losses = [cause for cause in causes if cause.kind == "loss"]
    each = all(any(is_right(finding, [loss]) for finding in prediction.findings) for loss in losses)
    return damaged(prediction, causes) and named(prediction, causes) and each


def one_finding(prediction, causes):
    """`damaged`, with a single finding spread over elements: 60% of those named or damaged are both."""
    if not damaged(prediction, causes) or [finding.extent for finding in prediction.findings] != ["all"]:
        return False
    found, true = set(prediction.findings[0].elements), set(causes[0].elements)
    return len(found & true) >= 0.6 * len(found | true)


def named_in_full(prediction, causes):
    """`damaged`, with every damaged element named for certain, and no wrong finding."""
    certain = [one for one in prediction.findings if one.extent == "all" or len(one.elements) == 1]
    found = {number for finding in certain for number in finding.elements}
    right = all(is_right(finding, causes) for finding in prediction.findings)
    return damaged(prediction, causes) and right and all(found.issuperset(cause.elements) for cause in causes)
