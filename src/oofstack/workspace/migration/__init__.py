"""Opening what release 0.1.0 stored. Nothing outside this package knows those formats.

Its params.yaml, studies and submission log are unchanged. Its files are never rewritten, since DVC
would then train their models again: they are upgraded each time that they are read.
"""

from oofstack.workspace.migration.inputs import code_home, keep_format_1_inputs
from oofstack.workspace.migration.records import pair_fits, upgraded_record, upgraded_summary

__all__ = ["code_home", "keep_format_1_inputs", "pair_fits", "upgraded_record", "upgraded_summary"]
