"""A study's results: in full as one HTML page, and in brief on the terminal."""

import json
import math
from dataclasses import asdict
from pathlib import Path

import numpy as np

from towerwatch_training.fusion import plots
from towerwatch_training.fusion.dataset import STATE_NAMES
from towerwatch_training.fusion.feature_statistics import compare_states
from towerwatch_training.fusion.metrics import METRIC_TITLES
from towerwatch_training.fusion.nets import DESIGNS
from towerwatch_training.fusion.protocols import Result
from towerwatch_training.fusion.recipe import Architecture, Protocol
from towerwatch_training.fusion.study import Study
from towerwatch_training.fusion.summaries import people_table, print_table, results_table
from towerwatch_training.html_report import HtmlReport

_PAPERS_METRICS = ("auc", "accuracy", "balanced_accuracy", "recall", "specificity", "f1")
_OTHER_METRICS = ("mean_auc", "auc_alone", "mean_auc_alone", "brier")
_TERMINAL_METRICS = ("auc", "mean_auc", "balanced_accuracy")
_PLOTTED_CALIBRATION = 0.2
_PLOTTED_FEATURES = 20
_SIMULATED = "This data is simulated. The figures test the plumbing and say nothing about people."
_MEANINGS = {
    Protocol.within_person: "Known people, in time blocks with a gap between them. This flatters a model: "
    "it may recognise a stretch of a recording and not fatigue.",
    Protocol.new_person: "Each person is left out in turn. This is how a model does on a newcomer.",
    Protocol.paired_people: "As new_person, but among the people who were recorded in both states.",
    Protocol.calibration: "As new_person, then calibrated on the first part of that person's windows of each "
    "state and scored on the rest.",
}


def print_results(study: Study, as_json: bool) -> None:
    if as_json:
        for result in study.results:
            metrics = {
                name: {key: None if math.isnan(value) else value for key, value in asdict(estimate).items()}
                for name, estimate in result.metrics.items()
            }
            about = {"windows": len(result.data), "simulated": bool(study.data.simulated.any())}
            print(json.dumps({**asdict(result.trial), **about, **metrics}))
        return
    print(study.data)
    print_table(results_table(study.results, _titles(_TERMINAL_METRICS)))
    for line in _warnings(study):
        print(line)


def write_report(study: Study, command: str, path: Path) -> None:
    report, recipe = HtmlReport("GEEF-Net validation"), study.recipe
    baseline = (
        f"relative to each session's first {recipe.baseline_s:g} s" if recipe.baseline_s else "absolute"
    )
    report.paragraph(
        f"{study.data}. Features are {baseline}, and scores are smoothed over {recipe.smoothing_s:g} s. "
        f"Seed {recipe.seed}. Made by: {command}"
    )
    for line in _warnings(study):
        report.warning(line)

    report.heading("Results")
    protocols = dict.fromkeys(result.trial.protocol for result in study.results)
    report.table(("Protocol", "What it measures"), [(each.value, _MEANINGS[each]) for each in protocols])
    report.paragraph(
        "Windows are pooled over people. In brackets is the 95% interval from drawing whole people with "
        "replacement. An AUC of 0.5 is chance; logistic is the floor that a net has to beat."
    )
    report.table(*results_table(study.results, _titles(_PAPERS_METRICS)))
    report.paragraph("The Brier score counts both states equally: 0 is perfect, and 0.25 is a coin.")
    report.table(*results_table(study.results, _titles(_OTHER_METRICS)))

    _add_plots(report, study)
    _add_gates(report, study)
    _add_features(report, study)
    report.heading("Data")
    report.table(*people_table(study.data))
    report.write(path)


def _titles(names: tuple[str, ...]) -> dict[str, str]:
    return {name: METRIC_TITLES[name] for name in names}


def _leading(study: Study) -> list[Result]:
    """The results of GEEF-Net, or else of the last model asked for."""
    present = [result.trial.architecture for result in study.results]
    chosen = Architecture.geef_net if Architecture.geef_net in present else present[-1]
    return [result for result in study.results if result.trial.architecture is chosen]


def _warnings(study: Study) -> list[str]:
    lines = [_SIMULATED] if study.data.simulated.any() else []
    for result in _leading(study):
        if result.metrics["auc"].low <= 0.5:
            lines.append(f"{result.trial.architecture} is not clearly above chance in {result.trial.title}.")
    return lines + [f"Not run: {omission}." for omission in study.omissions]


def _add_plots(report: HtmlReport, study: Study) -> None:
    shown = [each for each in _leading(study) if each.trial.calibration_fraction in (0, _PLOTTED_CALIBRATION)]
    if study.data.paired_names == study.data.names and any(
        r.trial.protocol is Protocol.new_person for r in shown
    ):
        shown = [each for each in shown if each.trial.protocol is not Protocol.paired_people]
    if not shown:
        return
    report.heading(f"{shown[0].trial.architecture} in detail")
    report.figure(
        plots.roc_and_reliability(shown),
        "Right: a well calibrated probability follows the diagonal. Both states count equally.",
    )
    report.figure(plots.people(shown), "Each person's own AUC. Someone recorded in one state has none.")
    if any(result.trial.protocol is Protocol.calibration for result in study.results):
        newcomers = [
            r for r in study.results if r.trial.protocol in (Protocol.new_person, Protocol.calibration)
        ]
        newcomers.sort(key=lambda result: result.trial.calibration_fraction)
        report.figure(plots.calibration_gain(newcomers), "What calibration buys, with 95% intervals.")


def _add_gates(report: HtmlReport, study: Study) -> None:
    rows = []
    for result in study.results:
        trial, data = result.trial, result.data
        if not DESIGNS[trial.architecture].gated or trial.protocol is not study.results[0].trial.protocol:
            continue
        conditions = sorted(set(data.conditions.tolist()))
        groups = {"all": np.ones(len(data), dtype=bool)}
        if len(conditions) > 1:
            groups = {**groups, **{name or "not given": data.conditions == name for name in conditions}}
        for condition, inside in groups.items():
            for state, state_name in enumerate(STATE_NAMES):
                if len(gate := result.scores.gate[inside & (data.labels == state)]):
                    weights = [f"{side.mean():.2f} ± {side.std():.2f}" for side in gate.T]
                    rows.append([trial.architecture, trial.title, condition, state_name, len(gate), *weights])
    if rows:
        report.heading("Gate weights")
        report.paragraph("How much each modality counted: mean and standard deviation. A missing one has 0.")
        report.table(("Model", "Protocol", "Condition", "State", "Windows", "EEG", "Gaze"), rows)


def _add_features(report: HtmlReport, study: Study) -> None:
    differences = compare_states(study.data)
    report.heading("Features")
    report.paragraph(
        "Mann-Whitney U between the states, on one median per person and state, before any baseline is taken "
        "off. q is p corrected for the false discovery rate."
    )
    report.figure(
        plots.effects(differences[:_PLOTTED_FEATURES]),
        f"The largest effects. Blue: q under {plots.SIGNIFICANT_Q}.",
    )
    report.table(
        ("Feature", "Alert median", "Fatigued median", "U", "Cliff's delta", "p", "q"),
        [
            (
                d.feature,
                f"{d.alert_median:.4g}",
                f"{d.fatigued_median:.4g}",
                f"{d.u:g}",
                f"{d.cliffs_delta:+.2f}",
                f"{d.p:.2g}",
                f"{d.q:.2g}",
            )
            for d in differences
        ],
    )
