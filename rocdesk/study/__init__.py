"""From variables and a `StudySpec` to one validated cohort, and from that to the sample that analyses take."""
