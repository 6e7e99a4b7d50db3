"""The pages under `/inbox/`, where any user finds their tasks and does them.

`listing`, `task` and `handing` have the views, `access` guards them and `pages` renders them.
`unsent` keeps a form through a login. What they show comes from `tickets.worklist`.
"""
