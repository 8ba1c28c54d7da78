"""Reads and edits the properties of an XMP packet, or of other XML, by their names."""

from collections.abc import Callable, Iterator
from typing import Any
from xml.dom import minidom
from xml.parsers import expat
from xml.sax.saxutils import escape, quoteattr

#: Takes a property's name and its text, and gives the new text, or None to remove the property.
Edit = Callable[[str, str], str | None]

# A packet chooses its own prefixes, so each name is given its namespace's usual prefix, or an empty one.
_PREFIXES = {
    "adobe:ns:meta": "x",
    "http://www.w3.org/1999/02/22-rdf-syntax-ns": "rdf",
    "http://www.w3.org/XML/1998/namespace": "xml",
    "http://www.w3.org/2001/XMLSchema-instance": "xsi",
    "http://purl.org/dc/elements/1.1": "dc",
    "http://creativecommons.org/ns": "cc",
    "http://ns.adobe.com/xap/1.0": "xmp",
    "http://ns.adobe.com/xap/1.0/rights": "xmpRights",
    "http://ns.adobe.com/xmp/note": "xmpNote",
    "http://ns.adobe.com/photoshop/1.0": "photoshop",
    "http://ns.adobe.com/tiff/1.0": "tiff",
    "http://ns.adobe.com/exif/1.0": "exif",
    "http://ns.adobe.com/exif/1.0/aux": "aux",
    "http://cipa.jp/exif/1.0": "exifEX",
    "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns": "Iptc4xmpCore",
    "http://iptc.org/std/Iptc4xmpExt/2008-02-29": "Iptc4xmpExt",
    "http://ns.useplus.org/ldf/xmp/1.0": "plus",
    "http://www.metadataworkinggroup.com/schemas/regions": "mwg-rs",
    "http://ns.microsoft.com/photo/1.2": "MP",
    "http://ns.adobe.com/hdr-gain-map/1.0": "hdrgm",
    "http://ns.apple.com/HDRGainMap/1.0": "HDRGainMap",
    "http://ns.google.com/photos/1.0/panorama": "GPano",
    "http://ns.google.com/photos/1.0/camera": "GCamera",
    "http://ns.google.com/photos/1.0/container": "GContainer",
    "http://ns.google.com/photos/1.0/image": "GImage",
    "http://ns.google.com/photos/1.0/depthmap": "GDepth",
    "http://ns.google.com/photos/1.0/audio": "GAudio",
}


def is_readable(packet: bytes) -> bool:
    def refuse(*_: object) -> None:
        raise ValueError

    parser = expat.ParserCreate()
    # Entities could expand a small packet enormously, and XMP never needs them.
    parser.EntityDeclHandler = refuse
    try:
        parser.Parse(packet, True)
        return b"\0" not in packet and bool(_serialised(minidom.parseString(packet)))
    except (expat.ExpatError, RecursionError, LookupError, ValueError):
        return False


def properties(packet: bytes) -> list[tuple[str, str]]:
    """Returns the name and the text of each element and attribute."""
    return [(_name(node), _text(node)) for node in _nodes(minidom.parseString(packet))] if packet else []


def edited(packet: bytes, edit: Edit, keeps_comments: bool = True) -> bytes:
    """Returns the original bytes if nothing changes, and empty bytes if the root is removed."""
    if not packet:
        return packet
    document = minidom.parseString(packet)
    before = _serialised(document)
    for node in _nodes(document):
        new = edit(_name(node), text := _text(node))
        if isinstance(node, minidom.Attr):
            owner: Any = node.ownerElement
            owner.removeAttributeNode(node) if new is None else owner.setAttribute(node.name, new)
        elif new is None:
            node.parentNode.removeChild(node)
        elif new != text:
            others = [child for child in node.childNodes if not isinstance(child, minidom.Text)]
            node.childNodes[:] = [document.createTextNode(new), *others]
    if not document.documentElement:
        return b""
    if _serialised(document, keeps_comments) == before:
        return packet
    # Some readers detect a feature from its namespace declaration alone, so unused ones are removed.
    used = {node.namespaceURI for node in _nodes(document)}
    for element in document.getElementsByTagName("*"):
        for name, namespace in element.attributes.items():
            if name.startswith("xmlns:") and namespace not in used:
                element.removeAttribute(name)
    declaration = b'<?xml version="1.0" encoding="UTF-8"?>' * packet.startswith(b"<?xml ")
    return declaration + _serialised(document, keeps_comments).encode()


def _nodes(parent: Any) -> Iterator[Any]:
    """Yields elements and attributes in document order. It skips the contents of an element that gets removed."""
    for element in [child for child in parent.childNodes if isinstance(child, minidom.Element)]:
        yield element
        if element.parentNode:
            yield from [node for node in element.attributes.values() if node.name.partition(":")[0] != "xmlns"]
            yield from _nodes(element)


def _name(node: Any) -> str:
    return f"{_PREFIXES.get((node.namespaceURI or '').rstrip('/#'), '')}:{node.localName}"


def _text(node: Any) -> str:
    return "".join(child.data for child in node.childNodes if isinstance(child, minidom.Text))


def _serialised(node: Any, keeps_comments: bool = True) -> str:
    """Replaces `toxml`, which leaves line breaks and tabs in attributes unescaped, so that they turn into spaces."""
    if isinstance(node, minidom.Text):
        return escape(node.data, {"\r": "&#13;"})
    if not isinstance(node, (minidom.Document, minidom.Element)):
        return str(node.toxml()) if keeps_comments or node.nodeName == "xpacket" else ""
    content = "".join([_serialised(child, keeps_comments) for child in node.childNodes])
    if isinstance(node, minidom.Document):
        return content
    attributes = "".join(f" {name}={quoteattr(text)}" for name, text in node.attributes.items())
    return f"<{node.tagName}{attributes}>{content}</{node.tagName}>" if content else f"<{node.tagName}{attributes}/>"
