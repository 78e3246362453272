from refold.runtime.files.sheet import read_sheet

__all__ = ["read_sheet"]
