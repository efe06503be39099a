"""A methods paragraph, filled in from the record alone."""

from collections import Counter
from importlib.metadata import version

from fieldsearch.base import wording
from fieldsearch.encoders.pack import known_specs
from fieldsearch.review import missed_matches, second_reviewer
from fieldsearch.review.definition import describe_filters
from fieldsearch.review.exports.study_snapshot import StudySnapshot
from fieldsearch.review.verdicts import EVENT, SELECTION


def paragraph(findings: StudySnapshot) -> str:
    parts = (_search, _review, _checks)
    return " ".join(sentence for part in parts for sentence in part(findings) if sentence)


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def _search(findings: StudySnapshot) -> list[str]:
    study, shown, specs = findings.study, findings.study.record.log.shown(), known_specs()
    keys = [each["model"] for each in shown if each] or [findings.model]
    models = [specs[key].name if key in specs else key for key in dict.fromkeys(keys)]
    queries = [f"“{query.describe()}”" for query in study.queries]
    filters = describe_filters(study.filters, discreet=bool(findings.coarsen))
    rerankers = sorted({each["reranker"] for each in shown if each.get("reranker")})
    return [
        f"We searched {wording.count(findings.tally.photos, 'photo')}"
        f"{f' ({filters})' if filters else ''} with fieldsearch {version('fieldsearch')}.",
        f"Photos were ranked by {_listed(models)} for their similarity to {_listed(queries)}."
        * bool(queries),
        f"The best results were reranked by {_listed(rerankers)}." * bool(rerankers),
        "During the review, unseen photos were ranked again by a linear model of the verdicts."
        * any(each.get("learned") for each in shown),
    ]


def _review(findings: StudySnapshot) -> list[str]:
    tally, verdicts = findings.tally, findings.verdicts.values()
    if not verdicts:
        return ["No photo has been reviewed."]
    days, ways = sorted({each.time[:10] for each in verdicts}), Counter(e.via for e in verdicts)
    when = f"On {days[0]}" if len(days) == 1 else f"From {days[0]} to {days[-1]}"
    reviewers = wording.count(len({each.reviewer for each in verdicts}), "reviewer")
    events = len({*findings.events[findings.matches].tolist()})
    labels = [f"{name} ({count:,})" for name, count in tally.labels.items()]
    return [
        f"{when}, {reviewers} judged {wording.count(tally.reviewed, 'photo')}: {tally.yes:,} "
        f"matched, {tally.no:,} did not and {tally.unsure:,} could not be decided. "
        f"{tally.photos - tally.reviewed:,} were not seen.",
        f"{ways[EVENT]:,} were judged as part of a whole event." * bool(ways[EVENT]),
        f"{ways[SELECTION]:,} were judged several at once." * bool(ways[SELECTION]),
        f"The matches fall into {wording.count(events, 'event')}, each an imported sequence or the "
        f"photos of one camera and place with no pause over {findings.collection.event_gap:g} s."
        * (events < tally.yes),
        f"Matches were labelled {_listed(labels)}." * bool(labels),
    ]


def _checks(findings: StudySnapshot) -> list[str]:
    estimate, lines = missed_matches.estimate(findings.study, job=findings.job), []
    if estimate is None or estimate.to_judge:
        unseen = findings.tally.reviewed < findings.tally.photos
        lines.append("The number of matches among the unseen photos was not estimated." * unseen)
    elif estimate.left_interval[1]:
        (low, high), recall = estimate.left_interval, estimate.recall_span
        outcome = (
            f"was too small to tell how many were missed (95% interval {low:,} to {high:,})"
            if estimate.too_small
            else f"put the matches missed at {estimate.left:,} (95% interval {low:,} to {high:,}) "
            f"and the recall at {estimate.recall:.0%} ({recall})"
        )
        lines.append(
            f"A random sample of {estimate.sample:,} of the {estimate.population:,} photos then "
            f"unseen, stratified by rank (seed {estimate.seed}) and judged in full, {outcome}."
        )
        findings.notes += estimate.notes
    for each in second_reviewer.agreement(findings.study):
        kappa = "undefined" if each.kappa is None else f"{each.kappa:.2f}"
        settled = sum(d.settled_as is not None for d in each.disagreements)
        lines.append(
            f"A second reviewer, blind to these verdicts, judged a random {each.photos:,} of them "
            f"and agreed on {each.agreed:,} (Cohen's kappa {kappa})."
        )
        lines.append(f"{settled:,} of the disagreements were then settled." * bool(settled))
    if grid := findings.coarsen:
        lines.append(f"Coordinates are given as the centre of a {grid:g}° cell.")
    return lines
