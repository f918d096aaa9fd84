"""The order in which the window lists a column's labels."""

import math
from collections.abc import Sequence

from rocdesk.table.labels import Labels
from rocdesk.table.vocabulary import infer_grade_order


def sort_labels(labels: Labels, grade_order: Sequence[str] = ()) -> tuple[str, ...]:
    """Return the names: the grades in `grade_order` or in a well-known order, then numbers, then words."""

    def get_sort_key(index: int) -> tuple[float, str]:
        number = labels.numbers[index]
        return math.inf if math.isnan(number) else number, labels.names[index].casefold()

    grade_indices = labels.find_all(grade_order or infer_grade_order(labels.names) or ())
    other_indices = sorted(set(range(len(labels.names))).difference(grade_indices), key=get_sort_key)
    return tuple(labels.names[index] for index in (*grade_indices, *other_indices))
