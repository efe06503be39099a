"""A summary's plots, as plain SVG that browsers, Qt and drawing programs all open."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fieldsearch.base import wording
from fieldsearch.base.disk import building, exporting
from fieldsearch.base.errors import InputError
from fieldsearch.base.locations import StrPath, absolute
from fieldsearch.base.own_files import EXPORT_MARK
from fieldsearch.reports import pages
from fieldsearch.survey.outputs.summary import SiteRate, SpeciesSummary, Summary
from fieldsearch.survey.outputs.survey_snapshot import SurveyExport

_MOST_BARS = 60
_LONGEST_LABEL = 28
_CAPTION_WIDTH = 92
_LONGEST_FILE_STEM = 40


@dataclass(frozen=True)
class PlotBar:
    """One bar. `value` is None if it is not known, and `text` is what is written beside it."""

    label: str
    value: float | None
    text: str


@dataclass(frozen=True)
class Plot:
    """A bar chart.

    Attributes:
        title: Its heading.
        file_name: A name to save it under, which no other plot of its summary has.
        bars: Its bars.
        caption: What it shows, and how many events are still unidentified.
        species: The species that it is about, or None if it compares them all.
        is_by_hour: Whether the bars stand upright, one for each hour.
        full_scale: The value that fills the plot. By default, the greatest.
    """

    title: str
    file_name: str
    bars: Sequence[PlotBar]
    caption: str
    species: str | None = None
    is_by_hour: bool = False
    full_scale: float | None = None

    def svg(self) -> str:
        """Return it as the text of an SVG file."""
        greatest = max((bar.value or 0 for bar in self.bars), default=0)
        return pages.render(
            "plot.svg",
            plot=self,
            mark=EXPORT_MARK,
            scale=self.full_scale or greatest or 1,
            caption=textwrap.wrap(self.caption, _CAPTION_WIDTH),
            longest_label=_LONGEST_LABEL,
        )

    def save(self, path: StrPath) -> Path:
        """Save it as a new .svg file, or over an earlier plot, and return the absolute path.

        Raises:
            InputError: The name does not end in .svg, or is another file's.
        """
        if Path(path).suffix.lower() != ".svg":
            raise InputError(f"{path} cannot hold a plot. Give a name that ends in .svg.")
        with exporting(path) as scratch:
            scratch.write_text(self.svg(), "utf-8")
        return absolute(path)


def summary_plots(summary: Summary) -> list[Plot]:
    """Return the plots of rates and occupancy, and then each species' by site and by hour."""
    if not summary.species:
        return []
    rates_by_species = defaultdict(list)
    for rate in summary.rates:
        rates_by_species[rate.species].append(rate)
    plots = [_rates_plot(summary), _occupancy_plot(summary)]
    for number, species in enumerate(summary.species, 1):
        words = re.findall(r"\w+", species.name.lower())
        stem = f"{number}-{'-'.join(words)[:_LONGEST_FILE_STEM]}"
        if summary.sites:
            plots.append(_sites_plot(summary, species, rates_by_species[species.name], stem))
        plots.append(_activity_plot(summary, species, stem))
    return plots


def save_plots(summary: Summary, folder: StrPath) -> SurveyExport:
    """Save all of a summary's plots as SVG. Raises `InputError` unless the folder is new."""
    plots = summary_plots(summary)
    with building(folder) as scratch:
        for plot in plots:
            (scratch / plot.file_name).write_text(plot.svg(), "utf-8")
    return SurveyExport(absolute(folder), len(plots), "plot", summary.notes)


def describe_rate(rate: float | None, *, is_minimum: bool) -> str:
    """Spell a rate, as in "4.76", "at least 4.76" or "unknown"."""
    if rate is None:
        return "unknown"
    return f"at least {rate:,.2f}" if is_minimum else f"{rate:,.2f}"


def describe_occupancy(species: SpeciesSummary) -> str:
    """Spell a naive occupancy, as in "0.67 (2 of 3 sites)"."""
    text = describe_rate(species.naive_occupancy, is_minimum=species.is_minimum)
    if species.naive_occupancy is None:
        return text
    return f"{text} ({species.sites_detected:,} of {wording.count(species.sites_surveyed, 'site')})"


def _rates_plot(summary: Summary) -> Plot:
    bars = [_rate_bar(species.name, species) for species in summary.species]
    return Plot(
        title="Records per 100 trap-nights",
        file_name="rates.svg",
        bars=_longest(bars),
        caption=_caption(summary, bars),
    )


def _occupancy_plot(summary: Summary) -> Plot:
    bars = [
        PlotBar(species.name, species.naive_occupancy, describe_occupancy(species))
        for species in summary.species
    ]
    about = "The share of the surveyed sites at which each species was photographed."
    return Plot(
        title="Naive occupancy",
        file_name="occupancy.svg",
        bars=_longest(bars),
        caption=_caption(summary, bars, about),
        full_scale=1,
    )


def _sites_plot(
    summary: Summary, species: SpeciesSummary, rates: list[SiteRate], stem: str
) -> Plot:
    bars = [_rate_bar(rate.site, rate) for rate in rates]
    return Plot(
        title=f"{species.name}: records per 100 trap-nights",
        file_name=f"{stem}-sites.svg",
        bars=_longest(bars),
        caption=_caption(summary, bars),
        species=species.name,
    )


def _activity_plot(summary: Summary, species: SpeciesSummary, stem: str) -> Plot:
    bars = [PlotBar(str(hour), count, f"{count:,}") for hour, count in enumerate(species.by_hour)]
    return Plot(
        title=f"{species.name}: activity, from {wording.count(species.records, 'record')}",
        file_name=f"{stem}-activity.svg",
        bars=bars,
        caption=_caption(summary, bars),
        species=species.name,
        is_by_hour=True,
    )


def _rate_bar(label: str, rated: SpeciesSummary | SiteRate) -> PlotBar:
    text = describe_rate(rated.per_100_nights, is_minimum=rated.is_minimum)
    return PlotBar(label, rated.per_100_nights, text)


def _longest(bars: list[PlotBar]) -> list[PlotBar]:
    """Return the longest bars first, and the unknown last."""
    return sorted(bars, key=lambda bar: (bar.value is None, -(bar.value or 0)))[:_MOST_BARS]


def _caption(summary: Summary, bars: list[PlotBar], about: str = "") -> str:
    sentences = [about or f"A new record needs {summary.independence.describe()}."]
    if len(bars) > _MOST_BARS:
        sentences.append(f"The highest {_MOST_BARS} of {len(bars):,} are shown.")
    return " ".join([*sentences, summary.describe_progress()])
