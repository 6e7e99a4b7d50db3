"""Everything that can be found wrong without running the workspace.

`paths` is not among these: `Compiled.warnings` runs it, on a workspace that has no errors.
"""

from blocks.contract import Contract
from codegen.analysis import Analysis
from codegen.checks.contract import check_contract
from codegen.checks.declarations import check_declarations
from codegen.checks.exact import check_exact
from codegen.checks.flow import check_flow
from codegen.checks.process import check_process
from codegen.checks.sockets import check_sockets
from codegen.checks.values import check_values
from codegen.diagnostics import Problems


def check(analysis: Analysis, contract: Contract | None, problems: Problems) -> None:
    check_contract(analysis, contract, problems)
    check_values(analysis, problems)
    check_sockets(analysis, problems)
    check_exact(analysis, problems)
    check_flow(analysis, problems)
    check_declarations(analysis, problems)
    check_process(analysis, problems)
