"""The style options of exported figures and reports. They are saved in the project."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field

from rocdesk.core.options import Control, Options, SetSharedOptions

LineStyle = Literal["solid", "dashed", "dotted", "dash-dot", "long-dashed", "short-dashed"]
_SIZE_LABELS = {
    "single": "One column (85 mm)",
    "wide": "One and a half (120 mm)",
    "double": "Two columns (174 mm)",
    "other": "Other",
}
_WIDTHS_MM = {"single": 85.0, "wide": 120.0, "double": 174.0}
_LEGEND_LABELS = {
    "auto": "Inside, or beneath if it covers a curve",
    "lower-right": "Lower right",
    "lower-left": "Lower left",
    "upper-right": "Upper right",
    "upper-left": "Upper left",
    "beneath": "Beneath",
    "none": "None",
}


class SeriesStyle(Options):
    """The style of the series that has this `label` in a legend."""

    label: str
    name: str = ""
    colour: Annotated[str, Field(pattern="^#[0-9a-fA-F]{6}$")] | None = None
    line: LineStyle | None = None


class FigureStyle(Options):
    size: Annotated[
        Literal["single", "wide", "double", "other"],
        Control("Width", "The figure's whole width.", "--figure-size", _SIZE_LABELS),
    ] = "single"
    width: Annotated[
        float,
        Field(ge=50, le=300),
        Control(
            "Width in mm",
            "Another width, in millimetres.",
            "--figure-width",
            condition=lambda style: style.size == "other",
        ),
    ] = 100.0
    dpi: Annotated[
        int, Field(ge=72, le=1200), Control("Dots per inch", "For PNG and TIFF.", "--dpi", is_integer=True)
    ] = 600
    font_size: Annotated[float, Field(ge=5, le=16), Control("Font size", "In points.", "--font-size")] = 8.0
    legend: Annotated[
        Literal["auto", "lower-right", "lower-left", "upper-right", "upper-left", "beneath", "none"],
        Control("Legend", "The legend's place.", "--legend", _LEGEND_LABELS),
    ] = "auto"
    percentages: Annotated[bool, Control("Percentages", "Label the axes 0 to 100.", "--percentages")] = False
    specificity: Annotated[
        bool,
        Control("Specificity on the x axis", "From 1 down to 0, instead of 1 − specificity.", "--specificity-axis"),
    ] = False
    greyscale: Annotated[
        bool, Control("Greyscale", "Tell the curves apart by line and shade alone.", "--greyscale")
    ] = False
    series: tuple[SeriesStyle, ...] = ()

    @property
    def width_mm(self) -> float:
        return _WIDTHS_MM.get(self.size, self.width)

    def replace(self, **values: Any) -> Self:
        """Return a copy with `values`. Setting `width` also sets `size` to "other", unless `size` is passed."""
        if "width" in values:
            values = {"size": "other"} | values
        return super().replace(**values)

    def get_series_style(self, label: str) -> SeriesStyle:
        return next((series for series in self.series if series.label == label), None) or SeriesStyle(label=label)

    def build_series_edit(self, label: str, **values: Any) -> SetSharedOptions:
        """Return the edit that sets `values` in the style of the series with this `label`."""
        other_series = (series for series in self.series if series.label != label)
        series = self.get_series_style(label).replace(**values)
        return SetSharedOptions(self.replace(series=(*other_series, series)))


class ReportOptions(Options):
    title: Annotated[
        str, Control("Title", "The report's title.", "--title", is_text=True, placeholder="from the tests' names")
    ] = ""
    author: Annotated[str, Control("Author", "The report's author.", "--author", is_text=True)] = ""
    paper: Annotated[
        Literal["a4", "letter"], Control("Paper", "The size of the page.", "--paper", {"a4": "A4", "letter": "Letter"})
    ] = "a4"
    name_cases: Annotated[
        bool, Control("Name the cases of missing reads", "Otherwise no report names a patient or case.", "--name-cases")
    ] = False
    # The keys of the sections to omit.
    omit: tuple[str, ...] = ()
