"""Applying edited Python to a workspace, so that only the blocks that differ change."""

from codegen.merge.merger import Merged, merged

__all__ = ["Merged", "merged"]
