"""Building a page as a tree of elements, so that whatever a user wrote can only be text."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any
from xml.etree.ElementTree import Element


def tag(name: str, /, *children: Any, **attributes: Any) -> Element:
    """Return an element. A child is text, an element, None or any iterable of those.

    `name` may end in classes, as in "p.note". In an attribute's name _ stands for -, and one
    whose value is None or False is left out.
    """
    name, *classes = name.split(".")
    element = Element(name, {"class": " ".join(classes)} if classes else {})
    for key, value in attributes.items():
        if value is not None and value is not False:
            element.set(key.replace("_", "-"), _written(value))
    _extend(element, children)
    return element


def _written(value: Any) -> str:
    return (
        "" if value is True else f"{round(value, 2):g}" if isinstance(value, float) else str(value)
    )


def _extend(element: Element, children: Iterable[Any]) -> None:
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif isinstance(child, str) and len(element):
            element[-1].tail = (element[-1].tail or "") + child
        elif isinstance(child, str):
            element.text = (element.text or "") + child
        elif child is not None:
            _extend(element, child)
