"""A stand-in for PyGObject."""


def require_version(namespace, version):
    assert (namespace, version) == ("Gst", "1.0")
