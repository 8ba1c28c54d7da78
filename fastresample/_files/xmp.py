"""Edits the properties of an XMP packet, or of other XML, by their names."""

from __future__ import annotations

from collections.abc import Callable
from xml.dom import minidom
from xml.parsers.expat import ExpatError

#: Takes a name with its prefix and the text that it has, and gives the new text, or None to remove the property.
Edit = Callable[[str, str], str | None]


def is_readable(packet: bytes) -> bool:
    try:
        # Entities could swell a small packet, and XMP has none.
        return b"<!ENTITY" not in packet and b"\0" not in packet and bool(minidom.parseString(packet).toxml())
    except (ExpatError, RecursionError, LookupError, ValueError):
        return False


def edited(packet: bytes, edit: Edit) -> bytes:
    """The very same bytes if `edit` changes nothing."""
    if not packet:
        return packet
    document, is_changed = minidom.parseString(packet), False
    pending = [node for node in document.childNodes if isinstance(node, minidom.Element)]
    while pending:
        element = pending.pop()
        for name, text in list(element.attributes.items()):
            if not name.startswith("xmlns") and (new := edit(name, text)) != text:
                is_changed = True
                element.removeAttribute(name) if new is None else element.setAttribute(name, new)
        for child in [node for node in element.childNodes if isinstance(node, minidom.Element)]:
            content = child.firstChild
            text = content.data if isinstance(content, minidom.Text) else ""
            is_changed |= (new := edit(child.tagName, text)) != text
            if new is None:
                element.removeChild(child)
                continue
            if isinstance(content, minidom.Text):
                content.data = new
            pending.append(child)
    if not is_changed:
        return packet
    # A namespace that is only declared still announces its feature to some readers.
    used = {node.prefix for element in document.getElementsByTagName("*") for node in (element, *_attributes(element))}
    for element in document.getElementsByTagName("*"):
        for declared in [
            node for node in _attributes(element) if node.prefix == "xmlns" and node.localName not in used
        ]:
            element.removeAttribute(declared.name)
    declaration = b'<?xml version="1.0" encoding="UTF-8"?>' * packet.startswith(b"<?xml")
    return declaration + "".join(node.toxml() for node in document.childNodes).encode()


def _attributes(element: minidom.Element) -> list[minidom.Attr]:
    return list(element.attributes.values())
